"""Hands waiting requests to the workers' lanes."""

import asyncio
import time
from collections import Counter
from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from typing import get_args

from nerlink.linker import Linker
from nerlink_client.protocol import Reason
from nerlink_server.exchange import Exchange, Lookup
from nerlink_server.failures import ENCODER_DOWN, Failure, failure_of
from nerlink_server.lane_messages import Abandon, Answer, Batch, Done, KbVersions, LaneKind, Needs
from nerlink_server.memory_budget import Hold
from nerlink_server.metrics import Metrics
from nerlink_server.records import RequestRecord
from nerlink_server.settings import ServerSettings
from nerlink_server.troubles import Troubles
from nerlink_server.turns import Turns
from nerlink_server.worker import LaneEnd, Worker, kb_versions

# Nothing is tokenized before a worker takes it, so a text is judged by its bytes.
_BYTES_A_TOKEN, _BYTES_A_WINDOW, _BYTES_AROUND_A_TEXT = 4, 1_000, 8

_DEATHS_BEFORE_REFUSAL, _SUSPICION_SECONDS = 3, 600
_DEADLY = Failure(Reason.LINKING_FAILED, "this request has ended several workers; the server's log says how")


@dataclass(eq=False, slots=True)
class _Request:
    work: Exchange | Lookup
    hold: Hold
    record: RequestRecord
    outcome: asyncio.Future[Answer | Failure | Needs]
    lane: LaneEnd | None = None


class _Suspects:
    """The requests that workers died with. Clients send them again, and one must not kill for ever."""

    def __init__(self) -> None:
        self._deaths: Counter[int] = Counter()
        self._until = 0.0

    def add(self, bodies: Iterable[bytes]) -> None:
        self._deaths.update(set(map(hash, bodies)))
        self._until = time.monotonic() + _SUSPICION_SECONDS

    def clear(self, body: bytes) -> None:
        if self._deaths:
            del self._deaths[hash(body)]

    def deaths_with(self, body: bytes) -> int:
        if self._deaths and time.monotonic() > self._until:
            self._deaths.clear()
        return self._deaths[hash(body)] if self._deaths else 0


