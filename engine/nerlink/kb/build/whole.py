"""Builds a version of a KB from entities and a model."""

import functools
import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import closing
from dataclasses import asdict
from pathlib import Path

import numpy as np

from nerlink.entities import Entity, with_urls
from nerlink.kb.build.classing import KnownClasses
from nerlink.kb.build.directory import write_values
from nerlink.kb.build.indexing import train_index
from nerlink.kb.build.layout import TOKENS
from nerlink.kb.build.meaning import Depth
from nerlink.kb.build.rebuild import guarded, inheritance, inherited_corrections
from nerlink.kb.build.tables import TableWriter
from nerlink.kb.build.workers import Workers
from nerlink.kb.corrections import Correction, write_corrections
from nerlink.kb.folder import LABELS, SPARSE_TOKENS, StoredVersion, map_records, with_current
from nerlink.kb.index.vectors import ENTITY_INDEX, MEANING_INDEX, VectorIndex, Vectors, needs_lists
from nerlink.kb.labels import LabelCounts
from nerlink.kb.records import Records
from nerlink.kb.settings import KbSettings, settings_of
from nerlink.kb.store import EntityClasses, EntityTables, KnowledgeBase
from nerlink.kb.versions.manifest import read_version_manifest, write_version_manifest
from nerlink.kb.versions.writer import Writer, writing
from nerlink.model.model import Model
from nerlink.storage.array_files import ArrayFiles
from nerlink.storage.sparse_rows import write_sparse

CorrectionsFor = Callable[[Records], Sequence[Correction]]
"""Those of a version, which may depend on its records."""

_EMBEDDED_AT_ONCE = 512
_MOST_DENSE_ROWS = 2_000_000


def build_kb(
    entities: Iterable[Entity],
    out: Path,
    model: Model,
    labels: LabelCounts | None = None,
    *,
    progress: bool = False,
    meanings: bool = True,
    columns: Mapping[str, Sequence[str]] | None = None,
    url_prefix: str | None = None,
    replace: bool = False,
    workers: int = 1,
    keep: int | None = None,
) -> KnowledgeBase:
    """Write a new version of the KB `out`. If anything fails, what was there stays as it was.

    Over a KB, what is None stays as that KB has it, and losing much of it raises LossError unless `replace`.
    `columns` says which attributes to `show`; the rest is only remembered, for updates. More than one
    worker starts processes, so the calling script needs its `if __name__ == "__main__"`.
    """
    with writing(out, create=True) as writer:
        kept = inheritance(out, writer.history, replace=replace)
        settings = settings_of(
            kept.settings.columns if columns is None else columns,
            kept.settings.url_prefix if url_prefix is None else url_prefix,
        )
        if settings.url_prefix:
            entities = with_urls(iter(entities), settings.url_prefix)
        if replace:
            writer.begin_another_kb()
        else:
            entities = guarded(writer, entities, settings, KnownClasses(model.settings.classes))
        labels = kept.labels if labels is None else labels
        corrections = functools.partial(inherited_corrections, writer, replace=replace)
        return _build_version(
            writer, entities, model, labels, corrections, settings, progress, workers, keep, meanings
        )


def reembed_kb(
    folder: Path,
    model: Model,
    out: Path | None = None,
    *,
    replace: bool = False,
    progress: bool = False,
    workers: int = 1,
    keep: int | None = None,
) -> KnowledgeBase:
    """Rebuild a KB for another model from its own records, in place unless `out` is given."""
    with writing(out or folder, create=out is not None) as writer:
        entities: Iterable[Entity]
        entities, labels, corrections, settings = with_current(
            folder, lambda old: (map_records(old.files), old.labels(), old.corrections(), old.settings)
        )
        if out and replace:
            writer.begin_another_kb()
        elif out:
            entities = guarded(writer, entities, settings, KnownClasses(model.settings.classes))
        return _build_version(
            writer, entities, model, labels, lambda _: corrections, settings, progress, workers, keep
        )


def _build_version(
    writer: Writer,
    entities: Iterable[Entity],
    model: Model,
    labels: LabelCounts,
    corrections: CorrectionsFor,
    settings: KbSettings,
    progress: bool,
    workers: int,
    keep: int | None,
    meanings: bool = True,
) -> KnowledgeBase:
    folder = writer.new_folder()
    version = fill_version(
        folder, entities, model, labels, settings, progress, workers, meanings, corrections
    )
    manifest = read_version_manifest(folder, version, verify=False)
    kb = StoredVersion(writer.kb, ArrayFiles(folder), version, manifest).open(model)
    writer.publish(folder, version, keep)
    return kb


def fill_version(
    folder: Path,
    entities: Iterable[Entity],
    model: Model,
    labels: LabelCounts,
    settings: KbSettings,
    progress: bool,
    workers: int,
    meanings: bool = True,
    corrections: CorrectionsFor = lambda _: (),
) -> str:
    """Write a whole version into an empty folder. Returns its name."""
    with closing(Workers(model, workers)) as pool:
        tables = TableWriter(folder, pool, progress=progress)
        depth = tables.write_all(entities, KnownClasses(model.settings.classes), labels, meanings=meanings)
    write_values(tables.files, settings, np.arange(len(tables)))
    write_corrections(folder, corrections(map_records(tables.files)))
    for names in (ENTITY_INDEX, MEANING_INDEX):
        train_index(tables.files, names)
    return seal_version(tables.files, model, labels, settings, depth)


def seal_version(
    files: ArrayFiles,
    model: Model,
    labels: LabelCounts,
    settings: KbSettings,
    meanings: Depth,
    index_trained_for: int | None = None,
    index_drift: int = 0,
) -> str:
    """Complete a folder that holds the arrays, the tables and the indexes. Returns its version."""
    with (files.folder / LABELS).open("w", encoding="utf-8") as file:
        for (text, entity_id), count in labels.items():
            print(json.dumps({"text": text, "entity": entity_id, "count": count}), file=file)
    numbers, class_names = files.read("classes.numbers"), model.settings.classes
    if len(numbers) > _MOST_DENSE_ROWS:
        write_sparse(files, TOKENS, SPARSE_TOKENS)
    return write_version_manifest(
        files.folder,
        model=model.vectors_version,
        entities=len(numbers),
        classes=dict(
            zip(class_names, np.bincount(numbers, minlength=len(class_names)).tolist(), strict=True)
        ),
        meanings=meanings,
        index="IndexIVFPQFastScan" if needs_lists(len(numbers)) else "IndexFlatIP",
        index_trained_for=index_trained_for or len(numbers),
        index_drift=index_drift,
        settings=asdict(settings),
    )


def embed_tables(tables: EntityTables, classes: EntityClasses, model: Model) -> KnowledgeBase:
    """A KB in memory, for training."""
    size = _EMBEDDED_AT_ONCE
    batches = [slice(start, start + size) for start in range(0, len(tables.records), size)]
    vectors = Vectors.of(
        model.reader.embed_entities(tables.records[rows], tables.tokens[rows], classes.numbers[rows])
        for rows in batches
    )
    indexes = VectorIndex.of(vectors), VectorIndex.of(tables.meanings.vectors)
    return KnowledgeBase(tables, model.settings.classes, classes, vectors, *indexes)
