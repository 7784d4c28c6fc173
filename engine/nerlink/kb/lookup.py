"""Shows what a KB holds under a name or an id, with no model and no context."""

import functools
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from nerlink.arrays import Array
from nerlink.entities import Entity
from nerlink.kb.folder import StoredVersion, with_current
from nerlink.kb.store import EntityTables
from nerlink.text import terms
from nerlink.text.words import Words


@dataclass(frozen=True)
class Found:
    entity: Entity
    """Without its hidden columns."""
    ner_class: str
    matched: str
    """`id`, `name`, `alias`, `label`, `part of name` or `words`: the first of these that holds."""
    count: float
    """How often the name means this entity: counted or labelled."""


def look_up(folder: Path, name: str, limit: int = 20) -> list[Found]:
    """The entity of that id, those of that name or alias by count, and those that hold it or its words."""
    return with_current(folder, lambda stored: _look_up(stored, name, limit), verify=False)


def _look_up(stored: StoredVersion, name: str, limit: int) -> list[Found]:
    tables, words = stored.tables(), Words.of([name], as_names=True)
    keys = words.keys(*words.whole)
    matched = {row: "id" for row in tables.records.rows_of([name.strip()]).tolist() if row >= 0}
    counts: dict[int, float] = {}
    for kind, table, is_counted in (
        ("name", tables.names, False),
        ("alias", tables.counted.aliases, True),
        ("alias", tables.synonyms, False),
        ("label", tables.labelled.aliases, True),
        ("part of name", tables.phrases, False),
    ):
        _, rows, weights = table.find(keys)
        for row, weight in zip(rows.tolist(), weights.tolist(), strict=True):
            matched.setdefault(row, kind)
            counts[row] = counts.get(row, 0) + weight * is_counted
    for row in _rows_with_all_words(tables, words)[: limit + len(matched)].tolist():
        matched.setdefault(row, "words")

    def rank(row: int) -> tuple[int, float, float, int]:
        group = {"id": 0, "part of name": 2, "words": 3}.get(matched[row], 1)
        return group, -counts.get(row, 0), -tables.popularity.fame[row], row

    def shown(entity: Entity) -> Entity:
        return replace(entity, attributes=stored.settings.shown_of(entity.attributes))

    class_names, classes = list(stored.manifest["classes"]), stored.files.map("classes.numbers")
    return [
        Found(shown(tables.records[row]), class_names[classes[row]], matched[row], counts.get(row, 0))
        for row in sorted(matched, key=rank)[:limit]
    ]


def _rows_with_all_words(tables: EntityTables, words: Words) -> Array:
    starts, ends = tables.terms.ranges(terms.name_word(words.stems[terms.has_content(words)]))
    rows = [tables.terms.rows(start, end) for start, end in zip(starts, ends, strict=True)]
    return functools.reduce(lambda kept, more: kept[np.isin(kept, more)], rows) if rows else starts
