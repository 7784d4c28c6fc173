"""Each entity's names and other words as flat arrays, so that comparing them needs no record."""

from dataclasses import dataclass

import numpy as np

from nerlink.arrays import Array
from nerlink.kernels import lib
from nerlink.text.words import PAUSE, Words

# The kinds of name. BASE is the name without its qualifier, and GLOSS a description as short as a name.
OWN, BASE, ALIAS, ITEM_NUMBER, GLOSS = lib.OWN, lib.BASE, lib.ALIAS, lib.ITEM_NUMBER, lib.GLOSS

# The flags of a word in its name, above those of the word itself.
IN_CODE, AFTER_PAUSE, COMMON_NOUN = lib.IN_CODE, lib.AFTER_PAUSE, lib.COMMON_NOUN
FIRST_IN_ENTITY, IN_COLUMN = lib.FIRST_IN_ENTITY, lib.IN_COLUMN


@dataclass(frozen=True)
class NameWords:
    """What two names are compared by, word for word."""

    stems: Array
    heads: Array
    """The first eight letters."""
    bigrams: Array
    letters: Array
    lengths: Array
    flags: Array

    @classmethod
    def of(cls, words: Words) -> "NameWords":
        records = words.records
        flags = words.flags | IN_CODE * words.in_code | AFTER_PAUSE * (words.gaps[:-1] >= PAUSE)
        heads = np.ascontiguousarray(records["spelling"][:, :8]).view("<u8").ravel()
        columns = (np.ascontiguousarray(records[name]) for name in ("bigrams", "letters", "stem_length"))
        bigrams, letters, lengths = columns
        return cls(words.stems, heads, bigrams, letters, lengths, flags.astype(np.uint16))


@dataclass(frozen=True)
class Details:
    """The distinct words of an entity's columns, types and description."""

    stems: Array
    letters: Array
    """With those of the next word, where the two make a name, so that "NY" fits "New York"."""
    flags: Array


@dataclass(frozen=True)
class Rarities:
    """From 1 for what the KB lacks, down towards 0 for what all its entities have. Hash tables."""

    values: Array

    def __len__(self) -> int:
        return len(self.values)


@dataclass(frozen=True)
class Spellings:
    """Each `bounds` says where the members of an entity, or of a name, start."""

    name_bounds: Array
    kinds: Array
    keys: Array
    core_keys: Array
    word_bounds: Array
    words: NameWords
    trigram_bounds: Array
    trigrams: Array
    detail_bounds: Array
    details: Details
    word_rarities: Rarities
    trigram_rarities: Rarities
    detail_rarities: Rarities
