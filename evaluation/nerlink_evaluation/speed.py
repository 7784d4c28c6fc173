"""Times a real server, and beside it the bare encoder on the same texts and cores."""

import asyncio
import statistics
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from nerlink.errors import InputError, NerlinkError
from nerlink.model.model import Model
from nerlink.model.windows import Window, cut_windows, runs_within
from nerlink_client import Client, LinkError
from nerlink_evaluation.load import Calls, at_rate, closed_loop, percentiles
from nerlink_evaluation.server_process import ServerProcess, running_server

_BARE_TOKENS_AT_ONCE = 32_768
_LATENCY_TEXTS = 100


@dataclass(frozen=True)
class Plan:
    rounds: int = 3
    """Passes over the texts, through a stream and through the bare encoder."""
    seconds: float = 10
    """Of each load of single calls. 0 leaves them out."""
    clients: int = 32
    rate: float | None = None
    """Arrivals a second. None takes half of what the closed loop reached."""

    def __post_init__(self) -> None:
        for name, least, most in (
            ("rounds", 1, 1_000),
            ("seconds", 0, 3_600),
            ("clients", 1, 10_000),
            ("rate", 0.01, 10_000),
        ):
            if (value := getattr(self, name)) is not None and not least <= value <= most:
                raise InputError(f"--{name} is {value}; it must be between {least} and {most}")


@dataclass(frozen=True)
class Load:
    clients: int | None
    rate: float | None
    documents_per_second: float
    mentions_per_second: float
    refused: int
    latency_milliseconds: dict[str, float]
    stage_milliseconds: dict[str, float]


@dataclass(frozen=True)
class Speed:
    device: str
    entities: int
    documents: int
    ready_seconds: float
    ready_mebibytes: float
    peak_mebibytes: float
    """Resident, with the pages of the memory-mapped KB that were touched."""
    documents_per_second: float
    mentions_per_second: float
    bare_documents_per_second: float
    percent_of_bare: float
    latency_milliseconds: dict[str, float]
    """Percentiles for one text at a time on the idle server."""
    bare_latency_milliseconds: dict[str, float]
    stage_milliseconds: dict[str, float]
    """Means for one text at a time, by the server's own clock."""
    closed_loop: Load | None
    fixed_rate: Load | None


def measure_speed(serve_command: Sequence[str], model: Model, texts: Sequence[str], plan: Plan) -> Speed:
    started = time.perf_counter()
    with running_server(serve_command) as server, Client(server.target) as client:
        ready_seconds = time.perf_counter() - started
        try:
            return _measure(server, ready_seconds, client, model, texts, plan)
        except LinkError as error:
            raise NerlinkError(f"the server failed a text: {error}") from error


def _measure(
    server: ServerProcess,
    ready_seconds: float,
    client: Client,
    model: Model,
    texts: Sequence[str],
    plan: Plan,
) -> Speed:
    """Rates are medians. The two sides take turns, so that a change in the machine's load falls on both."""
    mention_counts = []

    def link_all() -> None:
        mention_counts.append(sum(len(result.mentions) for result in client.link_many(texts)))

    def encode(windows: Sequence[Window]) -> None:
        for part in runs_within([len(window) for window in windows], _BARE_TOKENS_AT_ONCE):
            model.encode(windows[part])

    windows = _bare_windows(model, texts)
    encode(windows[:1])
    pairs = [(_seconds(encode, windows), _seconds(link_all)) for _ in range(plan.rounds)]
    bare, served = (statistics.median(column) for column in zip(*pairs, strict=True))

    server.take_stage_milliseconds()
    bare_latencies = [_seconds(encode, _bare_windows(model, [text])) for text in texts[:_LATENCY_TEXTS]]
    latencies = [_seconds(client.link, text) for text in texts[:_LATENCY_TEXTS]]
    stages = server.take_stage_milliseconds()
    loads = _loads(server, texts, plan) if plan.seconds else (None, None)
    info = client.info()
    return Speed(
        info.device,
        info.entity_count,
        len(texts),
        ready_seconds,
        server.ready_bytes / 2**20,
        server.peak_bytes / 2**20,
        len(texts) / served,
        mention_counts[-1] / served,
        len(texts) / bare,
        100 * bare / served,
        percentiles(latencies),
        percentiles(bare_latencies),
        stages,
        *loads,
    )


def _loads(server: ServerProcess, texts: Sequence[str], plan: Plan) -> tuple[Load, Load]:
    def summary(calls: Calls, clients: int | None = None, rate: float | None = None) -> Load:
        return Load(
            clients,
            rate,
            len(calls.latencies) / calls.seconds,
            calls.mentions / calls.seconds,
            calls.refused,
            percentiles(calls.latencies),
            server.take_stage_milliseconds(),
        )

    closed = summary(asyncio.run(closed_loop(server.target, texts, plan.clients, plan.seconds)), plan.clients)
    rate = plan.rate or closed.documents_per_second / 2
    return closed, summary(asyncio.run(at_rate(server.target, texts, rate, plan.seconds)), rate=rate)


def _bare_windows(model: Model, texts: Sequence[str]) -> list[Window]:
    """The least that any linker on this encoder must do: each token once, tokenized beforehand."""
    settings = model.settings.model_copy(update={"overlap_tokens": 0, "lead_tokens": 0})
    return [window for text in texts for window in cut_windows(model.tokenizer.read(text), settings)]


def _seconds(action: Callable[..., object], *arguments: object) -> float:
    started = time.perf_counter()
    action(*arguments)
    return time.perf_counter() - started
