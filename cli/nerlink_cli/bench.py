"""`nerlink bench`."""

import argparse
import json
import sys
from dataclasses import asdict
from pathlib import Path
from typing import Any

from nerlink.errors import InputError

_SERVER_FLAGS = ("model", "kb", "device", "threads", "batch_tokens", "concurrent_batches")
_SAMPLE = (
    "Delegates from Peru, Ghana and Finland met in Geneva on Monday. The World Health Organization said "
    "that Pfizer and Siemens would join the talks, which Reuters reported first. "
)


def add_commands(commands: Any) -> None:
    summary = "start a server, and time it beside the bare encoder"
    parser = commands.add_parser("bench", help=summary, description=summary)
    flag = parser.add_argument
    flag("--input", type=Path, metavar="FILE", help="a corpus (default: 100 texts of 2 to 20 sentences)")
    flag("--rounds", type=int, default=3, metavar="N", help="passes over the texts (default: %(default)s)")
    flag("--format", choices=("text", "json"), default="text")
    flag = parser.add_argument_group("as for nerlink serve").add_argument
    flag("--model", type=Path, metavar="DIR")
    flag("--kb", type=Path, metavar="DIR")
    flag("--device", choices=("auto", "cpu", "cuda"), default="auto")
    for name in ("--threads", "--batch-tokens", "--concurrent-batches"):
        flag(name, type=int, metavar="N")
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> None:
    from nerlink.corpora import read_corpus
    from nerlink.model.folder import load_model
    from nerlink_evaluation.speed import measure_speed

    if arguments.rounds < 1:
        raise InputError(f"--rounds is {arguments.rounds}; it must be at least 1")
    texts = [_SAMPLE * (1 + number % 10) for number in range(100)]
    if arguments.input:
        texts = [document.text for document in read_corpus(arguments.input)]
        if not texts:
            raise InputError(f"{arguments.input}: there are no documents in it")
    command = [sys.executable, "-m", "nerlink_cli", "serve", "--port", "0"]
    for name in _SERVER_FLAGS:
        if (value := getattr(arguments, name)) is not None:
            command.append(f"--{name.replace('_', '-')}={value}")
    # The bare encoder always gets every core, whatever the server's threads.
    model = load_model(arguments.model, device=arguments.device)
    speed = measure_speed(command, model, texts, arguments.rounds)
    if arguments.format == "json":
        print(json.dumps(asdict(speed)))
        return
    latency = ", ".join(f"{name} {value:.0f} ms" for name, value in speed.latency_milliseconds.items())
    print(
        f"{speed.documents:,} documents, {speed.entities:,} entities, on {speed.device}\n"
        f"ready after   {speed.ready_seconds:.1f} s\n"
        f"resident      {speed.ready_mebibytes:.0f} MiB when ready, {speed.peak_mebibytes:.0f} MiB at most\n"
        f"Link stream   {speed.documents_per_second:.1f} documents/s, "
        f"{speed.mentions_per_second:.0f} mentions/s\n"
        f"bare encoder  {speed.bare_documents_per_second:.1f} documents/s; "
        f"Link reaches {speed.percent_of_bare:.0f}% of that\n"
        f"one at a time {latency}"
    )
