"""Finds each mention's candidates: aliases, names, parts of names, fuller names and vector search."""

from dataclasses import dataclass

import numpy as np

from nerlink.arrays import Array, expand_ranges, ranks_in_groups
from nerlink.kb.candidate_sets import CandidateSet
from nerlink.kb.postings import Postings
from nerlink.kb.store import KnowledgeBase
from nerlink.linking.class_rules import allowed_classes, passes_class_rule
from nerlink.linking.passages import Passage
from nerlink.model.settings import ModelSettings
from nerlink.options import LinkOptions

# The columns of `Candidates.evidence`. The first three are counts, and the others flags.
COUNTED, LABELLED, FULLER_COUNTED, SYNONYM, NAME, FULLER_NAME, PHRASE, NEIGHBOUR = range(8)
# What each kind of evidence adds to the scaled cosine when the list is cut.
_CUT_BONUS = np.array([4, 5, 3, 6, 5, 5, 2, 0], np.float32)

_KEPT_OF_SHARED_NAME = 24
_KEPT_OF_SHARED_PHRASE = 16
_NEIGHBOURS = 20

_Hits = tuple[Array, Array, Array]


@dataclass(frozen=True)
class Candidates:
    """Arrays of mentions by candidates. Where `present` is false, the others mean nothing."""

    present: Array
    rows: Array
    evidence: Array
    evidence_totals: Array
    """For each mention, summed before its list was cut."""
    vectors: Array
    uses_priors: bool

    @property
    def matches_name(self) -> Array:
        return _matches_name(self.evidence)


def _matches_name(evidence: Array) -> Array:
    return np.asarray(evidence[..., :NEIGHBOUR].any(axis=-1))


def find_candidates(
    passage: Passage,
    kb: KnowledgeBase,
    settings: ModelSettings,
    options: LinkOptions,
    candidate_set: CandidateSet | None = None,
) -> Candidates:
    search = _Search(passage, kb, settings, options, candidate_set or CandidateSet())
    owners, rows, evidence = search.pairs()
    totals = np.zeros((len(passage), evidence.shape[1]), np.float32)
    np.add.at(totals, owners, evidence)

    if options.class_filter:
        allowed = allowed_classes(passage.class_probabilities, options)
        stays = passes_class_rule(owners, rows, _matches_name(evidence), allowed, kb.classes)
        owners, rows, evidence = owners[stays], rows[stays], evidence[stays]

    if settings.architecture == "marked" and options.candidates == "aliases":
        # The paper keeps the most frequent.
        scores = evidence[:, COUNTED] + evidence[:, LABELLED] + evidence[:, NAME]
    else:
        cosines = np.einsum("pd,pd->p", kb.vectors[rows], passage.vectors[owners])
        scores = settings.similarity_scale * cosines + search.prior(rows)
        scores += (_CUT_BONUS * (evidence > 0)).max(axis=1, initial=0) + np.log1p(evidence[:, :SYNONYM]).sum(
            axis=1
        )
    order = np.lexsort((-scores, owners))
    ranks = ranks_in_groups(owners)
    kept = ranks < settings.candidate_limit
    order, cells = order[kept], (owners[kept], ranks[kept])

    shape = (len(passage), int(ranks[kept].max(initial=0)) + 1)
    present, row_grid = np.zeros(shape, bool), np.zeros(shape, np.int64)
    evidence_grid = np.zeros((*shape, evidence.shape[1]), np.float32)
    present[cells], row_grid[cells], evidence_grid[cells] = True, rows[order], evidence[order]
    return Candidates(present, row_grid, evidence_grid, totals, kb.vectors[row_grid], search.uses_priors)


