"""spaCy's `en_core_web_md` with a trained EntityLinker, as a rival. It needs spaCy, and not nerlink.

python benchmarks/spacy_linker.py train ENTITIES LABELLED PIPELINE
python benchmarks/spacy_linker.py run PIPELINE DOCUMENTS PREDICTIONS    # prints documents a second

With the folder of `en_core_web_md` itself as PIPELINE, `run` times spaCy's NER alone.
"""

import argparse
import gzip
import json
import multiprocessing
import os
import random
import re
import statistics
import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import spacy
from spacy.kb import InMemoryLookupKB
from spacy.tokens import Span
from spacy.training import Example

_UNUSED = ["tok2vec", "tagger", "parser", "senter", "attribute_ruler", "lemmatizer"]  # NER has its own
_NO_NAMES = ["CARDINAL", "DATE", "MONEY", "ORDINAL", "PERCENT", "QUANTITY", "TIME"]
_CANDIDATES, _EPOCHS, _BATCH, _ROUNDS = 32, 3, 8, 3

_pipeline: Any = None  # inherited by the forked workers


def records(path: Path) -> Iterator[dict[str, Any]]:
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8") as file:
        yield from map(json.loads, file)


def knowledge_base(vocab: Any, entities: Path, labelled: list[dict[str, Any]]) -> Any:
    """nerlink's aliases and counts. An entity's vector is the mean of its description's word vectors."""
    kb, known = InMemoryLookupKB(vocab, vocab.vectors_length), set()
    row_of = {vocab.strings[key]: row for key, row in vocab.vectors.key2row.items() if key in vocab.strings}
    counts: defaultdict[str, Counter[str]] = defaultdict(Counter)
    average = vocab.vectors.data.mean(axis=0)  # a vector of zeros would score NaN, and win
    for entity in records(entities):
        words = re.findall(r"\w+", f"{entity['name']} {entity.get('description', '')}")
        rows = [row_of[word] for word in words if word in row_of]
        vector = vocab.vectors.data[rows].mean(axis=0) if rows else average
        aliases = entity.get("aliases", {})
        kb.add_entity(entity["id"], 1 + sum(aliases.values()), vector.tolist())
        known.add(entity["id"])
        counts[entity["name"]][entity["id"]] += 1
        counts[re.sub(r" \(.*\)$|, .*", "", entity["name"])][entity["id"]] += 0.1
        for alias, count in aliases.items():
            counts[alias][entity["id"]] += count
    for document in labelled:
        for mention in document["mentions"]:
            if mention["entity"] in known:
                counts[document["text"][mention["start"] : mention["end"]]][mention["entity"]] += 1
    counts.pop("", None)
    for alias, meanings in counts.items():
        ids, best = zip(*meanings.most_common(_CANDIDATES), strict=True)
        kb.add_alias(alias, ids, [0.999 * count / meanings.total() for count in best])
    return kb


def example(nlp: Any, document: dict[str, Any], kb: Any) -> Any:
    predicted, reference = (nlp.get_pipe("sentencizer")(nlp.make_doc(document["text"])) for _ in range(2))
    spans = (
        reference.char_span(mention["start"], mention["end"], "NAME", mention["entity"])
        for mention in document["mentions"]
        if mention["entity"] and kb.contains_entity(mention["entity"])
    )
    reference.ents = spacy.util.filter_spans(filter(None, spans))
    predicted.ents = [Span(predicted, span.start, span.end, "NAME") for span in reference.ents]
    return Example(predicted, reference)


def train(arguments: argparse.Namespace) -> None:
    spacy.util.fix_random_seed(0)
    nlp, labelled = spacy.load("en_core_web_md", exclude=_UNUSED), list(records(arguments.labelled))
    nlp.add_pipe("sentencizer", first=True)
    settings = {"entity_vector_length": nlp.vocab.vectors_length, "labels_discard": _NO_NAMES}
    linker, kb = (
        nlp.add_pipe("entity_linker", config=settings),
        knowledge_base(nlp.vocab, arguments.entities, labelled),
    )
    linker.set_kb(lambda _: kb)
    examples = [each for document in labelled if (each := example(nlp, document, kb)).reference.ents]
    linker.initialize(lambda: examples, nlp=nlp)
    optimizer = linker.create_optimizer()
    for epoch in range(_EPOCHS):
        random.shuffle(examples)
        losses: dict[str, float] = {}
        for batch in spacy.util.minibatch(examples, _BATCH):
            linker.update(batch, drop=0.2, sgd=optimizer, losses=losses)
        print(f"epoch {epoch + 1}: loss {losses['entity_linker']:.1f}", flush=True)
    nlp.to_disk(arguments.pipeline)


def link(texts: list[str]) -> list[list[dict[str, Any]]]:
    return [
        [
            {"start": name.start_char, "end": name.end_char, "entity": name.kb_id_}
            for name in document.ents
            if name.kb_id_ not in ("", "NIL")
        ]
        for document in _pipeline.pipe(texts)
    ]


def run(arguments: argparse.Namespace) -> None:
    global _pipeline
    _pipeline, documents = spacy.load(arguments.pipeline, exclude=_UNUSED), list(records(arguments.documents))
    batches = list(spacy.util.minibatch([document["text"] for document in documents], _BATCH))
    seconds = []
    with multiprocessing.get_context("fork").Pool(len(os.sched_getaffinity(0))) as workers:
        for _ in range(_ROUNDS):
            started = time.perf_counter()
            answers = [mentions for batch in workers.imap(link, batches) for mentions in batch]
            seconds.append(time.perf_counter() - started)
    with arguments.predictions.open("w", encoding="utf-8") as file:
        for document, mentions in zip(documents, answers, strict=True):
            print(json.dumps({"id": document["id"], "mentions": mentions}), file=file)
    print(len(documents) / statistics.median(seconds))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    commands = parser.add_subparsers(required=True)
    for step, paths in ((train, "entities labelled pipeline"), (run, "pipeline documents predictions")):
        command = commands.add_parser(step.__name__)
        command.set_defaults(run=step)
        for name in paths.split():
            command.add_argument(name, type=Path)
    arguments = parser.parse_args()
    arguments.run(arguments)


if __name__ == "__main__":
    main()
