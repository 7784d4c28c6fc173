"""`nerlink serve`."""

import argparse
import functools
import json
import os
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import fields, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn, get_args

from nerlink.errors import InputError, NerlinkError
from nerlink.formats.uris import UriStyle
from nerlink.storage.urls import place_of
from nerlink_cli.environment import fill_from_environment
from nerlink_cli.link_options import (
    add_candidate_set_flags,
    add_kb_flag,
    add_option_flags,
    kbs_from,
    load_candidate_sets,
    options_from,
)
from nerlink_cli.model_flags import add_int8_flag
from nerlink_server.logs import LOG_FORMATS, LOG_LEVELS, logger, logging_to_stderr
from nerlink_server.settings import CAPACITY_OF_DEVICE, ServerSettings

if TYPE_CHECKING:
    from nerlink.linker import Linker

# A secret that failed to reach its variable must not leave the server open.
_NEVER_EMPTY = ("tls_cert", "tls_key", "tls_client_ca", "token_file", "token")

_SETTINGS_OF_TITLE: dict[str, list[tuple[str, type, str, str]]] = {
    "listening": [
        ("--host", str, "H", "the address to listen on"),
        ("--port", int, "N", "for gRPC; 0 takes a free one"),
        ("--http-port", int, "N", "also serve the HTTP API, /metrics and the page on this port"),
        ("--health-port", int, "N", "also serve gRPC health alone, without TLS, on this port"),
        ("--max-connection-age", float, "S", "ask clients to reconnect after this many seconds"),
        ("--max-connections", int, "N", "open connections on each port"),
        ("--idle-seconds", float, "S", "close a connection that has no call for this long"),
        (
            "--read-seconds",
            float,
            "S",
            "time for a single call's request to arrive, and an answer to be read",
        ),
    ],
    "access": [
        ("--tls-cert", Path, "FILE", "serve gRPC and HTTP over TLS, with this PEM certificate chain"),
        ("--tls-key", Path, "FILE", "its private key"),
        ("--tls-client-ca", Path, "FILE", "require client certificates signed by these authorities"),
        ("--token-file", Path, "FILE", "require a bearer token, one a line here (or set NERLINK_TOKEN)"),
        ("--allow-anonymous", bool, "", "listen beyond loopback with no token and no client certificates"),
        ("--allow-host", list, "NAME", "a name that HTTP callers know the server by; repeatable"),
        ("--allow-origin", list, "URL", "a site whose pages may call over HTTP; repeatable"),
    ],
    "capacity": [
        ("--threads", int, "N", "CPU threads in all (default: the usable cores)"),
        ("--workers", int, "N", "processes that link (default: one a thread, as far as the memory allows)"),
        ("--shared-encoder", bool, "", "one process runs the encoder for all workers, as always on a GPU"),
        ("--batch-tokens", int, "N", "tokens in a batch"),
        ("--concurrent-batches", int, "N", "batches of short requests in each worker at once"),
        ("--max-pending-requests", int, "N", "requests in progress, over all callers"),
        ("--max-pending-bytes", int, "N", "bytes of large requests in progress"),
        ("--max-working-bytes", int, "N", "memory for encoded texts, ranking and unsent answers"),
        ("--max-stream-requests", int, "N", "unanswered requests read from one stream"),
        ("--max-streams", int, "N", "open streams"),
        ("--max-text-chars", int, "N", "code points in a text"),
        ("--max-text-tokens", int, "N", "tokens in a text"),
    ],
    "operating": [
        ("--kb-poll-seconds", float, "S", "how often to look for a new version of the KB; 0 never looks"),
        ("--grace-seconds", float, "S", "time to finish after SIGTERM"),
        ("--stall-seconds", float, "S", "time without progress, after which a stage counts as hung"),
        ("--otel-endpoint", str, "URL", "send traces to this OTLP/gRPC collector (needs the otel extra)"),
    ],
}


def add_commands(commands: Any) -> None:
    summary = "serve the linker over gRPC, and optionally HTTP"
    epilog = "Each flag can also be set by a variable, such as NERLINK_HTTP_PORT for --http-port."
    parser = commands.add_parser("serve", help=summary, description=summary, epilog=epilog)
    flag = parser.add_argument
    flag("--model", type=place_of, metavar="DIR", help="a model folder or URL (default: the packaged one)")
    add_kb_flag(parser)
    flag("--device", choices=("auto", "cpu", "cuda"), help="where the encoder runs (default: auto)")
    add_int8_flag(parser)
    flag(
        "--small", action=argparse.BooleanOptionalAction, help="run the small tier: faster, and less accurate"
    )
    flag("--nif-uris", choices=get_args(UriStyle), help="how /nif names entities (default: wikipedia)")
    flag("--log-format", choices=LOG_FORMATS, help="of the log on standard error (default: text)")
    flag("--log-level", choices=LOG_LEVELS, help="debug adds a line for each request (default: info)")
    # Without this, argparse would take --token for --token-file, and an error would print the token.
    flag("--token", action=_RefuseToken, help=argparse.SUPPRESS)
    for title, settings in _SETTINGS_OF_TITLE.items():
        flag = parser.add_argument_group(title).add_argument
        for name, kind, metavar, description in settings:
            if kind is bool:
                flag(name, action=argparse.BooleanOptionalAction, help=description)
            elif kind is list:
                flag(name, action="append", default=[], metavar=metavar, help=description)
            else:
                flag(name, type=kind, metavar=metavar, help=description + _default_note(name))
    add_option_flags(parser, "linking options (the defaults for requests)")
    add_candidate_set_flags(parser)
    parser.set_defaults(run=functools.partial(_run_with_environment, parser))


