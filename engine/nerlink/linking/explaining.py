"""Says where the ranker's candidates came from, and what each kind of evidence added to their scores.

The ranker is not a sum, so a kind's part is what the score loses when that evidence is made the same for
all the mention's candidates. What is left, `base`, is the score of a candidate that stands out in nothing.
"""

import functools
from dataclasses import dataclass, replace

import numpy as np
from rapidfuzz import fuzz, process, utils

from nerlink.arrays import Array
from nerlink.kb.store import KnowledgeBase
from nerlink.linking.features import FEATURE_GROUPS
from nerlink.linking.ranking import RankedPassage, SecondPass
from nerlink.model.model import Model
from nerlink.results import Explanation

# By the columns of `Candidates.evidence`.
_SOURCES = ("alias", "labelled text", "document", "alias", "name", "document", "words", "vector")


@dataclass
class Explainer:
    model: Model
    kb: KnowledgeBase
    ranked: RankedPassage
    surfaces: list[str]

    def __call__(self, position: int, column: int) -> Explanation:
        candidates = self.ranked.candidates
        evidence = candidates.evidence[position, column]
        entity = self.kb.catalogue.records[int(candidates.rows[position, column])]
        names = [entity.name, *(entity.aliases if candidates.uses_priors else ())]
        closest = process.extractOne(
            self.surfaces[position], names, scorer=fuzz.ratio, processor=utils.default_process
        )
        parts = {name: float(values[position, column]) for name, values in self._parts.items()}
        sources = dict.fromkeys(source for source, found in zip(_SOURCES, evidence, strict=True) if found)
        return Explanation(tuple(sources), closest[0] if closest else entity.name, sum(parts.values()), parts)

    @functools.cached_property
    def _parts(self) -> dict[str, Array]:
        features, second, candidates = self.ranked.features, self.ranked.second, self.ranked.candidates
        if features is None or second is None:
            return {"vector": self.model.settings.similarity_scale * candidates.products.sum(axis=-1)}
        scores = self._scores(features, second)
        parts = {
            name: scores - self._scores(_levelled(features, candidates.present, columns), second)
            for name, columns in FEATURE_GROUPS.items()
        }
        coherence = _levelled(second.coherence, second.shortlist.present, slice(None))
        parts["document"] = scores - self._scores(features, replace(second, coherence=coherence))
        return {"base": scores - sum(parts.values()), **parts}

    def _scores(self, features: Array, second: SecondPass) -> Array:
        """Both passes again, since the second reads the first's probabilities."""
        (first,) = self.model.run("ranker", features=features, present=self.ranked.candidates.present)
        logits = second.corrected(self.model, features, first)
        return np.asarray(logits[:, :-1] - logits[:, -1:])


def _levelled(features: Array, present: Array, columns: slice) -> Array:
    counts = np.maximum(present.sum(axis=1), 1)[:, None, None]
    levelled = features.copy()
    levelled[..., columns] = features[..., columns].sum(axis=1, keepdims=True) / counts * present[..., None]
    return levelled
