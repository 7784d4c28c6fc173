"""A table from name keys to entities, as sorted arrays that can be memory-mapped."""

from dataclasses import dataclass

import numpy as np

from nerlink.arrays import Array, expand_ranges, ranks_in_groups
from nerlink.kernels import lib

MAX_ENTITIES_PER_KEY = lib.MAX_ENTITIES_PER_KEY

_PACKED_FIELDS = np.dtype([("key", ">u8"), ("falling_count", ">u4"), ("row", ">u4")])


@dataclass(frozen=True)
class Postings:
    """Sorted by key, then by falling count, then by row."""

    keys: Array
    rows: Array
    counts: Array

    PACKED = np.dtype("S16")
    """An entry as bytes that sort in a table's order."""

    def __len__(self) -> int:
        return len(self.keys)

    def __getitem__(self, entries: Array | slice) -> "Postings":
        return Postings(self.keys[entries], self.rows[entries], self.counts[entries])

    @classmethod
    def of(cls, keys: Array, rows: Array, counts: Array, merging: np.ufunc = np.add) -> "Postings":
        """Merges the counts of repeated pairs, and drops the pairs whose count is then not above 0."""
        order = np.lexsort((rows, keys))
        keys, rows, counts = keys[order], rows[order], counts[order]
        is_first = np.ones(len(keys), bool)
        is_first[1:] = (keys[1:] != keys[:-1]) | (rows[1:] != rows[:-1])
        firsts = np.flatnonzero(is_first)
        keys, rows, counts = keys[firsts], rows[firsts], merging.reduceat(counts, firsts)
        order = np.lexsort((-counts, keys))
        order = order[counts[order] > 0]
        return cls(keys[order], rows[order].astype(np.int32), counts[order].astype(np.float32))

    @classmethod
    def empty(cls) -> "Postings":
        return cls.from_runs(np.empty(0, cls.PACKED))

    @classmethod
    def from_runs(cls, entries: Array) -> "Postings":
        entries.sort(kind="stable")  # it finds the sorted runs, and only merges them
        fields = entries.view(_PACKED_FIELDS)
        counts = (~fields["falling_count"].astype(np.uint32)).view(np.float32)
        return cls(fields["key"].astype(np.uint64), fields["row"].astype(np.int32), counts)

    def packed(self) -> Array:
        fields = np.empty(len(self), _PACKED_FIELDS)
        # The bits of floats that are not negative sort as the floats do.
        fields["falling_count"] = ~np.abs(self.counts).view(np.uint32)
        fields["key"], fields["row"] = self.keys, self.rows
        return fields.view(self.PACKED)

    def renumbered(self, new_rows: Array) -> Array:
        """Packed, under their `new_rows`, where -1 drops an entry."""
        rows = new_rows[self.rows]
        return np.asarray(Postings(self.keys, rows, self.counts).packed()[rows >= 0])

    def ranges(self, keys: Array, limit: int | None = MAX_ENTITIES_PER_KEY) -> tuple[Array, Array]:
        """Where each key's entries start and end: its `limit` highest counts, or with None all."""
        starts, ends = self.keys.searchsorted(keys), self.keys.searchsorted(keys, "right")
        return starts, ends if limit is None else np.minimum(ends, starts + limit)

    def find(self, keys: Array, limit: int | None = MAX_ENTITIES_PER_KEY) -> tuple[Array, Array, Array]:
        """Every hit, as (the position in `keys`, the entity's row, its count)."""
        owners, positions = expand_ranges(*self.ranges(keys, limit))
        return owners, self.rows[positions], self.counts[positions]

    def totals(self, entity_count: int) -> Array:
        """Each entity's sum of the counts that a lookup can find."""
        found = ranks_in_groups(self.keys) < MAX_ENTITIES_PER_KEY
        return np.bincount(self.rows[found], self.counts[found], entity_count).astype(np.float32)
