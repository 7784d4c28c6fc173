"""The starter KB's names, as common knowledge beside any KB.

"Spain" is too famous to be short for "Port of Spain", and "U.S." means any row "United States".
"""

import functools
from dataclasses import dataclass, fields

import numpy as np

from nerlink.arrays import Array, ranks_in_groups
from nerlink.entities import read_entities
from nerlink.kernels import Struct
from nerlink.starter import STARTER_ENTITIES, current_archive
from nerlink.storage.postings import Postings
from nerlink.text.names import keys_of, split_qualifier
from nerlink.text.words import Words

_LONG_ALIASES = 2
_PREFIXES = ("famous.names", "famous.entities")


@dataclass(frozen=True)
class Famous:
    """Arrays by entity. A last row stands for none, and holds 0 or "", and key 1, which matches nothing."""

    popularity: Array
    """From 0.1 to 1."""
    classes: Array
    keys: Array
    """Of the entity's name, and then of some aliases of several words."""
    full_keys: Array
    """Of the entity's name with its qualifier."""
    has_qualifier: Array


@functools.cache
def famous_for_kernels(class_names: tuple[str, ...]) -> tuple[Struct, Struct, int]:
    """The table of their names, their arrays, and the row that stands for none."""
    table, entities = _starter()
    numbers = {name: number for number, name in enumerate(class_names)}
    classes = [numbers.get(name, -1) for name in entities.classes.tolist()]
    return Struct("Postings", table), Struct("Famous", entities, classes=classes), len(classes) - 1


def _starter() -> tuple[Postings, Famous]:
    if not (archive := current_archive()):
        return _computed()
    with archive:
        names, entities = (
            [np.load(archive.open(f"{prefix}.{field.name}.npy")) for field in fields(kind)]
            for prefix, kind in zip(_PREFIXES, (Postings, Famous), strict=True)
        )
    return Postings(*names), Famous(*entities)


def famous_arrays() -> dict[str, Postings | Famous]:
    """For the starter's archive."""
    return dict(zip(_PREFIXES, _computed(), strict=True))


def _computed() -> tuple[Postings, Famous]:
    entities = list(read_entities(STARTER_ENTITIES))
    named = [[split_qualifier(entity.name)[0], *entity.aliases] for entity in entities]
    words = Words.of([name for names in named for name in names], as_names=True)
    first, stop = words.cores(*words.whole)
    keys, rows = words.keys(first, stop), np.arange(len(named)).repeat(list(map(len, named)))
    popularity = np.array([*((entity.popularity or 0) / 10 for entity in entities), 0], np.float32)
    is_listed = (ranks_in_groups(rows) == 0) | (stop - first > 1)
    places = ranks_in_groups(rows[is_listed])
    own_keys, fits = np.ones((len(named) + 1, 1 + _LONG_ALIASES), np.uint64), places <= _LONG_ALIASES
    own_keys[rows[is_listed][fits], places[fits]] = keys[is_listed][fits]
    classes = np.array([*(entity.ner_class for entity in entities), ""])
    full_keys = np.append(keys_of([entity.name for entity in entities]), np.uint64(1))
    has_qualifier = np.array([*(e.name != names[0] for e, names in zip(entities, named, strict=True)), False])
    famous = Famous(popularity, classes, own_keys, full_keys, has_qualifier)
    return Postings.of(keys, rows, popularity[rows], np.maximum), famous
