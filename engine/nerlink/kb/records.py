"""A KB's entities as they were given, one JSON line each, found by row or by id."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import overload

import numpy as np

from nerlink.arrays import Array
from nerlink.entities import Entity
from nerlink.kb.postings import Postings
from nerlink.names import key_of


@dataclass(frozen=True)
class Records(Sequence[Entity]):
    lines: Array
    """The bytes of the whole file."""
    offsets: Array
    ids: Postings

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @overload
    def __getitem__(self, row: int) -> Entity: ...

    @overload
    def __getitem__(self, row: slice) -> "Records": ...

    def __getitem__(self, row: int | slice) -> "Entity | Records":
        """A slice reads nothing until it is used."""
        if isinstance(row, slice):
            start, stop, _ = row.indices(len(self))
            return Records(self.lines, self.offsets[start : stop + 1], self.ids)
        return Entity(**json.loads(self.lines[self.offsets[row] : self.offsets[row + 1]].tobytes()))

    def rows_of(self, entity_ids: Sequence[str]) -> Array:
        """-1 for an id that the KB lacks."""
        owners, rows, _ = self.ids.find(np.array([key_of([id_]) for id_ in entity_ids], np.uint64))
        found = np.full(len(entity_ids), -1)
        found[owners] = rows
        return found
