"""Folders that are written aside, described by a manifest, and checked when opened."""

import hashlib
import json
import os
import shlex
import shutil
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from nerlink.errors import InputError
from nerlink.storage.durable import sync_folder
from nerlink.storage.urls import Place

MANIFEST = "manifest.json"
OLDER_FORMAT = 2
"""Of the models, checkpoints and KBs that `nerlink migrate` upgrades."""
BACKUP = f"format-{OLDER_FORMAT}"
"""Inside an upgraded folder: that folder as it was."""

FileStates = frozenset[tuple[str, int, int]]


class OlderFormatError(InputError):
    """A folder needs `nerlink migrate`. The message ends with the command."""

    @classmethod
    def of(cls, folder: Place, kind: str) -> "OlderFormatError":
        flag = "--kb" if kind == "knowledge base" else "--model"
        return cls(
            f"{folder} has format {OLDER_FORMAT}, from an earlier nerlink; "
            f"upgrade it with: nerlink migrate {flag} {shlex.quote(str(folder))}"
        )


def refuse_older(folder: Place) -> None:
    """For a writer: an earlier nerlink may still be using the folder."""
    if (manifest := load_manifest(folder)) and manifest["format_version"] == OLDER_FORMAT:
        raise OlderFormatError.of(folder, manifest["kind"])


def checksum(path: Place) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def file_states(folder: Path) -> FileStates:
    """Differs after any change to a file below the folder."""
    states = set()
    for parent, _, names in os.walk(folder):
        for path in (os.path.join(parent, name) for name in names):
            with suppress(OSError):
                status = os.stat(path)
                # Unlike the time of modification, that of change is not copied along with a file.
                states.add((path, status.st_size, status.st_ctime_ns))
    return frozenset(states)


def version_of(checksums: Iterable[str]) -> str:
    return hashlib.sha256("".join(checksums).encode()).hexdigest()[:12]


def write_manifest(folder: Path, kind: str, format_version: int, **details: Any) -> None:
    paths = sorted(path for path in folder.iterdir() if path.is_file() and path.name != MANIFEST)
    files = {path.name: checksum(path) for path in paths}
    manifest = {"kind": kind, "format_version": format_version, **details, "files": files}
    (folder / MANIFEST).write_text(json.dumps(manifest, indent=2) + "\n", encoding="utf-8")


def manifest_of(folder: Place, kind: str, format_version: int) -> dict[str, Any]:
    """The manifest of a folder of this kind, whose files are not checked."""
    manifest = load_manifest(folder)
    if manifest is None:
        cause = "it is a file, not a folder" if folder.is_file() else "there is no such folder"
        if folder.is_dir():
            cause = f"it has no readable {MANIFEST}"
        raise InputError(f"{folder} is not a {kind}: {cause}")
    if manifest["kind"] != kind:
        raise InputError(f"{folder} is a {manifest['kind']}, not a {kind}")
    if manifest["format_version"] > format_version:
        raise InputError(f"{folder} has format {manifest['format_version']}, which needs a newer nerlink")
    if manifest["format_version"] < format_version:
        refuse_older(folder)
        raise InputError(
            f"{folder} has format {manifest['format_version']}, which is too old to upgrade; "
            f"make the {kind} again in a new folder"
        )
    return manifest


def read_manifest(folder: Path, kind: str, format_version: int) -> dict[str, Any]:
    """The manifest of a folder whose files all match their checksums."""
    manifest = manifest_of(folder, kind, format_version)
    for name, expected in manifest["files"].items():
        path = folder / name
        if not path.is_file() or checksum(path) != expected:
            raise InputError(
                f"{path} is missing or damaged: it does not match its checksum in {MANIFEST}; "
                f"copy or make the {kind} again"
            )
    return manifest


def kind_of(folder: Path) -> str | None:
    manifest = load_manifest(folder)
    return manifest["kind"] if manifest else None


def load_manifest(folder: Place) -> dict[str, Any] | None:
    try:
        manifest = json.loads((folder / MANIFEST).read_bytes())
    except (FileNotFoundError, NotADirectoryError, ValueError, RecursionError):
        return None
    types = {"kind": str, "format_version": int, "files": dict}
    whole = isinstance(manifest, dict) and all(isinstance(manifest.get(k), t) for k, t in types.items())
    return manifest if whole else None


@contextmanager
def written_aside(folder: Path, kind: str) -> Iterator[Path]:
    """A fresh folder that takes the place of `folder` if the block succeeds, and vanishes if not."""
    _check_replaceable(folder, kind)
    folder = folder.resolve()
    folder.parent.mkdir(parents=True, exist_ok=True)
    aside = folder.with_name(f".{folder.name}.{uuid.uuid4().hex[:8]}.new")
    previous = aside.with_suffix(".old")
    aside.mkdir()
    try:
        yield aside
        _check_replaceable(folder, kind)
        if (folder / BACKUP).exists():
            sync_folder(shutil.copytree(folder / BACKUP, aside / BACKUP))
        sync_folder(aside)
        if folder.exists():
            folder.rename(previous)
        aside.rename(folder)
    finally:
        if previous.exists() and not folder.exists():
            previous.rename(folder)
        shutil.rmtree(aside, ignore_errors=True)
        shutil.rmtree(previous, ignore_errors=True)


def _check_replaceable(folder: Path, kind: str) -> None:
    """Only our own files are ever deleted."""
    if not folder.exists():
        return
    if not folder.is_dir():
        raise InputError(f"{folder} is a file; choose a new or empty folder for the {kind}")
    if os.path.ismount(folder):
        raise InputError(f"{folder} is a mount point, which cannot be replaced; choose a folder inside it")
    manifest = load_manifest(folder)
    if manifest is None and (folder / MANIFEST).exists():
        raise InputError(
            f"{folder} has a {MANIFEST} that is damaged or not nerlink's; "
            "delete the folder yourself, or choose a new or empty one"
        )
    refuse_older(folder)
    ours = {MANIFEST, BACKUP, *manifest["files"]} if manifest and manifest["kind"] == kind else set()
    if strangers := sorted({path.name for path in folder.iterdir()} - ours):
        raise InputError(
            f"{folder} holds {strangers[0]}, which is no part of a {kind}; choose a new or empty folder"
        )
