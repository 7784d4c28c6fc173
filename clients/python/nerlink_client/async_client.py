"""The asyncio client."""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterable, AsyncIterator, Iterable, Iterator
from contextlib import contextmanager
from typing import Self

import grpc

from nerlink_client.errors import error_of_call
from nerlink_client.messages import CHANNEL_OPTIONS, read_info, read_mentions, read_result, request_message
from nerlink_client.protocol import DEFAULT_TARGET
from nerlink_client.requests import LinkOptions, Request, Spans
from nerlink_client.results import Mention, Result, ServerInfo
from nerlink_client.stream_items import DEFAULT_LOOK_AHEAD, Sent, check_arguments, ended_early, prepare_item
from nerlink_client.v1 import linker_pb2 as pb
from nerlink_client.v1.linker_pb2_grpc import LinkerServiceStub

Items = Iterable[str | Request] | AsyncIterable[str | Request]


class AsyncClient:
    """`Client` for asyncio. Create it inside the event loop that will use it."""

    def __init__(self, target: str = DEFAULT_TARGET) -> None:
        self.target = target
        self._channel = grpc.aio.insecure_channel(target, options=CHANNEL_OPTIONS)
        self._stub = LinkerServiceStub(self._channel)

    async def link(
        self,
        text: str,
        spans: Spans | None = None,
        options: LinkOptions | None = None,
        *,
        timeout: float | None = None,
    ) -> list[Mention]:
        """The names in `text`, in order; or with `spans`, one answer for each, in their order."""
        message = request_message(text, spans, options)
        with self._link_errors():
            return read_mentions(await self._stub.LinkText(message, timeout=timeout))

    def link_many(
        self,
        items: Items,
        options: LinkOptions | None = None,
        *,
        look_ahead: int = DEFAULT_LOOK_AHEAD,
        timeout: float | None = None,
    ) -> AsyncGenerator[Result, None]:
        """One result for each item, in their order. An item that fails has an `error`, and the rest go on.

        `items`, sync or async, is read at most `look_ahead` past the last result taken. `timeout` is for
        the whole stream. Closing the generator cancels the stream.
        """
        check_arguments(items, look_ahead)
        return self._stream(_Feeder(items, options, look_ahead), timeout)

    async def info(self, *, timeout: float | None = None) -> ServerInfo:
        with self._link_errors():
            return read_info(await self._stub.GetInfo(pb.GetInfoRequest(), timeout=timeout))

    async def close(self) -> None:
        await self._channel.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def _stream(self, feeder: "_Feeder", timeout: float | None) -> AsyncGenerator[Result, None]:
        call = self._stub.Link(feeder.messages(), timeout=timeout)
        arrived: dict[str, pb.LinkResponse] = {}
        feeding = asyncio.create_task(feeder.run())
        try:
            while (item := await feeder.next_in_order()) is not None:
                if isinstance(item, Sent):
                    while item.message.id not in arrived:
                        with self._link_errors():
                            response = await call.read()
                        if response is grpc.aio.EOF:
                            raise ended_early(self.target)
                        arrived[response.id] = response
                    item = read_result(item.id, arrived.pop(item.message.id))
                yield item
                feeder.room.release()
        finally:
            call.cancel()
            feeding.cancel()

    @contextmanager
    def _link_errors(self) -> Iterator[None]:
        try:
            yield
        except grpc.RpcError as failure:
            raise error_of_call(failure, self.target) from None


class _Feeder:
    """Reads the caller's items apart from the results, so that a slow source holds back no answer."""

    def __init__(self, items: Items, options: LinkOptions | None, look_ahead: int) -> None:
        self.room = asyncio.Semaphore(look_ahead)
        self._items = items if isinstance(items, AsyncIterable) else _as_async(items)
        self._options = options
        self._outbox: asyncio.Queue[pb.LinkRequest | None] = asyncio.Queue()
        self._order: asyncio.Queue[Sent | Result | Exception | None] = asyncio.Queue()

    async def run(self) -> None:
        position = 0
        try:
            await self.room.acquire()
            async for item in self._items:
                prepared = prepare_item(position, item, self._options)
                self._order.put_nowait(prepared)
                if isinstance(prepared, Sent):
                    self._outbox.put_nowait(prepared.message)
                position += 1
                await self.room.acquire()
        except Exception as error:
            self._order.put_nowait(error)
        finally:
            self._order.put_nowait(None)
            self._outbox.put_nowait(None)

    async def messages(self) -> AsyncIterator[pb.LinkRequest]:
        while (message := await self._outbox.get()) is not None:
            yield message

    async def next_in_order(self) -> Sent | Result | None:
        """The next item read, or None at the end. An exception from the source is raised in its place."""
        item = await self._order.get()
        if isinstance(item, Exception):
            raise item
        return item


async def _as_async(items: Iterable[str | Request]) -> AsyncIterator[str | Request]:
    for item in items:
        yield item
