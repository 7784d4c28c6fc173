"""The way of every request in the front, whatever its wire format: admit, set memory aside, hand over."""

import asyncio
import logging
from collections.abc import Callable, Hashable

from nerlink.linker import Linker
from nerlink_client.protocol import MAX_ANSWER_BYTES
from nerlink_server.admission import Admission, is_large
from nerlink_server.arrivals import Arrivals
from nerlink_server.batcher import Batcher
from nerlink_server.exchange import Exchange, Lookup
from nerlink_server.failures import ENCODER_DOWN, OVERLOADED, SHUTTING_DOWN, Failure
from nerlink_server.lane_messages import Answer, LaneKind, Needs
from nerlink_server.logs import logger
from nerlink_server.memory_budget import USUAL_LOOKUP_BYTES, Hold, MemoryBudget, guessed_bytes
from nerlink_server.metrics import Metrics
from nerlink_server.records import Origin, RequestRecord, log_request
from nerlink_server.settings import ServerSettings
from nerlink_server.troubles import Troubles
from nerlink_server.workers import Workers

Outcome = Answer | Failure


class Pipeline:
    """Needs a running loop."""

    def __init__(self, linker: Linker, settings: ServerSettings) -> None:
        self.capacity = capacity = settings.capacity_on(linker.info.device)
        self.admission = Admission(
            capacity.max_pending_requests,
            capacity.max_pending_bytes,
            kept_from_waiters=capacity.max_pending_requests // 4,
        )
        self.memory = MemoryBudget(capacity.max_working_bytes)
        self.troubles = Troubles()
        self.parked_bytes = 0
        """Of requests that streams have read, and that wait for a place."""
        self.is_draining = False
        self.metrics = Metrics(linker)
        self.observers: list[Callable[[RequestRecord], None]] = [self.metrics.observe_request]
        """Each is told of every request that ends."""
        if logger.isEnabledFor(logging.DEBUG):
            self.observers.append(log_request)
        self.batcher = Batcher(linker, settings, self.troubles, self.metrics)
        self.workers = Workers(linker, settings, self.batcher, self.troubles, self.metrics)
        self.arrivals = Arrivals(self._counted_here)
        self._emptied = asyncio.Event()
        for name, text, read in (
            ("pending_requests", "Texts in progress", lambda: self.admission.requests),
            ("pending_bytes", "Bytes of large texts in progress", lambda: self.admission.large_bytes),
            ("working_bytes", "Memory set aside for texts and unsent answers", lambda: self.memory.used),
            ("waiting_requests", "Streams' texts that wait for a place", lambda: self.admission.waiting),
            ("queued_windows", "Windows that wait for a worker", lambda: self.batcher.queued_windows),
        ):
            self.metrics.add_gauge(name, text, read)

    @property
    def outage(self) -> Failure | None:
        """Why no request at all is taken now."""
        if self.is_draining:
            return SHUTTING_DOWN
        return ENCODER_DOWN if self.troubles else None

    def refusal(self, size: int) -> Failure | None:
        """What a single call of `size` bytes would be refused with now."""
        return self.outage or (None if self.admission.has_room(size) else OVERLOADED)

    async def answer(self, exchange: Exchange, origin: Origin) -> Outcome:
        """Answer a single call, or refuse it at once if the server is full.

        The answer's memory counts until the calling task ends. gRPC and aiohttp both send it in that task.
        """
        return await self._call(exchange, _kind_of(exchange), origin)

    async def look_up(self, lookup: Lookup, origin: Origin) -> Outcome:
        """As `answer`, but it waits behind no text."""
        return await self._call(lookup, "lookup", origin)

    async def start_in_turn(
        self, exchange: Exchange, origin: Origin, caller: Hashable, hold: Hold
    ) -> asyncio.Task[Outcome]:
        """Wait for a place, and start. Cancelling the task drops the work. Release `hold` in any case."""
        record = RequestRecord(origin, len(exchange.body))
        await self.admission.enter(record.size)
        task = asyncio.create_task(self._run(exchange, _kind_of(exchange), record, caller, hold))
        # A callback, because a task cancelled before its first step runs no `finally`.
        task.add_done_callback(
            lambda done: self._end(record, hold, None if done.cancelled() else done.result())
        )
        return task

    async def drain(self) -> None:
        """Refuse new calls, and wait for the requests in progress."""
        self.is_draining = True
        while self.admission.requests:
            self._emptied.clear()
            await self._emptied.wait()

    def close(self) -> None:
        self.arrivals.close()
        self.workers.close()

    def _counted_here(self) -> int:
        """Of what is set aside, only answers lie in this process, unless a worker is in it too."""
        used = self.memory.used
        return self.parked_bytes + (used if self.workers.has_one_here else min(used, 2 * MAX_ANSWER_BYTES))

    async def _call(self, work: Exchange | Lookup, kind: LaneKind, origin: Origin) -> Outcome:
        record = RequestRecord(origin, len(work.body))
        if refusal := self.outage or (None if self.admission.try_enter(record.size) else OVERLOADED):
            self._report(record, refusal)
            return refusal
        hold, call = Hold(self.memory), asyncio.current_task()
        assert call is not None
        call.add_done_callback(lambda _: hold.release())
        outcome = None
        try:
            outcome = await self._run(work, kind, record, record, hold)
            return outcome
        finally:
            self._end(record, hold, outcome)

    async def _run(
        self, work: Exchange | Lookup, kind: LaneKind, record: RequestRecord, caller: Hashable, hold: Hold
    ) -> Outcome:
        record.begin("queue")
        memory = USUAL_LOOKUP_BYTES if kind == "lookup" else guessed_bytes(record.size)
        while True:
            await hold.take(memory, caller)
            outcome = await self.batcher.run(work, kind, caller, hold, record)
            if not isinstance(outcome, Needs):
                return outcome
            hold.release()
            memory, kind = outcome

    def _end(self, record: RequestRecord, hold: Hold, outcome: Outcome | None) -> None:
        self.admission.leave(record.size)
        if not self.admission.requests:
            self._emptied.set()
        hold.resize(len(outcome.body) if isinstance(outcome, Answer) else 0)
        self._report(record, outcome)

    def _report(self, record: RequestRecord, outcome: Outcome | None) -> None:
        record.end()
        if isinstance(outcome, Answer):
            record.outcome = "OK"
            record.mentions, record.links_of_kb = outcome.mentions, outcome.links_of_kb
            record.failed_documents = outcome.failed_documents
        elif outcome is not None:
            record.outcome = outcome.reason.value
        for observe in self.observers:
            observe(record)


def _kind_of(exchange: Exchange) -> LaneKind:
    return "large" if is_large(len(exchange.body)) else "short"