class Batcher:
    """A free lane takes whatever is waiting, so batches grow with load and an idle server adds no wait."""

    def __init__(
        self, linker: Linker, settings: ServerSettings, troubles: Troubles, metrics: Metrics
    ) -> None:
        self._linker = linker
        self._batch_bytes = _BYTES_A_TOKEN * settings.capacity_on(linker.info.device).batch_tokens
        self._shares_device = settings.shares_encoder_on(linker.info.device)
        self._troubles = troubles
        self._metrics = metrics
        self._waiting: dict[LaneKind, Turns[_Request]] = {kind: Turns() for kind in get_args(LaneKind)}
        self._lanes: dict[LaneKind, list[LaneEnd]] = {kind: [] for kind in get_args(LaneKind)}
        self._batch_of_lane: dict[LaneEnd, list[_Request]] = {}
        self._versions_of_worker: dict[Worker, KbVersions] = {}
        self._suspects = _Suspects()
        troubles.on_begin.append(self._fail_all)

    @property
    def texts(self) -> int:
        """How many requests wait for a lane or are in one. Any thread may ask."""
        batches = list(self._batch_of_lane.values())
        running = sum(not each.outcome.done() for batch in batches for each in batch)
        return running + sum(map(len, self._waiting.values()))

    @property
    def queued_windows(self) -> int:
        sizes = (each.record.size for kind in ("short", "large") for each in self._waiting[kind])
        return sum(1 + size // _BYTES_A_WINDOW for size in sizes)

    async def run(
        self, work: Exchange | Lookup, kind: LaneKind, caller: Hashable, hold: Hold, record: RequestRecord
    ) -> Answer | Failure | Needs:
        """Cancelling drops a request that waits, and ends a batch for which nobody else waits."""
        if self._troubles:
            return ENCODER_DOWN
        if deaths := self._suspects.deaths_with(work.body):
            if deaths >= _DEATHS_BEFORE_REFUSAL:
                return _DEADLY
            kind = "large" if kind == "short" else kind  # alone, so that it costs no other its answer
        request = _Request(work, hold, record, asyncio.get_running_loop().create_future())
        self._waiting[kind].add(caller, request, record.size + _BYTES_AROUND_A_TEXT)
        self._hand_out(kind)
        try:
            return await request.outcome
        except asyncio.CancelledError:
            self._waiting[kind].discard(caller, request)
            if request.lane and all(each.outcome.done() for each in self._batch_of_lane[request.lane]):
                request.lane.send(Abandon())
            raise

    def add(self, worker: Worker) -> None:
        self._versions_of_worker[worker] = {}
        for lane in worker.lanes:
            lane.kbs = {}
            self._lanes[lane.kind].append(lane)
            self._hand_out(lane.kind)

    def remove(self, worker: Worker) -> None:
        """Its callers may try again."""
        if self._versions_of_worker.pop(worker, None) is not None:
            for lane in worker.lanes:
                self._lanes[lane.kind].remove(lane)
                batch = self._take_back(lane)
                self._suspects.add(each.work.body for each in batch)
                _settle(batch, ENCODER_DOWN)

    def busy_lanes(self) -> list[LaneEnd]:
        return list(self._batch_of_lane)

    def finish(self, lane: LaneEnd, done: Done) -> None:
        batch = self._take_back(lane)
        self._hand_out(lane.kind)
        for encoding in done.encodings:
            self._metrics.observe_batch(*encoding)
        for request, outcome in zip(batch, done.outcomes, strict=False):
            self._suspects.clear(request.work.body)
            if not request.outcome.done():
                if not isinstance(outcome, Needs):
                    request.record.went_through(done.times)
                request.outcome.set_result(outcome)

    def report_memory(self, lane: LaneEnd, memory: int) -> None:
        for request in self._batch_of_lane.get(lane, ()):
            if not request.outcome.done():
                request.hold.resize(memory)

    def spread_kb_versions(self) -> None:
        """An idle worker takes a new version too, while its files are sure to be there."""
        versions = kb_versions(self._linker.kbs, self._shares_device)
        for lane in self._lanes["lookup"]:
            is_behind = lane.worker.process and self._versions_of_worker[lane.worker] != versions
            if is_behind and lane not in self._batch_of_lane:
                self._send(lane, [])

    def _hand_out(self, kind: LaneKind) -> None:
        waiting, lanes, busy = self._waiting[kind], self._lanes[kind], self._batch_of_lane
        while waiting and (free := [lane for lane in lanes if lane not in busy]):
            lane = min(free, key=lambda each: sum(other in busy for other in each.worker.lanes))
            # Half is left to the next lane, or a burst would keep one core busy and the others idle.
            most = 1 if kind != "short" else len(waiting) if len(lanes) == 1 else (len(waiting) + 1) // 2
            if batch := [each for each in waiting.take(self._batch_bytes, most) if not each.outcome.done()]:
                self._send(lane, batch)

    def _send(self, lane: LaneEnd, batch: list[_Request]) -> None:
        versions = kb_versions(kbs := self._linker.kbs, self._shares_device)
        try:
            lane.send(Batch([(each.work, each.hold.size) for each in batch], versions))
        except Exception as error:
            _settle(batch, failure_of(error))
            return
        lane.kbs, lane.last_heard = kbs, time.monotonic()
        self._batch_of_lane[lane], self._versions_of_worker[lane.worker] = batch, versions
        for request in batch:
            request.lane = lane

    def _take_back(self, lane: LaneEnd) -> list[_Request]:
        batch, lane.kbs = self._batch_of_lane.pop(lane, []), {}
        for request in batch:
            request.lane = None
        return batch

    def _fail_all(self) -> None:
        for waiting in self._waiting.values():
            _settle(waiting.take_all(), ENCODER_DOWN)
        for lane, batch in self._batch_of_lane.items():
            _settle(batch, ENCODER_DOWN)
            lane.send(Abandon())


def _settle(requests: list[_Request], failure: Failure) -> None:
    for request in requests:
        if not request.outcome.done():
            request.outcome.set_result(failure)
