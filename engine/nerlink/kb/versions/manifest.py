"""The manifest of one version of a KB: what it holds, and a checksum of each file."""

import hashlib
import json
from pathlib import Path
from typing import Any

import xxhash

from nerlink.errors import InputError
from nerlink.storage.folders import MANIFEST, manifest_of, version_of
from nerlink.storage.urls import Place

KB_KIND = "knowledge base"
KB_FORMAT = 3


def write_version_manifest(folder: Path, **details: Any) -> str:
    """Returns the version, which follows from the content."""
    files = {path.name: _fast_checksum(path) for path in sorted(folder.iterdir())}
    manifest = {"kind": KB_KIND, "format_version": KB_FORMAT, **details, "files": files}
    (folder / MANIFEST).write_text(json.dumps(manifest, indent=2) + "\n", encoding="utf-8")
    return stated_version(manifest)


def stated_version(manifest: dict[str, Any]) -> str:
    return version_of([json.dumps(manifest, sort_keys=True)])


def read_version_manifest(
    folder: Place, version: str, *, verify: bool = True, format_version: int = KB_FORMAT
) -> dict[str, Any]:
    manifest = manifest_of(folder, KB_KIND, format_version)
    if stated_version(manifest) != version:
        raise InputError(f"{folder / MANIFEST} is damaged: it does not describe version {version}")
    for name in manifest["files"] if verify else ():
        check_file(folder / name, manifest)
    return manifest


def is_whole(folder: Path, version: str) -> bool:
    try:
        read_version_manifest(folder, version)
    except InputError:
        return False
    return True


def check_file(path: Place, manifest: dict[str, Any]) -> None:
    if not matches(path, manifest):
        raise damaged(path)


def matches(path: Place, manifest: dict[str, Any]) -> bool:
    return path.is_file() and _fast_checksum(path) == manifest["files"].get(path.name)


def damaged(path: Place) -> InputError:
    return InputError(f"{path} is missing or damaged: it does not match its checksum in {MANIFEST}")


def _fast_checksum(path: Place) -> str:
    """A server checks every file of each new version, and SHA-256 would take most of that time."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, xxhash.xxh3_128).hexdigest()
