"""Cuts texts into runs of letters and of digits, so that "XR-200", "xr200" and "XR 200" are the same."""

import functools
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from nerlink.arrays import Array
from nerlink.kernels import Struct, lib, run
from nerlink.text.folding import WORD, folded, record_of

# What stands between a word and the one before it.
TOUCH, HYPHEN, SPACE, PAUSE, BREAK = map(int, (lib.TOUCH, lib.HYPHEN, lib.SPACE, lib.PAUSE, lib.BREAK))

_UNSPACED = r"\u3040-\u30ff\u3400-\u9fff"  # Japanese and Chinese, where a name may start at any character
_GREEK = r"\u0370-\u03ff"
# Accents and the vowel signs of other scripts, which lie below this, and the soft hyphen.
_MARKS = (
    "".join(chr(c) for c in range(0x300, 0x2000) if unicodedata.category(chr(c)) in ("Mn", "Mc")) + "\u00ad"
)
_WORD = re.compile(
    r"((?<![\w.])(?:[A-Za-z]\.)+[A-Za-z](?!\w)\.?"  # U.S.
    rf"|[^\W\d_{_UNSPACED}{_GREEK}]++(?:[{_MARKS}]++[^\W\d_{_UNSPACED}]*+)*+"
    r"|\d++(?:[.,]\d++)*+|(?<![\w.])\.\d++"
    r"|(?<=\w)['’][sS](?!\w)|(?<=\w)[+#]++(?!\w)|(?<![\w.])\.[A-Z]{2,}+"  # Ohm's, C++, .NET
    rf"|(?=\w)[{_GREEK}][{_GREEK}{_MARKS}]*+|[{_UNSPACED}&])"
)
_JOINING = re.compile(r"[-‐‑‒–−_/.'’·]")
_SPACING = re.compile(r"[®™]?[^\S\t\n]*+\n?[^\S\t\n]*+|['’] |[-‐‑]\s")
_PAUSING = re.compile(r"\.?[ ,:/|()\[\]\"“”'‘’®™–-]{1,4}")
_PLAIN_GAPS = {
    **{c: c - 0xFEE0 for c in range(0xFF01, 0xFF5F)},
    **dict.fromkeys(map(ord, "\u00ad\u200b\u200c\u200d\u2060\ufeff")),
}
_LONGEST_GAP = 16


def folded_words(text: str) -> list[str]:
    return [folded(word) for word in _WORD.findall(text)]


@dataclass(frozen=True)
class Words:
    """The words of some texts, end to end. Its methods take ranges of them, as arrays of firsts and stops."""

    records: Array
    """Of the type `WORD`."""
    bounds: Array
    """Where each text's words start."""
    starts: Array
    """Code points, in the word's own text."""
    gaps: Array
    """One more than the words. A text's first word follows a `BREAK`."""
    in_code: Array
    """Whether a word is part of a model code: letters and digits that touch, or that a hyphen joins."""

    def __len__(self) -> int:
        return len(self.records)

    @classmethod
    def of(cls, texts: Sequence[str], *, as_names: bool = False) -> "Words":
        """A name has at least one word, even if it is all punctuation."""
        words: list[str] = []
        gaps: list[str] = []
        ends = [0]
        for text in texts:
            parts = _WORD.split(text)
            if as_names and len(parts) == 1:
                parts = ["", text.strip() or "-", ""]
            words += parts[1::2]
            gaps += parts[:-1:2]
            ends.append(len(words))
        records, bounds = np.frombuffer(b"".join(map(record_of, words)), WORD), np.array(ends)
        starts = np.fromiter(map(len, gaps), np.int64, len(gaps))
        kinds, in_code = (
            np.frombuffer(bytearray([*map(_gap, gaps), BREAK]), np.uint8),
            np.empty(len(words), bool),
        )
        run("settle_words", records, bounds, len(texts), starts, kinds, in_code)
        return cls(records, bounds, starts, kinds, in_code)

    @functools.cached_property
    def struct(self) -> Struct:
        return Struct("Words", self)

    @property
    def whole(self) -> tuple[Array, Array]:
        """Each text as a range."""
        return self.bounds[:-1], self.bounds[1:]

    @functools.cached_property
    def owners(self) -> Array:
        return np.arange(len(self.bounds) - 1).repeat(self.bounds[1:] - self.bounds[:-1])

    @functools.cached_property
    def ends(self) -> Array:
        return np.asarray(self.starts + self.records["characters"])

    @functools.cached_property
    def flags(self) -> Array:
        return np.ascontiguousarray(self.records["flags"])

    @functools.cached_property
    def stems(self) -> Array:
        """32 bits of each stem's hash."""
        return self.records["stem_hash"].astype(np.uint32)

    def cuts(self) -> Array:
        """For each word and the end, whether a name may start there or stop before it: not within a code."""
        are_cuts = np.empty(len(self) + 1, bool)
        run("mark_cuts", self.struct, len(are_cuts), are_cuts)
        return are_cuts

    def have(self, flags: int) -> Array:
        return np.asarray(self.flags & flags > 0)

    def keys(self, first: Array, stop: Array, kind: int = lib.WHOLE_KEY) -> Array:
        """The key of each range, which ignores case, accents, punctuation and spacing."""
        keys = np.empty(len(first), np.uint64)
        run("range_keys", self.records, kind, len(keys), first, stop, keys)
        return keys

    def loose_keys(self, first: Array, stop: Array) -> tuple[Array, Array]:
        """One that also ignores plurals and variant spellings, and one that ignores the words' order too."""
        return self.keys(first, stop, lib.STEMS_KEY), self.keys(first, stop, lib.UNORDERED_KEY)

    def initials(self, first: Array, stop: Array) -> Array:
        """The key of each range's acronym, or 0 for a single word."""
        return self.keys(first, stop, lib.INITIALS_KEY)

    def cores(self, first: Array, stop: Array) -> tuple[Array, Array]:
        """Without the article, the legal form or the club's initials."""
        first, stop = first.astype(np.int64), stop.astype(np.int64)
        run("narrow_to_cores", self.records, len(first), first, stop)
        return first, stop


def _kind_of_gap(between: str) -> int:
    between = between.translate(_PLAIN_GAPS)
    if not between:
        return TOUCH
    if between == ". ":
        return int(lib.FULL_STOP)
    if _JOINING.fullmatch(between):
        return HYPHEN
    if _SPACING.fullmatch(between):
        return SPACE
    return PAUSE if _PAUSING.fullmatch(between) else BREAK


class _Gaps(dict[str, int]):
    def __missing__(self, between: str) -> int:
        kind = _kind_of_gap(between)
        if len(between) <= _LONGEST_GAP and len(self) < 10_000:
            self[between] = kind
        return kind


_gap = _Gaps().__getitem__
