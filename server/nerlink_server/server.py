"""A server's life: listen, warm up, serve, drain."""

import asyncio
import gc
import ipaddress
import os
import signal
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import AbstractContextManager, AsyncExitStack, ExitStack, asynccontextmanager, suppress
from dataclasses import asdict, dataclass
from pathlib import Path

from grpc_health.v1 import health_pb2
from grpc_health.v1.health import OVERALL_HEALTH, aio

from nerlink.errors import NerlinkError
from nerlink.linker import Linker
from nerlink_server.addresses import check_can_listen, resolve_host
from nerlink_server.descriptors import with_affordable_connections
from nerlink_server.failures import SHUTTING_DOWN
from nerlink_server.grpc_listeners import FLUSH_SECONDS, health_listener, service_listener
from nerlink_server.grpc_service import SERVICE_NAME, LinkerService
from nerlink_server.kb_watcher import KbWatcher, following_kb
from nerlink_server.logs import logger
from nerlink_server.pipeline import Pipeline
from nerlink_server.records import RequestRecord
from nerlink_server.renewal import CurrentAccess
from nerlink_server.restarting import Restarter
from nerlink_server.settings import ServerSettings


@dataclass(frozen=True)
class Server:
    """A running server."""

    target: str
    """`host:port` for gRPC."""
    http_url: str | None
    pipeline: Pipeline
    health_target: str | None
    """`host:port` of `health_port`."""
    access: CurrentAccess
    kb_watchers: Mapping[str, KbWatcher]
    """Of the KBs that have a folder."""

    @property
    def ports(self) -> dict[str, int]:
        """By the names of their settings."""
        addresses = {"port": self.target, "http_port": self.http_url, "health_port": self.health_target}
        return {name: int(address.rpartition(":")[2]) for name, address in addresses.items() if address}


def check_settings(settings: ServerSettings) -> tuple[str, CurrentAccess]:
    """All that can stop a start without a model. Gives the address to listen on, and who may call."""
    access = CurrentAccess(settings)
    if settings.otel_endpoint:
        _tracing(settings.otel_endpoint)
    host = resolve_host(settings.host)
    if not (ipaddress.ip_address(host).is_loopback or settings.authenticates or settings.allow_anonymous):
        raise NerlinkError(
            f"anyone who can reach {settings.host} could call this server; set NERLINK_TOKEN, "
            "--token-file or --tls-client-ca, or accept that with --allow-anonymous"
        )
    for flag, port in (
        ("--port", settings.port),
        ("--http-port", settings.http_port),
        ("--health-port", settings.health_port),
    ):
        if port is not None:
            check_can_listen(host, port, flag)
    return host, access


@asynccontextmanager
async def serving(linker: Linker, settings: ServerSettings) -> AsyncIterator[Server]:
    """Serve for the length of the block, which starts after warm-up. Leaving it drains the server."""
    linker.resolve()  # impossible defaults would otherwise fail every request
    host, access = check_settings(settings)
    settings = with_affordable_connections(settings, len(linker.kbs))

    async with AsyncExitStack() as cleanup:
        pipeline = Pipeline(linker, settings)
        cleanup.callback(pipeline.close)
        if settings.otel_endpoint:
            pipeline.observers.append(cleanup.enter_context(_tracing(settings.otel_endpoint)))
        service, health = LinkerService(linker, pipeline, settings, access), aio.HealthServicer()
        await _set_health(health, is_serving=False)
        watchers = {name: _kb_watcher(linker, name, pipeline) for name in linker.kb_folders}
        pipeline.metrics.is_stale = lambda name: name in watchers and watchers[name].is_stale
        gauge = pipeline.metrics.add_gauge
        gauge("serving", "1 while health is SERVING", lambda: not pipeline.outage)
        gauge("access_stale", "1 while a certificate or token file was refused", lambda: access.is_stale)
        listen = cleanup.enter_async_context
        health_target = http_url = None
        if settings.health_port is not None:
            health_target = await listen(
                health_listener(health, host, settings.health_port, settings.max_connections)
            )
        target = await listen(service_listener(service, health, pipeline.metrics, access, host, settings))
        await pipeline.workers.start()
        for watcher in watchers.values() if settings.kb_poll_seconds else ():
            cleanup.enter_context(following_kb(watcher, settings.kb_poll_seconds))
        cleanup.callback(asyncio.create_task(access.follow()).cancel)

        if settings.http_port is not None:
            # Imported here, as aiohttp and rdflib would slow every start.
            from nerlink_server.http_service import HttpService, http_listener

            routes = HttpService(linker, pipeline, settings, access)
            http_url = await listen(http_listener(routes, host, settings.http_port, FLUSH_SECONDS))

        await _set_health(health, is_serving=not pipeline.outage)
        cleanup.callback(asyncio.create_task(_follow_troubles(pipeline, service, health)).cancel)
        cleanup.push_async_callback(_drain, pipeline, service, health, settings.grace_seconds)
        server = Server(target, http_url, pipeline, health_target, access, watchers)
        _log_start(server, linker, settings, host)
        yield server


