"""The four kinds of error of Ong, Shavarani and Sarkar (2024)."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from nerlink_evaluation.links import Link

ERROR_LABELS = {
    "over_generated": "over-generated",
    "under_generated": "under-generated",
    "incorrect_entity": "incorrect entity",
    "incorrect_mention": "incorrect mention",
}
ERROR_KINDS = tuple(ERROR_LABELS)


@dataclass(frozen=True, slots=True)
class Verdict:
    """A prediction with the first gold link that it overlaps, or either one alone."""

    predicted: Link | None
    gold: Link | None

    @property
    def kinds(self) -> tuple[str, ...]:
        """Empty if the prediction is right. It can have both the wrong entity and the wrong bounds."""
        if self.gold is None:
            return ("over_generated",)
        if self.predicted is None:
            return ("under_generated",)
        wrong = {
            "incorrect_entity": self.predicted.entity != self.gold.entity,
            "incorrect_mention": self.predicted[:2] != self.gold[:2],
        }
        return tuple(kind for kind, holds in wrong.items() if holds)


def judge(gold: Sequence[Link], predicted: Sequence[Link]) -> list[Verdict]:
    """A verdict for each prediction, and one for each gold link that none overlaps."""
    starts, ends = np.array([link.start for link in gold]), np.array([link.end for link in gold])
    found = np.zeros(len(gold), bool)
    verdicts = []
    for link in predicted:
        overlaps = (starts < link.end) & (link.start < ends)
        found |= overlaps
        verdicts.append(Verdict(link, gold[int(overlaps.argmax())] if overlaps.any() else None))
    return verdicts + [Verdict(None, gold[index]) for index in np.flatnonzero(~found).tolist()]


def count_errors(verdicts: Iterable[Verdict]) -> dict[str, int]:
    counts = Counter(kind for verdict in verdicts for kind in verdict.kinds)
    return {kind: counts[kind] for kind in ERROR_KINDS}
