"""Measures a KB of generated entities, ten times as many as a real entity file has, against the real one.

python benchmarks/scale.py generate FOLDER ENTITIES [--times 10]
python benchmarks/scale.py build FOLDER ENTITIES [--labelled DOCUMENTS]
python benchmarks/scale.py recall KB DOCUMENTS [--sweep]
python benchmarks/scale.py serve FOLDER DOCUMENTS

FOLDER gets generated.jsonl.gz, and the KBs `real` and `generated`.
"""

import argparse
import gzip
import random
import re
import statistics
import time
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import faiss
import numpy as np
from processes import run, serving

from nerlink import Linker
from nerlink.arrays import Array
from nerlink.corpora import read_corpus
from nerlink.entities import Entity, read_entities
from nerlink.kb.index.vectors import Effort, Vectors
from nerlink.model.encoded import EncodedText
from nerlink.pipeline.propose import GIVEN, propose
from nerlink.pipeline.read import read
from nerlink.pipeline.setting import Setting
from nerlink.pipeline.texts import Texts
from nerlink.storage.array_files import BLOCK_ROWS
from nerlink.text.names import split_qualifier
from nerlink_evaluation.server_process import resident_bytes

_GENERATED = "generated.jsonl.gz"
_NEIGHBOURS = 32
_QUERIES_AT_ONCE = 20  # about one document's


