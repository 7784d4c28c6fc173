"""The KB that training links against. Its vectors follow the weights."""

import shutil
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from nerlink.arrays import Array, bounds_of, taken
from nerlink.entities import read_entities
from nerlink.formats.documents import Document
from nerlink.formats.table_files import TableFile
from nerlink.kb.build.classing import KnownClasses
from nerlink.kb.build.layout import KNOWN_CLASSES
from nerlink.kb.build.tables import TableWriter
from nerlink.kb.build.whole import embed_tables
from nerlink.kb.build.workers import Workers
from nerlink.kb.folder import StoredVersion, map_tables
from nerlink.kb.index.vectors import VectorIndex, Vectors
from nerlink.kb.labels import LabelCounts, count_labels, labelled_priors
from nerlink.kb.store import EntityClasses, EntityTables, KnowledgeBase, Priors
from nerlink.kb.versions.manifest import KB_FORMAT
from nerlink.model.model import Model
from nerlink.model.tokens import KEYWORDS
from nerlink.storage.array_files import ArrayFiles
from nerlink.storage.folders import checksum, version_of
from nerlink.storage.postings import Postings


def cached_tables(entities: TableFile, cache: Path, model: Model) -> tuple[EntityTables, Array]:
    """The tables, and the classes that the entity file or the rules give."""
    classes = model.settings.classes
    origin = [checksum(entities.path), str(model.settings.meaning_dim), model.tokenizer.serialized, *classes]
    origin += filter(None, (entities.sheet, entities.encoding))
    folder = cache / f"tables-{KB_FORMAT}-{version_of(origin)}"
    if not folder.exists():
        partial = folder.with_suffix(".partial")
        shutil.rmtree(partial, ignore_errors=True)
        partial.mkdir(parents=True)
        writer = TableWriter(partial, Workers(model, embeds=False))
        writer.write_all(read_entities(entities, check_ids=False), KnownClasses(classes), {})
        partial.rename(folder)
    files = ArrayFiles(folder)
    return map_tables(files), files.read(KNOWN_CLASSES)


def stored_tables(kb: StoredVersion) -> tuple[EntityTables, Array]:
    """As `cached_tables`, from a KB that has been built."""
    tables = kb.tables()
    return replace(tables, tokens=tables.tokens[np.arange(len(tables.records))]), kb.files.read(KNOWN_CLASSES)


def with_counts(tables: EntityTables, labels: LabelCounts, unseen: Iterable[Document]) -> EntityTables:
    """With these labels, and with the links of the `unseen` documents taken out of the KB's own counts."""
    counted, removed = (
        tables.counted.aliases,
        labelled_priors(count_labels(unseen), tables.records).aliases,
    )
    remaining = Postings.of(
        np.concatenate([counted.keys, removed.keys]),
        np.concatenate([counted.rows, removed.rows]),
        np.concatenate([counted.counts, -removed.counts]),
    )
    return replace(
        tables,
        counted=Priors(remaining, remaining.totals(len(tables.records))),
        labelled=labelled_priors(labels, tables.records),
    )


def without_descriptions(tables: EntityTables, share: float, generator: np.random.Generator) -> EntityTables:
    """For this share of the entities. In a benchmark KB, having one gives the answer away."""
    is_dropped, spellings = generator.random(len(tables.records)) < share, tables.spellings
    tokens, counts = tables.tokens.copy(), np.diff(spellings.detail_bounds)
    tokens[is_dropped, KEYWORDS] = 0
    details = taken(spellings.details, (~is_dropped).repeat(counts))
    spellings = replace(spellings, details=details, detail_bounds=bounds_of(counts * ~is_dropped))
    return replace(tables, tokens=tokens, spellings=spellings)


def embedded(tables: EntityTables, classes: EntityClasses, model: Model) -> KnowledgeBase:
    if model.reader.embeds_cheaply:
        return embed_tables(tables, classes, model)
    # A transformer is too slow to embed a whole KB again and again, and the paper needs no index.
    return _without_index(tables, classes, model, _VectorsOnDemand.of_model(tables, classes, model))


def for_negatives(tables: EntityTables, classes: EntityClasses, model: Model) -> KnowledgeBase:
    """Like `embedded`; but where candidates come from the alias table alone, their vectors are not needed."""
    if model.reader.embeds_cheaply:
        return embedded(tables, classes, model)
    count = len(tables.records)
    zeros = Vectors(np.zeros((count, model.settings.vector_dim), np.int8), np.zeros(count, np.float32))
    return _without_index(tables, classes, model, zeros)


def _without_index(
    tables: EntityTables, classes: EntityClasses, model: Model, vectors: Vectors
) -> KnowledgeBase:
    nothing = VectorIndex.of(vectors, np.empty(0, np.int64))
    return KnowledgeBase(tables, model.settings.classes, classes, vectors, nothing, nothing)


@dataclass(frozen=True)
class _VectorsOnDemand(Vectors):
    """A scale of 0 marks a vector that has not been computed."""

    tables: EntityTables
    classes: EntityClasses
    model: Model

    @classmethod
    def of_model(cls, tables: EntityTables, classes: EntityClasses, model: Model) -> "_VectorsOnDemand":
        count = len(tables.records)
        codes = np.zeros((count, model.settings.vector_dim), np.int8)
        return cls(codes, np.zeros(count, np.float32), tables, classes, model)

    def __getitem__(self, rows: Array | slice) -> Array:
        self.prepare(np.arange(len(self))[rows] if isinstance(rows, slice) else rows)
        return super().__getitem__(rows)

    def prepare(self, rows: Array) -> None:
        wanted = np.unique(rows)
        new = wanted[self.scales[wanted] == 0]
        if len(new):
            entities = [self.tables.records[row] for row in new.tolist()]
            made = Vectors.of(
                [
                    self.model.reader.embed_entities(
                        entities, self.tables.tokens[new], self.classes.numbers[new]
                    )
                ]
            )
            self.codes[new], self.scales[new] = made.codes, made.scales
