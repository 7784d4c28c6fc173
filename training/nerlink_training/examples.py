"""Labelled texts in the form that the losses need."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from nerlink.arrays import Array
from nerlink.model.spans import BEGIN, INSIDE, OUTSIDE
from nerlink.model.tokens import Tokens

IGNORED = -100
NIL, UNLINKED = -2, -1
"""In place of an entity's row: no entry fits; or the label names none, or one that the KB lacks."""

_CAPITALISED = r"\b[a-z]{0,3}[A-ZÀ-ÖØ-ÞĀ-Ž]\w*"
_PARTICLE = r"(?:of|the|and|for|on|de|del|da|di|du|der|la|le|von|van|al|bin)"
CAPITALISED_RUN = re.compile(
    rf"{_CAPITALISED}(?:(?:[ \-&'’]{{1,3}}|(?<=\b\w)\. ?)(?:{_PARTICLE}[ -])*{_CAPITALISED})*"
)
_MAYBE_NAME = re.compile(rf"{_CAPITALISED}(?:[ \-&'’.]{{1,3}}(?:{_PARTICLE}[ -]|s )*(?:{_CAPITALISED}|\d+))*")
_NEVER_NAMES = frozenset(
    "a after also although an and as at because before both but by despite during each for from he her his"  # noqa: SIM905
    " however i if in it its many most of on one other she since some that the their there these they this"
    " though to two we when while with january february march april may june july august september october"
    " november december monday tuesday wednesday thursday friday saturday sunday".split()
)

_MARGIN_CHARS = 400


@dataclass(frozen=True)
class Example:
    text: str
    spans: list[tuple[int, int]]
    rows: Array
    classes: Array
    """`IGNORED` where the class is not known."""
    names: list[tuple[int, int]]
    """The spans that the detector should find."""
    unsure: list[tuple[int, int]]
    """Text that may hold unmarked names."""
    is_fully_marked: bool

    def tags(self, tokens: Tokens) -> Array:
        """The detector's target for each word's first token."""
        tags = np.full(len(tokens), OUTSIDE)
        for spans, first_tag, later_tag in ((self.unsure, IGNORED, IGNORED), (self.names, BEGIN, INSIDE)):
            for first, stop in zip(
                *tokens.covering(*np.array(spans, np.int64).reshape(-1, 2).T), strict=True
            ):
                tags[first:stop] = later_tag
                tags[first : first + 1] = first_tag
        return np.where(tokens.begins_word, tags, IGNORED)

    def recased(self, generator: np.random.Generator, lower: float, upper: float) -> "Example":
        draw = generator.random()
        if draw >= lower + upper:
            return self
        change = str.lower if draw < lower else str.upper
        # A few letters, such as ß, change their length, which would move the spans.
        return replace(self, text="".join(new if len(new := change(old)) == 1 else old for old in self.text))

    def pieces(self, max_chars: int, max_mentions: int) -> Iterator["Example"]:
        """Parts that fit in a batch, each with a margin of unlabelled context."""
        if len(self.text) <= max_chars and len(self.spans) <= max_mentions:
            yield self
            return
        starts = np.array([start for start, _ in self.spans], np.int64)
        begin = 0
        while begin < len(self.text):
            first = int(np.searchsorted(starts, begin))
            end = min(begin + max_chars, len(self.text), *starts[first + max_mentions :][:1].tolist())
            end = max(end, begin + 1)
            yield self._piece(begin, end, slice(first, int(np.searchsorted(starts, end))))
            begin = end

    def _piece(self, begin: int, end: int, mentions: slice) -> "Example":
        low = max(0, begin - _MARGIN_CHARS)
        high = min(len(self.text), max([end + _MARGIN_CHARS, *(stop for _, stop in self.spans[mentions])]))

        def moved(spans: Sequence[tuple[int, int]]) -> list[tuple[int, int]]:
            cut = [(max(start, low) - low, min(stop, high) - low) for start, stop in spans]
            return [(start, stop) for start, stop in cut if start < stop]

        return Example(
            self.text[low:high],
            moved(self.spans[mentions]),
            self.rows[mentions],
            self.classes[mentions],
            moved([(start, stop) for start, stop in self.names if begin <= start < end]),
            moved([(low, begin), (end, high), *self.unsure]),
            is_fully_marked=False,
        )


def is_one_mention(text: str, spans: Sequence[tuple[int, int]]) -> bool:
    """As a shop's title or a table's cell is."""
    return len(spans) == 1 and text[slice(*spans[0])].strip() == text.strip()


def partly_marked(
    text: str, spans: Sequence[tuple[int, int]], classes: Array
) -> tuple[list[tuple[int, int]], list[tuple[int, int]]]:
    """For text like Wikipedia's: the links that are surely names, and the text that may hide other names."""
    names, unsure = [], []
    for (start, end), number in zip(spans, classes, strict=True):
        surface = text[start:end]
        opens_sentence = start < 2 or text[start - 2] in '.!?"'
        might_be_noun = opens_sentence and " " not in surface and number == IGNORED
        goes_on = CAPITALISED_RUN.match(text, end + 1) and text[end] in " -"
        if _MAYBE_NAME.fullmatch(surface.removesuffix(".")) and not might_be_noun and not goes_on:
            names.append((start, end))
        elif not surface.islower():
            unsure.append((start, end))
    for run in _MAYBE_NAME.finditer(text):
        if run[0].split()[0].lower() not in _NEVER_NAMES or len(re.findall(_CAPITALISED, run[0])) > 1:
            unsure.append(run.span())
    return names, unsure
