"""The tables of the NER4EL ablation, in Markdown, beside the paper's figures."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from nerlink_evaluation.bootstrap import Estimate, compare, interval, mean_difference, mean_interval
from nerlink_evaluation.scores import Scores

# Tedeschi et al. 2021: AIDA testb, and the mean of five other sets.
_PAPER = {
    "baseline": ("88.8", "72.6"),
    "CG": ("89.4", "73.0"),
    "CD": ("92.2", "76.1"),
    "CD, hard": ("91.7", ""),
    "R + NS": ("89.7", "73.1"),
    "R + NS + CD": ("92.5", "76.5"),
}

_NOTES = """\
Accuracy on given mentions, in percent of all gold links. Gains are on the baseline. Brackets hold 95%
intervals from resampling documents, which leave out the variation between training seeds. The paper's figures
(Tedeschi et al., 2021) are for AIDA testb and the mean of MSNBC, AQUAINT, ACE2004, CWEB and WIKI. It has
BERT-large and another KB, so compare the gains and not the levels. Guessed classes of entities count as
known, except in the rows with "sure classes".
"""


@dataclass(frozen=True)
class ClassTables:
    scores: Mapping[str, Mapping[str, Scores]]
    """By row and corpus. The first row's answers list their candidates."""
    dev: str
    test: str
    others: Sequence[str]
    classifier_accuracy: float
    served: tuple[str, float]
    """The best row on the dev set, and its accuracy on the test set through a server."""

    def markdown(self) -> str:
        label, accuracy = self.served
        facts = (
            f"The classifier's accuracy on {self.test} is {self.classifier_accuracy:.1f} (paper: 97.1).\n"
            f"Best on {self.dev} is {label}, which scores {accuracy:.1f} on {self.test} through a server.\n"
        )
        return "\n".join([_NOTES, self._comparison(), self._each_set(), facts])

    def _comparison(self) -> str:
        header = [
            "",
            self.test,
            "gain",
            "paper",
            *["mean of others", "gain", "paper"] * bool(self.others),
        ]
        baseline, lines = self.scores["baseline"], []
        for label, scores in self.scores.items():
            paper_test, paper_others = _PAPER.get(label, ("", ""))
            gain = compare(scores[self.test], baseline[self.test], "accuracy")
            cells = [_level(interval(scores[self.test], "accuracy")), _gain(label, gain), paper_test]
            if self.others:
                ours, theirs = ([each[name] for name in self.others] for each in (scores, baseline))
                mean_gain = mean_difference(ours, theirs, "accuracy")
                cells += [_level(mean_interval(ours, "accuracy")), _gain(label, mean_gain), paper_others]
            lines.append([label, *cells])
        return _table(header, lines)

    def _each_set(self) -> str:
        corpora, listed = [self.dev, self.test, *self.others], next(iter(self.scores.values()))
        lines = [
            [label, *(f"{scores[name].micro.accuracy:.1f}" for name in corpora)]
            for label, scores in self.scores.items()
        ]
        recalls = (f"{listed[name].candidate_recall or 0:.1f}" for name in corpora)
        return _table(["", *corpora], [*lines, ["candidate recall", *recalls]])


def _level(estimate: Estimate) -> str:
    return f"{estimate.value:.1f} ({estimate.low:.1f}–{estimate.high:.1f})"


def _gain(label: str, gain: Estimate) -> str:
    return "" if label == "baseline" else f"{gain.value:+.1f} ({gain.low:+.1f} to {gain.high:+.1f})"


def _table(header: Sequence[str], lines: Iterable[Sequence[str]]) -> str:
    rule = ["---", *["--:"] * (len(header) - 1)]
    return "".join(f"| {' | '.join(cells)} |\n" for cells in [header, rule, *lines])
