"""Writes a KB to a store, in the layout of a folder.

A store has no lock and no renaming. So versions are uploaded under their own names, which nothing refers to
yet, and one small write then names the current one.
"""

from collections.abc import Callable
from pathlib import Path

from nerlink.errors import InputError, NerlinkError
from nerlink.kb.versions.history import VERSIONS, History, Version, history_bytes, read_history
from nerlink.kb.versions.manifest import KB_KIND, is_whole, matches, read_version_manifest
from nerlink.storage.folders import MANIFEST
from nerlink.storage.urls import Url, for_each


def publish_kb(
    source: Path, url: Url, check: Callable[[Path, Version, Url, History], None] | None
) -> Version:
    """Give `url` the whole versions of `source`, and return the current one, unless `check` refuses that."""
    history, before = read_history(source), _history_at(url)
    current = history.served
    read_version_manifest(current.path(source), current.version)
    if check:
        check(source, current, url, before)
    whole = [
        each for each in history.versions if each == current or is_whole(each.path(source), each.version)
    ]
    for version in whole:
        _upload(version.path(source), version.path(url), version.version, read_back=version == current)
    # The other writer may have deleted files that this one found in place.
    if _history_at(url) != before:
        raise NerlinkError(f"another process has written {url} meanwhile; try again")
    after = history.model_copy(update={"versions": whole}).over(before)
    (url / MANIFEST).write_bytes(history_bytes(after))
    # Only versions that were listed: any other may be one that another writer is uploading.
    for version in before.versions:
        if not after.find(version.version):
            folder = version.path(url)
            for_each(Url.unlink, [folder / name for name in folder.files()])
    return current


def _history_at(url: Url) -> History:
    if (url / MANIFEST).exists():
        return read_history(url)
    if url.is_file():
        raise InputError(f"{url} is a file; choose a new or empty folder for the {KB_KIND}")
    if strangers := [name for name in url.files() if not name.startswith((f"{VERSIONS}/", "."))]:
        raise InputError(
            f"{url} holds {strangers[0]}, which is no part of a {KB_KIND}; choose a new or empty folder"
        )
    return History()


def _upload(folder: Path, url: Url, version: str, read_back: bool) -> None:
    """Files that are there already are judged by their size; with `read_back`, by their checksum too."""
    manifest, sizes = read_version_manifest(folder, version, verify=False), url.files()

    def upload(name: str) -> None:
        is_there = sizes.get(name) == (folder / name).stat().st_size
        if not is_there or (read_back and not matches(url / name, manifest)):
            (url / name).upload(folder / name)

    for_each(upload, manifest["files"])
    (url / MANIFEST).write_bytes((folder / MANIFEST).read_bytes())
