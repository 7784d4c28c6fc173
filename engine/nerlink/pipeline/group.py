"""Whole passages that are ranked in one go."""

import functools
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from nerlink.arrays import Array, starts_of_runs, taken
from nerlink.kb.famous import famous_for_kernels
from nerlink.kernels import Struct, run
from nerlink.pipeline.read import Mentions
from nerlink.pipeline.texts import Texts
from nerlink.text.words import Words

# Enough to hide the cost of a call, and few enough for the columns to stay in the processor's cache.
_GROUP_MENTIONS = 256


@dataclass(frozen=True)
class Group:
    texts: Texts
    mentions: Mentions
    first: int
    """The place of its first mention among the batch's."""

    def __len__(self) -> int:
        return len(self.mentions)

    @functools.cached_property
    def names(self) -> Words:
        return Words.of(self.mentions.surfaces.tolist(), as_names=True)

    @functools.cached_property
    def core_keys(self) -> Array:
        return self.names.keys(*self.names.cores(*self.names.whole))

    def struct(self, class_names: tuple[str, ...]) -> Struct:
        table, famous, none = famous_for_kernels(class_names)
        rows = np.empty(len(self), np.int64)
        run("find_first_rows", table, len(self), self.core_keys, none, rows)
        return Struct(
            "Group",
            texts=self.texts.struct,
            mentions=self.mentions.struct,
            names=self.names.struct,
            keys=self.names.keys(*self.names.whole),
            core_keys=self.core_keys,
            famous=famous,
            famous_rows=rows,
        )


def groups_of(texts: Texts, mentions: Mentions) -> Iterator[Group]:
    if len(mentions) <= _GROUP_MENTIONS:
        yield Group(texts, mentions, 0)
        return
    passage_starts = np.flatnonzero(starts_of_runs(mentions.passages))
    starts = passage_starts[starts_of_runs(passage_starts // _GROUP_MENTIONS)].tolist()
    for first, stop in zip(starts, [*starts[1:], len(mentions)], strict=True):
        yield Group(texts, taken(mentions, slice(first, stop)), first)
