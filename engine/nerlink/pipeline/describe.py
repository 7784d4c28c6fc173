"""The ranker's named columns. `kernels/interface.h` lists them."""

import functools
from dataclasses import dataclass

import numpy as np

from nerlink.arrays import Array
from nerlink.errors import InputError
from nerlink.kernels import Struct, column_names, run
from nerlink.pipeline.group import Group
from nerlink.pipeline.retrieve import Candidates
from nerlink.pipeline.setting import Setting

MENTION_COLUMNS, PAIR_COLUMNS = column_names("MentionColumns"), column_names("PairColumns")
CONTEXT_COLUMNS = column_names("ContextColumns")


@dataclass(frozen=True)
class Columns:
    names: tuple[str, ...]
    matrix: Array

    @classmethod
    def blank(cls, names: tuple[str, ...], rows: int) -> "Columns":
        return cls(names, np.zeros((rows, len(names)), np.float32))

    def select(self, names: tuple[str, ...]) -> Array:
        return self.matrix if names == self.names else self.matrix.take(_places(self.names, names), axis=1)


@dataclass(frozen=True)
class Features:
    """All that the first ranking pass knows."""

    of_mentions: Columns
    of_pairs: Columns


@dataclass(frozen=True)
class Shortlist:
    """The first pass's best pairs, by mention and then best first."""

    places: Array
    """Among all the pairs."""
    owners: Array
    rows: Array
    probabilities: Array

    def __len__(self) -> int:
        return len(self.places)


@dataclass(frozen=True)
class FirstAnswers:
    """For each mention of a batch; filled in group by group."""

    rows: Array
    probabilities: Array
    nil_probabilities: Array

    @classmethod
    def empty(cls, mention_count: int) -> "FirstAnswers":
        return cls(np.full(mention_count, -1, np.int64), *np.zeros((2, mention_count), np.float32))


def describe(setting: Setting, group: Group, candidates: Candidates) -> Features:
    pairs = candidates.pairs
    of_mentions, of_pairs = (
        Columns.blank(MENTION_COLUMNS, len(group)),
        Columns.blank(PAIR_COLUMNS, len(pairs)),
    )
    found = candidates.group, Struct("Pairs", pairs), candidates.totals, candidates.meanings
    run("describe", setting.struct, *found, of_mentions.matrix, of_pairs.matrix)
    return Features(of_mentions, of_pairs)


def coherence_columns(
    setting: Setting, group: Group, shortlist: Shortlist, nil: Array, answers: FirstAnswers
) -> Columns:
    """What the second pass knows. Also records the group's first answers, for its texts' later passages."""
    columns = Columns.blank(CONTEXT_COLUMNS, len(shortlist))
    run(
        "describe_coherence",
        *(setting.struct, group.mentions.struct, group.core_keys, group.first),
        *(Struct("Shortlist", shortlist), nil, Struct("FirstAnswers", answers), columns.matrix),
    )
    return columns


def verdict_columns(shortlist: Shortlist, nil: Array) -> Columns:
    """The second pass's columns, of which only those named `first` are filled."""
    columns = Columns.blank(CONTEXT_COLUMNS, len(shortlist))
    run("describe_verdicts", Struct("Shortlist", shortlist), nil, columns.matrix)
    return columns


@functools.cache
def _places(known: tuple[str, ...], wanted: tuple[str, ...]) -> Array:
    if unknown := [name for name in wanted if name not in known]:
        raise InputError(f"the model's ranker reads the feature {unknown[0]!r}, which needs a newer nerlink")
    return np.array([known.index(name) for name in wanted], np.intp)