def run(arguments: argparse.Namespace) -> int:
    with logging_to_stderr(arguments.log_format or "text", arguments.log_level or "info"):
        try:
            _serve(arguments)
        except (NerlinkError, OSError) as error:
            if arguments.log_format != "json":
                raise
            logger.error("cannot serve: %s", error)
            return 1
    return 0


def _run_with_environment(parser: argparse.ArgumentParser, arguments: argparse.Namespace) -> int:
    try:
        fill_from_environment(parser, arguments, _NEVER_EMPTY)
    except InputError as error:
        # The bad variable may have come before the log's own.
        if (arguments.log_format or os.environ.get("NERLINK_LOG_FORMAT", "")).strip().lower() != "json":
            raise
        with logging_to_stderr("json", "error"):
            logger.error("cannot serve: %s", error)
        return 1
    return run(arguments)


def _serve(arguments: argparse.Namespace) -> None:
    given = {field.name: getattr(arguments, field.name) for field in fields(ServerSettings)}
    settings = ServerSettings(**{name: value for name, value in given.items() if value not in (None, [])})
    defaults, places = options_from(arguments), kbs_from(arguments)

    # Its threads cost a short text more than they save, and the cores are the workers'.
    os.environ.setdefault("TOKENIZERS_PARALLELISM", "false")
    with _signals_while_loading():
        from threadpoolctl import threadpool_limits

        from nerlink.cores import usable_cores
        from nerlink.linker import Linker
        from nerlink_server.descriptors import with_affordable_connections
        from nerlink_server.machine import affordable_workers
        from nerlink_server.restarting import load_when_whole, was_restarted, with_earlier_ports
        from nerlink_server.server import Server, check_settings, serve_until_signalled

        settings = with_earlier_ports(settings)
        check_settings(settings)  # before a large KB has taken its time
        device, threads = arguments.device or "auto", settings.threads or usable_cores()
        settings = replace(settings, workers=arguments.workers or affordable_workers(threads))
        settings = with_affordable_connections(settings, len(places))  # opening many KBs needs that limit too
        with threadpool_limits(threads):
            load = functools.partial(
                Linker.load,
                arguments.model,
                places,
                device=device,
                threads=threads,
                defaults=defaults,
                int8=arguments.int8,
                small=bool(arguments.small),
                on_store_error=lambda error: logger.error("starting from the last local copy: %s", error),
            )
            linker = load_when_whole(load)
            load_candidate_sets(arguments, linker)
    if linker.info.device == "cuda" and not (arguments.workers or _reads_windows_only(linker)):
        settings = replace(settings, workers=1)  # only the encoder of windows can be shared

    def announce(server: Server) -> None:
        info = linker.info
        http = f", HTTP on {server.http_url}" if server.http_url else ""
        health = f", health on {server.health_target}" if server.health_target else ""
        tier = ", small tier," if linker.model.is_small else ""
        kbs = ", ".join(f"{kb.entity_count:,} entities" + f" in {kb.name}" * bool(kb.name) for kb in info.kbs)
        line = (
            f"nerlink is ready: gRPC on {server.target}{http}{health} "
            f"(model {info.model_version}{tier} on {info.device}, {kbs})"
        )
        print(json.dumps({"message": line}) if arguments.log_format == "json" else line, flush=True)

    # Whoever waited for the ready line has had it, and may have closed the pipe.
    serve_until_signalled(linker, settings, (lambda _: None) if was_restarted() else announce)
    if any(thread.name.startswith("nerlink-") for thread in threading.enumerate()):
        # It is hung or abandoned in native code, which can crash an interpreter that is shutting down.
        os._exit(0)


def _reads_windows_only(linker: "Linker") -> bool:
    return linker.model.reader.reads_spans_from_windows and linker.model.settings.classifier != "separate"


@contextmanager
def _signals_while_loading() -> Iterator[None]:
    """A container's first process would otherwise ignore SIGTERM, and any other would die of SIGHUP."""
    signal.signal(signal.SIGHUP, lambda *_: None)  # for good: the server's own handler comes after warm-up
    before = signal.signal(signal.SIGTERM, lambda *_: os._exit(0))
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, before)


def _default_note(flag: str) -> str:
    name = flag.removeprefix("--").replace("-", "_")
    if name == "workers":
        return ""
    if hasattr(CAPACITY_OF_DEVICE["cpu"], name):
        on_cpu, on_gpu = (getattr(CAPACITY_OF_DEVICE[device], name) for device in ("cpu", "cuda"))
        return f" (default: {on_cpu}; on a GPU, {on_gpu})"
    default = getattr(ServerSettings, name)
    return "" if default is None else f" (default: {default})"


class _RefuseToken(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> NoReturn:
        parser.error("other users can read a command line; use --token-file or NERLINK_TOKEN")
