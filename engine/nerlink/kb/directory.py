"""Finds entities with no text to link: by the first letters of a word, by QID, or by a column's value."""

import functools
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from xxhash import xxh3_64_intdigest

from nerlink.arrays import Array
from nerlink.formats.files import field_name
from nerlink.storage.postings import Postings

PREFIXES, VALUES = "tables.directory.prefixes", "tables.directory.values"
ANY_VALUE = ""
"""Every entity that has a value in a column is also filed under this one."""

# The counts in `Directory.prefixes`, before a fraction that puts short names first.
IN_ALIAS, IN_NAME, STARTS_ALIAS, STARTS_NAME = 1.0, 2.5, 3.5, 5.5

_LETTERS_IN_KEY = 6


@dataclass(frozen=True)
class Directory:
    columns: tuple[str, ...]
    """The headings of the shown columns. No other has its values here."""
    values: Postings
    prefixes: Postings

    def rows_with(self, keys: Iterable[int]) -> Array:
        return self.values.find(np.fromiter(keys, np.uint64), None)[1]

    def words_starting(self, prefix: str) -> Postings:
        """The entries of all words that start with a folded `prefix`, and by chance of a few others."""
        first, last = (np.uint64(_block_keys(prefix, fill)[-1]) for fill in (b"\0", b"\xff"))
        keys = self.prefixes.keys
        return self.prefixes[keys.searchsorted(first) : keys.searchsorted(last, "right")]


def qid_key(qid: str) -> int:
    return xxh3_64_intdigest(qid.upper().encode())


def value_key(heading: str, value: str) -> int:
    text = unicodedata.normalize("NFC", value.strip())
    return xxh3_64_intdigest(text.encode(errors="surrogatepass"), _seed(heading))


def caseless_key(heading: str, value: str) -> int:
    return value_key(heading, value.casefold()) ^ 1


@functools.lru_cache(1024)
def _seed(heading: str) -> int:
    return xxh3_64_intdigest(field_name(heading).encode(errors="surrogatepass"))


@functools.lru_cache(65_536)
def prefix_keys(word: str) -> list[int]:
    """Those under which a folded word is filed."""
    return _block_keys(word, b"\0")


def _block_keys(word: str, fill: bytes) -> list[int]:
    """A key is a short hash of a word's start and then its next six letters, so a prefix is a range."""
    letters = (
        word.encode() if word.isascii() else bytes(c if c < 128 else 128 + c % 127 for c in map(ord, word))
    )
    return [
        xxh3_64_intdigest(word[:start].encode()) >> 48 << 48
        | int.from_bytes(letters[start : start + _LETTERS_IN_KEY].ljust(_LETTERS_IN_KEY, fill))
        for start in range(1, max(len(word), 2), _LETTERS_IN_KEY)
    ]
