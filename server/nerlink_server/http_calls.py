"""Takes an HTTP call through the pipeline, and its outcome back."""

from collections.abc import AsyncIterator, Callable
from http import HTTPStatus
from typing import cast, get_args

from aiohttp import web

from nerlink.linker import Linker
from nerlink_client.protocol import MAX_REQUEST_BYTES, Reason
from nerlink_server.exchange import Exchange, Lookup
from nerlink_server.failures import Failure
from nerlink_server.http_connections import Connections, State
from nerlink_server.http_uploads import TOO_LARGE, Uploads
from nerlink_server.json_exchange import CONTENT_TYPE, error_record
from nerlink_server.pipeline import Outcome, Pipeline
from nerlink_server.records import TRACE_HEADERS, Origin, Route

STATUS_OF_REASON = {
    Reason.INVALID_INPUT: HTTPStatus.BAD_REQUEST,
    Reason.LIMIT_EXCEEDED: HTTPStatus.REQUEST_ENTITY_TOO_LARGE,
    Reason.OVERLOADED: HTTPStatus.TOO_MANY_REQUESTS,
    Reason.SHUTTING_DOWN: HTTPStatus.SERVICE_UNAVAILABLE,
    Reason.LINKING_FAILED: HTTPStatus.INTERNAL_SERVER_ERROR,
    Reason.ENCODER_DOWN: HTTPStatus.SERVICE_UNAVAILABLE,
    Reason.UNAUTHENTICATED: HTTPStatus.UNAUTHORIZED,
    Reason.FORBIDDEN: HTTPStatus.FORBIDDEN,
    Reason.TIMED_OUT: HTTPStatus.REQUEST_TIMEOUT,
}
_HEADERS_OF_REASON = {
    Reason.OVERLOADED: {"Retry-After": "1"},
    Reason.UNAUTHENTICATED: {"WWW-Authenticate": "Bearer"},
}
_PIECE_BYTES = 64 * 2**10


class HttpCalls:
    """A call's path must be one of `Route`, but for `refuse_unread`."""

    def __init__(
        self, linker: Linker, pipeline: Pipeline, connections: Connections, read_seconds: float
    ) -> None:
        self._linker = linker
        self._pipeline = pipeline
        self._connections = connections
        self._uploads = uploads = Uploads(read_seconds)
        pipeline.metrics.add_gauge(
            "upload_bytes", "Bytes of unfinished HTTP bodies, inflated", lambda: uploads.held_bytes
        )

    async def link(
        self, request: web.Request, exchange_of: Callable[[bytes], Exchange], content_type: str = CONTENT_TYPE
    ) -> web.Response:
        if isinstance(body := await self.read(request), Failure):
            return self.refuse_unread(request, body)
        return await self.answer(request, exchange_of(body), content_type)

    async def answer(
        self, request: web.Request, exchange: Exchange, content_type: str = CONTENT_TYPE
    ) -> web.Response:
        self._serve(request)
        return self.response(await self._pipeline.answer(exchange, self.origin(request)), content_type)

    async def look_up(
        self, request: web.Request, lookup: Lookup, content_type: str = CONTENT_TYPE
    ) -> web.Response:
        self._serve(request)
        return self.response(await self._pipeline.look_up(lookup, self.origin(request)), content_type)

    async def read(self, request: web.Request) -> bytes | Failure:
        """The body, unless it is too large or the server has no room for it."""
        size = request.content_length or 0
        if refusal := TOO_LARGE if size > MAX_REQUEST_BYTES else self._pipeline.refusal(size):
            return refusal
        if not isinstance(body := await self._uploads.read(request), Failure):
            self._serve(request)
        return body

    def origin(self, request: web.Request) -> Origin:
        trace_headers = {name: request.headers[name] for name in TRACE_HEADERS if name in request.headers}
        return Origin(cast(Route, _route_of(request)), trace_headers)

    def response(self, outcome: Outcome, content_type: str = CONTENT_TYPE) -> web.Response:
        if isinstance(outcome, Failure):
            status, headers = STATUS_OF_REASON[outcome.reason], _HEADERS_OF_REASON.get(outcome.reason)
            return web.json_response({"error": error_record(outcome)}, status=status, headers=headers)
        headers = {
            "Content-Type": content_type,
            "Nerlink-Model-Version": self._linker.model.version,
            "Nerlink-KB-Version": outcome.kb_version,
        }
        if (size := len(outcome.body)) <= _PIECE_BYTES:
            return web.Response(body=outcome.body, headers=headers)
        return web.Response(body=_pieces(outcome.body), headers=headers | {"Content-Length": str(size)})

    def refuse_unread(self, request: web.Request, failure: Failure) -> web.Response:
        """For a call that the pipeline never saw, and so has not counted."""
        if (route := _route_of(request)) in get_args(Route):
            self._pipeline.metrics.count_refusal(cast(Route, route), failure.reason)
        return self.response(failure)

    def _serve(self, request: web.Request) -> None:
        if connection := self._connections.of(request.transport):
            connection.enter(State.SERVED)


async def _pieces(body: bytes) -> AsyncIterator[bytes]:
    """asyncio's TLS takes a first write of any size at once, so an unread answer would seem to be sent."""
    for start in range(0, len(body), _PIECE_BYTES):
        yield body[start : start + _PIECE_BYTES]


def _route_of(request: web.Request) -> str:
    return "/reconcile" if request.path.startswith("/reconcile/") else request.path
