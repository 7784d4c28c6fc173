"""Copies a KB between folders and stores, which a server may be following. It needs no model."""

import os
import shutil
import tempfile
from contextlib import suppress
from pathlib import Path

from nerlink.errors import InputError
from nerlink.kb.folder import StoredVersion, with_current
from nerlink.kb.versions.history import History, Version, read_history, write_history
from nerlink.kb.versions.manifest import damaged, is_whole, matches, read_version_manifest
from nerlink.kb.versions.publishing import publish_kb
from nerlink.kb.versions.writer import Writer, writing
from nerlink.storage.folders import MANIFEST
from nerlink.storage.urls import Place, Url, for_each, place_of


def copy_kb(source: str | Place, other: str | Place, *, replace: bool = False) -> StoredVersion:
    """Give `other` the whole versions of `source`. What it served before stays, for a rollback.

    Over another KB, losing much of it raises LossError unless `replace`.
    """
    # Imported here, as every linker imports this module for its mirrors.
    from nerlink.kb.copy_guard import check_copy

    source, other = place_of(source), place_of(other)
    read_history(source)
    are_folders = isinstance(source, Path) and isinstance(other, Path) and other.exists()
    if os.path.samefile(str(source), str(other)) if are_folders else source == other:
        raise InputError(f"{source} and {other} are the same folder")
    if isinstance(other, Url):
        if isinstance(source, Path):
            return StoredVersion.of(
                source, publish_kb(source, other, None if replace else check_copy), verify=False
            )
        with tempfile.TemporaryDirectory(prefix="nerlink-") as between:
            return copy_kb(copy_kb(source, Path(between)).kb, other, replace=replace)
    with writing(other, create=True) as writer:
        history = bring_current(source, writer)
        if not replace:
            check_copy(other, history.served, other, writer.history)
        whole = [each for each in history.versions if each == history.served or _brings(source, each, writer)]
        write_history(other, history.model_copy(update={"versions": whole}).over(writer.history))
        return StoredVersion.of(other, history.served, verify=False)


def bring_current(source: Place, writer: Writer) -> History:
    """Give the writer's KB the files of the current version. Returns the history that named it."""
    while True:
        history = read_history(source)
        try:
            _bring(source, history.served, writer)
        except InputError:
            # Unless a writer has cleared it away meanwhile, it is damaged.
            if read_history(source).current == history.current:
                if isinstance(source, Path):
                    with_current(source, lambda _: None)  # says how to mend it
                raise
        else:
            return history


def _brings(source: Place, version: Version, writer: Writer) -> bool:
    with suppress(InputError):
        _bring(source, version, writer)
        return True
    return False


def _bring(source: Place, version: Version, writer: Writer) -> None:
    """A version that the writer's KB has whole is not touched."""
    if is_whole(version.path(writer.kb), version.version):
        return
    folder, draft = version.path(source), writer.new_folder()
    manifest = read_version_manifest(folder, version.version, verify=False)
    earlier = writer.history.find(writer.history.current)

    def bring_file(name: str) -> None:
        origin = folder / name
        # An update leaves some files as they were, and those need no download.
        if earlier and isinstance(origin, Url) and matches(kept := earlier.path(writer.kb) / name, manifest):
            origin = kept
        _copy(origin, draft / name)
        if not matches(draft / name, manifest):
            raise damaged(folder / name)

    for_each(bring_file, [Path(name).name for name in manifest["files"]])
    _copy(folder / MANIFEST, draft / MANIFEST)
    read_version_manifest(draft, version.version, verify=False)
    writer.settle(draft, version.version)


def _copy(origin: Place, file: Path) -> None:
    try:
        if isinstance(origin, Url):
            origin.download(file)
        else:
            shutil.copy2(origin, file)
    except FileNotFoundError:
        raise damaged(origin) from None
