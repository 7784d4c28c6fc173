"""The RPCs of nerlink.v1.LinkerService."""

import asyncio
from collections.abc import Awaitable, Callable
from functools import partial
from typing import NoReturn

import grpc

from nerlink.linker import Linker
from nerlink_client.protocol import REASON_METADATA_KEY, Reason
from nerlink_client.v1 import linker_pb2 as pb
from nerlink_server.failures import UNAUTHENTICATED, Failure
from nerlink_server.grpc_exchange import GrpcBatchExchange, GrpcEntities, GrpcExchange, GrpcSearch
from nerlink_server.grpc_messages import info_message
from nerlink_server.grpc_peers import cut_connection
from nerlink_server.grpc_uploads import GrpcUploads
from nerlink_server.info import info_of
from nerlink_server.link_stream import LinkStream
from nerlink_server.pipeline import Outcome, Pipeline
from nerlink_server.records import TRACE_HEADERS, Origin, Route
from nerlink_server.renewal import CurrentAccess
from nerlink_server.settings import ServerSettings

SERVICE_NAME: str = pb.DESCRIPTOR.services_by_name["LinkerService"].full_name

_TOO_MANY_STREAMS = Failure(Reason.OVERLOADED, "the server has too many open streams; try again later")

_SingleCall = Callable[[bytes, Origin], Awaitable[Outcome]]


class LinkerService:
    def __init__(
        self, linker: Linker, pipeline: Pipeline, settings: ServerSettings, access: CurrentAccess
    ) -> None:
        self._linker = linker
        self._pipeline = pipeline
        self._settings = settings
        self._uploads = GrpcUploads(settings.read_seconds)
        self._access = access
        access.on_renewal.append(self._end_revoked_streams)
        self._streams: dict[LinkStream, str] = {}
        """With the authorization that each began with."""
        self._stream_ended = asyncio.Event()
        pipeline.metrics.add_gauge("open_streams", "Open Link streams", lambda: len(self._streams))

    def handler(self) -> grpc.GenericRpcHandler:
        """Handlers that take and give bytes: a worker does the parsing."""
        linker, link, look_up = self._linker, self._pipeline.answer, self._pipeline.look_up
        single_calls: dict[Route, _SingleCall] = {
            "LinkText": lambda body, origin: link(GrpcExchange(body, linker.info), origin),
            "LinkBatch": lambda body, origin: link(GrpcBatchExchange(body, linker.info), origin),
            "GetEntities": lambda body, origin: look_up(GrpcEntities(body), origin),
            "SearchEntities": lambda body, origin: look_up(GrpcSearch(body), origin),
        }
        methods: dict[str, grpc.RpcMethodHandler] = {
            "Link": grpc.stream_stream_rpc_method_handler(self._link),
            # The same on the wire, but the handler reads the request itself, and so can give up on it.
            **{
                str(route): grpc.stream_unary_rpc_method_handler(partial(self._single_call, route, call))
                for route, call in single_calls.items()
            },
            "GetInfo": grpc.stream_unary_rpc_method_handler(self._get_info),
        }
        return grpc.method_handlers_generic_handler(SERVICE_NAME, methods)

    def stop_reading(self, why: Failure) -> None:
        """Each open stream then answers what it has admitted, and ends with `why`."""
        for stream in self._streams:
            stream.stop_reading(why)

    async def streams_ended(self) -> None:
        """Wait until every stream has written its last answer."""
        while self._streams:
            self._stream_ended.clear()
            await self._stream_ended.wait()

    def _end_revoked_streams(self) -> None:
        for stream, authorization in self._streams.items():
            if not self._access.accepts(authorization):
                stream.stop_reading(UNAUTHENTICATED)

    def _end_a_silent_stream(self) -> bool:
        """Or streams that a caller has leaked would keep all others out for good."""
        stream = max(self._streams, key=lambda each: each.silent_seconds)
        if is_idle := stream.silent_seconds > self._settings.idle_seconds:
            stream.stop_reading(_TOO_MANY_STREAMS)
        return is_idle

    async def _link(self, _requests: object, context: grpc.aio.ServicerContext) -> None:
        is_full = len(self._streams) >= self._settings.max_streams and not self._end_a_silent_stream()
        if refusal := self._pipeline.outage or (_TOO_MANY_STREAMS if is_full else None):
            self._pipeline.metrics.count_refusal("Link", refusal.reason)
            await abort(context, refusal)
        origin = self._origin("Link", context)
        stream = LinkStream(context, self._pipeline, self._linker, origin, self._settings.read_seconds)
        self._streams[stream] = dict(context.invocation_metadata()).get("authorization", "")
        try:
            if ending := await stream.run():
                await abort(context, ending)
        finally:
            del self._streams[stream]
            self._stream_ended.set()

    async def _single_call(
        self, route: Route, call: _SingleCall, _requests: object, context: grpc.aio.ServicerContext
    ) -> bytes:
        # The request stays out of this frame, which an abort leaves to the garbage collector.
        outcome = await self._read_and_answer(route, call, context)
        if isinstance(outcome, Failure):
            await abort(context, outcome)
        return self._to_be_read(outcome.body, context)

    async def _read_and_answer(
        self, route: Route, call: _SingleCall, context: grpc.aio.ServicerContext
    ) -> Outcome:
        if isinstance(body := await self._uploads.read(context), Failure):
            self._pipeline.metrics.count_refusal(route, body.reason)
            return body
        return await call(body, self._origin(route, context))

    async def _get_info(self, _requests: object, context: grpc.aio.ServicerContext) -> bytes:
        if isinstance(body := await self._uploads.read(context), Failure):
            await abort(context, body)
        info = info_message(info_of(self._linker, self._settings))
        return self._to_be_read(info.SerializeToString(), context)

    def _to_be_read(self, answer: bytes, context: grpc.aio.ServicerContext) -> bytes:
        """Gives the caller its time to read. gRPC sends the answer in the handler's task."""
        call, seconds = asyncio.current_task(), self._settings.read_seconds
        assert call is not None

        def give_up() -> None:
            if not call.done():  # its callbacks run a turn later
                cut_connection(context.peer())

        alarm = call.get_loop().call_later(seconds, give_up)
        call.add_done_callback(lambda _: alarm.cancel())
        return answer

    def _origin(self, route: Route, context: grpc.aio.ServicerContext) -> Origin:
        metadata = context.invocation_metadata() if self._settings.otel_endpoint else ()
        return Origin(route, {key: value for key, value in metadata if key in TRACE_HEADERS})


async def abort(context: grpc.aio.ServicerContext, failure: Failure) -> NoReturn:
    await context.abort(failure.code, failure.message, ((REASON_METADATA_KEY, failure.reason.value),))
    raise AssertionError("abort always raises")
