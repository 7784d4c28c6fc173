"""Upgrades a KB: each kept version is built again from its own entities and labels.

The new versions are written beside the old ones, and the manifest that names them replaces the old one in
one step. Only then do the old versions move into the backup.
"""

import contextlib
import json
import os
import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

from pydantic import Field, ValidationError

from nerlink.entities import Entity
from nerlink.errors import InputError
from nerlink.kb.build.whole import fill_version
from nerlink.kb.folder import LABELS, RECORDS, read_labels
from nerlink.kb.records import entity_of
from nerlink.kb.settings import settings_of
from nerlink.kb.versions.history import (
    NUMBERED,
    VERSIONS,
    History,
    Version,
    not_a_whole_kb,
    read_history,
    version_folders,
    whole_versions,
    write_history,
)
from nerlink.kb.versions.manifest import KB_KIND, check_file, read_version_manifest
from nerlink.kb.versions.writer import Writer, clear_leftovers, locked
from nerlink.model.files import DEFAULT_MODEL
from nerlink.model.folder import load_model
from nerlink.model.model import Model
from nerlink.storage.durable import pending, replace_file, sync
from nerlink.storage.folders import BACKUP, MANIFEST, OLDER_FORMAT, OlderFormatError, load_manifest

OLD_PACKAGED_MODEL = "c778be6f48c1"
"""The version of the model that came with format 2."""


class _OldVersion(Version):
    folder: str = Field(pattern=f"^{NUMBERED}$")

    @property
    def folder_name(self) -> str:
        return self.folder


@dataclass(frozen=True)
class MigratedKb:
    renamed: dict[str, str]
    """The new name of each version. Those that differed only in their model or in `linking` become one."""
    left_out: dict[str, str]
    """Why a version is in the backup alone."""


def migrate_kb(
    kb: Path,
    model_folder: Path | None = None,
    *,
    device: str = "auto",
    workers: int = 1,
    progress: bool = False,
) -> MigratedKb | None:
    """None if the KB needs no building. If this is stopped, calling it again finishes it.

    The model must be upgraded already. None is the packaged one, for a KB that the packaged one made.
    """
    if not _is_older(kb) and not version_folders(kb, NUMBERED):
        return None
    with locked(kb):
        migrated = None
        if _is_older(kb):
            history, versions = _old_history(kb)
            current = next(each for each in versions if each.version == history.current)
            _check_start(kb, current, model_folder)
            model = load_model(model_folder, device=device)
            try:
                migrated = _rebuild(kb, history, versions, model, workers, progress)
            except BaseException:
                if _is_older(kb):
                    clear_leftovers(kb, History())
                raise
        _move_old_versions(kb)
        return migrated


def _is_older(kb: Path) -> bool:
    try:
        read_history(kb)
    except OlderFormatError:
        if "entities" in (load_manifest(kb) or ()):
            raise not_a_whole_kb(kb) from None
        return True
    return False


def _old_history(kb: Path) -> tuple[History, list[_OldVersion]]:
    """Where the manifest is lost, the versions' own folders tell the history, and the newest is current."""
    with contextlib.suppress(ValidationError):
        manifest = load_manifest(kb) or {}
        history = History.model_validate(manifest)
        if history.find(history.current):
            return history, list(map(_OldVersion.model_validate, manifest["versions"]))
    found = [_OldVersion(folder=path.name, **dict(each)) for path, each in whole_versions(kb, NUMBERED)]
    if not found:
        raise InputError(f"{kb / MANIFEST} is damaged, and there is no version; build the KB in a new folder")
    return History(current=found[-1].version), found


