"""One call of the Link RPC."""

import asyncio
import time
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

import grpc

from nerlink.linker import Linker
from nerlink_client.protocol import MAX_REQUEST_BYTES, Reason
from nerlink_server.admission import Admission, is_large
from nerlink_server.failures import Failure
from nerlink_server.grpc_exchange import GrpcExchange
from nerlink_server.grpc_peers import cut_connection
from nerlink_server.memory_budget import Hold
from nerlink_server.pipeline import Outcome, Pipeline
from nerlink_server.records import Origin

MAX_PARKED_BYTES = 8 * MAX_REQUEST_BYTES
"""Each stream can hold one request that waits for a place. This bounds them together."""

_TOO_MANY_WAITING = Failure(Reason.OVERLOADED, "too many large requests wait already; try again later")
_TOO_MUCH_ARRIVING = Failure(Reason.OVERLOADED, "too many large requests are arriving; try again later")
_NOT_READING = Failure(Reason.OVERLOADED, "the stream's answers lay unread while others needed their memory")


class _Ready(NamedTuple):
    task: asyncio.Task[Outcome]
    answer: bytes
    request_size: int


class LinkStream:
    """Reads requests while there is room for them, and writes each answer when it is ready.

    A request gives back its place in the server once it is computed, but its place in the stream only once
    it is written. So a client that stops reading stalls itself alone, through gRPC's flow control.
    """

    def __init__(
        self,
        context: grpc.aio.ServicerContext,
        pipeline: Pipeline,
        linker: Linker,
        origin: Origin,
        write_seconds: float,
    ) -> None:
        self._context = context
        self._pipeline = pipeline
        self._linker = linker
        self._origin = origin
        self._write_seconds = write_seconds
        capacity = pipeline.capacity
        self._room = Admission(capacity.max_stream_requests, max(1, capacity.max_pending_bytes // 4))
        self._unanswered: dict[asyncio.Task[Outcome], Hold] = {}
        self._ready: asyncio.Queue[_Ready | None] = asyncio.Queue()
        self._ending: Failure | None = None
        self._alarm: asyncio.TimerHandle | None = None
        self._last_answered = time.monotonic()
        self._reader = asyncio.create_task(self._read())
        self._reader.add_done_callback(lambda _: self._ready.put_nowait(None))

    @property
    def silent_seconds(self) -> float:
        """Since it last had work. 0 while it has some, or is ending."""
        is_silent = self._make_room in self._pipeline.arrivals.waiting and not self._unanswered
        return time.monotonic() - self._last_answered if is_silent and not self._ending else 0

    def stop_reading(self, why: Failure) -> None:
        if self._reader.cancel():
            self._ending = why

    async def run(self) -> Failure | None:
        """Answer all that is read. Gives the cause, if the stream ends before the client has ended it."""
        try:
            while self._unanswered or not self._reader.done():
                if ready := await self._ready.get():
                    await self._write(ready)
                del ready  # or an idle stream would keep its last answer
        finally:
            self._drop_work()
        if self._ending is None:
            self._reader.result()
        return self._ending

    async def _read(self) -> None:
        # The exception would keep a waiting request alive until the garbage collector came.
        with suppress(asyncio.CancelledError):
            await self._read_all()

    async def _read_all(self) -> None:
        while (body := await self._next_message()) is not grpc.aio.EOF:
            if is_large(len(body)) and self._pipeline.parked_bytes + len(body) > MAX_PARKED_BYTES:
                self._pipeline.metrics.count_refusal("Link", _TOO_MANY_WAITING.reason)
                self._ending = _TOO_MANY_WAITING
                return
            await self._start_in_turn(body)
            del body  # as in `run`

    async def _next_message(self) -> Any:
        waiting, end = self._pipeline.arrivals.waiting, self._make_room
        waiting[end] = None
        try:
            return await self._context.read()
        finally:
            del waiting[end]

    def _make_room(self) -> None:
        self._pipeline.metrics.count_refusal("Link", _TOO_MUCH_ARRIVING.reason)
        self.stop_reading(_TOO_MUCH_ARRIVING)

    async def _start_in_turn(self, body: bytes) -> None:
        self._pipeline.parked_bytes += len(body)
        try:
            await self._room.enter(len(body))
            exchange, hold = GrpcExchange(body, self._linker.info), Hold(self._pipeline.memory)
            task = await self._pipeline.start_in_turn(exchange, self._origin, self, hold)
        finally:
            self._pipeline.parked_bytes -= len(body)
        self._unanswered[task] = hold
        task.add_done_callback(partial(self._on_outcome, exchange))

    def _on_outcome(self, exchange: GrpcExchange, task: asyncio.Task[Outcome]) -> None:
        """Only the answer is kept, and all of it counts: an error has the request's id too."""
        if not task.cancelled() and (hold := self._unanswered.get(task)):
            outcome = task.result()
            answer = exchange.answer([outcome]) if isinstance(outcome, Failure) else outcome.body
            hold.resize(len(answer))
            self._ready.put_nowait(_Ready(task, answer, len(exchange.body)))

    async def _write(self, ready: _Ready) -> None:
        self._watch_write(hold := self._unanswered.pop(ready.task))
        self._last_answered = time.monotonic()
        try:
            await self._context.write(ready.answer)
        finally:
            hold.release()
            if self._alarm:
                self._alarm.cancel()
        self._room.leave(ready.request_size)

    def _watch_write(self, hold: Hold) -> None:
        self._alarm = asyncio.get_running_loop().call_later(self._write_seconds, self._give_way, hold)

    def _give_way(self, being_written: Hold) -> None:
        """A client may read as slowly as it likes, until its answers are in the way of others."""
        self._watch_write(being_written)
        if any(hold.is_awaited for hold in self._unanswered.values()):
            self._ending = _NOT_READING
            self._drop_work()
        elif being_written.is_awaited:
            cut_connection(self._context.peer())

    def _drop_work(self) -> None:
        self._reader.cancel()
        for task, hold in self._unanswered.items():
            task.cancel()
            hold.release()
        self._unanswered.clear()
        while not self._ready.empty():
            self._ready.get_nowait()
