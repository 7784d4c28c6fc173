"""Gives each pair, and NIL, a probability. One pass scores all, and a second corrects the best few."""

from dataclasses import dataclass

import numpy as np

from nerlink.arrays import Array
from nerlink.kernels import run
from nerlink.model.model import Model
from nerlink.model.settings import RankerColumns
from nerlink.pipeline.describe import Features, FirstAnswers, Shortlist, coherence_columns
from nerlink.pipeline.group import Group
from nerlink.pipeline.retrieve import Pairs
from nerlink.pipeline.setting import Setting

SHORTLIST_SIZE = 8
# Of a span that is probably no name, the second pass looks at fewer.
_SHORTLIST_OF_GUESSES = 3
_SURE_LOGIT = 1e4


@dataclass(frozen=True)
class RankerInputs:
    mentions: Array
    pairs: Array
    owners: Array

    @classmethod
    def of(cls, columns: RankerColumns, features: Features, owners: Array) -> "RankerInputs":
        return cls(
            features.of_mentions.select(columns.of_mentions),
            features.of_pairs.select(columns.of_pairs),
            owners,
        )

    def for_graph(self) -> dict[str, Array]:
        """`slots` holds each mention's pairs by their number from 1, filled out with 0."""
        pairs = len(self.owners), self.owners
        slots = np.zeros((len(self.mentions), run("longest_run", *pairs)), np.int64)
        run("fill_slots", *pairs, slots.shape[1], slots)
        return {"mentions": self.mentions, "pairs": self.pairs, "owners": self.owners, "slots": slots}

    def shortlisted(self, shortlist: Shortlist, context: Array) -> "RankerInputs":
        pairs = np.concatenate([self.pairs[shortlist.places], context], axis=1)
        return RankerInputs(self.mentions, pairs, shortlist.owners)


@dataclass(frozen=True)
class Logits:
    of_pairs: Array
    of_nil: Array

    def probabilities(self, owners: Array) -> tuple[Array, Array]:
        """Of each pair, and of NIL for each mention."""
        own, nil = np.empty(len(owners), np.float32), np.empty(len(self.of_nil), np.float32)
        run("weigh_logits", len(own), owners, self.of_pairs, len(nil), self.of_nil, own, nil)
        return own, nil

    def corrected(self, shortlist: Shortlist, corrections: "Logits") -> "Logits":
        of_pairs = self.of_pairs.copy()
        of_pairs[shortlist.places] += corrections.of_pairs
        return Logits(of_pairs, self.of_nil + corrections.of_nil)


@dataclass(frozen=True)
class Scored:
    logits: Logits
    inputs: RankerInputs
    shortlist: Shortlist
    context: Array
    """The second pass's own columns."""


def run_ranker(model: Model, network: str, inputs: RankerInputs) -> Logits:
    if not len(inputs.owners):
        return Logits(np.empty(0, np.float32), np.zeros(len(inputs.mentions), np.float32))
    return Logits(*model.run(network, **inputs.for_graph()))


def best_of_each(owners: Array, scores: Array, sizes: Array) -> Array:
    """The places of each mention's highest scores, best first. `sizes` is by mention."""
    places = np.empty(len(owners), np.int64)
    return places[: run("best_of_each", len(owners), owners, scores, sizes, places)]


def shortlist_of(group: Group, owners: Array, rows: Array, first: Logits) -> tuple[Shortlist, Array]:
    """With NIL's probabilities."""
    probabilities, nil = first.probabilities(owners)
    sizes = np.where(group.mentions.are_names, SHORTLIST_SIZE, _SHORTLIST_OF_GUESSES)
    places = best_of_each(owners, first.of_pairs, sizes)
    return Shortlist(places, owners[places], rows[places], probabilities[places]), nil


def score(setting: Setting, group: Group, pairs: Pairs, features: Features, answers: FirstAnswers) -> Scored:
    model, columns = setting.model, setting.model.settings.ranker
    assert columns
    inputs = RankerInputs.of(columns, features, pairs.owners)
    first = run_ranker(model, "ranker", inputs)
    shortlist, nil = shortlist_of(group, pairs.owners, pairs.rows, first)
    context = coherence_columns(setting, group, shortlist, nil, answers).select(columns.of_context)
    corrections = run_ranker(model, "context_ranker", inputs.shortlisted(shortlist, context))
    return Scored(first.corrected(shortlist, corrections), inputs, shortlist, context)


def by_cosine(model: Model, group: Group, pairs: Pairs) -> Logits:
    """For a model with no ranker. NIL wins only where there is no candidate."""
    of_pairs = model.settings.similarity_scale * pairs.products.sum(axis=1)
    return Logits(of_pairs, np.full(len(group), -_SURE_LOGIT, np.float32))
