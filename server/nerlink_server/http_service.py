"""The HTTP side. It shares the pipeline, and so the batches and the limits, with gRPC."""

import asyncio
import json
import logging
import socket
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from dataclasses import asdict
from functools import partial
from http import HTTPStatus

from aiohttp import web
from aiohttp.typedefs import Handler
from prometheus_client.exposition import choose_encoder

from nerlink.formats import nif
from nerlink.linker import Linker
from nerlink_client.protocol import Reason
from nerlink_server.addresses import address_of
from nerlink_server.exchange import Lookup
from nerlink_server.failures import UNAUTHENTICATED, Failure
from nerlink_server.http_calls import HttpCalls
from nerlink_server.http_connections import Connections, State
from nerlink_server.info import info_of
from nerlink_server.json_exchange import JsonBatchExchange, JsonEntities, JsonExchange, JsonSearch
from nerlink_server.logs import without_exception_message
from nerlink_server.nif_exchange import NifExchange
from nerlink_server.openapi import openapi_document
from nerlink_server.page.routes import PAGE_PATHS, page_routes
from nerlink_server.pipeline import Pipeline
from nerlink_server.reconcile.routes import Reconciliation
from nerlink_server.records import TRACE_HEADERS
from nerlink_server.renewal import CurrentAccess
from nerlink_server.settings import ServerSettings

_FOREIGN_HOST = Failure(Reason.FORBIDDEN, "the server does not go by that Host; name it with --allow-host")
_FOREIGN_ORIGIN = Failure(Reason.FORBIDDEN, "pages of that Origin may not call; name it with --allow-origin")
_PREFLIGHT_HEADERS = {
    "Access-Control-Allow-Methods": "GET, POST",
    "Access-Control-Allow-Headers": ", ".join(
        ("Authorization", "Content-Encoding", "Content-Type", *TRACE_HEADERS)
    ),
    "Access-Control-Max-Age": "600",
}
_EXPOSED_HEADERS = "Nerlink-KB-Version, Nerlink-Model-Version, Retry-After"
_BACKLOG = 1_024
_URL_BYTES = 64 * 2**10  # room for the most ids that a look-up may have
_OPEN_PATHS = PAGE_PATHS | {"/healthz"}


