"""Turns a batch of records into its part of every array and table. Parts do not depend on each other."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from nerlink.arrays import Array
from nerlink.entities import Entity
from nerlink.kb.build import layout
from nerlink.kb.build.classing import KnownClasses, complete_classes
from nerlink.kb.build.directory import prefix_table
from nerlink.kb.build.meaning import Depth, meaning_arrays
from nerlink.kb.build.names import column_text
from nerlink.kb.build.spelling import Speller
from nerlink.kb.build.word_cache import WordCachingTokenizer
from nerlink.kb.directory import PREFIXES
from nerlink.kb.index.vectors import Vectors
from nerlink.kb.records import entity_of, id_keys
from nerlink.model.model import Model
from nerlink.storage.postings import Postings
from nerlink.storage.sorting import Table

_EMBEDDED_AT_ONCE = 128


@dataclass(frozen=True)
class Batch:
    records: bytes
    rows: Array
    """Where they go in the new version."""

    def entities(self) -> list[Entity]:
        return [entity_of(line) for line in self.records.split(b"\n")[:-1]]


@dataclass(frozen=True)
class Part:
    size: int
    arrays: dict[str, Any]
    """Arrays, or dataclasses of them."""
    tables: dict[str, Table]


class PartMaker:
    def __init__(self, model: Model, *, embeds: bool = True) -> None:
        self.model, self.embeds = model, embeds
        self._tokenizer = WordCachingTokenizer(model.tokenizer.serialized)
        self._classes = KnownClasses(model.settings.classes)

    def main_part(self, batch: Batch) -> Part:
        entities = batch.entities()
        speller = Speller(entities, batch.rows)
        tokens = self._tokenizer.entity_rows(entities, [column_text(entity) for entity in entities])
        known = np.array([self._classes.number_for(entity) for entity in entities], np.int16)
        popularity = np.array([math.nan if e.popularity is None else e.popularity for e in entities], float)
        arrays = {layout.TOKENS: tokens, layout.KNOWN_CLASSES: known, layout.POPULARITY: popularity}
        if self.embeds:
            arrays |= self._embedded(entities, tokens, known)
        ids = Postings.of(id_keys(entity.id for entity in entities), batch.rows, np.ones(len(entities)))
        tables = {layout.IDS: ids, PREFIXES: prefix_table(entities, batch.rows), **speller.tables()}
        return Part(len(entities), arrays | speller.arrays(), tables)

    def meaning_part(self, batch: Batch, depth: Depth) -> Part:
        return Part(len(batch.rows), meaning_arrays(batch.entities(), self.model, depth), {})

    def _embedded(self, entities: list[Entity], tokens: Array, known: Array) -> dict[str, Array]:
        classes = complete_classes(known, tokens, self.model)
        groups = [
            slice(start, start + _EMBEDDED_AT_ONCE) for start in range(0, len(known), _EMBEDDED_AT_ONCE)
        ]
        vectors = Vectors.of(
            self.model.reader.embed_entities(entities[group], tokens[group], classes.numbers[group])
            for group in groups
        )
        arrays = (classes.numbers, classes.confidences, vectors.codes, vectors.scales)
        return dict(zip(layout.EMBEDDED, arrays, strict=True))
