"""Keeps a copy from replacing another KB by accident."""

import tempfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from nerlink.errors import InputError, LossError
from nerlink.kb.build.classing import KnownClasses
from nerlink.kb.build.rebuild import readable_versions, weigh_replacing
from nerlink.kb.folder import RECORDS, StoredVersion, map_records
from nerlink.kb.versions.history import History, Version
from nerlink.kb.versions.manifest import check_file, read_version_manifest
from nerlink.storage.array_files import ArrayFiles
from nerlink.storage.urls import Place, Url

_COMPARED_FILES = (RECORDS, "tables.records.", "columns.json")


def check_copy(kb: Path, version: Version, other: Place, history: History) -> None:
    """Any version of the KB that `other` serves may take its place. Another is judged as a build is."""
    if (served := history.find(history.current)) and served.is_of_one_kb_with(version):
        return
    new = StoredVersion.of(kb, version, verify=False)
    with tempfile.TemporaryDirectory(prefix="nerlink-") as scratch:
        if isinstance(other, Url):
            olds = _downloaded(other, history, Path(scratch))
        else:
            olds = readable_versions(other, history, verify=True)
        if (old := next(olds, None)) is None:
            return
        classes = KnownClasses(list(new.manifest["classes"]))
        _, reason = weigh_replacing(old, map_records(new.files), new.settings, classes, Path(scratch))
    if reason:
        raise LossError(
            f"{other} holds another KB, and this copy would {reason}. Nothing was changed; "
            "choose another place or, if this is meant, add --replace"
        )


def _downloaded(url: Url, history: History, scratch: Path) -> Iterator[StoredVersion]:
    """As `readable_versions`, with only the files that tell their entities."""
    for version in history.best_first:
        (folder := scratch / version.version).mkdir()
        with suppress(InputError, FileNotFoundError):
            manifest = read_version_manifest(version.path(url), version.version, verify=False)
            for name in (Path(each).name for each in manifest["files"] if each.startswith(_COMPARED_FILES)):
                (version.path(url) / name).download(folder / name)
                check_file(folder / name, manifest)
            yield StoredVersion(scratch, ArrayFiles(folder), version.version, manifest)
