"""Narrows a KB to the entities that have given values in its shown columns."""

import functools
from collections.abc import Callable, Mapping, Sequence

import numpy as np

from nerlink.arrays import Array
from nerlink.formats.files import field_name
from nerlink.kb.candidate_sets import CandidateSet
from nerlink.kb.directory import ANY_VALUE, caseless_key, value_key
from nerlink.kb.index.vectors import VectorIndex, needs_lists
from nerlink.kb.store import KnowledgeBase

Where = Mapping[str, Sequence[str]]
# For each column: the keys of its allowed values, and that of any value if an entity may have none.
_Conditions = frozenset[tuple[frozenset[int], int | None]]

_CACHE_BYTES, _MOST_CACHED, _LEAST_CACHED = 128 << 20, 256, 2
_MOST_INDEXED = 20_000


def where_filter(kb: KnowledgeBase, within: CandidateSet) -> Callable[[Where], CandidateSet]:
    """Makes the candidate set of a `where`, and keeps the latest in bounded memory."""
    most_bytes = len(kb) + min(len(kb), _MOST_INDEXED) * kb.vectors.codes.shape[1]
    size = min(max(_CACHE_BYTES // most_bytes, _LEAST_CACHED), _MOST_CACHED)

    @functools.lru_cache(size)
    def narrowed(conditions: _Conditions) -> CandidateSet:
        allowed = _allowed(kb, conditions)
        if within.allowed is not None:
            allowed &= within.allowed
        # Many entities are found by the KB's own index, and a compressed one takes seconds to train.
        is_few = not needs_lists(int(np.count_nonzero(allowed)))
        index = VectorIndex.of(kb.vectors, np.flatnonzero(allowed)) if is_few else within.index
        return CandidateSet(within.table, allowed, index)

    return lambda where: narrowed(_conditions(where))


def rows_where(kb: KnowledgeBase, where: Where) -> Array:
    """For each entity, whether it passes."""
    return _allowed(kb, _conditions(where))


def spellings_of(kb: KnowledgeBase, heading: str, value: str) -> list[str]:
    """The values of a shown column that differ from `value` in letter case at most."""
    directory, found = kb.whole_directory, list[str]()
    rows = directory.rows_with([caseless_key(heading, value)])
    while len(rows):
        attributes = kb.tables.records[rows[0]].attributes
        found += [text for own, text in attributes.items() if field_name(own) == field_name(heading)]
        rows = np.setdiff1d(rows[1:], directory.rows_with(value_key(heading, text) for text in found))
    return found


def _conditions(where: Where) -> _Conditions:
    return frozenset(
        (
            frozenset(value_key(heading, value) for value in values if value.strip()),
            None if all(map(str.strip, values)) else value_key(heading, ANY_VALUE),
        )
        for heading, values in where.items()
    )


def _allowed(kb: KnowledgeBase, conditions: _Conditions) -> Array:
    directory, allowed = kb.whole_directory, np.ones(len(kb), bool)
    for keys, any_value in conditions:
        passes = np.full(len(kb), any_value is not None)
        if any_value is not None:
            passes[directory.rows_with([any_value])] = False
        passes[directory.rows_with(keys)] = True
        allowed &= passes
    return allowed
