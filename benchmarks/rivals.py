"""Times nerlink's server and its rivals in one run, on the same cores, documents and KB.

python benchmarks/rivals.py KB CORPUS [--redirects TSV] [--spacy PYTHON PIPELINE] [--plot SVG]

It needs the train and evaluate extras. spacy_linker.py makes PIPELINE, and PYTHON is one that has spaCy.
"""

import argparse
import asyncio
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

import matplotlib
from matplotlib.figure import Figure
from nltk.tokenize import PunktSentenceTokenizer
from paper_speed import paper_documents_per_second

from nerlink.formats.documents import Document
from nerlink.model.folder import load_model
from nerlink_client import Client
from nerlink_evaluation.gold import Redirects, read_gold, read_redirects
from nerlink_evaluation.load import closed_loop, percentiles
from nerlink_evaluation.predictions import predictions_of, read_predictions
from nerlink_evaluation.scores import score
from nerlink_evaluation.server_process import running_server
from nerlink_evaluation.speed import Plan, measure_speed

_SENTENCES, _SHORT_CHARS = 500, 20_000
_TURNS, _TURN_SECONDS = 4, 5


def serve(kb: Path, *flags: str) -> list[str]:
    return [sys.executable, "-m", "nerlink_cli", "serve", f"--kb={kb}", "--device=cpu", *flags]


def nerlink_rows(
    kb: Path, gold: Sequence[Document], redirects: Redirects
) -> Iterator[tuple[str, float, float]]:
    texts = [document.text for document in gold]
    for flags in ([], ["--no-int8"], ["--small"]):
        name = " ".join(["nerlink", *flags])
        model = load_model(
            device="cpu", int8=False if "--no-int8" in flags else None, small="--small" in flags
        )
        speed = measure_speed(serve(kb, *flags), model, texts, Plan(seconds=0))
        with running_server(serve(kb, *flags)) as server, Client(server.target) as client:
            answers = [predictions_of(result.mentions) for result in client.link_many(texts)]
        by_id = {document.id: answer for document, answer in zip(gold, answers, strict=True)}
        print(
            f"{name}: {speed.percent_of_bare:.0f}% of its bare encoder's "
            f"{speed.bare_documents_per_second:.1f} documents/s; ready after {speed.ready_seconds:.1f} s "
            f"with {speed.ready_mebibytes:.0f} MiB, and {speed.peak_mebibytes:.0f} MiB at most",
            flush=True,
        )
        yield name, speed.documents_per_second, score(gold, by_id, redirects).micro.f1


def spacy_row(
    arguments: argparse.Namespace, gold: Sequence[Document], redirects: Redirects
) -> tuple[str, float, float]:
    (python, pipeline), script = arguments.spacy, Path(__file__).with_name("spacy_linker.py")
    one_thread_each = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    with tempfile.TemporaryDirectory() as scratch:
        saved = Path(scratch) / "predictions.jsonl"
        command = [python, script, "run", pipeline, arguments.corpus, saved]
        rate = float(subprocess.check_output(command, env=one_thread_each))
        return "spaCy", rate, score(gold, read_predictions(saved, gold).predictions, redirects).micro.f1


def time_sentences(kb: Path, texts: Sequence[str]) -> None:
    sentences = [sentence for text in texts for sentence in PunktSentenceTokenizer().tokenize(text)]
    sample, model = sentences[:: max(1, len(sentences) // _SENTENCES)], load_model(device="cpu")
    speed = measure_speed(serve(kb), model, sample, Plan(rounds=1, seconds=0))
    idle, bare = speed.latency_milliseconds["p50"], speed.bare_latency_milliseconds["p50"]
    print(f"one sentence has p50 {idle:.1f} ms, {idle / bare:.2f} times the bare {bare:.1f} ms")
    with running_server(serve(kb)) as batching, running_server(serve(kb, "--batch-tokens=1")) as plain:
        # They take turns, so that a change in the machine's load falls on both. The first turn warms up.
        turns = [
            [
                asyncio.run(closed_loop(server.target, sample, 32, _TURN_SECONDS))
                for server in (batching, plain)
            ]
            for _ in range(_TURNS + 1)
        ][1:]
    for name, calls in zip(("batching", "no batching"), zip(*turns, strict=True), strict=True):
        latencies = [latency for turn in calls for latency in turn.latencies]
        rate = len(latencies) / sum(turn.seconds for turn in calls)
        shares = ", ".join(f"{share} {value:.0f} ms" for share, value in percentiles(latencies).items())
        print(f"32 clients, {name}: {rate:.1f} sentences/s, {shares}", flush=True)


def time_lengths(kb: Path, texts: Sequence[str]) -> None:
    """The long document is the ten short ones joined, so both hold the same names."""
    long = "\n\n".join(texts)[: 10 * _SHORT_CHARS]
    parts = [long[len(long) * tenth // 10 : len(long) * (tenth + 1) // 10] for tenth in range(10)]
    with running_server(serve(kb)) as server, Client(server.target) as client:

        def seconds(text: str) -> float:
            started = time.perf_counter()
            client.link(text)
            return time.perf_counter() - started

        seconds(long)  # brings the KB's pages in
        short, whole = statistics.fmean(map(seconds, parts)), seconds(long)
    print(f"{len(long):,} characters take {whole:.1f} s, {whole / short:.1f} times a tenth of them")


def plot(rows: Sequence[tuple[str, float, float]], path: Path) -> None:
    with matplotlib.rc_context({"font.size": 9, "svg.fonttype": "none", "svg.hashsalt": "nerlink"}):
        figure = Figure(figsize=(5, 3), layout="constrained")
        axes = figure.subplots()
        for name, rate, f1 in rows:
            axes.plot(rate, f1, "o", color="#0072b2" if name.startswith("nerlink") else "#d55e00")
            label = name.removeprefix("nerlink ")
            rise = -13 if "--small" in name else 6  # the tiers' points are close
            axes.annotate(label, (rate, f1), xytext=(0, rise), textcoords="offset points", ha="center")
        fastest = max(rate for _, rate, _ in rows)
        axes.set(xlabel="documents a second", ylabel="F1 on raw text", xlim=(0, 1.2 * fastest), ylim=(0, 100))
        axes.spines[["top", "right"]].set_visible(False)
        figure.savefig(path, metadata={"Date": None})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("kb", type=Path)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--redirects", type=Path, action="append", default=[])
    parser.add_argument("--spacy", type=Path, nargs=2, metavar=("PYTHON", "PIPELINE"))
    parser.add_argument("--plot", type=Path, help="draw accuracy against speed")
    arguments = parser.parse_args()
    gold, redirects = read_gold(arguments.corpus), read_redirects(*arguments.redirects)

    rows = list(nerlink_rows(arguments.kb, gold, redirects))
    if arguments.spacy:
        rows.append(spacy_row(arguments, gold, redirects))
    if arguments.plot:
        plot(rows, arguments.plot)
    paper = paper_documents_per_second(load_model(device="cpu"), gold)
    print(f"\n| system | documents/s | times the paper's | F1 |\n{'|---' * 4}|")
    for name, rate, f1 in rows:
        print(f"| {name} | {rate:.1f} | {rate / paper:.0f} | {f1:.1f} |")
    print(f"| the paper's architecture | {paper:.3f} | 1 | |\n", flush=True)
    texts = [document.text for document in gold]
    time_sentences(arguments.kb, texts)
    time_lengths(arguments.kb, texts)


if __name__ == "__main__":
    main()
