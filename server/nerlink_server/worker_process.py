"""A worker in a process of its own. The front writes a pickled `Recipe` to its standard input."""

import ctypes
import gc
import os
import pickle
import signal
import socket
import sys
import threading
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from nerlink.arrays import Array
from nerlink.errors import InputError, NerlinkError
from nerlink.kb.candidate_sets import CandidateSetMaker
from nerlink.kb.folder import StoredVersion, open_kb
from nerlink.kb.index.vectors import VectorIndex
from nerlink.kb.starter import starter_kb
from nerlink.kb.store import KnowledgeBase
from nerlink.kb.versions.history import Version
from nerlink.linker import Linker
from nerlink.model.folder import load_model
from nerlink.model.model import Model
from nerlink.options import LinkOptions
from nerlink_server.lane import Lane, ask_front
from nerlink_server.lane_messages import Channel, KbVersion, KbVersions, LaneKind, Search
from nerlink_server.logs import logging_to_stderr
from nerlink_server.settings import ServerSettings

_PR_SET_PDEATHSIG = 1


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """How to make the front's linker again."""

    settings: ServerSettings
    log_format: str
    device: str
    """Of the front. A worker computes on the CPU."""
    model_folder: Path | None
    model_version: str
    int8: bool
    small: bool
    threads: int
    kb_folders: Mapping[str, Path]
    defaults: LinkOptions
    set_makers: Mapping[str, CandidateSetMaker]


@dataclass(frozen=True)
class _SharedIndex:
    """Has `search` as a FAISS index does."""

    kb: str
    field: str
    ntotal: int

    def search(self, queries: Array, count: int) -> Any:
        return ask_front(Search(self.kb, self.field, queries, count))


class _Linkers:
    """Opens the versions of the KBs that the front has verified. All workers map the same files."""

    def __init__(self, recipe: Recipe) -> None:
        self._recipe = recipe
        self._model: Model | None = None
        self._versions: KbVersions = {}
        self._linker: Linker | None = None
        self._opening = threading.Lock()

    def __call__(self, versions: KbVersions) -> Linker:
        with self._opening:
            if self._linker is None or versions != self._versions:
                self._linker, self._versions = self._open(versions), versions
            return self._linker

    def _open(self, versions: KbVersions) -> Linker:
        recipe = self._recipe
        model = self._model = self._model or self._load_model()
        kbs = {name: self._kb(name, version, model) for name, version in versions.items()}
        linker = Linker(model, kbs, recipe.defaults)
        for name, maker in recipe.set_makers.items():
            linker.add_candidate_set(name, maker)
        return linker

    def _load_model(self) -> Model:
        recipe = self._recipe
        model = load_model(
            recipe.model_folder, device="cpu", threads=recipe.threads, int8=recipe.int8, small=recipe.small
        )
        if model.version != recipe.model_version:
            raise NerlinkError("the model's folder has changed since the server started; restart it")
        gc.freeze()  # each full collection would go through all that has been imported
        return model

    def _kb(self, name: str, wanted: KbVersion, model: Model) -> KnowledgeBase:
        if self._linker is not None and self._versions[name] == wanted:
            return self._linker.kbs[name]
        try:
            kb = self._open_kb(name, wanted.version, model)
        except (InputError, OSError, RuntimeError):  # FAISS raises RuntimeError
            if not (name in self._recipe.kb_folders and self._recipe.settings.kb_poll_seconds):
                raise
            # A writer has cleared that version away, and the front is about to follow it.
            return open_kb(self._recipe.kb_folders[name], model)
        shared: dict[str, Any] = {
            field: VectorIndex(_SharedIndex(name, field, getattr(kb, field).index.ntotal))
            for field in wanted.shared_indexes
        }
        return replace(kb, **shared)

    def _open_kb(self, name: str, version: str, model: Model) -> KnowledgeBase:
        if folder := self._recipe.kb_folders.get(name):
            return StoredVersion.of(folder, Version(version=version, created=""), verify=False).open(model)
        if (kb := starter_kb(model)).version != version:
            raise NerlinkError("several workers need a KB that has a folder, or the starter KB")
        return kb


def main() -> None:
    # The front drains the server, and needs its workers for that. A service manager signals them too.
    for each in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(each, signal.SIG_IGN)
    if sys.platform == "linux":  # the end of its channels would not reach a worker that hangs with the GIL
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    recipe: Recipe
    lanes: Sequence[tuple[LaneKind, int]]
    recipe, kb_versions, lanes = pickle.load(sys.stdin.buffer)
    linkers, ended = _Linkers(recipe), threading.Event()

    def run(kind: LaneKind, descriptor: int, is_first: bool) -> None:
        channel = Channel(socket.socket(fileno=descriptor))
        Lane(kind, channel, linkers, recipe.settings, recipe.device).run(kb_versions if is_first else None)
        ended.set()

    with logging_to_stderr(recipe.log_format, "error"):
        for number, lane in enumerate(lanes):
            threading.Thread(target=run, args=(*lane, number == 0), daemon=True).start()
        ended.wait()
    os._exit(0)
