"""What a name is searched and compared by: its words, pairs of words, and runs of letters."""

import numpy as np

from nerlink.arrays import Array
from nerlink.kernels import lib, run
from nerlink.text.words import Words

TRIGRAM_COUNT = 1 << 16
Terms = tuple[Array, Array]
"""The text's number and the term, of 32 bits, for all the texts of a `Words`."""


def name_word(stems: Array) -> Array:
    return _of_stems(stems, lib.NAME_WORDS)


def detail_word(stems: Array) -> Array:
    """A word of a description or of another column."""
    return _of_stems(stems, lib.DETAIL_WORDS)


def has_content(words: Words) -> Array:
    is_content = np.empty(len(words), bool)
    run("mark_content", words.records, len(words), is_content)
    return is_content


def name_words(words: Words) -> Terms:
    return _listed(words, lib.NAME_WORDS)


def pairs(words: Words) -> Terms:
    return _listed(words, lib.WORD_PAIRS)


def fourgrams(words: Words) -> Terms:
    """Of each text without its spaces."""
    return _listed(words, lib.FOURGRAMS)


def trigrams(words: Words) -> Terms:
    """Each text's distinct ones, with its spaces and without. Below `TRIGRAM_COUNT`."""
    owners, terms = _listed(words, lib.TRIGRAMS)
    return owners, terms.astype(np.uint16)


def _of_stems(stems: Array, kind: int) -> Array:
    terms = np.empty(len(stems), np.uint32)
    run("stem_terms", kind, len(stems), stems, terms)
    return terms


def _listed(words: Words, kind: int) -> Terms:
    most = 2 * int(words.records["stem_length"].sum()) + 4 * len(words)
    owners, terms = np.empty(most, np.int64), np.empty(most, np.uint32)
    count = run("list_terms", words.struct, len(words.bounds) - 1, kind, owners, terms)
    return owners[:count], terms[:count]