def serve_until_signalled(
    linker: Linker, settings: ServerSettings, on_ready: Callable[[Server], None]
) -> None:
    """Serve until SIGTERM or SIGINT, and drain. A second signal ends the process at once.

    SIGHUP takes certificates and tokens anew. If the KB's files are written over, the program starts again.
    """

    async def serve() -> None:
        loop = asyncio.get_running_loop()
        stop = asyncio.Event()
        numbers = (signal.SIGTERM, signal.SIGINT)

        def on_signal() -> None:
            stop.set()
            for number in numbers:
                # The kernel spares a container's first process the default action.
                signal.signal(number, _exit_as_killed if os.getpid() == 1 else signal.SIG_DFL)

        for number in numbers:
            loop.add_signal_handler(number, on_signal)
        async with serving(linker, settings) as server:
            loop.add_signal_handler(signal.SIGHUP, server.access.renew_soon)
            if watchers := server.kb_watchers.values():
                restarter = Restarter(server.ports, stop.is_set, server.pipeline.workers.kill)
                for watcher in watchers:
                    watcher.on_overwritten = restarter.restart

                def overwritten() -> Path | None:
                    return next(filter(None, (each.served_files.overwritten() for each in watchers)), None)

                until_exit.enter_context(restarter.on_faults(overwritten))
            gc.freeze()  # each full collection would go through all that has been imported
            on_ready(server)
            await stop.wait()

    with ExitStack() as until_exit:
        asyncio.run(serve())


def _kb_watcher(linker: Linker, name: str, pipeline: Pipeline) -> KbWatcher:
    """One that keeps the server from answering out of files that have been written over."""
    watcher, loop = KbWatcher(linker, name), asyncio.get_running_loop()

    def on_loop(function: Callable[..., None], *arguments: object) -> None:
        with suppress(RuntimeError):  # the loop has closed
            loop.call_soon_threadsafe(function, *arguments)

    def on_overwritten(file: Path) -> None:
        message = "a file of the KB was written over while in use"
        on_loop(pipeline.troubles.begin, watcher, message, {"file": str(file)})

    def on_death() -> None:
        """Reading a file that has been cut short kills a worker."""
        if file := watcher.served_files.overwritten():
            watcher.on_overwritten(file)

    pipeline.workers.on_death.append(on_death)
    watcher.on_overwritten = on_overwritten
    watcher.on_mended = lambda: on_loop(pipeline.troubles.end, watcher)
    return watcher


def _exit_as_killed(number: int, _frame: object) -> None:
    os._exit(128 + number)


def _tracing(endpoint: str) -> AbstractContextManager[Callable[[RequestRecord], None]]:
    try:
        from nerlink_server.tracing import tracing
    except ImportError:
        raise NerlinkError(
            "otel_endpoint needs OpenTelemetry; install nerlink with the extra [otel]"
        ) from None
    return tracing(endpoint)


def _log_start(server: Server, linker: Linker, settings: ServerSettings, host: str) -> None:
    info, access = linker.info, server.access.now
    addresses = {"grpc": server.target, "http": server.http_url, "health": server.health_target}
    fields = {name: address for name, address in addresses.items() if address} | {
        "model_version": info.model_version,
        "kb_version": info.kb_version,
        "device": info.device,
        "workers": settings.workers,
        "tls": "mutual" if settings.tls_client_ca else "on" if settings.tls_cert else "off",
        "tokens": "on" if access.tokens else "off",
    }
    logger.info("serving", extra=fields | asdict(server.pipeline.capacity))
    if not ipaddress.ip_address(host).is_loopback:
        if not settings.authenticates:
            logger.warning("anyone who can reach this address may call; see --token-file and --tls-client-ca")
        if access.grpc_tls is None:
            logger.warning("texts and tokens cross the network unencrypted; see --tls-cert")


async def _set_health(health: aio.HealthServicer, is_serving: bool) -> None:
    states = health_pb2.HealthCheckResponse
    for name in (OVERALL_HEALTH, SERVICE_NAME):
        await health.set(name, states.SERVING if is_serving else states.NOT_SERVING)


async def _follow_troubles(pipeline: Pipeline, service: LinkerService, health: aio.HealthServicer) -> None:
    while True:
        await pipeline.troubles.changed.wait()
        pipeline.troubles.changed.clear()
        await _set_health(health, is_serving=not pipeline.outage)
        if outage := pipeline.outage:
            service.stop_reading(outage)


async def _drain(
    pipeline: Pipeline, service: LinkerService, health: aio.HealthServicer, seconds: float
) -> None:
    pipeline.is_draining = True
    await health.enter_graceful_shutdown()
    service.stop_reading(SHUTTING_DOWN)
    logger.info("stopping", extra={"pending_requests": pipeline.admission.requests})
    try:
        async with asyncio.timeout(seconds):
            await asyncio.gather(pipeline.drain(), service.streams_ended())
    except TimeoutError:
        if unfinished := pipeline.admission.requests:
            logger.warning("the grace period is over; dropping %d unfinished requests", unfinished)