def _check_start(kb: Path, current: _OldVersion, model_folder: Path | None) -> None:
    backup = kb / BACKUP
    own = {backup / MANIFEST, pending(backup / MANIFEST)}
    if backup.exists() and not (backup.is_dir() and set(backup.iterdir()) <= own):
        raise InputError(f"{backup} is in the way of the copy that an upgrade keeps; move it elsewhere")
    try:
        maker = _manifest(kb, current)["model"]
    except InputError as error:
        raise InputError(
            f"{error}; go back with the earlier nerlink's `kb rollback`, or build the KB in a new folder"
        ) from error
    if model_folder is None and maker != OLD_PACKAGED_MODEL:
        raise InputError(
            f"{kb} was made by model {maker}, which is not the packaged one. Upgrade both with: "
            f"nerlink migrate --kb {shlex.quote(str(kb))} --model MODEL; "
            f"or, to use the packaged model from now on, give --model {shlex.quote(str(DEFAULT_MODEL))}"
        )


def _manifest(kb: Path, version: _OldVersion) -> dict[str, Any]:
    """Only the files that a version is built from must be whole."""
    folder = version.path(kb)
    manifest = read_version_manifest(folder, version.version, verify=False, format_version=OLDER_FORMAT)
    for name in (RECORDS, LABELS):
        check_file(folder / name, manifest)
    return manifest


def _rebuild(
    kb: Path, old: History, versions: list[_OldVersion], model: Model, workers: int, progress: bool
) -> MigratedKb:
    writer, report = Writer(kb, History()), MigratedKb({}, {})
    clear_leftovers(kb, writer.history)
    # The current one goes first: if it fails, so does the upgrade.
    for version in sorted(versions, key=lambda each: each.version != old.current):
        folder = version.path(kb)
        try:
            stated = _manifest(kb, version)["settings"]
            settings, draft = settings_of(stated["columns"], stated["url_prefix"]), writer.new_folder()
            entities, labels = _entities(folder / RECORDS), read_labels(folder)
            name = fill_version(draft, entities, model, labels, settings, progress, workers)
        except InputError as error:
            if version.version == old.current:
                raise
            report.left_out[version.version] = str(error)
            continue
        report.renamed[version.version] = writer.settle(draft, name).version

    history = _renamed(old, versions, report.renamed)
    for position, each in enumerate(history.versions):
        # A lost manifest is mended by these times.
        written = datetime.fromisoformat(each.created).timestamp() + position / 1000
        os.utime(each.path(kb) / MANIFEST, (written, written))
    clear_leftovers(kb, history)
    _save_old_manifest(kb, old, versions)
    write_history(kb, history)
    return report


def _entities(records: Path) -> Iterator[Entity]:
    with records.open("rb") as file:
        yield from map(entity_of, file)


def _renamed(old: History, versions: list[_OldVersion], names: dict[str, str]) -> History:
    """Of versions that have become one, the current one keeps its place, or else the newest in use."""
    whole = [each for each in versions if each.version in names]
    best_last = sorted(whole, key=lambda each: (each.version == old.current, not each.withdrawn))
    best = {names[each.version]: each for each in best_last}
    kept = [
        Version(version=names[each.version], created=each.created, withdrawn=each.withdrawn)
        for each in whole
        if best[names[each.version]] is each
    ]
    return History(current=names[old.current], versions=kept, keep=old.keep)


def _save_old_manifest(kb: Path, old: History, versions: list[_OldVersion]) -> None:
    listed = {"versions": [each.model_dump(exclude={"lineage"}) for each in versions], "files": {}}
    content = {"kind": KB_KIND, "format_version": OLDER_FORMAT, **old.model_dump(), **listed}
    (kb / BACKUP).mkdir(exist_ok=True)
    replace_file(kb / BACKUP / MANIFEST, json.dumps(content, indent=2).encode() + b"\n")


def _move_old_versions(kb: Path) -> None:
    kept = kb / BACKUP / VERSIONS
    kept.mkdir(parents=True, exist_ok=True)
    for folder in version_folders(kb, NUMBERED):
        folder.rename(kept / folder.name)
    for folder in (kept, kept.parent, kb / VERSIONS):
        sync(folder)
