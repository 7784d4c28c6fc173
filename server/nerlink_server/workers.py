"""Keeps a server's workers running: starts them, watches them, and replaces those that die or hang."""

import asyncio
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace

from threadpoolctl import ThreadpoolController

from nerlink.errors import NerlinkError
from nerlink.linker import Linker
from nerlink.model.folder import load_model
from nerlink.model.model import Model
from nerlink_server.batcher import Batcher
from nerlink_server.lane_messages import Broken, Done, Encode, Progress, Ready, Search, Sum
from nerlink_server.logs import logger
from nerlink_server.metrics import Metrics
from nerlink_server.settings import ServerSettings
from nerlink_server.shared_encoder import SharedEncoder
from nerlink_server.troubles import Troubles
from nerlink_server.worker import LaneEnd, Worker

_WATCH_SECONDS = 0.1
_LONGEST_PAUSE_SECONDS = 30
_MODEL_IS_LOST = "the model's folder has changed or gone, so no worker can be replaced; restart the server"


class Workers:
    def __init__(
        self, linker: Linker, settings: ServerSettings, batcher: Batcher, troubles: Troubles, metrics: Metrics
    ) -> None:
        self.stall_seconds = settings.stall_seconds
        self.on_death: list[Callable[[], None]] = []
        self._linker = linker
        self._settings = settings
        self._batcher = batcher
        self._troubles = troubles
        self._metrics = metrics
        self._workers: list[Worker] = []
        self._stand_in: Worker | None = None
        self._tasks: set[asyncio.Task[None]] = set()
        self._started: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        self._is_killed = False
        # The cores are the workers'; threads of NumPy's or FAISS's own would only fight for them.
        self._libraries = ThreadpoolController()
        self._blas_limit = self._libraries.limit(limits=1, user_api="blas")
        self.encoder = None
        if settings.shares_encoder_on(device := linker.info.device):
            self.encoder = SharedEncoder(linker, settings.capacity_on(device), metrics)
        metrics.add_gauge("workers", "Workers that are ready", self._count_ready)
        metrics.worker_ids = self.process_ids

    async def start(self) -> None:
        """Returns when all have linked a text. That has no time limit: a new GPU may compile for minutes."""
        self._tasks = {asyncio.create_task(self._keep_one()) for _ in range(self._settings.workers)}
        await self._started
        self._tasks.add(asyncio.create_task(self._watch()))

    @property
    def has_one_here(self) -> bool:
        return self._settings.workers == 1 or self._stand_in is not None

    def process_ids(self) -> Iterator[int]:
        return (worker.process.pid for worker in self._workers if worker.process)

    def close(self) -> None:
        for task in self._tasks:
            task.cancel()
        for worker in self._workers:
            worker.stop()
        for worker in self._workers:
            worker.wait()
        if self.encoder:
            self.encoder.close()
        self._blas_limit.restore_original_limits()

    def kill(self) -> None:
        """From any thread, before the process replaces itself."""
        self._is_killed = True
        for worker in list(self._workers):
            if worker.process:
                worker.process.kill()
                worker.wait()

    def _count_ready(self) -> int:
        return sum(each.is_ready for each in self._workers if each is not self._stand_in)

    async def _keep_one(self) -> None:
        pause = 0.0
        while not self._is_killed:
            self._workers.append(worker := Worker())
            await self._start(worker, self._settings)
            await worker.ended.wait()
            pause = 0 if worker.is_ready else min(2 * pause or 1, _LONGEST_PAUSE_SECONDS)
            await self._bury(worker)
            self._report_death(worker)
            if pause and self._settings.workers > 1 and not self._started.exception():
                await self._do_without_a_process()
            await asyncio.sleep(pause)

    async def _do_without_a_process(self) -> None:
        """A new process needs the model and the KBs' versions on disk. This one has the KBs open.

        A model's networks are opened at their first use, so without its files only a restart helps.
        """
        if not await asyncio.to_thread(_is_on_disk, self._linker.model):
            self._troubles.begin(_MODEL_IS_LOST, _MODEL_IS_LOST, {})
            return
        self._troubles.end(_MODEL_IS_LOST)
        # Another trouble may be a KB's file that has been cut short, and reading it would kill this process.
        if self._stand_in is None and not self._troubles.has_other_than(self):
            self._stand_in = Worker()
            self._tasks.add(task := asyncio.create_task(self._run_stand_in(self._stand_in)))
            task.add_done_callback(self._tasks.discard)

    async def _run_stand_in(self, worker: Worker) -> None:
        """Until all processes are back, and it has nothing in hand."""
        logger.warning("the server's own process stands in for the workers that cannot start")
        self._workers.append(worker)
        await self._start(worker, replace(self._settings, workers=1))
        while not worker.ended.is_set() and (
            self._count_ready() < self._settings.workers
            or any(lane.worker is worker for lane in self._batcher.busy_lanes())
        ):
            await asyncio.sleep(_WATCH_SECONDS)
        await self._bury(worker)
        self._stand_in = None

    async def _start(self, worker: Worker, settings: ServerSettings) -> None:
        try:
            await worker.start(self._linker, settings, self._on_message, self._libraries)
        except Exception as error:
            self._fail_start(f"a worker cannot start: {error}", {})
            worker.ended.set()

    async def _bury(self, worker: Worker) -> None:
        worker.stop()
        self._batcher.remove(worker)
        if self._started.done() and not any(each.is_ready for each in self._workers):
            self._troubles.begin(self, "no worker is running", {})
        for lane in worker.lanes:
            self._troubles.end(lane)
        await asyncio.to_thread(worker.wait)
        self._workers.remove(worker)

    def _report_death(self, worker: Worker) -> None:
        fields = {"status": worker.process.returncode} if worker.process else {}
        if not self._started.done():
            self._fail_start(f"a worker ended while it started, with {fields or 'an error'}", {})
        elif not (self._is_killed or self._started.exception()):
            logger.error("a worker has ended; starting another", extra=fields)
            self._metrics.count_worker_death()
            for notify in self.on_death:
                notify()

    def _fail_start(self, message: str, fields: Mapping[str, str]) -> None:
        if not self._started.done():
            self._started.set_exception(NerlinkError(message))
        elif not self._started.exception():
            logger.error(message, extra=fields)

    def _on_message(self, lane: LaneEnd, message: object) -> None:
        if isinstance(message, Done | Ready | Broken):
            lane.kept.clear()
        match message:
            case Done():
                self._troubles.end(lane)
                self._batcher.finish(lane, message)
            case Progress(memory) if memory is not None:
                self._batcher.report_memory(lane, memory)
            case Encode(windows) if self.encoder:
                self.encoder.encode(windows, lane.kept, lane.send_framed)
            case Sum(keeper, starts, stops) if self.encoder:
                self.encoder.sum(lane.kept[keeper], starts, stops, lane.send_framed)
            case Search(kb, field, queries, most) if self.encoder:
                self.encoder.search(getattr(lane.kbs[kb], field).index, queries, most, lane.send_framed)
            case Ready():
                self._on_ready(lane)
            case Broken() if lane.worker.is_ready:
                self._give_up(lane, "the encoder fails on every text", message.fields)
            case Broken():
                self._fail_start(
                    f"the model and KB fail on a warm-up text: {message.message}", message.fields
                )
                lane.worker.stop()

    def _on_ready(self, lane: LaneEnd) -> None:
        self._troubles.end(lane)
        self._troubles.end(self)
        if lane.worker.process:
            self._troubles.end(_MODEL_IS_LOST)
        if not lane.worker.is_ready:
            lane.worker.is_ready = True
            self._batcher.add(lane.worker)
        if not self._started.done() and self._count_ready() == self._settings.workers:
            self._started.set_result(None)

    def _give_up(self, lane: LaneEnd, message: str, fields: Mapping[str, object]) -> None:
        """A process is replaced. A thread cannot be, so the server is down until it mends."""
        if lane.worker.process:
            logger.error(message, extra=fields)
            lane.worker.ended.set()
        else:
            self._troubles.begin(lane, message, fields)

    async def _watch(self) -> None:
        """It looks at the lanes themselves, so it also sees work hang whose caller has left."""
        while True:
            await asyncio.sleep(_WATCH_SECONDS)
            self._batcher.spread_kb_versions()
            for lane in self._batcher.busy_lanes():
                if time.monotonic() - lane.last_heard >= self.stall_seconds:
                    self._give_up(lane, "a worker hangs", {"stall_seconds": self.stall_seconds})


def _is_on_disk(model: Model) -> bool:
    try:
        return load_model(model.folder, device="cpu", threads=1).version == model.version
    except (NerlinkError, OSError):
        return False
