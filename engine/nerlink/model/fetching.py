"""Keeps a verified local copy of a model that is in a store."""

import json
import shutil
from contextlib import suppress
from pathlib import Path

from nerlink.errors import InputError, NerlinkError
from nerlink.model.files import MODEL_FORMAT, MODEL_KIND
from nerlink.storage.cache import OnStoreError, copy_folder, in_turn
from nerlink.storage.durable import replace_file, sync_folder
from nerlink.storage.folders import MANIFEST, checksum, manifest_of, version_of
from nerlink.storage.urls import Place, Url, for_each

_DRAFT = ".draft"


def local_model(place: Place, on_error: OnStoreError | None = None) -> Path:
    """A folder as it is, or an up-to-date copy of what a store holds."""
    if isinstance(place, Path):
        return place
    try:
        return _fetched(place)
    except NerlinkError as error:
        if on_error is None or not (copies := list(copy_folder(place).glob(f"*/{MANIFEST}"))):
            raise
        on_error(error)
        return max(copies, key=lambda manifest: manifest.stat().st_mtime_ns).parent


def _fetched(url: Url) -> Path:
    """Each version has a folder of its own, since a running server may open it again."""
    manifest = manifest_of(url, MODEL_KIND, MODEL_FORMAT)
    text = json.dumps(manifest, indent=2) + "\n"
    folder = copy_folder(url) / version_of([text])
    with in_turn(folder.parent):
        if not all(_matches(folder / name, expected) for name, expected in manifest["files"].items()):
            _download(url, manifest["files"], folder)
        # Last, and each time, so that its age tells which model the store had most lately.
        replace_file(folder / MANIFEST, text.encode())
    return folder


def _download(url: Url, checksums: dict[str, str], folder: Path) -> None:
    draft = folder.with_name(_DRAFT)
    shutil.rmtree(draft, ignore_errors=True)
    draft.mkdir(parents=True)

    def download(name: str) -> None:
        file = draft / Path(name).name
        with suppress(FileNotFoundError):
            (url / name).download(file)
        if not _matches(file, checksums[name]):
            raise InputError(
                f"{url / name} is missing or damaged: it does not match its checksum in {MANIFEST}"
            )

    try:
        for_each(download, checksums)
        sync_folder(draft)
        shutil.rmtree(folder, ignore_errors=True)
        draft.rename(folder)
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def _matches(file: Path, expected: str) -> bool:
    return file.is_file() and checksum(file) == expected