def generated(real: list[Entity], times: int) -> Iterator[Entity]:
    """The real entities, and then for each round one more like each.

    A new entity has some words of its model's name replaced, in its aliases and description too, and the
    second half of another description. So words stay as common as they are, and more entities share a name.
    """
    yield from real
    chance = random.Random(0)
    words = [word for entity in real for word in re.findall(r"\b[A-Z]\w+", entity.name)]
    endings = [
        text[text.find(" ", len(text) // 2) :] for entity in real if len(text := entity.description) > 1
    ]
    for round_number in range(1, times):
        for entity in real:
            own = split_qualifier(entity.name)[0].split()
            name, text, aliases = entity.name, entity.description, entity.aliases
            for old in chance.sample(own, (len(own) + 1) // 2):
                new = chance.choice(words)
                name, text = name.replace(old, new, 1), text.replace(old, new, 1)
                aliases = {alias.replace(old, new, 1): count for alias, count in aliases.items()}
            if text:
                text = text[: text.find(" ", len(text) // 2)] + chance.choice(endings)
            new_id = f"{entity.id} #{round_number}"
            yield replace(entity, id=new_id, name=name, description=text, aliases=aliases, qid="", url="")


def generate(arguments: argparse.Namespace) -> None:
    real = list(read_entities(arguments.entities))
    arguments.folder.mkdir(parents=True, exist_ok=True)
    with gzip.open(arguments.folder / _GENERATED, "wt", compresslevel=1, encoding="utf-8") as file:
        file.writelines(f"{entity.to_json()}\n" for entity in generated(real, arguments.times))
    print(f"wrote {len(real) * arguments.times:,} entities, {len(real):,} of them real")


def build(arguments: argparse.Namespace) -> None:
    flags = ["--keep", 1, *(["--labelled", arguments.labelled] if arguments.labelled else [])]
    seconds = []
    for name, entities in (("real", arguments.entities), ("generated", arguments.folder / _GENERATED)):
        cost = run("kb", "build", entities, "--out", arguments.folder / name, *flags)
        seconds.append(cost.seconds)
        print(f"{name}: {cost}", flush=True)
    print(f"the generated KB took {seconds[1] / seconds[0]:.1f} times as long")


def mention_vectors(linker: Linker, documents: Path, count: int) -> Array:
    found: list[Array] = []
    for document in read_corpus(documents):
        job = linker.prepare(document.text, [(mention.start, mention.end) for mention in document.mentions])
        texts = Texts([EncodedText(job.tokens, job.windows, linker.encode(job.windows))], [job.spans])
        mentions = read(linker.model, texts, propose(Setting(linker.model, linker.kb, job.options), texts))
        found.extend(mentions.vectors[mentions.found_by & GIVEN > 0])
        if len(found) >= count:
            break
    return np.stack(found[:count])


def exact_neighbours(queries: Array, vectors: Vectors) -> Array:
    best = faiss.ResultHeap(len(queries), _NEIGHBOURS, keep_max=True)
    for start in range(0, len(vectors), BLOCK_ROWS):
        block = vectors[start : start + BLOCK_ROWS]
        scores, rows = faiss.knn(queries, block, _NEIGHBOURS, faiss.METRIC_INNER_PRODUCT)
        best.add_result(scores, rows + start)
    best.finalize()
    return np.asarray(best.I)


def recall(arguments: argparse.Namespace) -> None:
    linker = Linker.load(kb=arguments.kb, device="cpu")
    index, queries = linker.kb.index, mention_vectors(linker, arguments.documents, arguments.mentions)
    exact, used = exact_neighbours(queries, linker.kb.vectors), index.effort
    least = np.einsum("qkd,qd->qk", linker.kb.vectors[exact], queries).min(axis=1) - 1e-6
    efforts = [used]
    if arguments.sweep:
        shares = (0.5, 1, 2)
        efforts = [Effort(int(used.lists * a), int(used.rescored * b)) for a in shares for b in shares]
    print(f"{len(linker.kb):,} entities in {index.index.nlist:,} lists; {len(queries):,} mentions\n")
    # Namesakes without a description have one vector, and exact search picks among them at will.
    print(f"| lists | rescored | recall@{_NEIGHBOURS} | ties as misses | CPU ms a mention | |\n{'|---' * 6}|")
    firsts = range(0, len(queries), _QUERIES_AT_ONCE)
    for effort in efforts:
        start = time.thread_time()
        hits = [
            index.search(queries[first : first + _QUERIES_AT_ONCE], _NEIGHBOURS, effort) for first in firsts
        ]
        milliseconds = 1000 * (time.thread_time() - start) / len(queries)
        owners = np.concatenate([first + own for first, (own, _) in zip(firsts, hits, strict=True)])
        rows = np.concatenate([found for _, found in hits])
        as_near = np.einsum("qd,qd->q", linker.kb.vectors[rows], queries[owners]) >= least[owners]
        shares = [found.sum() / exact.size for found in (as_near, exact[owners] == rows[:, None])]
        cells = [effort.lists, effort.rescored, *(f"{share:.3f}" for share in shares), f"{milliseconds:.2f}"]
        print(f"| {' | '.join(map(str, cells))} | {'without aliases' if effort == used else ''} |")


def serve(arguments: argparse.Namespace) -> None:
    """The two servers take turns, so that a change in the machine's load falls on both."""
    texts = [document.text for document in read_corpus(arguments.documents)]
    with ExitStack() as stack:
        servers = {
            name: stack.enter_context(serving(arguments.folder / name)) for name in ("real", "generated")
        }
        rates: dict[str, list[float]] = {name: [] for name in servers}
        peaks = dict.fromkeys(servers, 0)
        for _ in range(arguments.rounds):
            for name, (client, process) in servers.items():
                start = time.perf_counter()
                for result in client.link_many(texts):
                    assert not result.error, result.error
                    peaks[name] = max(peaks[name], resident_bytes([process, *process.children()]))
                rates[name].append(len(texts) / (time.perf_counter() - start))
        medians = {name: statistics.median(each) for name, each in rates.items()}
        for name, (client, process) in servers.items():
            linking = (process.children() or [process])[0]
            maps = [
                m for m in linking.memory_maps() if Path(m.path).is_relative_to(arguments.folder.resolve())
            ]
            print(
                f"{name}: {client.info().entity_count:,} entities, {medians[name]:.1f} documents/s, "
                f"{peaks[name] / 2**30:.2f} GiB at most, with {sum(m.rss for m in maps) / 2**30:.2f} "
                f"of the {sum(m.size for m in maps) / 2**30:.2f} GiB of the KB that are mapped"
            )
    print(f"the generated KB reaches {medians['generated'] / medians['real']:.0%} of the throughput")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    commands, steps = parser.add_subparsers(required=True), {}
    for step, paths in (
        (generate, ("folder", "entities")),
        (build, ("folder", "entities")),
        (recall, ("kb", "documents")),
        (serve, ("folder", "documents")),
    ):
        steps[step] = commands.add_parser(step.__name__)
        steps[step].set_defaults(run=step)
        for name in paths:
            steps[step].add_argument(name, type=Path)
    steps[generate].add_argument("--times", type=int, default=10)
    steps[build].add_argument("--labelled", type=Path)
    steps[recall].add_argument("--mentions", type=int, default=1000)
    steps[recall].add_argument("--sweep", action="store_true", help="also try half and twice the effort")
    steps[serve].add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    arguments.run(arguments)


if __name__ == "__main__":
    main()
