"""A table from terms to the entities that have them, at eight bytes an entry."""

from dataclasses import dataclass

import numpy as np

from nerlink.arrays import Array, starts_of_runs

ROW_BITS = 26
_ROW, _ALIAS, _TERM = np.uint64((1 << ROW_BITS) - 1), np.uint64(1 << ROW_BITS), np.uint64(32)
_STEP_SHIFT, _STEPS = np.uint64(ROW_BITS + 1), 32
_RATIO = 0.9


@dataclass(frozen=True)
class TermPostings:
    keys: Array
    """Sorted. From the top: the term, its falling weight, whether only an alias has it, and the row."""

    PACKED = np.dtype(np.uint64)

    def __len__(self) -> int:
        return len(self.keys)

    def __getitem__(self, entries: slice) -> "TermPostings":
        return TermPostings(self.keys[entries])

    @classmethod
    def of(cls, terms: Array, rows: Array, weights: Array, of_alias: Array) -> "TermPostings":
        """Weights are at most 1. Of a repeated pair, the best entry that is not an alias's stays."""
        steps = np.rint(np.log(weights) / np.log(_RATIO)).clip(0, _STEPS - 1).astype(np.uint64)
        six, five = np.uint64(6), np.uint64(5)
        packed = np.sort(
            terms.astype(np.uint64) << _TERM
            | rows.astype(np.uint64) << six
            | of_alias.astype(np.uint64) << five
            | steps
        )
        packed = packed[starts_of_runs(packed >> six)]
        details = (packed & np.uint64(_STEPS - 1)) << _STEP_SHIFT | (packed >> five & np.uint64(1)) * _ALIAS
        return cls(np.sort(packed >> _TERM << _TERM | details | packed >> six & _ROW))

    @classmethod
    def from_runs(cls, entries: Array) -> "TermPostings":
        return cls(np.sort(entries))

    def packed(self) -> Array:
        return self.keys

    def renumbered(self, new_rows: Array) -> Array:
        """Packed, under their `new_rows`, where -1 drops an entry."""
        rows = new_rows[(self.keys & _ROW).astype(np.intp)]
        return np.asarray((self.keys & ~_ROW | rows.astype(np.uint64))[rows >= 0])

    def ranges(self, terms: Array) -> tuple[Array, Array]:
        """Where each term's entries start and end, the weightiest first."""
        order = terms.argsort()  # many terms are found faster in order
        least = terms[order].astype(np.uint64) << _TERM
        found = np.empty((len(terms), 2), np.int64)
        found[order] = self.keys.searchsorted(np.stack([least, least | np.uint64(0xFFFFFFFF)], axis=1))
        return found[:, 0], found[:, 1]

    def rows(self, start: int, end: int) -> Array:
        return np.asarray(self.keys[start:end] & _ROW, np.int64)
