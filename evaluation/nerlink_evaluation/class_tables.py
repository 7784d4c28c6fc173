"""The tables of the NER4EL ablation, in Markdown, beside the paper's figures."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from nerlink_evaluation.bootstrap import compare, interval, mean_interval
from nerlink_evaluation.scores import UNKNOWN_CLASS, Scores, percent

# Tedeschi et al. 2021: AIDA testb, and the mean of five other sets. Its CD rows use a separate classifier.
_PAPER: dict[str, dict[str, tuple[float | None, float | None]]] = {
    "Techniques": {
        "baseline": (88.8, 72.6),
        "R": (89.3, 72.8),
        "NS": (89.6, 73.0),
        "CG": (89.4, 73.0),
        "CD": (92.2, 76.1),
        "CD, hard": (91.7, None),
        "CD, top 3 only": (90.0, None),
        "RF": (None, None),
        "R + NS": (89.7, 73.1),
        "R + CD": (92.3, 76.2),
        "NS + CG": (90.0, 74.1),
        "NS + CD": (92.4, 76.3),
        "R + NS + CD": (92.5, 76.5),
        "R + NS + RF": (None, None),
        "R + NS + RF + CD": (None, None),
    },
    "Four classes in place of 18": {
        "R": (89.3, 72.8),
        "R, 4 classes": (89.0, None),
        "NS": (89.6, 73.0),
        "NS, 4 classes": (89.1, None),
        "CG": (89.4, 73.0),
        "CG, 4 classes": (89.1, None),
        "CD": (92.2, 76.1),
        "CD, 4 classes": (90.7, None),
    },
    "Joint head against separate classifier": {"CD": (90.4, 74.9), "CD, separate classifier": (92.2, 76.1)},
}
_BY_CLASS = ("baseline", "CD", "R + NS + CD", "R + NS + RF")
_SWEPT = re.compile(r"threshold (\S+), k (\d+)")

CandidateLists = Mapping[str, Mapping[str, Sequence[float]]]
"""For each setting and corpus: candidate recall and mean list size."""
ClassCounts = Mapping[str, Mapping[str, Sequence[int]]]
"""For each classifier and class: the links that it classes rightly, and all links."""

_NOTES = """\
Figures are accuracy on given mentions, in percent of all gold links: one whose entity the KB lacks is a miss.
Brackets hold 95% intervals from resampling documents; they leave out the variation between training seeds.

R puts the class in the entity's representation, NS draws negatives from the gold entity's class, CG filters
candidates by class before the cut, and CD constrains decoding (soft: threshold 0.5, k 3). RF is not in the
paper: it gives the ranker features of how well a candidate's class fits.

All rows share one frozen encoder and token table, trained with the recipe's techniques and its class head.
The mention and entity heads and the ranker are trained afresh, so even the baseline has an encoder that has
learned about classes. CG and CD use the joint head, unless the row says otherwise. The heads train
briefly, and no names but the given ones serve as context, so the levels are below a fully trained model's.

The paper's figures (Tedeschi et al., 2021) are for AIDA testb and the mean of MSNBC, AQUAINT, ACE2004, CWEB
and WIKI, with BERT-large and a separate classifier. The KBs differ, so compare the gains and not the levels.
"""


@dataclass(frozen=True)
class ClassTables:
    scores: Mapping[str, Mapping[str, Scores]]
    """By row and corpus."""
    lists: CandidateLists
    classifiers: ClassCounts
    dev: str
    test: str
    others: Sequence[str]

    def markdown(self) -> str:
        sections = {
            **{title: self._comparison(rows) for title, rows in _PAPER.items()},
            **({"Each other set": self._each_other_set()} if self.others else {}),
            f"Threshold and k of soft decoding ({self.dev} / {self.test})": self._sweep(),
            f"Accuracy by class on {self.test}": self._by_class(),
            f"The classifier against the KB's classes on {self.test} (paper: 97.1)": self._classifiers(),
            "Candidate recall (mean list size)": self._candidate_lists(),
        }
        return "\n".join([_NOTES, *(f"### {title}\n\n{table}\n" for title, table in sections.items())])

    def _accuracy(self, row: str, corpus: str) -> str:
        return f"{self.scores[row][corpus].micro.accuracy:.1f}"

    def _comparison(self, paper: Mapping[str, tuple[float | None, float | None]]) -> str:
        header = ["", self.dev, self.test, "gain on baseline", "paper", "mean of other sets", "paper"]
        lines = []
        for label, published in paper.items():
            if label not in self.scores:
                continue
            scores = self.scores[label]
            test = interval(scores[self.test], "accuracy")
            gain = compare(scores[self.test], self.scores["baseline"][self.test], "accuracy")
            others = ""
            if self.others:
                mean = mean_interval([scores[name] for name in self.others], "accuracy")
                others = f"{mean.value:.1f} ({mean.low:.1f}–{mean.high:.1f})"
            paper_test, paper_others = ("" if figure is None else f"{figure:.1f}" for figure in published)
            lines.append(
                [
                    label,
                    self._accuracy(label, self.dev),
                    f"{test.value:.1f} ({test.low:.1f}–{test.high:.1f})",
                    "" if label == "baseline" else f"{gain.value:+.1f} ({gain.low:+.1f} to {gain.high:+.1f})",
                    paper_test,
                    others,
                    paper_others,
                ]
            )
        return _table(header, lines)

    def _each_other_set(self) -> str:
        labels = dict.fromkeys(label for rows in _PAPER.values() for label in rows if label in self.scores)
        lines = ([label, *(self._accuracy(label, name) for name in self.others)] for label in labels)
        return _table(["", *self.others], lines)

    def _sweep(self) -> str:
        cells: dict[str, dict[str, str]] = {}
        for label in self.scores:
            if swept := _SWEPT.fullmatch(label):
                both = f"{self._accuracy(label, self.dev)} / {self._accuracy(label, self.test)}"
                cells.setdefault(swept[1], {})[f"k = {swept[2]}"] = both
        header = ["threshold", *next(iter(cells.values()), {})]
        return _table(header, ([threshold, *row.values()] for threshold, row in cells.items()))

    def _by_class(self) -> str:
        columns = [self.scores[label][self.test].by_class for label in _BY_CLASS]
        lines = (
            [
                "not in the KB" if name == UNKNOWN_CLASS else name,
                f"{counts.gold:,}",
                *(f"{column[name].accuracy:.1f}" for column in columns),
            ]
            for name, counts in columns[0].items()
            if counts.gold
        )
        return _table(["class", "links", *_BY_CLASS], lines)

    def _classifiers(self) -> str:
        columns = [
            {"all": (sum(c[0] for c in counts.values()), sum(c[1] for c in counts.values())), **counts}
            for counts in self.classifiers.values()
        ]
        lines = (
            [name, f"{links:,}", *(f"{percent(column[name][0], links):.1f}" for column in columns)]
            for name, (_, links) in columns[0].items()
        )
        return _table(["class", "links", *self.classifiers], lines)

    def _candidate_lists(self) -> str:
        corpora = [self.dev, self.test, *self.others]
        lines = (
            [label, *("{:.1f} ({:.1f})".format(*figures[name]) for name in corpora)]
            for label, figures in self.lists.items()
        )
        return _table(["", *corpora], lines)


def _table(header: Sequence[str], lines: Iterable[Sequence[str]]) -> str:
    rule = ["---", *["---:"] * (len(header) - 1)]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in [header, rule, *lines])
