"""The one candidate search: the tables, and for a name in doubt its spelling, its vector and its meaning."""

from dataclasses import dataclass

import numpy as np

from nerlink.arrays import Array
from nerlink.kb.store import UNMEANING_CLASSES
from nerlink.kernels import Struct, lib, run
from nerlink.pipeline.class_rules import allowed_classes
from nerlink.pipeline.group import Group
from nerlink.pipeline.propose import GIVEN, TAGGER
from nerlink.pipeline.setting import Setting

SOURCES = (
    *("alias", "labelled text", "document", "alias", "name", "document", "words", "famous name", "words"),
    *("vector", "words", "letters", "columns", "meaning", "part of the mention"),
)
"""What a caller is told of each column of `Pairs.evidence`."""

_SURELY = 0.9


@dataclass(frozen=True)
class Pairs:
    """(Mention, entity) pairs, sorted by mention."""

    owners: Array
    rows: Array
    evidence: Array
    """What brought each up."""
    shares: Array
    """Of each of the three counts, in all of that count that the mention had before its list was cut."""
    products: Array
    """Of the mention's vector and the entity's: the name's part, and the context's."""

    def __len__(self) -> int:
        return len(self.owners)


@dataclass(frozen=True)
class Candidates:
    group: Struct
    """As the kernels read it."""
    pairs: Pairs
    totals: Array
    """For each mention, its three counts before its list was cut."""
    meanings: Array | None
    """The mentions' sentence vectors, if the KB has any."""


def in_tables(evidence: Array) -> Array:
    return np.asarray(evidence[:, : lib.NEIGHBOUR].any(axis=1))


def retrieve(setting: Setting, group: Group) -> Candidates:
    struct, meanings = group.struct(setting.kb.class_names), _meanings(setting, group)
    searches, most = (
        _searches(setting, group, struct, meanings),
        len(group) * setting.model.settings.candidate_limit,
    )
    owners, rows = np.empty((2, most), np.int64)
    evidence, shares = (
        np.empty((most, len(SOURCES)), np.float32),
        np.empty((most, lib.COUNT_KINDS), np.float32),
    )
    totals = np.empty((len(group), lib.COUNT_KINDS), np.float32)
    count = run("list_candidates", setting.struct, struct, searches, owners, rows, evidence, shares, totals)
    pairs = Pairs(
        owners[:count], rows[:count], evidence[:count], shares[:count], np.empty((count, 2), np.float32)
    )
    setting.kb.vectors.prepare(pairs.rows)
    run("multiply_vectors", setting.struct, group.mentions.vectors, count, owners, rows, pairs.products)
    return Candidates(struct, pairs, totals, meanings)


def _meanings(setting: Setting, group: Group) -> Array | None:
    mentions = group.mentions
    if not len(setting.kb.tables.meanings.kinds) or not (encoder := setting.model.meaning_encoder):
        return None
    # As in the KB, the name of a person or a place gets none.
    is_unmeaning = [name in UNMEANING_CLASSES for name in setting.kb.class_names]
    is_proper = mentions.class_probabilities @ is_unmeaning > _SURELY
    is_proper &= mentions.found_by & (GIVEN | TAGGER) == TAGGER
    return encoder.embed(np.where(is_proper, "", mentions.surfaces).tolist())


def _searches(setting: Setting, group: Group, struct: Struct, meanings: Array | None) -> Struct:
    kb, mentions = setting.kb, group.mentions
    is_searched = neighbours = near_meanings = classes = None
    if setting.options.class_filter:
        classes = allowed_classes(mentions.class_probabilities, setting.options)
    if not setting.keeps_to_tables:
        run("find_doubtful", setting.struct, struct, in_doubt := np.empty(len(group), bool))
        index = setting.outside.index or kb.index
        if len(asked := (mentions.are_names if index.is_small else in_doubt).nonzero()[0]):
            effort = index.quick_effort(lib.NEIGHBOURS) if setting.uses_aliases else None
            neighbours = np.full((len(group), lib.NEIGHBOURS), -1)
            neighbours[asked] = index.nearest(
                mentions.vectors[asked], lib.NEIGHBOURS, effort, mentions.passages[asked]
            )
        is_searched = in_doubt | (not kb.tables.is_counted)
        if meanings is not None:
            near_meanings = _nearest_in_meaning(setting, group, meanings, is_searched)
    return Struct(
        "Searches",
        is_searched=is_searched,
        allowed_classes=classes,
        neighbours=neighbours,
        near_meanings=near_meanings,
    )


def _nearest_in_meaning(setting: Setting, group: Group, meanings: Array, is_searched: Array) -> Array:
    """A name that is repeated is searched for once."""
    index, count = setting.kb.meaning_index, lib.NEAR_MEANINGS
    found = np.full((len(group), count), -1)
    if len(asked := (is_searched & meanings.any(axis=1)).nonzero()[0]):
        _, firsts, uses = np.unique(group.mentions.surfaces[asked], return_index=True, return_inverse=True)
        found[asked] = index.nearest(meanings[asked[firsts]], count, index.quick_effort(count))[uses]
    return found
