"""One call of the Link RPC."""

import asyncio
from contextlib import suppress
from typing import Any

import grpc

from nerlink.linker import Linker
from nerlink_client.protocol import MAX_REQUEST_BYTES, Reason
from nerlink_server.admission import Admission, is_large
from nerlink_server.failures import Failure
from nerlink_server.grpc_exchange import GrpcExchange
from nerlink_server.memory_budget import Hold
from nerlink_server.pipeline import Outcome, Pipeline
from nerlink_server.records import Origin

MAX_PARKED_BYTES = 8 * MAX_REQUEST_BYTES
"""Each stream can hold one request that waits for a place. This bounds them together."""

_TOO_MANY_WAITING = Failure(Reason.OVERLOADED, "too many large requests wait already; try again later")
_TOO_MUCH_ARRIVING = Failure(Reason.OVERLOADED, "too many large requests are arriving; try again later")
_NOT_READING = Failure(Reason.OVERLOADED, "the stream's answers lay unread while others needed their memory")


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
        self._unanswered: dict[asyncio.Task[Outcome], tuple[GrpcExchange, Hold]] = {}
        self._ready: asyncio.Queue[asyncio.Task[Outcome] | None] = asyncio.Queue()
        self._ending: Failure | None = None
        self._alarm: asyncio.TimerHandle | None = None
        self._reader = asyncio.create_task(self._read())
        self._reader.add_done_callback(lambda _: self._ready.put_nowait(None))

    def stop_reading(self, why: Failure) -> None:
        if self._reader.cancel():
            self._ending = why

    async def run(self) -> Failure | None:
        """Answer all that is read. Gives the cause, if the stream ends before the client has ended it."""
        try:
            while self._unanswered or not self._reader.done():
                if (task := await self._ready.get()) and task in self._unanswered:
                    await self._write(*self._unanswered.pop(task), task.result())
                del task  # or an idle stream would keep its last answer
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
        self._unanswered[task] = exchange, hold
        task.add_done_callback(self._ready.put_nowait)

    async def _write(self, exchange: GrpcExchange, hold: Hold, outcome: Outcome) -> None:
        body = exchange.answer([outcome]) if isinstance(outcome, Failure) else outcome.body
        self._watch_write()
        try:
            await self._context.write(body)
        finally:
            hold.release()
            if self._alarm:
                self._alarm.cancel()
        self._room.leave(len(exchange.body))

    def _watch_write(self) -> None:
        self._alarm = asyncio.get_running_loop().call_later(self._write_seconds, self._give_way)

    def _give_way(self) -> None:
        """A client may read as slowly as it likes, until its answers are in the way of others."""
        if not any(hold.is_awaited for _, hold in self._unanswered.values()):
            self._watch_write()
            return
        self._ending = _NOT_READING
        self._drop_work()

    def _drop_work(self) -> None:
        self._reader.cancel()
        for task, (_, hold) in self._unanswered.items():
            task.cancel()
            hold.release()
        self._unanswered.clear()
        while not self._ready.empty():
            self._ready.get_nowait()
