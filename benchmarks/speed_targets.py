"""Times this install against another, with default flags, through gRPC, in turns on the same two cores.

python benchmarks/speed_targets.py OTHER_INSTALL --news CORPUS KB OTHER_KB
    [--abstracts CORPUS KB OTHER_KB] [--places CORPUS KB OTHER_KB]

OTHER_INSTALL is a virtual environment, or its `nerlink`. Each install needs KBs in its own format.
"""

import argparse
import asyncio
import itertools
import os
import re
import statistics
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import grpc
import psutil
from nltk.tokenize import PunktSentenceTokenizer

from nerlink.corpora import read_corpus
from nerlink_client.v1.linker_pb2 import LinkRequest
from nerlink_client.v1.linker_pb2_grpc import LinkerServiceStub
from nerlink_evaluation.server_process import ServerProcess, running_server

THIS = [sys.executable, "-m", "nerlink_cli"]
CORES = sorted(os.sched_getaffinity(0))[:2]
_CLIENTS, _WARM_UP_TEXTS, _SENTENCES, _LONE_TEXTS = 32, 8, 300, 40
_OPTIONS = [("grpc.max_receive_message_length", -1), ("grpc.enable_http_proxy", 0)]

Requests = Sequence[LinkRequest]
Side = tuple[ServerProcess, Sequence[int]]
"""A server and its cores, which the client shares."""


def pin(cores: Sequence[int]) -> None:
    for thread in psutil.Process().threads():
        with suppress(ProcessLookupError):
            os.sched_setaffinity(thread.id, cores)


@contextmanager
def serving(
    nerlink: Sequence[str], kb: str, warm_up: Requests, *flags: str, cores: Sequence[int] = CORES
) -> Iterator[Side]:
    pin(cores)
    with running_server([*nerlink, "serve", f"--kb={kb}", *flags], watch_memory=False) as server:
        stream_rate(server, warm_up[:_WARM_UP_TEXTS])
        yield server, cores


def stream_rate(server: ServerProcess, requests: Requests) -> float:
    with grpc.insecure_channel(server.target, _OPTIONS) as channel:
        grpc.channel_ready_future(channel).result()
        started = time.perf_counter()
        for answer in LinkerServiceStub(channel).Link(iter(requests)):
            if answer.HasField("error"):
                sys.exit(f"a text failed: {answer.error.message}")
        return len(requests) / (time.perf_counter() - started)


def median_milliseconds(server: ServerProcess, requests: Requests) -> float:
    seconds = []
    with grpc.insecure_channel(server.target, _OPTIONS) as channel:
        link = LinkerServiceStub(channel).LinkText
        for request in requests:
            started = time.perf_counter()
            link(request)
            seconds.append(time.perf_counter() - started)
    return 1000 * statistics.median(seconds)


def milliseconds_after_encoder(server: ServerProcess, requests: Requests) -> float:
    """With one text at a time on one core, a stage's time is its CPU time."""
    server.take_stage_milliseconds()
    median_milliseconds(server, requests)
    return server.take_stage_milliseconds()["finish"]


async def closed_loop_rate(server: ServerProcess, requests: Requests, seconds: float) -> float:
    following = itertools.cycle(requests)
    async with grpc.aio.insecure_channel(server.target, _OPTIONS) as channel:
        await channel.channel_ready()
        link, started = LinkerServiceStub(channel).LinkText, time.perf_counter()

        async def keep_calling() -> int:
            count = 0
            while time.perf_counter() < started + seconds:
                await link(next(following))
                count += 1
            return count

        counts = await asyncio.gather(*(keep_calling() for _ in range(_CLIENTS)))
        return sum(counts) / (time.perf_counter() - started)


