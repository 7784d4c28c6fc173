"""Cuts a long document into passages that a model can take."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate


@dataclass(frozen=True, slots=True)
class Passage:
    read: range
    """The tokens that the model sees."""
    owned: range
    """Its answers count if they start here. Each token is owned once, away from its passage's cut edges."""


def split_passages(lengths: Sequence[int], max_length: int) -> list[Passage]:
    """Neighbours share about a quarter of `max_length`. A token longer than that limit stands alone."""
    before = [0, *accumulate(lengths)]
    passages = []
    start = owned_from = 0
    while start < len(lengths):
        end = max(start + 1, bisect_right(before, before[start] + max_length) - 1)
        if end == len(lengths):
            following = end
        else:
            following = max(start + 1, min(end, bisect_left(before, before[end] - max_length // 4)))
        owned_to = max(owned_from, (following + end + 1) // 2)
        passages.append(Passage(range(start, end), range(owned_from, owned_to)))
        start, owned_from = following, owned_to
    return passages
