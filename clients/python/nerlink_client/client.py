"""The blocking client."""

import threading
from collections.abc import Generator, Iterable, Iterator
from contextlib import contextmanager
from queue import SimpleQueue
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


class Client:
    """One connection to a server, which several threads can share. Failures raise a LinkError."""

    def __init__(self, target: str = DEFAULT_TARGET) -> None:
        self.target = target
        self._channel = grpc.insecure_channel(target, options=CHANNEL_OPTIONS)
        self._stub = LinkerServiceStub(self._channel)

    def link(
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
            return read_mentions(self._stub.LinkText(message, timeout=timeout))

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
        """
        check_arguments(items, look_ahead)
        return self._stream(_Feeder(iter(items), options, look_ahead), timeout)

    def info(self, *, timeout: float | None = None) -> ServerInfo:
        with self._link_errors():
            return read_info(self._stub.GetInfo(pb.GetInfoRequest(), timeout=timeout))

    def close(self) -> None:
        self._channel.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _stream(self, feeder: "_Feeder", timeout: float | None) -> Generator[Result, None, None]:
        call = self._stub.Link(iter(feeder.outbox.get, None), timeout=timeout)
        arrived: dict[str, pb.LinkResponse] = {}
        feeder.start()
        try:
            for item in feeder.in_order():
                if isinstance(item, Result):
                    yield item
                    continue
                while item.message.id not in arrived:
                    with self._link_errors():
                        response = next(call, None)
                    if response is None:
                        raise ended_early(self.target)
                    arrived[response.id] = response
                yield read_result(item.id, arrived.pop(item.message.id))
        finally:
            call.cancel()
            feeder.stop()

    @contextmanager
    def _link_errors(self) -> Iterator[None]:
        try:
            yield
        except grpc.RpcError as failure:
            raise error_of_call(failure, self.target) from None


class _Feeder(threading.Thread):
    """Reads the caller's items apart from the results, so that a slow source holds back no answer."""

    def __init__(self, items: Iterator[str | Request], options: LinkOptions | None, look_ahead: int) -> None:
        super().__init__(name="nerlink-client-feeder", daemon=True)
        self.outbox: SimpleQueue[pb.LinkRequest | None] = SimpleQueue()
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
                    self.outbox.put(prepared.message)
                self._room.acquire()
                if self._stopping:
                    break
        except BaseException as error:
            self._order.put(error)
        finally:
            self._order.put(None)
            self.outbox.put(None)

    def in_order(self) -> Iterator[Sent | Result]:
        """The items read so far. An exception from the source is raised in its place among them."""
        for item in iter(self._order.get, None):
            if isinstance(item, BaseException):
                raise item
            yield item
            self._room.release()

    def stop(self) -> None:
        self._stopping = True
        self._room.release()
        self.outbox.put(None)
