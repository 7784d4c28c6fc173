"""Gives each candidate, and NIL, a probability."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from nerlink.arrays import Array, softmax
from nerlink.kb.candidate_sets import CandidateSet
from nerlink.kb.store import KnowledgeBase
from nerlink.linking.candidates import Candidates, find_candidates
from nerlink.linking.coherence import FirstAnswers, coherence_features
from nerlink.linking.features import candidate_features
from nerlink.linking.passages import Passage, split_passages
from nerlink.model.mentions import Mentions
from nerlink.model.model import Model
from nerlink.options import LinkOptions


@dataclass(frozen=True)
class RankedPassage:
    passage: Passage
    candidates: Candidates
    probabilities: Array
    """Mentions by candidates, and NIL last."""
    features: Array | None = None
    """What the second pass saw. The first pass saw the first `FEATURE_COUNT` of them."""


def rank_mentions(
    model: Model,
    kb: KnowledgeBase,
    mentions: Mentions,
    options: LinkOptions,
    candidate_set: CandidateSet | None = None,
) -> Iterator[RankedPassage]:
    answers = FirstAnswers.empty(len(mentions))
    for passage in split_passages(mentions):
        candidates = find_candidates(passage, kb, model.settings, options, candidate_set)
        if not model.settings.has_ranker:
            yield RankedPassage(passage, candidates, _by_cosine(passage, candidates, model))
            continue
        present = candidates.present
        features = candidate_features(passage, candidates, kb, model)
        first = softmax(model.run("ranker", features=features, present=present)[0])
        answers.record(passage, candidates, first)
        coherence = coherence_features(passage, candidates, first, answers, kb, model)
        features = np.concatenate([features, coherence], axis=-1)
        second = softmax(model.run("context_ranker", features=features, present=present)[0])
        yield RankedPassage(passage, candidates, second, features)


def _by_cosine(passage: Passage, candidates: Candidates, model: Model) -> Array:
    """NIL wins only where there is no candidate."""
    logits = model.settings.similarity_scale * np.einsum("mkd,md->mk", candidates.vectors, passage.vectors)
    return softmax(np.pad(np.where(candidates.present, logits, -2e4), ((0, 0), (0, 1)), constant_values=-1e4))
