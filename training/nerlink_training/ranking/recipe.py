"""A recipe for a model's ranker: many KBs, each with labelled texts."""

import fnmatch
import glob
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field, NonNegativeInt, field_validator

from nerlink_training.config import File, RankerStage, Section, Share, Variety
from nerlink_training.ranking.cases import Plan
from nerlink_training.simulated.catalogue import LINKED, MARKED, STRINGS


def matches(name: str, patterns: Iterable[str]) -> bool:
    return any(fnmatch.fnmatch(name, pattern) for pattern in patterns)


class Showing(Plan, Variety):
    spans: Literal["all", "some", "none"] = "all"
    nil_weight: float = 1.0
    """More than 1 makes up for the false spans that the tagger makes in new text, but not in its own."""
    small: Share = 0.0
    """The share that the small tier reads. On text that the encoder has learned, it errs as on new text."""


class Corpus(Showing):
    path: File
    part: tuple[Share, Share] = (0, 1)
    """From where to where in the file."""
    counts: Literal["labelled", "in_kb", "unused"] = "unused"
    """Whether its links are among the KB's labels or alias counts. They are taken out while it is read."""
    is_dev: bool = False


class Lesson(Section):
    name: Annotated[str, Field(pattern=r"^[\w-]+$")]
    entities: File
    labelled: tuple[File, ...] = ()
    """As in `kb build`."""
    meanings: bool = True
    corpora: list[Corpus]


class Simulated(Section):
    folders: str
    """A pattern for folders that `python -m nerlink_training.simulated` wrote."""
    dev: tuple[str, ...] = ()
    without_meanings: tuple[str, ...] = ()
    labelled: tuple[str, ...] = ()
    """Those whose KB has its marked texts as labels. These three take names, or patterns of them."""
    weights: dict[str, float] = Field(default={})
    """By pattern, where it is not 1."""
    marked: Showing
    linked: Showing
    strings: Showing

    @field_validator("folders")
    @classmethod
    def _matches(cls, pattern: str) -> str:
        if not glob.glob(expanded := os.path.expandvars(pattern)):
            raise ValueError(f"no folder matches {expanded}")
        return expanded

    def lessons(self) -> list[Lesson]:
        return [
            self._lesson(path.parent)
            for path in sorted(map(Path, glob.glob(f"{self.folders}/entities.jsonl")))
        ]

    def _lesson(self, folder: Path) -> Lesson:
        weight = next((each for name, each in self.weights.items() if matches(folder.name, [name])), 1.0)
        is_labelled = matches(folder.name, self.labelled)
        return Lesson(
            name=folder.name,
            entities=folder / "entities.jsonl",
            meanings=not matches(folder.name, self.without_meanings),
            labelled=(folder / f"{MARKED}.jsonl",) * is_labelled,
            corpora=[
                Corpus(
                    path=path,
                    is_dev=matches(folder.name, self.dev),
                    counts="labelled" if is_labelled else "unused",
                    weight=weight,
                    **showing.model_dump(exclude={"weight"}),
                )
                for kind, showing in (
                    (MARKED, self.marked),
                    (LINKED, self.linked),
                    (STRINGS, self.strings),
                )
                if (path := folder / f"{kind}.jsonl").exists()
            ],
        )


class Fitting(RankerStage):
    mix: dict[str, int] = Field(default={})


class RankerRecipe(Section):
    seed: NonNegativeInt = 0
    fitting: Fitting = Fitting()
    min_confidence: Share
    lessons: list[Lesson]
    simulated: tuple[Simulated, ...] = ()

    def all_lessons(self) -> list[Lesson]:
        return [*self.lessons, *(lesson for each in self.simulated for lesson in each.lessons())]
