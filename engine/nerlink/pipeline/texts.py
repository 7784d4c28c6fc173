"""A batch of encoded texts, end to end. Offsets here count from the start of the first text."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from nerlink.arrays import Array, bounds_of
from nerlink.kernels import Struct, run
from nerlink.model.encoded import EncodedText
from nerlink.model.spans import OUTSIDE, TAG_COUNT
from nerlink.text.words import Words

Spans = Sequence[tuple[int, int]]

_OUTSIDE_TAGS = np.eye(TAG_COUNT, dtype=np.float32)[[OUTSIDE]]


@dataclass(frozen=True)
class Texts:
    encoded: Sequence[EncodedText]
    given: Sequence[Spans | None]

    def __len__(self) -> int:
        return len(self.encoded)

    @functools.cached_property
    def strings(self) -> list[str]:
        return [text.tokens.text for text in self.encoded]

    @functools.cached_property
    def joined(self) -> str:
        return "\t".join(self.strings)

    @functools.cached_property
    def offsets(self) -> Array:
        return bounds_of([len(text) + 1 for text in self.strings])

    def documents_at(self, offsets: Array) -> Array:
        return np.asarray(self.offsets.searchsorted(offsets, "right") - 1)

    @functools.cached_property
    def has_given(self) -> Array:
        return np.array([spans is not None for spans in self.given])

    @functools.cached_property
    def words(self) -> Words:
        return Words.of(self.strings)

    @functools.cached_property
    def word_starts(self) -> Array:
        return np.asarray(self.words.starts + self.offsets[self.words.owners])

    @functools.cached_property
    def word_ends(self) -> Array:
        return np.asarray(self.word_starts + self.words.records["characters"])

    def words_in(self, starts: Array, ends: Array) -> tuple[Array, Array]:
        """The range of the words that each span touches, which may be empty."""
        return self.word_ends.searchsorted(starts, "right"), self.word_starts.searchsorted(ends)

    @functools.cached_property
    def token_ids(self) -> Array:
        return np.concatenate([text.tokens.ids for text in self.encoded])

    @functools.cached_property
    def token_bounds(self) -> Array:
        return bounds_of([len(text.tokens) for text in self.encoded])

    @functools.cached_property
    def token_tags(self) -> list[Array]:
        """For each text. All is outside a name where the tagger has not run."""
        return [
            np.concatenate([window.tags for window in text.encoded])
            if text.encoded
            else _OUTSIDE_TAGS.repeat(len(text.tokens), axis=0)
            for text in self.encoded
        ]

    @functools.cached_property
    def word_tags(self) -> Array:
        """For each word, the tagger's probabilities that it is in a name, begins one, and continues one."""
        tags, tokens = np.zeros((len(self.words), 3), np.float32), [text.tokens for text in self.encoded]
        run(
            "tag_words",
            *(self.words.bounds, self.words.starts, len(self), self.token_bounds),
            np.concatenate([each.starts for each in tokens]),
            np.concatenate([each.begins_word for each in tokens]),
            *(np.concatenate(self.token_tags), tags),
        )
        return tags

    @functools.cached_property
    def struct(self) -> Struct:
        return Struct("Texts", self, words=self.words.struct)
