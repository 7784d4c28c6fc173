"""Tokenizes texts, keeping exact offsets and the letter case that an uncased vocabulary loses."""

import itertools
import re
import string
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import tokenizers

from nerlink.arrays import Array, padded
from nerlink.entities import Entity
from nerlink.errors import InputError
from nerlink.kernels import lib, run
from nerlink.model.word_starts import kinds_of_characters
from nerlink.text.names import split_qualifier

# Shapes 0 to 7 are three bits: starts upper-case, ends upper-case, touches the token before.
SPECIAL_SHAPE, OPEN_SHAPE, CLOSE_SHAPE, SHAPE_COUNT = 8, 9, 10, 11

# The columns of an entity's row of tokens, in which 0 is padding.
NAME_WIDTH, ENTITY_WIDTH = lib.NAME_WIDTH, lib.ENTITY_WIDTH
NAME, QUALIFIER, KEYWORDS = map(
    slice, (0, NAME_WIDTH, lib.QUALIFIER_STOP), (NAME_WIDTH, lib.QUALIFIER_STOP, ENTITY_WIDTH)
)

_DESCRIPTION_CHARS = 360
_ASIDE = re.compile(r"\([^()]*\)")
_FILLER = (
    "a an the of and or in on at to for from by with as is are was were be been has have had "
    "it its he his she her they their who which that this also s"
)


@dataclass(frozen=True)
class Tokens:
    text: str
    ids: Array
    shapes: Array
    starts: Array
    ends: Array
    begins_word: Array

    def __len__(self) -> int:
        return len(self.ids)

    def covering(self, starts: Array, ends: Array) -> tuple[Array, Array]:
        """The token range of each character span; a span that has no token takes its neighbour."""
        first = np.minimum(self.ends.searchsorted(starts, "right"), max(len(self) - 1, 0))
        return first, np.maximum(self.starts.searchsorted(ends), first + 1)


class Tokenizer:
    def __init__(self, serialized: str) -> None:
        self.serialized = serialized
        self._tokenizer = tokenizers.Tokenizer.from_str(serialized)
        self._tokenizer.no_truncation()
        self._tokenizer.no_padding()
        # A literal "[SEP]" in a text is text.
        self._tokenizer.encode_special_tokens = True
        self.filler = frozenset(self.ids([f"{_FILLER} {' '.join(string.punctuation)}"])[0])

    @property
    def vocabulary_size(self) -> int:
        return int(self._tokenizer.get_vocab_size())

    def read(self, text: str) -> Tokens:
        try:
            text.encode()
        except UnicodeEncodeError as error:
            raise InputError(f"the text has half of a surrogate pair at offset {error.start}") from None
        # Unlike `encode`, `encode_batch` lets other threads run.
        encoding = self._tokenizer.encode_batch([text], add_special_tokens=False)[0]
        count = len(encoding)
        offsets = np.fromiter(itertools.chain.from_iterable(encoding.offsets), np.int64, 2 * count)
        starts, ends = offsets[::2].copy(), offsets[1::2].copy()
        shapes, begins = np.empty(count, np.int64), np.empty(count, bool)
        run("shape_tokens", kinds_of_characters(text), len(text), count, starts, ends, shapes, begins)
        return Tokens(text, np.array(encoding.ids, np.int64), shapes, starts, ends, begins)

    def ids(self, texts: Sequence[str]) -> list[list[int]]:
        encodings = self._tokenizer.encode_batch_fast(list(texts), add_special_tokens=False)
        return [encoding.ids for encoding in encodings]

    def name_rows(self, names: Sequence[str]) -> Array:
        """Mentions and entities share this, so that equal names get equal rows."""
        return np.array(self._name_rows([name.lower() for name in names]), np.int64).reshape(-1, NAME_WIDTH)

    def _name_rows(self, names: list[str]) -> list[list[int]]:
        distinct, padding = list(dict.fromkeys(names)), [0] * NAME_WIDTH
        rows = {
            name: (ids + padding)[:NAME_WIDTH] for name, ids in zip(distinct, self.ids(distinct), strict=True)
        }
        return [rows[name] for name in names]

    def entity_rows(self, entities: Sequence[Entity], columns: Sequence[str]) -> Array:
        """Each entity's name, its qualifier, and the first distinct words of its other fields."""
        bases, qualifiers = zip(*(split_qualifier(entity.name) for entity in entities), strict=True)
        rows = np.zeros((len(entities), ENTITY_WIDTH), np.min_scalar_type(self.vocabulary_size))
        rows[:, NAME] = self.name_rows(bases)
        rows[:, QUALIFIER] = self.name_rows(qualifiers)[:, : QUALIFIER.stop - QUALIFIER.start]
        summaries = [
            f"{' '.join(entity.types[:3])} "
            f"{_ASIDE.sub('', entity.description[: 2 * _DESCRIPTION_CHARS])} {more}"
            for entity, more in zip(entities, columns, strict=True)
        ]
        keywords = []
        summary_ids = self.ids([summary[:_DESCRIPTION_CHARS].lower().strip() for summary in summaries])
        for name, ids in zip(rows[:, NAME].tolist(), summary_ids, strict=True):
            keywords.append([id_ for id_ in dict.fromkeys(ids) if id_ not in self.filler and id_ not in name])
        rows[:, KEYWORDS] = padded(keywords, KEYWORDS.stop - KEYWORDS.start)
        return rows
