"""Spoils a new ranker's evidence as it learns, so that it holds on KBs unlike those it has seen."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from nerlink.arrays import Array

# Kinds of evidence that some KBs lack, each with the share of mentions that are taught to do without it.
_DROPPED = {"meaning": 0.06, "description": 0.04, "document": 0.03}
# There are few KBs to learn from, and the ranker must not know them by their figures.
_BLURRED = {"kb.size": 0.12, "kb.proper_names": 0.12, "kb.largest_class": 0.12, "mention.text_words": 0.1}
# The encoder has learned the entities that most catalogues are cut from, and has not learned a user's.
_MIXED_UP_SHARE = 0.2
# No one column may carry a choice, since another catalogue's habits may turn it.
_THINNED_SHARE, _THINNING = 0.5, 0.2
_DROPOUT = 0.2


@dataclass(frozen=True)
class Noise:
    """For one batch. A mention's candidates share each draw, so that they stay comparable."""

    generator: np.random.Generator
    owners: Array
    is_catalogue: Array
    """By mention."""

    def spoil(
        self, mentions: Array, of_mentions: Sequence[str], pairs: Array, of_pairs: Sequence[str]
    ) -> None:
        """In place, before the columns are scaled."""
        for column, name in enumerate(of_mentions):
            if name in _BLURRED:
                mentions[:, column] += self.generator.normal(0, _BLURRED[name], len(mentions))
        for kind, share in _DROPPED.items():
            pairs[np.ix_(self._pairs_of(self._drawn(share)), np.strings.startswith(of_pairs, kind))] = 0
        mixed = self._pairs_of(self._drawn(_MIXED_UP_SHARE) & self.is_catalogue)
        rivals = mixed[np.argsort(self.owners[mixed] + self.generator.random(len(mixed)))]
        is_vector = np.strings.startswith(of_pairs, "vector")
        pairs[np.ix_(mixed, is_vector)] = pairs[np.ix_(rivals, is_vector)]

    def kept_columns(self, count: int) -> Array:
        """Factors by mention, for its pairs' scaled columns."""
        return self._kept(_THINNING * (self._drawn(_THINNED_SHARE) & self.is_catalogue), count)

    def kept_units(self, count: int) -> Array:
        """Factors by mention, for dropout."""
        return self._kept(np.full(len(self.is_catalogue), _DROPOUT), count)

    def _kept(self, rates: Array, count: int) -> Array:
        rates = rates.astype(np.float32)[:, None]
        return np.asarray((self.generator.random((len(rates), count), np.float32) >= rates) / (1 - rates))

    def _drawn(self, share: float) -> Array:
        return self.generator.random(len(self.is_catalogue)) < share

    def _pairs_of(self, is_chosen: Array) -> Array:
        return np.flatnonzero(is_chosen[self.owners])
