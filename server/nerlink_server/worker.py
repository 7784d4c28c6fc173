"""The front's hold on one worker: its lanes' sockets, and its process or its threads."""

import asyncio
import os
import pickle
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, cast

from threadpoolctl import ThreadpoolController

from nerlink.cores import usable_cores
from nerlink.errors import NerlinkError
from nerlink.kb.store import KnowledgeBase
from nerlink.linker import Linker
from nerlink.model.encoded import StateKeeper
from nerlink_server.lane import Lane
from nerlink_server.lane_messages import LENGTH, Channel, KbVersion, KbVersions, LaneKind, framed
from nerlink_server.logs import log_format_in_use
from nerlink_server.settings import ServerSettings
from nerlink_server.worker_process import Recipe

COMMAND = [sys.executable, "-P", "-c", "from nerlink_server.worker_process import main; main()"]

_ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "TOKENIZERS_PARALLELISM": "false"}
_THREAD_EXIT_SECONDS, _PROCESS_EXIT_SECONDS = 0.05, 5


class LaneEnd(asyncio.Protocol):
    """The front's end of a lane."""

    def __init__(self, worker: "Worker", kind: LaneKind, on_message: "OnMessage") -> None:
        self.worker = worker
        self.kind = kind
        self.last_heard = time.monotonic()
        self.kbs: Mapping[str, KnowledgeBase] = {}
        """The versions that it is working with, whose shared indexes it may still search."""
        self.kept: list[StateKeeper] = []
        """The token states of its batch, on the shared device."""
        self._on_message = on_message
        self._received = bytearray()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.transport = cast("asyncio.Transport", transport)

    def connection_lost(self, _error: Exception | None) -> None:
        self.worker.ended.set()

    def data_received(self, data: bytes) -> None:
        self.last_heard = time.monotonic()
        received = self._received
        received += data
        while len(received) >= LENGTH.size:
            end = LENGTH.size + LENGTH.unpack_from(received)[0]
            if len(received) < end:
                return
            message = pickle.loads(memoryview(received)[LENGTH.size : end])
            del received[:end]
            self._on_message(self, message)

    def send(self, message: object) -> None:
        self.send_framed(framed(message))

    def send_framed(self, data: bytes) -> None:
        if not self.transport.is_closing():
            self.transport.write(data)


OnMessage = Callable[[LaneEnd, Any], None]


class Worker:
    """A server's only worker is threads of its own process. Of several, each is a process."""

    def __init__(self) -> None:
        self.lanes: list[LaneEnd] = []
        self.process: subprocess.Popen[bytes] | None = None
        self.is_ready = False
        self.ended = asyncio.Event()
        self._sockets: list[socket.socket] = []
        self._threads: list[threading.Thread] = []

    async def start(
        self, linker: Linker, settings: ServerSettings, on_message: OnMessage, libraries: ThreadpoolController
    ) -> None:
        """Its first lane says `Ready` when it has warmed up."""
        device, loop = linker.info.device, asyncio.get_running_loop()
        # Two large lanes, so that a huge document does not hold up a merely long one.
        kinds: list[LaneKind] = ["short"] * settings.capacity_on(device).concurrent_batches
        kinds += ["large", "large", "lookup"]
        lanes = []
        for kind in kinds:
            ours, theirs = socket.socketpair()
            self._sockets.append(ours)
            lanes.append((kind, theirs))
            lane = LaneEnd(self, kind, on_message)
            await loop.connect_accepted_socket(lambda lane=lane: lane, ours)  # type: ignore[misc]
            self.lanes.append(lane)
        self.lanes[0].kbs = linker.kbs
        versions = kb_versions(self.lanes[0].kbs, settings.shares_encoder_on(device))
        if settings.workers > 1:
            await self._start_process(recipe_of(linker, settings), versions, lanes)
            return

        def run(kind: LaneKind, theirs: socket.socket, is_first: bool) -> None:
            libraries.limit(limits=1, user_api="openmp")  # holds for this thread alone
            lane = Lane(kind, Channel(theirs), lambda _: linker, settings, device)
            lane.run(versions if is_first else None)

        for number, each in enumerate(lanes):
            thread = threading.Thread(target=run, args=(*each, number == 0), name="nerlink-lane", daemon=True)
            self._threads.append(thread)
            thread.start()

    def stop(self) -> None:
        """A thread ends at its next checkpoint. A process has nothing to save, and is killed."""
        self.is_ready = False
        for ours in self._sockets:
            with suppress(OSError):  # at once, while a transport closes only at the loop's next turn
                ours.shutdown(socket.SHUT_RDWR)
        for lane in self.lanes:
            lane.transport.abort()
        if self.process:
            self.process.kill()

    def wait(self) -> None:
        for thread in self._threads:
            thread.join(_THREAD_EXIT_SECONDS)
        if self.process:
            with suppress(subprocess.TimeoutExpired):
                self.process.wait(_PROCESS_EXIT_SECONDS)

    async def _start_process(
        self, recipe: Recipe, versions: KbVersions, lanes: Sequence[tuple[LaneKind, socket.socket]]
    ) -> None:
        descriptors = [(kind, theirs.fileno()) for kind, theirs in lanes]
        try:
            self.process = subprocess.Popen(
                COMMAND,
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                pass_fds=[descriptor for _, descriptor in descriptors],
                env=os.environ | _ONE_THREAD | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
                start_new_session=True,  # or Ctrl-C would end it before it has learnt to ignore that
            )
        finally:
            for _, theirs in lanes:
                theirs.close()
        # A candidate table outgrows the pipe, which the worker reads only after its imports.
        await asyncio.to_thread(_send, self.process, (recipe, versions, descriptors))


def _send(process: subprocess.Popen[bytes], orders: object) -> None:
    assert process.stdin is not None
    with process.stdin as pipe:
        pickle.dump(orders, pipe)


def kb_versions(kbs: Mapping[str, KnowledgeBase], shares_device: bool) -> KbVersions:
    """An exact index is the kind that a GPU holds."""

    def shared(kb: KnowledgeBase) -> tuple[str, ...]:
        indexes = {"index": kb.index, "meaning_index": kb.meaning_index}
        return tuple(field for field, each in indexes.items() if each.is_exact and each.index.ntotal)

    return {name: KbVersion(kb.version, shared(kb) if shares_device else ()) for name, kb in kbs.items()}


def recipe_of(linker: Linker, settings: ServerSettings) -> Recipe:
    info, model = linker.info, linker.model
    if set(info.candidate_sets) - set(linker.set_makers):
        raise NerlinkError("several workers need each candidate set as a function that makes it")
    threads = (settings.threads or usable_cores()) // settings.workers
    return Recipe(
        settings=replace(settings, token=None),
        log_format=log_format_in_use(),
        device=info.device,
        model_folder=model.folder,
        model_version=model.version,
        int8=info.precision == "int8",
        small=model.is_small,
        threads=1 if settings.shares_encoder_on(info.device) else max(1, threads),
        kb_folders=linker.kb_folders,
        defaults=linker.defaults,
        set_makers=linker.set_makers,
    )
