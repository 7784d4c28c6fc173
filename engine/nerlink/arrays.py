"""Small NumPy helpers."""

import dataclasses
import itertools
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from _typeshed import DataclassInstance

Array = NDArray[Any]
_Table = TypeVar("_Table", bound="DataclassInstance")


def padded(rows: Sequence[Sequence[int] | Array], width: int) -> Array:
    """Rows as one matrix, filled out with 0 and cut to `width`."""
    matrix = np.zeros((len(rows), width), np.int64)
    for target, row in zip(matrix, rows, strict=True):
        target[: len(row)] = row[:width]
    return matrix


def expand_ranges(starts: Array, ends: Array) -> tuple[Array, Array]:
    """Every position of every range, as (the range's number, the position)."""
    lengths = ends - starts
    owners = np.arange(len(starts)).repeat(lengths)
    return owners, np.arange(len(owners)) + (ends - lengths.cumsum())[owners]


def ranks_in_groups(groups: Array) -> Array:
    """0, 1, 2… within each run of a sorted array."""
    positions = np.arange(len(groups))
    return np.asarray(positions - np.maximum.accumulate(positions * starts_of_runs(groups)))


def softmax(logits: Array) -> Array:
    weights: Array = np.exp(logits - logits.max(axis=-1, keepdims=True))
    weights /= weights.sum(axis=-1, keepdims=True)
    return weights


def bounds_of(lengths: Sequence[int] | Array) -> Array:
    """Where each of some consecutive runs starts, and then where the last ends."""
    if isinstance(lengths, list):  # most are short, and NumPy is slow to begin
        return np.array([0, *itertools.accumulate(lengths)], np.int64)
    bounds = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=bounds[1:])
    return bounds


def members_of(bounds: Array, groups: Array) -> tuple[Array, Array]:
    """Every member of these groups, as (the position in `groups`, the member's number)."""
    return expand_ranges(bounds[groups], bounds[groups + 1])


def sums_by(owners: Array, values: Array, count: int) -> Array:
    return np.bincount(owners, values, count).astype(np.float32)


def starts_of_runs(values: Array) -> Array:
    """Whether each value differs from the one before it."""
    is_first = np.ones(len(values), bool)
    is_first[1:] = values[1:] != values[:-1]
    return is_first


def taken(table: _Table, rows: Array | slice) -> _Table:
    """These rows of a dataclass whose fields are columns."""
    return type(table)(*(getattr(table, field.name)[rows] for field in dataclasses.fields(table)))


def stacked_tables(tables: Sequence[_Table]) -> _Table:
    if len(tables) == 1:
        return tables[0]
    names = [field.name for field in dataclasses.fields(tables[0])]
    return type(tables[0])(*(np.concatenate([getattr(table, name) for table in tables]) for name in names))
