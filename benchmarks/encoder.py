"""One core's CPU time for the encoders in int8 and as ONNX graphs, taken in turns, and for `nerlink link`.

python benchmarks/encoder.py CORPUS
"""

import argparse
import itertools
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from nerlink.corpora import read_corpus
from nerlink.linker import Linker
from nerlink.model.folder import load_model
from nerlink.model.int8.kernels import fastest_kernel

_SENTENCE = "The ferry left Lisbon for Porto at dawn on Friday, Reuters reported."


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--kb", type=Path)
    parser.add_argument("--documents", type=int, default=100)
    arguments = parser.parse_args()
    os.environ["TOKENIZERS_PARALLELISM"] = "false"
    documents = list(itertools.islice(read_corpus(arguments.corpus), arguments.documents))
    texts = [document.text for document in documents]
    full = Linker.load(kb=arguments.kb, device="cpu", threads=1, int8=True)
    exact = Linker(load_model(device="cpu", threads=1, int8=False), full.kb)
    small = Linker(load_model(device="cpu", threads=1, int8=True, small=True), full.kb)
    print(f"kernel {fastest_kernel()}; milliseconds each")

    def encoding(linker: Linker) -> Callable[[str], object]:
        return lambda text: linker.encode(linker.prepare(text).windows)

    encoders = {"float32": encoding(exact), "int8": encoding(full)}
    _compare("a document, tokenized and encoded", encoders, texts)
    _compare("a sentence, tokenized and encoded", encoders, [_SENTENCE] * len(texts))
    meaning = full.model.meaning_encoder
    assert meaning
    names = [[document.text[start:end] for start, end in document.spans] for document in documents]
    graph = replace(meaning, open_packed=lambda: None)
    _compare("a document's meanings", {"graph": graph.embed, "kernel": meaning.embed}, names)
    _compare("a document, linked", {"full": full.link, "small": small.link}, texts)

    def start() -> float:
        began = time.perf_counter()
        subprocess.run(
            [sys.executable, "-m", "nerlink_cli", "link", _SENTENCE], check=True, capture_output=True
        )
        return time.perf_counter() - began

    print(f"nerlink link: {statistics.median(start() for _ in range(5)):.2f} s by the clock")


def _compare(label: str, actions: Mapping[str, Callable[[Any], object]], inputs: Sequence[Any]) -> None:
    seconds = dict.fromkeys(actions, 0.0)
    for action in actions.values():
        action(inputs[0])
    # In turns of ten, so that both meet the same load, and neither always finds its weights out of the cache.
    for first in range(0, len(inputs), 10):
        for name, action in actions.items():
            began = time.thread_time()
            for each in inputs[first : first + 10]:
                action(each)
            seconds[name] += time.thread_time() - began
    slow, fast = seconds.values()
    times = ", ".join(f"{name} {1000 * total / len(inputs):.2f}" for name, total in seconds.items())
    print(f"{label}: {times}; {slow / fast:.1f} times")


if __name__ == "__main__":
    main()
