"""95% intervals by resampling whole documents, because the mentions of one document err together."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from nerlink.errors import InputError
from nerlink_evaluation.scores import Counts, Measure, Scores

RESAMPLES = 2000


@dataclass(frozen=True, slots=True)
class Estimate:
    value: float
    low: float
    high: float


@dataclass(frozen=True, slots=True)
class Difference(Estimate):
    p_value: float
    """Two-sided: how often resampling reverses or erases the difference, doubled."""


def interval(scores: Scores, measure: Measure = "f1") -> Estimate:
    low, high = np.percentile(_resampled(list(scores.by_document.values()), measure), [2.5, 97.5])
    return Estimate(getattr(scores.micro, measure), float(low), float(high))


def mean_interval(corpora: Sequence[Scores], measure: Measure = "f1") -> Estimate:
    """Of the plain mean over corpora, each resampled on its own."""
    low, high = np.percentile(_resampled_mean(corpora, measure), [2.5, 97.5])
    return Estimate(_mean(corpora, measure), float(low), float(high))


def mean_difference(first: Sequence[Scores], second: Sequence[Scores], measure: Measure = "f1") -> Estimate:
    """Of two systems' means over the same corpora, with both scored on the same resampled documents."""
    differences = np.subtract(_resampled_mean(first, measure), _resampled_mean(second, measure))
    low, high = np.percentile(differences, [2.5, 97.5])
    return Estimate(_mean(first, measure) - _mean(second, measure), float(low), float(high))


def compare(first: Scores, second: Scores, measure: Measure = "f1") -> Difference:
    """`first` minus `second`, with both scored on the same resampled documents."""
    if first.by_document.keys() != second.by_document.keys():
        raise InputError("a paired comparison needs two systems that were scored on the same documents")
    ours, theirs = (
        np.array(_resampled([scores.by_document[key] for key in first.by_document], measure))
        for scores in (first, second)
    )
    low, high = np.percentile(ours - theirs, [2.5, 97.5])
    against = min(int((ours <= theirs).sum()), int((ours >= theirs).sum()))
    return Difference(
        getattr(first.micro, measure) - getattr(second.micro, measure),
        float(low),
        float(high),
        min(1.0, 2 * (against + 1) / (RESAMPLES + 1)),
    )


def _mean(corpora: Sequence[Scores], measure: Measure) -> float:
    return float(np.mean([getattr(scores.micro, measure) for scores in corpora]))


def _resampled_mean(corpora: Sequence[Scores], measure: Measure) -> list[float]:
    samples = [_resampled(list(s.by_document.values()), measure, n) for n, s in enumerate(corpora)]
    return list(np.mean(samples, axis=0))


def _resampled(documents: list[Counts], measure: Measure, seed: int = 0) -> list[float]:
    table = np.array([(c.correct, c.predicted, c.gold) for c in documents], np.int64).reshape(-1, 3)
    random, size = np.random.default_rng(seed), len(documents)
    has_links = table[:, 2].any()
    values: list[float] = []
    while len(values) < RESAMPLES:
        counts = Counts(
            *(np.bincount(random.integers(size or 1, size=size), minlength=size) @ table).tolist()
        )
        # A draw with no gold link has no score. Two systems pass over the same draws, and so stay paired.
        if counts.gold or not has_links:
            values.append(getattr(counts, measure))
    return values
