"""The asyncio client."""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterable, AsyncIterator, Iterable, Sequence
from typing import Any, Self

import grpc

from nerlink_client.batch import Batch
from nerlink_client.connection import DEFAULT_KEEPALIVE_SECONDS, Connection, Tls
from nerlink_client.errors import LinkError
from nerlink_client.messages import (
    entities_message,
    read_entities,
    read_info,
    read_mentions,
    read_search,
    request_message,
    search_message,
)
from nerlink_client.protocol import DEFAULT_TARGET
from nerlink_client.requests import LinkOptions, Request, Spans
from nerlink_client.results import LinkedEntity, Mention, Result, ServerInfo
from nerlink_client.retries import DEFAULT_RETRY, Attempts, Retry
from nerlink_client.stream_items import DEFAULT_LOOK_AHEAD, Sent, check_arguments, late_source, prepare_item
from nerlink_client.stream_ledger import StreamLedger
from nerlink_client.v1 import linker_pb2 as pb

Items = Iterable[str | Request] | AsyncIterable[str | Request]
_Outbox = asyncio.Queue[pb.LinkRequest | None]


class AsyncClient:
    """`Client` for asyncio. Create it inside the event loop that will use it."""

    def __init__(
        self,
        target: str | Sequence[str] = DEFAULT_TARGET,
        *,
        tls: Tls | None = None,
        token: str | None = None,
        allow_plaintext_token: bool = False,
        timeout: float | None = None,
        retry: Retry | None = DEFAULT_RETRY,
        keepalive: float = DEFAULT_KEEPALIVE_SECONDS,
    ) -> None:
        self._connection = Connection(grpc.aio, target, tls, token, keepalive, allow_plaintext_token)
        self._timeout = timeout
        self._retry = retry
        self.target = self._connection.target

    async def link(
        self,
        text: str,
        spans: Spans | None = None,
        options: LinkOptions | None = None,
        context: str = "",
        *,
        timeout: float | None = None,
    ) -> list[Mention]:
        """The names in `text`, in order; or with `spans`, one answer for each, in their order.

        `context` is read as coming before the text, and is not answered.
        """
        message = request_message(text, spans, options, context)
        return read_mentions(await self._call("LinkText", message, timeout))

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
        the whole stream. Closing the generator cancels the stream. A stream that breaks is opened again,
        and what was unanswered is sent again.
        """
        check_arguments(items, look_ahead)
        return self._stream(items, options, look_ahead, timeout)

    async def link_batch(
        self,
        items: Iterable[str | Request],
        options: LinkOptions | None = None,
        *,
        timeout: float | None = None,
    ) -> list[Result]:
        """The results of `link_many` from one call, for at most the server's `max_batch_documents` items."""
        batch = Batch(items, options)
        return batch.results(await self._call("LinkBatch", batch.message, timeout))

    async def get_entities(
        self, ids: Iterable[str], options: LinkOptions | None = None, *, timeout: float | None = None
    ) -> list[LinkedEntity | None]:
        """The entity of each id or QID, in their order; None where there is none."""
        message = entities_message(ids, options)
        return read_entities(message.ids, await self._call("GetEntities", message, timeout))

    async def search_entities(
        self,
        prefix: str,
        limit: int = 10,
        options: LinkOptions | None = None,
        *,
        timeout: float | None = None,
    ) -> list[LinkedEntity]:
        """Entities with a name that starts with `prefix`, the best first."""
        message = search_message(prefix, limit, options)
        return read_search(await self._call("SearchEntities", message, timeout))

    async def info(self, *, timeout: float | None = None) -> ServerInfo:
        return read_info(await self._call("GetInfo", pb.GetInfoRequest(), timeout))

    async def close(self) -> None:
        self._connection.is_closed = True
        for endpoint in self._connection.endpoints:
            await endpoint.channel.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def _call(self, method: str, message: object, timeout: float | None) -> Any:
        attempts = Attempts(self._connection, self._retry, self._timeout if timeout is None else timeout)
        while True:
            try:
                return await getattr(attempts.stub, method)(message, **attempts.call_arguments())
            except grpc.RpcError as failure:
                await asyncio.sleep(attempts.delay_after(failure))

    async def _stream(
        self, items: Items, options: LinkOptions | None, look_ahead: int, timeout: float | None
    ) -> AsyncGenerator[Result, None]:
        attempts = Attempts(self._connection, self._retry, timeout)
        ledger: StreamLedger[_Outbox] = StreamLedger(attempts, asyncio.Queue)
        feeder = _Feeder(items, options, look_ahead, ledger)
        call = _open_stream(attempts, ledger)
        feeding = asyncio.create_task(feeder.run())
        try:
            while (item := await feeder.next_in_order(attempts)) is not None:
                while (result := ledger.take(item) if isinstance(item, Sent) else item) is None:
                    try:
                        response = await call.read()
                        ledger.receive(None if response is grpc.aio.EOF else response)
                    except (grpc.RpcError, LinkError) as failure:
                        call.cancel()
                        await asyncio.sleep(attempts.delay_after(await _real_cause(failure, attempts)))
                        call = _open_stream(attempts, ledger)
                yield result
                feeder.room.release()
        finally:
            call.cancel()
            feeding.cancel()


def _open_stream(attempts: Attempts, ledger: StreamLedger[_Outbox]) -> Any:
    return attempts.stub.Link(_messages(ledger.open_outbox()), **attempts.call_arguments())


async def _real_cause(failure: grpc.RpcError | LinkError, attempts: Attempts) -> grpc.RpcError | LinkError:
    """A write to a refused stream makes grpc.aio report INTERNAL in place of the refusal, so ask again."""
    if isinstance(failure, grpc.RpcError) and failure.code() is grpc.StatusCode.INTERNAL:
        try:
            await attempts.stub.GetInfo(pb.GetInfoRequest(), **attempts.call_arguments())
        except grpc.RpcError as cause:
            return cause
    return failure


async def _messages(outbox: _Outbox) -> AsyncIterator[pb.LinkRequest]:
    while (message := await outbox.get()) is not None:
        yield message


class _Feeder:
    """Reads the caller's items apart from the results, so that a slow source holds back no answer."""

    def __init__(
        self, items: Items, options: LinkOptions | None, look_ahead: int, ledger: StreamLedger[_Outbox]
    ) -> None:
        self.room = asyncio.Semaphore(look_ahead)
        self._items = items if isinstance(items, AsyncIterable) else _as_async(items)
        self._options = options
        self._ledger = ledger
        self._order: asyncio.Queue[Sent | Result | Exception | None] = asyncio.Queue()

    async def run(self) -> None:
        position = 0
        try:
            await self.room.acquire()
            async for item in self._items:
                prepared = prepare_item(position, item, self._options)
                self._order.put_nowait(prepared)
                if isinstance(prepared, Sent):
                    self._ledger.send(prepared.message)
                position += 1
                await self.room.acquire()
        except Exception as error:
            self._order.put_nowait(error)
        finally:
            self._order.put_nowait(None)
            self._ledger.finish()

    async def next_in_order(self, attempts: Attempts) -> Sent | Result | None:
        """The next item read, or None at the end. An exception from the source is raised in its place."""
        try:
            async with asyncio.timeout(attempts.seconds_left):
                item = await self._order.get()
        except TimeoutError:
            raise late_source() from None
        if isinstance(item, Exception):
            raise item
        return item


async def _as_async(items: Iterable[str | Request]) -> AsyncIterator[str | Request]:
    for item in items:
        yield item
