"""The gRPC ports: the service's, with TLS and tokens, and the plain one for health probes."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from typing import get_args

import grpc
from grpc_health.v1 import health, health_pb2_grpc
from grpc_reflection.v1alpha import reflection

from nerlink.errors import NerlinkError
from nerlink_client.protocol import MAX_REQUEST_BYTES
from nerlink_server.addresses import address_of
from nerlink_server.failures import UNAUTHENTICATED
from nerlink_server.grpc_service import SERVICE_NAME, LinkerService, abort
from nerlink_server.metrics import Metrics
from nerlink_server.records import Route
from nerlink_server.renewal import CurrentAccess
from nerlink_server.settings import ServerSettings

FLUSH_SECONDS = 2
"""For the last answers to leave. A client may never hang up, so the wait needs an end."""
_UNWIND_SECONDS = 0.05
_HANDSHAKE_SECONDS = 10
_HEALTH_IDLE_SECONDS = 5

_OWN_PORT = {"grpc.so_reuseport": 0}  # or a second server would silently share it
_SERVICE_OPTIONS = _OWN_PORT | {
    "grpc.max_receive_message_length": MAX_REQUEST_BYTES,
    # What a stream that is not being read can make the server hold. gRPC's own window grows to megabytes.
    "grpc.http2.bdp_probe": 0,
    "grpc.http2.lookahead_bytes": 256 * 2**10,
    # Free the streams of a client that has vanished.
    "grpc.keepalive_time_ms": 60_000,
    # By default, a client that pings more often than every five minutes is cut off.
    "grpc.http2.min_ping_interval_without_data_ms": 500,
    "grpc.keepalive_permit_without_calls": 1,
    # Past 1,000 calls that Python has yet to see, gRPC would cancel some and give no reason.
    "grpc.server.max_pending_requests": 20_000,
    "grpc.server.max_pending_requests_hard_limit": 30_000,
}
_ROUTE_OF_METHOD: dict[str, Route] = {f"/{SERVICE_NAME}/{route}": route for route in get_args(Route)}


def service_listener(
    service: LinkerService,
    status: health_pb2_grpc.HealthServicer,
    metrics: Metrics,
    access: CurrentAccess,
    host: str,
    settings: ServerSettings,
) -> AbstractAsyncContextManager[str]:
    """Listens for the length of the block, and gives the target."""
    options = _SERVICE_OPTIONS | _connection_limits(settings.max_connections, settings.idle_seconds)
    if settings.max_connection_age is not None:
        options["grpc.max_connection_age_ms"] = round(settings.max_connection_age * 1000)
    server = grpc.aio.server(
        handlers=[service.handler()],
        interceptors=[] if access.now.tokens is None else [_TokenCheck(access, metrics)],
        options=list(options.items()),
    )
    health_pb2_grpc.add_HealthServicer_to_server(status, server)
    reflection.enable_server_reflection((SERVICE_NAME, health.SERVICE_NAME, reflection.SERVICE_NAME), server)
    return _listening(server, host, settings.port, access.grpc_credentials())


def health_listener(
    status: health_pb2_grpc.HealthServicer, host: str, port: int, most_connections: int
) -> AbstractAsyncContextManager[str]:
    """For probes that cannot speak TLS, such as Kubernetes'."""
    options = _OWN_PORT | {"grpc.max_receive_message_length": 4_096}
    options |= _connection_limits(most_connections, _HEALTH_IDLE_SECONDS)
    server = grpc.aio.server(options=list(options.items()))
    health_pb2_grpc.add_HealthServicer_to_server(status, server)
    return _listening(server, host, port, None)


def _connection_limits(most: int, idle_seconds: float) -> dict[str, int]:
    return {
        "grpc.max_allowed_incoming_connections": most,
        "grpc.max_connection_idle_ms": round(idle_seconds * 1000),
        "grpc.server_handshake_timeout_ms": round(min(idle_seconds, _HANDSHAKE_SECONDS) * 1000),
    }


@asynccontextmanager
async def _listening(
    server: grpc.aio.Server, host: str, port: int, tls: grpc.ServerCredentials | None
) -> AsyncIterator[str]:
    address = address_of(host, port)
    try:
        port = server.add_insecure_port(address) if tls is None else server.add_secure_port(address, tls)
    except RuntimeError:
        hint = "" if tls is None else ", or the certificate of a kind that gRPC does not take"
        raise NerlinkError(f"cannot listen on {address}; is the port in use{hint}?") from None
    await server.start()
    try:
        yield address_of(host, port)
    finally:
        await server.stop(FLUSH_SECONDS)
        # The handlers that this cut off are still unwinding. Closing the loop on them prints tracebacks.
        await asyncio.sleep(_UNWIND_SECONDS)


class _TokenCheck(grpc.aio.ServerInterceptor):  # type: ignore[misc]
    """Guards every method but health's, before any message is read."""

    def __init__(self, access: CurrentAccess, metrics: Metrics) -> None:
        self._access = access
        self._metrics = metrics

    async def intercept_service(
        self,
        continuation: Callable[[grpc.HandlerCallDetails], Awaitable[grpc.RpcMethodHandler]],
        call: grpc.HandlerCallDetails,
    ) -> grpc.RpcMethodHandler:
        authorization = dict(call.invocation_metadata).get("authorization", "")
        if self._access.accepts(authorization) or call.method.startswith(f"/{health.SERVICE_NAME}/"):
            return await continuation(call)
        if route := _ROUTE_OF_METHOD.get(call.method):
            self._metrics.count_refusal(route, UNAUTHENTICATED.reason)
        # On the wire, a stream's handler fits every kind of method.
        return grpc.stream_stream_rpc_method_handler(_refuse)


async def _refuse(_requests: object, context: grpc.aio.ServicerContext) -> None:
    await abort(context, UNAUTHENTICATED)
