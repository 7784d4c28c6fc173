"""Keeps a verified local copy of a KB that is in a store. The copy is an ordinary KB folder."""

import math
import time
from pathlib import Path

from nerlink.errors import InputError, NerlinkError
from nerlink.kb.copy import bring_current
from nerlink.kb.versions.history import History, read_history, write_history
from nerlink.kb.versions.writer import writing
from nerlink.storage.cache import OnStoreError, copy_folder, in_turn
from nerlink.storage.folders import MANIFEST, FileStates, file_states
from nerlink.storage.urls import Url

_MOST_PAUSE_SECONDS = 300


class KbMirror:
    def __init__(self, url: Url) -> None:
        self.url = url
        self.folder = copy_folder(url)
        self._verified: tuple[str, FileStates] | None = None
        self._refused: tuple[str, str] | None = None
        """A damaged version, and the cause."""
        self._pause, self._retry_at = 0.0, -math.inf

    def fetch(self) -> Path:
        """Bring the copy up to date. On an error it stays as it was. One small read, if nothing is new."""
        version = read_history(self.url).current
        if self._verified == (version, file_states(self.folder)):
            return self.folder
        is_known = self._refused is not None and self._refused[0] == version
        if self._refused and is_known and time.monotonic() < self._retry_at:
            raise InputError(self._refused[1])
        try:
            self._take_current()
        except InputError as error:
            # Each try may download gigabytes, but another tool's upload may also be under way.
            self._pause = min(2 * self._pause, _MOST_PAUSE_SECONDS) if is_known else 1
            self._refused, self._retry_at = (version, str(error)), time.monotonic() + self._pause
            raise
        self._refused = None
        return self.folder

    def fetch_or_keep(self, on_error: OnStoreError | None) -> Path:
        try:
            return self.fetch()
        except NerlinkError as error:
            if on_error is None or not (self.folder / MANIFEST).exists():
                raise
            on_error(error)
            return self.folder

    def _take_current(self) -> None:
        with in_turn(self.folder):
            with writing(self.folder, create=True) as writer:
                served, before = bring_current(self.url, writer).served, writer.history
                if before.current != served.version:
                    # The one before stays, as a server that cannot take the new one goes on with it.
                    write_history(
                        self.folder, History(current=served.version, versions=[served]).over(before)
                    )
            self._verified = served.version, file_states(self.folder)
