"""Writes to a KB folder, under its lock.

A writer fills a draft folder, syncs it to disk, gives it its version's name, and then replaces the file that
names the current version, so whatever stops it leaves the old KB or the new one.
"""

import contextlib
import fcntl
import os
import re
import shutil
import uuid
from collections.abc import Iterator
from pathlib import Path

from nerlink.errors import InputError, NerlinkError
from nerlink.kb.versions.history import (
    VERSION_NAME,
    VERSIONS,
    History,
    Version,
    read_history,
    version_folders,
    whole_versions,
    write_history,
    written_at,
)
from nerlink.kb.versions.manifest import KB_FORMAT, KB_KIND
from nerlink.storage.durable import pending, sync, sync_folder
from nerlink.storage.folders import MANIFEST, OlderFormatError, load_manifest, manifest_of

_LOCK = ".nerlink-lock"
_DRAFT_NAME = "draft-[0-9a-f]{32}"
_OWN_FILE = re.compile(
    r"(tables|classes|given|vectors|\w*index)\.([\w.]+\.npy|lists)"
    r"|(entities|labels|corrections)\.jsonl|columns\.json"
)


class WriteError(NerlinkError, OSError):
    """The disk is full, or refuses a file."""


class Writer:
    """Only for the holder of the lock."""

    def __init__(self, kb: Path, history: History) -> None:
        self.kb, self.history = kb, history
        served = history.find(history.current)
        self._lineage = (served.lineage or served.version) if served else uuid.uuid4().hex

    def begin_another_kb(self) -> None:
        """What it publishes is then no later version of what the folder holds."""
        self._lineage = uuid.uuid4().hex

    def new_folder(self) -> Path:
        folder = self.kb / VERSIONS / f"draft-{uuid.uuid4().hex}"
        folder.mkdir(parents=True)
        return folder

    def settle(self, draft: Path, version: str) -> Version:
        """Give a filled folder its name. It is cleared away unless the history comes to list it."""
        settled = Version(version=version, created=written_at(draft), lineage=self._lineage)
        folder = settled.path(self.kb)
        for path in draft.iterdir():
            # Writing over a file that a server has mapped would kill that server.
            path.chmod(path.stat().st_mode & 0o444)
        sync_folder(draft)
        if folder.exists():  # the same bytes, unless they are damaged
            for path in sorted(draft.iterdir(), key=lambda path: path.name == MANIFEST):
                path.replace(folder / path.name)
            sync(folder)
        else:
            draft.rename(folder)
        sync(folder.parent)
        return settled

    def publish(self, draft: Path, version: str, keep: int | None = None) -> None:
        """Make a filled folder the current version."""
        keep, added = keep or self.history.keep, self.settle(draft, version)
        versions = [*self._best_besides(version, keep - 1), added]
        write_history(self.kb, History(current=version, versions=versions, keep=keep))

    def keep(self, count: int) -> None:
        """Drop all but `count` versions, the current one among them."""
        current = self.history.served
        kept = [current, *self._best_besides(current.version, count - 1)]
        versions = [each for each in self.history.versions if each in kept]
        write_history(self.kb, History(current=current.version, versions=versions, keep=count))

    def go_to(self, target: Version) -> None:
        history = self.history.model_copy(update={"current": target.version}, deep=True)
        position = self.history.versions.index(target)
        for each in history.versions[position:]:
            each.withdrawn = each.version != target.version
        write_history(self.kb, history)

    def _best_besides(self, version: str, count: int) -> list[Version]:
        """The newest, with the withdrawn ones last in line."""
        others = [each for each in self.history.versions if each.version != version]
        best_last = sorted(others, key=lambda each: not each.withdrawn)
        return [each for each in others if each in best_last[max(len(others) - count, 0) :]]


@contextlib.contextmanager
def writing(kb: Path, *, create: bool = False) -> Iterator[Writer]:
    """Lock a KB folder, and clear away what no version needs, both before and after the block."""
    check_writable(kb, create=create)
    is_new = not kb.exists()
    with locked(kb):
        try:
            history = _history_for_writing(kb)
            clear_leftovers(kb, history)
            yield Writer(kb, history)
        finally:
            with contextlib.suppress(OSError):
                # Goes by the manifest on disk, so an interrupt cannot make it delete what was just published.
                clear_leftovers(kb, _history_for_writing(kb))
                if not (kb / MANIFEST).exists():
                    _remove_empty(kb, is_new)


def check_writable(kb: Path, *, create: bool = True) -> History:
    """Refuse a folder that is not a KB or, with `create`, a place for one. Returns what it holds."""
    if create and kb.exists() and not kb.is_dir():
        raise InputError(f"{kb} is a file; choose a new or empty folder for the {KB_KIND}")
    history = _history_for_writing(kb)
    if history.versions or (kb / _LOCK).exists():
        return history
    if not create or (kb / MANIFEST).exists():
        if create and load_manifest(kb) is None:
            raise InputError(
                f"{kb} has a {MANIFEST} that is damaged or not nerlink's; "
                "delete the folder yourself, or choose a new or empty one"
            )
        read_history(kb)
    elif kb.exists():
        names = sorted(path.name for path in kb.iterdir())
        if strangers := [name for name in names if name != "lost+found" and not name.startswith(".")]:
            raise InputError(
                f"{kb} holds {strangers[0]}, which is no part of a {KB_KIND}; choose a new or empty folder"
            )
    return history


@contextlib.contextmanager
def locked(kb: Path) -> Iterator[None]:
    """The system releases the lock when its holder dies, and no child process inherits it."""
    try:
        kb.mkdir(parents=True, exist_ok=True)
        with (kb / _LOCK).open("ab") as file:
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                # A first build that fails takes its lock file away.
                is_held = os.path.samestat(os.fstat(file.fileno()), os.stat(kb / _LOCK))
            except (BlockingIOError, FileNotFoundError):
                is_held = False
            if not is_held:
                raise NerlinkError(f"another process is writing {kb}; try again when it has finished")
            yield
    except OSError as error:
        cause = f"{error.strerror}: {error.filename}" if error.filename else error.strerror or error
        raise WriteError(f"could not write a new version of {kb}: {cause}") from error


def _history_for_writing(kb: Path) -> History:
    """Where the manifest is lost, the versions' own folders tell the history, with none current."""
    try:
        return read_history(kb)
    except OlderFormatError:
        raise
    except InputError:
        if manifest := load_manifest(kb):
            manifest_of(kb, KB_KIND, KB_FORMAT)
            if "entities" in manifest:
                raise
    found = sorted(whole_versions(kb), key=lambda pair: (pair[0] / MANIFEST).stat().st_mtime_ns)
    return History(versions=[each.model_copy(update={"version": folder.name}) for folder, each in found])


def clear_leftovers(kb: Path, history: History) -> None:
    for folder in version_folders(kb, f"{VERSION_NAME}|{_DRAFT_NAME}"):
        if not history.find(folder.name):
            (folder / MANIFEST).unlink(missing_ok=True)
            shutil.rmtree(folder / "scratch", ignore_errors=True)
            for path in sorted(folder.iterdir()):
                if _OWN_FILE.fullmatch(path.name):
                    path.unlink()
            with contextlib.suppress(OSError):  # someone else's file is in it
                folder.rmdir()
    pending(kb / MANIFEST).unlink(missing_ok=True)


def _remove_empty(kb: Path, whole: bool) -> None:
    if (kb / VERSIONS).exists():
        (kb / VERSIONS).rmdir()
    (kb / _LOCK).unlink()
    if whole:
        kb.rmdir()
