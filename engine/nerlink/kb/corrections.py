"""What a KB's owner has said that a text means, as a version stores it and as linking looks it up."""

import functools
import itertools
import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pydantic_core

from nerlink.arrays import Array, expand_ranges, sums_by
from nerlink.kb.records import Records
from nerlink.text.folding import FUNCTION, ORDINARY
from nerlink.text.words import PAUSE, Words

CORRECTIONS = "corrections.jsonl"
NEVER = -1
_MOST_SEARCHED_WORDS = 24


@dataclass(frozen=True, slots=True)
class Correction:
    text: str
    entity: str = ""
    """An id. Empty means that the text is never linked."""


def write_corrections(version_folder: Path, corrections: Iterable[Correction]) -> None:
    """With none there is no file, so that removing the last gives the version from before the first."""
    lines = [json.dumps({"text": each.text, "entity": each.entity}) + "\n" for each in corrections]
    if lines:
        (version_folder / CORRECTIONS).write_text("".join(lines), encoding="ascii")


def read_corrections(version_folder: Path) -> list[Correction]:
    lines = (version_folder / CORRECTIONS).read_bytes().splitlines()
    return [Correction(**pydantic_core.from_json(line)) for line in lines]


def stranded(corrections: Sequence[Correction], records: Records) -> list[Correction]:
    """Those whose entity has gone. They do nothing until its id comes back."""
    rows = records.rows_of([each.entity for each in corrections])
    return [each for each in itertools.compress(corrections, rows < 0) if each.entity]


def subjects_of(texts: Sequence[str]) -> list[tuple[int, bool]]:
    """Equal for texts that one correction speaks of."""
    words = Words.of(texts, as_names=True)
    facts = zip(texts, words.keys(*words.whole).tolist(), _are_plain(words).tolist(), strict=True)
    return [(key, is_plain and text.islower()) for text, key, is_plain in facts]


def _are_plain(words: Words) -> Array:
    """Whether a text is one ordinary word, perhaps with an article, so that only its case makes it a name."""
    count = len(words.bounds) - 1
    unusual, content = (sums_by(words.owners, ~words.have(flag), count) for flag in (ORDINARY, FUNCTION))
    return np.asarray((unusual == 0) & (content <= 1))


@dataclass(frozen=True)
class CorrectionTable:
    """The corrections that are in force. All but `order` and `keys` have one item for each."""

    texts: Sequence[str]
    rows: Array
    """`NEVER` for a text that is not to be linked."""
    is_plain: Array
    word_counts: Array
    pauses: Array
    """How many of its gaps hold punctuation that parts words."""
    letters: Array
    """Where its first word starts, and where its last ends."""
    order: Array
    keys: Array
    """In that `order`, which sorts them."""

    @classmethod
    def of(cls, corrections: Sequence[Correction], records: Records) -> "CorrectionTable | None":
        rows = records.rows_of([each.entity for each in corrections])
        in_force = (rows >= 0) | np.array([not each.entity for each in corrections], bool)
        if not in_force.any():
            return None
        texts, rows = [each.text for each in itertools.compress(corrections, in_force)], rows[in_force]
        words = Words.of(texts, as_names=True)
        (first, stop), keys = words.whole, words.keys(*words.whole)
        pauses = sums_by(words.owners, words.gaps[:-1] >= PAUSE, len(texts)) - 1
        letters, order = np.stack([words.starts[first], words.ends[stop - 1]], axis=1), keys.argsort()
        return cls(texts, rows, _are_plain(words), stop - first, pauses, letters, order, keys[order])

    @functools.cached_property
    def searched_sizes(self) -> list[int]:
        """In words. A longer correction holds only for a whole mention."""
        return sorted(set(self.word_counts[self.word_counts <= _MOST_SEARCHED_WORDS].tolist()))

    def find(self, keys: Array) -> tuple[Array, Array]:
        """Every hit, as (the position in `keys`, the correction's number)."""
        owners, places = expand_ranges(self.keys.searchsorted(keys), self.keys.searchsorted(keys, "right"))
        return owners, self.order[places]