class Table:
    def __init__(self, rounds: int) -> None:
        self._rounds = rounds
        print("| | this | against | times | target |\n|---|--:|--:|--:|--:|")

    def in_turns(self, measure: Callable[[ServerProcess], float], *sides: Side) -> list[float]:
        """The median for each side."""

        def turn(server: ServerProcess, cores: Sequence[int]) -> float:
            pin(cores)
            return measure(server)

        rounds = [[turn(*side) for side in sides] for _ in range(self._rounds)]
        return [statistics.median(column) for column in zip(*rounds, strict=True)]

    def row(self, label: str, this: float, against: float, target: float) -> None:
        times = against / this if label.endswith("ms") else this / against
        missed = "" if times >= target else ", missed"
        print(f"| {label} | {this:.1f} | {against:.1f} | {times:.2f} | {target}{missed} |", flush=True)


def time_news(table: Table, other: Sequence[str], arguments: argparse.Namespace) -> None:
    corpus, kb, other_kb = arguments.news
    news = requests_of(corpus, arguments.news_documents)
    split = PunktSentenceTokenizer().tokenize
    sentences = [LinkRequest(text=sentence) for each in news for sentence in split(each.text)]
    spread = sentences[:: max(1, len(sentences) // _SENTENCES)]
    lone = news[:: max(1, len(news) // _LONE_TEXTS)]
    with (
        serving(THIS, kb, news) as this,
        serving(other, other_kb, news) as that,
        serving(THIS, kb, news, "--small") as small,
        serving(THIS, kb, news, cores=CORES[:1]) as on_one,
        serving(other, other_kb, news, cores=CORES[:1]) as that_on_one,
    ):
        rate, *others = table.in_turns(lambda s: stream_rate(s, news), this, that, on_one, small)
        table.row("news, one stream, documents/s", rate, others[0], 3)
        table.row("the same, two cores against one", rate, others[1], 1.7)
        table.row("the same, the small tier against the default", others[2], rate, 1.5)
        pair = table.in_turns(lambda s: median_milliseconds(s, spread), this, that)
        table.row("one sentence on an idle server, p50 in ms", *pair, target=2.5)
        pair = table.in_turns(lambda s: median_milliseconds(s, lone), this, that)
        table.row("one article on an idle server, p50 in ms", *pair, target=1)
        seconds = arguments.seconds
        pair = table.in_turns(lambda s: asyncio.run(closed_loop_rate(s, sentences, seconds)), this, that)
        table.row(f"sentences/s from {_CLIENTS} clients", *pair, target=4)
        pair = table.in_turns(lambda s: milliseconds_after_encoder(s, lone), on_one, that_on_one)
        table.row("CPU time after the encoder, for an article in ms", *pair, target=3)


def time_domains(table: Table, other: Sequence[str], arguments: argparse.Namespace) -> None:
    targets: Mapping[str, float] = {"abstracts": 3, "places": 5}
    for name, target in targets.items():
        if given := getattr(arguments, name):
            texts = requests_of(given[0], arguments.documents)
            with serving(THIS, given[1], texts) as this, serving(other, given[2], texts) as that:
                pair = table.in_turns(lambda s, texts=texts: stream_rate(s, texts), this, that)
                table.row(f"{name}, one stream, documents/s", *pair, target=target)


def requests_of(corpus: str, most: int) -> Requests:
    """Taken evenly from the whole corpus."""
    texts = [document.text for document in read_corpus(Path(corpus))]
    count = min(most, len(texts))
    return [LinkRequest(text=texts[number * len(texts) // count]) for number in range(count)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("other", type=Path)
    for name in ("--news", "--abstracts", "--places"):
        parser.add_argument(name, nargs=3, metavar=("CORPUS", "KB", "OTHER_KB"))
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--seconds", type=float, default=5, help="of each turn of the clients")
    parser.add_argument("--news-documents", type=int, default=250)
    parser.add_argument("--documents", type=int, default=100, help="of each other corpus")
    arguments = parser.parse_args()
    other = [str(arguments.other / "bin" / "nerlink" if arguments.other.is_dir() else arguments.other)]
    cpu = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    print(
        f"{len(CORES)} cores of {cpu[1] if cpu else 'an unnamed CPU'}; medians of {arguments.rounds} turns\n"
    )
    table = Table(arguments.rounds)
    if arguments.news:
        time_news(table, other, arguments)
    time_domains(table, other, arguments)


if __name__ == "__main__":
    main()
