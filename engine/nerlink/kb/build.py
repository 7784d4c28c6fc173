"""Builds a KB folder from entities and a model."""

import json
from collections.abc import Iterable
from pathlib import Path

from tqdm import tqdm

from nerlink.entities import Entity
from nerlink.files import read_json_lines
from nerlink.folders import written_aside
from nerlink.kb.catalogue import BATCH_ENTITIES, LabelCounts, build_catalogue
from nerlink.kb.classing import KnownClasses, complete_classes
from nerlink.kb.folder import KB_KIND, LABELS, RECORDS, read_entities_of, save_kb
from nerlink.kb.store import Catalogue, EntityClasses, KnowledgeBase
from nerlink.kb.vectors import VectorIndex, Vectors
from nerlink.model.model import Model


def build_kb(
    entities: Iterable[Entity],
    out: Path,
    model: Model,
    labels: LabelCounts | None = None,
    *,
    progress: bool = False,
) -> KnowledgeBase:
    """Write a KB to `out`. If anything fails, what was there stays as it was."""
    labels = labels or {}
    with written_aside(out, KB_KIND) as folder:
        known = KnownClasses(model.settings.classes)
        stream = tqdm(known.watch(entities), "reading", unit=" entities", disable=_hidden(progress))
        catalogue = build_catalogue(stream, folder / RECORDS, model.tokenizer, labels)
        classes = complete_classes(known.numbers, catalogue.tokens, model)
        kb = embed_catalogue(catalogue, classes, model, progress=progress)
        with (folder / LABELS).open("w", encoding="utf-8") as file:
            for (text, entity_id), count in labels.items():
                print(json.dumps({"text": text, "entity": entity_id, "count": count}), file=file)
        save_kb(kb, folder, model)
    return kb


def reembed_kb(
    folder: Path, model: Model, out: Path | None = None, *, progress: bool = False
) -> KnowledgeBase:
    """Rebuild a KB for another model from its own records, in place unless `out` is given."""
    entities = read_entities_of(folder)
    labels = {(row["text"], row["entity"]): row["count"] for _, row in read_json_lines(folder / LABELS)}
    return build_kb(entities, out or folder, model, labels, progress=progress)


def embed_catalogue(
    catalogue: Catalogue, classes: EntityClasses, model: Model, *, progress: bool = False
) -> KnowledgeBase:
    size = BATCH_ENTITIES // 8
    batches = [slice(start, start + size) for start in range(0, len(catalogue.records), size)]
    vectors = Vectors.of(
        model.embed_entities(catalogue.records[rows], catalogue.tokens[rows], classes.numbers[rows])
        for rows in tqdm(batches, "embedding", unit=" batches", disable=_hidden(progress))
    )
    return KnowledgeBase(catalogue, model.settings.classes, classes, vectors, VectorIndex.of(vectors))


def _hidden(progress: bool) -> bool | None:
    """None makes tqdm show its bar on terminals only."""
    return None if progress else True
