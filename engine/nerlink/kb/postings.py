"""A table from name keys to entities, as sorted arrays that can be memory-mapped."""

from array import array
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from nerlink.arrays import Array, expand_ranges, ranks_in_groups

MAX_ENTITIES_PER_KEY = 1024


@dataclass(frozen=True)
class Postings:
    keys: Array
    rows: Array
    counts: Array

    def __len__(self) -> int:
        return len(self.keys)

    @classmethod
    def of(cls, keys: Array, rows: Array, counts: Array) -> "Postings":
        """Sums the counts of repeated pairs, and keeps each key's highest counts, in falling order."""
        order = np.lexsort((rows, keys))
        keys, rows, counts = keys[order], rows[order], counts[order]
        is_first = np.ones(len(keys), bool)
        is_first[1:] = (keys[1:] != keys[:-1]) | (rows[1:] != rows[:-1])
        firsts = np.flatnonzero(is_first)
        keys, rows, counts = keys[firsts], rows[firsts], np.add.reduceat(counts, firsts)
        order = np.lexsort((-counts, keys))
        order = order[(ranks_in_groups(keys) < MAX_ENTITIES_PER_KEY) & (counts[order] > 0)]
        return cls(keys[order], rows[order].astype(np.int32), counts[order].astype(np.float32))

    def ranges(self, keys: Array) -> tuple[Array, Array]:
        return np.searchsorted(self.keys, keys), np.searchsorted(self.keys, keys, side="right")

    def find(self, keys: Array) -> tuple[Array, Array, Array]:
        """Every hit, as (the position in `keys`, the entity's row, its count)."""
        owners, positions = expand_ranges(*self.ranges(keys))
        return owners, self.rows[positions], self.counts[positions]

    def totals(self, entity_count: int) -> Array:
        return np.bincount(self.rows, self.counts, entity_count).astype(np.float32)


class PostingsWriter:
    def __init__(self) -> None:
        self._keys, self._rows, self._counts = array("Q"), array("i"), array("f")

    def add(self, keys: Iterable[int], row: int, count: float = 1.0) -> None:
        for key in keys:
            self._keys.append(key)
            self._rows.append(row)
            self._counts.append(count)

    def arrays(self) -> tuple[Array, Array, Array]:
        return np.asarray(self._keys), np.asarray(self._rows), np.asarray(self._counts)

    def finish(self) -> Postings:
        return Postings.of(*self.arrays())
