"""The blocking client."""

import threading
import time
from collections.abc import Generator, Iterable, Iterator, Sequence
from queue import Empty, SimpleQueue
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

_Ledger = StreamLedger[SimpleQueue[pb.LinkRequest | None]]


class Client:
    """Calls one server, or several in turn. Threads can share it. Failures raise a LinkError.

    `target` is HOST:PORT, or several as a list or with commas. `timeout` is the default of every call
    but `link_many`, in seconds, retries included. `retry=None` tries once. A server that is silent for
    `keepalive` seconds of a call is pinged, and taken for lost after as many again. A token leaves this
    machine only under `tls`, or with `allow_plaintext_token`.
    """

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
        self._connection = Connection(grpc, target, tls, token, keepalive, allow_plaintext_token)
        self._timeout = timeout
        self._retry = retry
        self.target = self._connection.target

    def link(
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
        return read_mentions(self._call("LinkText", message, timeout))

    def link_many(
        self,
        items: Iterable[str | Request],
        options: LinkOptions | None = None,
        *,
        look_ahead: int = DEFAULT_LOOK_AHEAD,
        timeout: float | None = None,
    ) -> Generator[Result, None, None]:
        """One result for each item, in their order. An item that fails has an `error`, and the rest go on.

        `items` is read on another thread, at most `look_ahead` past the last result taken, so it may be
        endless or slow. `timeout` is for the whole stream. Closing the generator cancels the stream.
        A stream that breaks is opened again, and what was unanswered is sent again.
        """
        check_arguments(items, look_ahead)
        return self._stream(iter(items), options, look_ahead, timeout)

    def link_batch(
        self,
        items: Iterable[str | Request],
        options: LinkOptions | None = None,
        *,
        timeout: float | None = None,
    ) -> list[Result]:
        """The results of `link_many` from one call, for at most the server's `max_batch_documents` items."""
        batch = Batch(items, options)
        return batch.results(self._call("LinkBatch", batch.message, timeout))

    def get_entities(
        self, ids: Iterable[str], options: LinkOptions | None = None, *, timeout: float | None = None
    ) -> list[LinkedEntity | None]:
        """The entity of each id or QID, in their order; None where there is none."""
        message = entities_message(ids, options)
        return read_entities(message.ids, self._call("GetEntities", message, timeout))

    def search_entities(
        self,
        prefix: str,
        limit: int = 10,
        options: LinkOptions | None = None,
        *,
        timeout: float | None = None,
    ) -> list[LinkedEntity]:
        """Entities with a name that starts with `prefix`, the best first."""
        message = search_message(prefix, limit, options)
        return read_search(self._call("SearchEntities", message, timeout))

    def info(self, *, timeout: float | None = None) -> ServerInfo:
        return read_info(self._call("GetInfo", pb.GetInfoRequest(), timeout))

    def close(self) -> None:
        self._connection.is_closed = True
        for endpoint in self._connection.endpoints:
            endpoint.channel.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _call(self, method: str, message: object, timeout: float | None) -> Any:
        attempts = Attempts(self._connection, self._retry, self._timeout if timeout is None else timeout)
        while True:
            try:
                return getattr(attempts.stub, method)(message, **attempts.call_arguments())
            except grpc.RpcError as failure:
                time.sleep(attempts.delay_after(failure))

    def _stream(
        self,
        items: Iterator[str | Request],
        options: LinkOptions | None,
        look_ahead: int,
        timeout: float | None,
    ) -> Generator[Result, None, None]:
        attempts = Attempts(self._connection, self._retry, timeout)
        ledger: _Ledger = StreamLedger(attempts, SimpleQueue)
        feeder = _Feeder(items, options, look_ahead, ledger)
        call = _open_stream(attempts, ledger)
        feeder.start()
        try:
            for item in feeder.in_order(attempts):
                if isinstance(item, Result):
                    yield item
                    continue
                while (result := ledger.take(item)) is None:
                    try:
                        ledger.receive(next(call, None))
                    except (grpc.RpcError, LinkError) as failure:
                        call.cancel()
                        time.sleep(attempts.delay_after(failure))
                        call = _open_stream(attempts, ledger)
                yield result
        finally:
            call.cancel()
            feeder.stop()


def _open_stream(attempts: Attempts, ledger: _Ledger) -> Any:
    return attempts.stub.Link(iter(ledger.open_outbox().get, None), **attempts.call_arguments())


class _Feeder(threading.Thread):
    """Reads the caller's items apart from the results, so that a slow source holds back no answer."""

    def __init__(
        self, items: Iterator[str | Request], options: LinkOptions | None, look_ahead: int, ledger: _Ledger
    ) -> None:
        super().__init__(name="nerlink-client-feeder", daemon=True)
        self._ledger = ledger
        self._items = items
        self._options = options
        self._room = threading.Semaphore(look_ahead)
        self._order: SimpleQueue[Sent | Result | BaseException | None] = SimpleQueue()
        self._stopping = False

    def run(self) -> None:
        try:
            self._room.acquire()
            for position, item in enumerate(self._items):
                prepared = prepare_item(position, item, self._options)
                self._order.put(prepared)
                if isinstance(prepared, Sent):
                    self._ledger.send(prepared.message)
                self._room.acquire()
                if self._stopping:
                    break
        except BaseException as error:
            self._order.put(error)
        finally:
            self._order.put(None)
            self._ledger.finish()

    def in_order(self, attempts: Attempts) -> Iterator[Sent | Result]:
        """The items read so far. An exception from the source is raised in its place among them."""
        while True:
            try:
                item = self._order.get(timeout=attempts.seconds_left)
            except Empty:
                raise late_source() from None
            if item is None:
                return
            if isinstance(item, BaseException):
                raise item
            yield item
            self._room.release()

    def stop(self) -> None:
        self._stopping = True
        self._room.release()
        self._ledger.finish()