class HttpService:
    def __init__(
        self, linker: Linker, pipeline: Pipeline, settings: ServerSettings, access: CurrentAccess
    ) -> None:
        self.access = access
        self.connections = Connections(settings.max_connections, settings.idle_seconds)
        self._linker = linker
        self._pipeline = pipeline
        self._settings = settings
        self._sites = settings.site_policy()
        self._calls = HttpCalls(linker, pipeline, self.connections, settings.read_seconds)
        needs_token = access.now.tokens is not None
        self._openapi = json.dumps(openapi_document(needs_token=needs_token))
        self._reconciliation = Reconciliation(linker, self._calls, self._sites, needs_token=needs_token)
        pipeline.metrics.add_gauge("http_connections", "Open HTTP connections", self.connections.count)

    def application(self) -> web.Application:
        application = web.Application(middlewares=[self._keep_time, self._guard])
        application.add_routes(
            [
                web.post("/v1/link", partial(self._link, JsonExchange)),
                web.post("/v1/link/batch", partial(self._link, JsonBatchExchange)),
                web.get("/v1/entities", partial(self._look_up, JsonEntities)),
                web.get("/v1/search", partial(self._look_up, JsonSearch)),
                web.get("/v1/info", self._info),
                web.get("/openapi.json", self._describe),
                web.post("/nif", self._nif),
                web.get("/metrics", self._metrics),
                web.get("/healthz", self._health),
                *self._reconciliation.routes(),
                *page_routes(),
            ]
        )
        application.on_response_prepare.append(self._add_cors_headers)
        return application

    @web.middleware
    async def _keep_time(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        """Closes a connection whose answer lies unread, or that has reached its age."""
        connection, call = self.connections.of(request.transport), asyncio.current_task()
        if connection is None or call is None:
            raise web.HTTPServiceUnavailable  # it has just been closed
        connection.enter(State.UPLOADING)
        call.add_done_callback(lambda _: connection.enter(State.IDLE))
        response = await handler(request)
        alarm = asyncio.get_running_loop().call_later(self._settings.read_seconds, connection.cut)
        call.add_done_callback(lambda _: alarm.cancel())  # aiohttp sends the answer in the same task
        age = self._settings.max_connection_age
        if age is not None and time.monotonic() - connection.opened >= age:
            response.force_close()
        return response

    @web.middleware
    async def _guard(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        """Checks who calls, before any body is read."""
        host, origin = request.headers.get("Host", "localhost"), request.headers.get("Origin")
        # A load balancer's probe may send any Host.
        if request.path != "/healthz" and not self._sites.allows_host(host):
            return self._calls.refuse_unread(request, _FOREIGN_HOST)
        if origin is not None and not self._sites.allows_origin(origin, host):
            return self._calls.refuse_unread(request, _FOREIGN_ORIGIN)
        if origin is not None and request.method == "OPTIONS":  # a browser sends no token with this question
            return web.Response(status=HTTPStatus.NO_CONTENT, headers=_PREFLIGHT_HEADERS)
        if request.path not in _OPEN_PATHS and not self.access.accepts(
            request.headers.get("Authorization", "")
        ):
            return self._calls.refuse_unread(request, UNAUTHENTICATED)
        return await handler(request)

    async def _add_cors_headers(self, request: web.Request, response: web.StreamResponse) -> None:
        response.headers.add("Vary", "Origin")
        if self._sites.names_origin(origin := request.headers.get("Origin", "")):
            response.headers["Access-Control-Allow-Origin"] = origin
            response.headers["Access-Control-Expose-Headers"] = _EXPOSED_HEADERS
            if self._settings.tls_client_ca is not None:  # a browser counts its certificate as a credential
                response.headers["Access-Control-Allow-Credentials"] = "true"

    async def _link(self, kind: type[JsonExchange], request: web.Request) -> web.Response:
        return await self._calls.link(request, lambda body: kind(body, self._linker.model.version))

    async def _look_up(self, lookup_of: Callable[[bytes], Lookup], request: web.Request) -> web.Response:
        query_string = request.rel_url.raw_query_string.encode(errors="surrogateescape")
        return await self._calls.look_up(request, lookup_of(query_string))

    async def _info(self, _request: web.Request) -> web.Response:
        return web.json_response(asdict(info_of(self._linker, self._settings)))

    async def _describe(self, _request: web.Request) -> web.Response:
        return web.json_response(text=self._openapi)

    async def _nif(self, request: web.Request) -> web.Response:
        # Only on request: GERBIL would tune a threshold on the test set with them.
        confidences = request.query.get("confidences", "false")
        if confidences not in ("true", "false"):
            failure = Failure(Reason.INVALID_INPUT, "confidences must be true or false")
            return self._calls.refuse_unread(request, failure)
        exchange_of = partial(
            NifExchange,
            style=self._settings.nif_uris,
            with_confidences=confidences == "true",
        )
        return await self._calls.link(request, exchange_of, nif.CONTENT_TYPE)

    async def _metrics(self, request: web.Request) -> web.Response:
        encode, content_type = choose_encoder(request.headers.get("Accept", ""))
        return web.Response(
            body=encode(self._pipeline.metrics.registry), headers={"Content-Type": content_type}
        )

    async def _health(self, _request: web.Request) -> web.Response:
        if self._pipeline.outage:
            return web.Response(text="NOT_SERVING\n", status=HTTPStatus.SERVICE_UNAVAILABLE)
        return web.Response(text="SERVING\n")


@asynccontextmanager
async def http_listener(
    service: HttpService, host: str, port: int, flush_seconds: float
) -> AsyncIterator[str]:
    """Listen for the length of the block, and give the URL."""
    logger = logging.getLogger("nerlink_server.http")
    logger.addFilter(without_exception_message)
    runner = web.AppRunner(
        service.application(),
        handler_cancellation=True,
        shutdown_timeout=flush_seconds,
        auto_decompress=False,
        read_bufsize=16 * 2**10,
        max_line_size=_URL_BYTES,
        access_log=None,
        logger=logger,
    )
    await runner.setup()
    assert runner.server is not None
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    with socket.create_server((host, port), family=family, backlog=_BACKLOG) as listener:
        listener.setblocking(False)
        access = service.access
        accepting = asyncio.create_task(
            service.connections.serve(listener, runner.server, lambda: access.now.http_tls)
        )
        try:
            scheme = "https" if access.now.http_tls else "http"
            yield f"{scheme}://{address_of(host, listener.getsockname()[1])}"
        finally:
            accepting.cancel()
            with suppress(asyncio.CancelledError):
                await accepting
            listener.close()
            await runner.cleanup()
