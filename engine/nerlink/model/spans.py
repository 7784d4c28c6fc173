"""Turns the tagger's probabilities into mention spans."""

import bisect
import itertools
import re
import unicodedata

import numpy as np

from nerlink.arrays import Array
from nerlink.model.tokens import Tokens
from nerlink.model.word_starts import stands_alone

OUTSIDE, BEGIN, INSIDE = 0, 1, 2
TAG_COUNT = 3

# A wrapped line may break a name; a blank line or a tab ends it.
_HARD_BREAK = re.compile(r"\t|\n[ \r]*\n")
# In HTML, JSON or a table, a name may follow a URL with no space between them.
_ADDRESS = re.compile(r"(?:https?://|\bwww\.)[^\s<>\"|—]+|(?<=\w)@[\w-]+\.[\w.-]+", re.IGNORECASE)
_LONGEST_NAME_WORDS = 24
_EMOJI_MARKS = "\ufe0e\ufe0f\u20e3"


def decode_spans(tokens: Tokens, tags: Array, threshold: float) -> list[tuple[int, int]]:
    return SpanDecoder(tokens, tags).spans(threshold)


def addresses_in(text: str) -> list[tuple[int, int]]:
    # The pattern is slow, and most texts have none.
    if "@" not in text and "://" not in text and "ww." not in text.lower():
        return []
    return [address.span() for address in _ADDRESS.finditer(text)]


class SpanDecoder:
    """A word goes by its first token."""

    def __init__(self, tokens: Tokens, tags: Array) -> None:
        words = tokens.begins_word.nonzero()[0]
        self._text, self._tags = tokens.text, tags[words]
        self._beliefs = 1 - self._tags[:, OUTSIDE]
        self._starts = tokens.starts[words]
        self._ends = np.concatenate([tokens.ends[words[1:] - 1], tokens.ends[-1:]])
        self._addresses = addresses_in(tokens.text)

    def spans(self, threshold: float) -> list[tuple[int, int]]:
        """Sorted character spans that do not overlap."""
        text, named = self._text, (self._beliefs > threshold).nonzero()[0]
        spans: list[tuple[int, int]] = []
        previous, length = -2, 0
        for word, start, end, tags in zip(
            named.tolist(),
            self._starts[named].tolist(),
            self._ends[named].tolist(),
            self._tags[named].tolist(),
            strict=True,
        ):
            if not text[start:end].isalnum():
                end = _word_end(text, start, end)
            # The tokenizer leaves a final accent or vowel sign out of its word.
            while text[end : end + 1] > "~" and unicodedata.category(text[end]) == "Mn":
                end += 1
            follows = word == previous + 1 and tags[BEGIN] <= tags[INSIDE] and length < _LONGEST_NAME_WORDS
            if spans and (
                start < spans[-1][1] or (follows and not _HARD_BREAK.search(text, spans[-1][1], start))
            ):
                spans[-1] = (spans[-1][0], end)
                length += 1
            else:
                spans.append((start, end))
                length = 1
            previous = word
        return self._without_scraps([span for start, end in spans if (span := _trimmed(text, start, end))])

    def _without_scraps(self, spans: list[tuple[int, int]]) -> list[tuple[int, int]]:
        """A piece of a URL or of a mail domain is no name, and neither is the end of "London-based"."""
        text, addresses = self._text, self._addresses
        if addresses:
            ends = [0, *(end for _, end in addresses)]
            spans = [span for span in spans if ends[bisect.bisect(addresses, (span[0] + 1,))] <= span[0]]
        return [
            (start, end)
            for (before, before_end), (start, end) in itertools.pairwise([(0, -2), *spans])
            if not (
                before_end == start - 1
                and text[before].isupper()
                and text[start - 1] == "-"
                and text[start:end].islower()
            )
        ]


def _word_end(text: str, start: int, end: int) -> int:
    """Some vocabularies have tokens for space, and one token for the ".," of "Inc.,"."""
    word = text[start:end].rstrip()
    if len(word) > 1 and not any(map(str.isalnum, word)) and stands_alone(word[0]):
        return start + len(word) - len(word.lstrip(word[0]))
    return start + len(word)


def _trimmed(text: str, start: int, end: int) -> tuple[int, int] | None:
    """Without the emoji, hash signs or dashes that cling to a name. None if it has no letter or digit."""
    if start < end and text[start].isalnum() and text[end - 1].isalnum():
        return start, end
    while start < end and not (text[start].isalnum() or text[start] in "\"'("):
        start += 1
    while start < end and _cannot_end_name(text[end - 1]):
        end -= 1
    return (start, end) if any(map(str.isalnum, text[start:end])) else None


def _cannot_end_name(character: str) -> bool:
    # Sk and Cf are an emoji's skin tones and joiners.
    is_symbol = character in _EMOJI_MARKS or unicodedata.category(character) in ("So", "Sk", "Cf")
    return is_symbol or character in "-/,:;(&" or character.isspace()
