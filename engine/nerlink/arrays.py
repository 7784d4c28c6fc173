"""Small NumPy helpers."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

Array = NDArray[Any]


def padded(
    rows: Sequence[Sequence[int] | Array], width: int | None = None, dtype: DTypeLike = np.int64
) -> Array:
    """Rows as one matrix, filled out with 0 and cut to `width`."""
    if width is None:
        width = max(map(len, rows), default=0)
    matrix = np.zeros((len(rows), width), dtype)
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
    return np.arange(len(groups)) - np.searchsorted(groups, groups)


def softmax(logits: Array) -> Array:
    weights: Array = np.exp(logits - logits.max(axis=-1, keepdims=True))
    weights /= weights.sum(axis=-1, keepdims=True)
    return weights
