"""Makes a running linker follow a KB's folder, and the store that the folder is a copy of."""

import math
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from threadpoolctl import threadpool_limits

from nerlink.kb.folder import stored_version, with_current
from nerlink.kb.store import KnowledgeBase
from nerlink.linker import Linker
from nerlink.storage.folders import FileStates, file_states
from nerlink.storage.urls import StoreError
from nerlink_server.kb_files import ServedFiles
from nerlink_server.logs import logger

# For causes outside the folder, such as a lack of memory.
_RETRY_SECONDS = 300
_STOP_SECONDS = 2


class KbWatcher:
    """Verifying a KB reads all of it, so a refused version is tried again when its files have changed."""

    def __init__(self, linker: Linker, name: str) -> None:
        self._linker = linker
        self._name = name
        self._folder = linker.kb_folders[name]
        self._mirror = linker.kb_mirrors.get(name)
        self._named = {"kb": name} if name else {}
        self.served_files = ServedFiles(self._folder, self._kb.version)
        self.on_overwritten: Callable[[Path], None] = lambda _: None
        """Told at each check while a file in use is not to be trusted."""
        self.on_mended: Callable[[], None] = lambda: None
        self._has_lost_store = False
        self._refused_version: str | None = None
        self._refused_files: FileStates = frozenset()
        self._retry_at = -math.inf
        self._files: FileStates = frozenset()

    @property
    def is_stale(self) -> bool:
        """Whether the folder or the store has something that the linker could not take, or may have."""
        return self._refused_version is not None or self._has_lost_store

    @property
    def _kb(self) -> KnowledgeBase:
        return self._linker.kbs[self._name]

    def check(self) -> None:
        """Take the folder's version if it is new and whole. Blocks, and never raises."""
        if overwritten := self.served_files.overwritten():
            self.on_overwritten(overwritten)
        self._fetch()
        version = self._stored_version()
        if version == self._kb.version and not overwritten:
            self._refused_version = None
            return
        earlier_files, self._files = self._files, file_states(self._folder)
        if version == self._refused_version:
            is_mended = self._files != self._refused_files and self._files == earlier_files
            if not is_mended and time.monotonic() < self._retry_at:
                return
        try:
            if self._linker.refresh_kb(self._name):
                self._report_taken()
                self._trust(ServedFiles(self._folder, self._kb.version))
            elif overwritten and self.served_files.are_in_place():
                files = ServedFiles(self._folder, version)
                is_whole = with_current(self._folder, lambda stored: stored.version) == version
                # A write during that check would only be noticed at the next, after answers had resumed.
                if is_whole and not files.overwritten():
                    self._trust(files)
        except StoreError:
            pass  # the next check tells
        except Exception as error:
            # A writer may have moved the files from under the reader, which is no damage.
            if self._stored_version() == version:
                self._refuse(version, error)

    def _fetch(self) -> None:
        if self._mirror is None:
            return
        try:
            self._mirror.fetch()
        except Exception as error:
            if not self._has_lost_store:
                logger.error("keeping version %s of the KB: %s", self._kb.version, error, extra=self._named)
            self._has_lost_store = True
        else:
            if self._has_lost_store:
                logger.info("following %s again", self._mirror.url, extra=self._named)
            self._has_lost_store = False

    def _stored_version(self) -> str:
        """Empty if the folder does not tell; `refresh_kb` then gives the cause."""
        try:
            return stored_version(self._folder)
        except Exception:
            return ""

    def _report_taken(self) -> None:
        fields = {**self._named, "kb_version": self._kb.version, "entities": len(self._kb)}
        logger.info("serving a new version of the KB", extra=fields)

    def _trust(self, files: ServedFiles) -> None:
        self._refused_version, self.served_files = None, files
        self.on_mended()

    def _refuse(self, version: str, error: Exception) -> None:
        if version != self._refused_version:
            kept, cause = self._kb.version, self._other_model() or error
            fields = {**self._named, "refused_version": version}
            logger.error("keeping version %s of the KB: %s", kept, cause, extra=fields)
        self._refused_version, self._refused_files = version, self._files
        self._retry_at = time.monotonic() + _RETRY_SECONDS

    def _other_model(self) -> str | None:
        """Here the KB is the newer of the two. Fitting it to this server's model would undo a rollout."""
        with suppress(Exception):
            maker = with_current(self._folder, lambda stored: stored.manifest["model"], verify=False)
            if maker != (own := self._linker.model.vectors_version):
                place = self._mirror.url if self._mirror else self._folder
                return (
                    f"{place} is now for model {maker}, and this server runs model {own}, so it "
                    f"misses all later updates; restart it with the --model that made the KB"
                )
        return None


@contextmanager
def following_kb(watcher: KbWatcher, poll_seconds: float) -> Iterator[None]:
    """Watch for the length of the block, on a thread that does not hold up the process's exit."""
    stop = threading.Event()

    def watch() -> None:
        threadpool_limits(1, user_api="openmp")  # holds for this thread alone
        while not stop.wait(poll_seconds):
            watcher.check()

    thread = threading.Thread(target=watch, name="nerlink-kb-watcher", daemon=True)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join(_STOP_SECONDS)
