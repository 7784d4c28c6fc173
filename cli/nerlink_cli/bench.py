"""`nerlink bench`."""

import argparse
import json
import sys
from collections.abc import Iterator, Mapping
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

from nerlink.errors import InputError
from nerlink_cli.places import fetched_kb, fetched_model

if TYPE_CHECKING:
    from nerlink_evaluation.speed import Speed

_SERVER_FLAGS = ("model", "kb", "device", "threads", "workers", "batch_tokens", "concurrent_batches")
_SAMPLE = (
    "Delegates from Peru, Ghana and Finland met in Geneva on Monday. The World Health Organization said "
    "that Pfizer and Siemens would join the talks, which Reuters reported first. "
)


def add_commands(commands: Any) -> None:
    summary = "start a server, and time it under several loads and beside the bare encoder"
    parser = commands.add_parser("bench", help=summary, description=summary)
    flag = parser.add_argument
    flag("--input", type=Path, metavar="FILE", help='a corpus, or lines of {"text": …} (default: a sample)')
    flag("--rounds", type=int, default=3, metavar="N", help="passes of a stream (default: %(default)s)")
    flag("--format", choices=("text", "json"), default="text")
    flag = parser.add_argument_group("loads of single calls").add_argument
    flag("--seconds", type=float, default=10, metavar="S", help="of each; 0 runs none (default: %(default)s)")
    flag("--clients", type=int, default=32, metavar="N", help="in the closed loop (default: %(default)s)")
    flag("--rate", type=float, metavar="R", help="arrivals a second (default: half the closed loop's rate)")
    flag = parser.add_argument_group("as for nerlink serve").add_argument
    flag("--model", type=fetched_model, metavar="DIR")
    flag("--kb", type=fetched_kb, metavar="DIR")
    flag("--device", choices=("auto", "cpu", "cuda"), default="auto")
    flag("--int8", action=argparse.BooleanOptionalAction)
    flag("--small", action="store_true")
    for name in ("--threads", "--workers", "--batch-tokens", "--concurrent-batches"):
        flag(name, type=int, metavar="N")
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> None:
    from nerlink.corpora import read_corpus
    from nerlink.model.folder import load_model
    from nerlink_evaluation.speed import Plan, measure_speed

    plan = Plan(arguments.rounds, arguments.seconds, arguments.clients, arguments.rate)
    texts = [_SAMPLE * (1 + number % 10) for number in range(100)]
    if arguments.input:
        texts = [document.text for document in read_corpus(arguments.input)]
        if not texts:
            raise InputError(f"{arguments.input}: there are no documents in it")
    command = [sys.executable, "-m", "nerlink_cli", "serve"]
    command += ["--small"] * arguments.small
    command += {None: [], True: ["--int8"], False: ["--no-int8"]}[arguments.int8]
    for name in _SERVER_FLAGS:
        if (value := getattr(arguments, name)) is not None:
            command.append(f"--{name.replace('_', '-')}={value}")
    # The bare encoder always gets every core, whatever the server's threads.
    model = load_model(arguments.model, device=arguments.device, int8=arguments.int8, small=arguments.small)
    speed = measure_speed(command, model, texts, plan)
    if arguments.format == "json":
        print(json.dumps(asdict(speed)))
        return
    print(f"{speed.documents:,} documents, {speed.entities:,} entities, on {speed.device}")
    for label, figures in _rows(speed):
        print(f"{label:<16}{figures}")


def _rows(speed: "Speed") -> Iterator[tuple[str, str]]:
    def rates(documents: float, mentions: float) -> str:
        return f"{documents:.1f} documents/s, {mentions:.0f} mentions/s"

    def times(milliseconds: Mapping[str, float]) -> str:
        return ", ".join(f"{name} {value:.1f} ms" for name, value in milliseconds.items())

    yield "ready after", f"{speed.ready_seconds:.1f} s"
    yield "resident", f"{speed.ready_mebibytes:.0f} MiB when ready, {speed.peak_mebibytes:.0f} MiB at most"
    yield "Link stream", rates(speed.documents_per_second, speed.mentions_per_second)
    share = f"Link reaches {speed.percent_of_bare:.0f}% of that"
    yield "  bare encoder", f"{speed.bare_documents_per_second:.1f} documents/s; {share}"
    yield "one at a time", times(speed.latency_milliseconds)
    yield "  bare encoder", times(speed.bare_latency_milliseconds)
    yield "  by stage", times(speed.stage_milliseconds)
    for load in filter(None, (speed.closed_loop, speed.fixed_rate)):
        label = f"{load.clients} clients" if load.clients else f"{load.rate:.1f} a second"
        yield label, f"{rates(load.documents_per_second, load.mentions_per_second)}, {load.refused} refused"
        yield "  latency", times(load.latency_milliseconds)
        yield "  by stage", times(load.stage_milliseconds)