@dataclass(frozen=True)
class _Search:
    passage: Passage
    kb: KnowledgeBase
    settings: ModelSettings
    options: LinkOptions
    outside: CandidateSet

    @property
    def uses_priors(self) -> bool:
        return self.options.candidates != "none"

    def prior(self, rows: Array) -> Array | float:
        return 0.5 * np.log1p(self.kb.catalogue.counted.totals[rows]) if self.uses_priors else 0.0

    def pairs(self) -> _Hits:
        """Each distinct (mention, entity), sorted by mention, with its evidence."""
        sources = self._sources()
        owners, rows, values = (np.concatenate(column) for column in zip(*sources.values(), strict=True))
        kinds = np.repeat(list(sources), [len(hits[0]) for hits in sources.values()])
        if self.outside.allowed is not None:
            stays = self.outside.allowed[rows]
            owners, rows, values, kinds = owners[stays], rows[stays], values[stays], kinds[stays]
        pairs, positions = np.unique(owners * len(self.kb) + rows, return_inverse=True)
        evidence = np.zeros((len(pairs), len(_CUT_BONUS)), np.float32)
        evidence[positions, kinds] = values
        return pairs // len(self.kb), pairs % len(self.kb), evidence

    def _sources(self) -> dict[int, _Hits]:
        passage, catalogue = self.passage, self.kb.catalogue
        own = (passage.keys, passage.core_keys)
        fuller = (passage.fuller_keys, passage.fuller_core_keys)
        if self.outside.table is not None:
            return {
                COUNTED: _aliases(self.outside.table, *own),
                FULLER_COUNTED: _aliases(self.outside.table, *fuller),
            }

        sources = {NAME: self._closest(catalogue.names, own, _KEPT_OF_SHARED_NAME)}
        if self.uses_priors:
            sources[COUNTED] = _aliases(catalogue.counted.aliases, *own)
            sources[LABELLED] = _aliases(catalogue.labelled.aliases, *own)
            sources[SYNONYM] = self._closest(catalogue.synonyms, own, _KEPT_OF_SHARED_NAME)
        if self.options.candidates == "aliases":
            return sources
        if self.uses_priors:
            sources[FULLER_COUNTED] = _aliases(catalogue.counted.aliases, *fuller)
        sources[FULLER_NAME] = self._closest(catalogue.names, fuller, _KEPT_OF_SHARED_NAME)
        sources[PHRASE] = self._closest(catalogue.phrases, own[1:], _KEPT_OF_SHARED_PHRASE)
        owners, rows = (self.outside.index or self.kb.index).search(passage.vectors, _NEIGHBOURS)
        sources[NEIGHBOUR] = (owners, rows, np.ones(len(rows), np.float32))
        return sources

    def _closest(self, table: Postings, key_columns: tuple[Array, ...], count: int) -> _Hits:
        """The entities under the mentions' keys; of a key that many share, the `count` closest."""
        keys = np.concatenate(key_columns)
        mention_of = np.arange(len(keys)) % len(self.passage)
        starts, ends = table.ranges(keys)
        is_repeat = (keys == key_columns[0][mention_of]) & (np.arange(len(keys)) >= len(self.passage))
        ends = np.where(is_repeat, starts, ends)
        is_crowded = ends - starts > count
        lookups, positions = expand_ranges(starts, np.where(is_crowded, starts, ends))
        owners, rows = [mention_of[lookups]], [table.rows[positions]]
        for start in np.unique(starts[is_crowded]):
            sharing = np.flatnonzero(is_crowded & (starts == start))
            members = table.rows[start : ends[sharing[0]]]
            if self.outside.allowed is not None:
                members = members[self.outside.allowed[members]]
            cosines = self.passage.vectors[mention_of[sharing]] @ self.kb.vectors[members].T
            scores = self.settings.similarity_scale * cosines + self.prior(members)
            best = members[np.argsort(-scores, axis=1)[:, :count]]
            owners.append(np.repeat(mention_of[sharing], best.shape[1]))
            rows.append(best.ravel())
        all_rows = np.concatenate(rows)
        return np.concatenate(owners), all_rows, np.ones(len(all_rows), np.float32)


def _aliases(table: Postings, keys: Array, core_keys: Array) -> _Hits:
    """By the name as written, or failing that by its core."""
    starts, ends = table.ranges(keys)
    return table.find(np.where(ends > starts, keys, core_keys))
