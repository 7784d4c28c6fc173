"""Spells out a batch of entities: the keys, words and terms of their names, and their other words."""

import functools
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from nerlink.arrays import Array, expand_ranges, ranks_in_groups, taken
from nerlink.entities import Entity
from nerlink.kb.build import layout
from nerlink.kb.build.names import column_text, names_of
from nerlink.kb.index import spellings
from nerlink.kb.index.spellings import ALIAS, BASE, ITEM_NUMBER, OWN, Details, NameWords
from nerlink.kb.store import OF_ALIAS, OF_OWN_NAME
from nerlink.storage.postings import Postings
from nerlink.storage.sorting import Table
from nerlink.storage.term_postings import TermPostings
from nerlink.text import terms
from nerlink.text.folding import CAPITAL, FIRST_LETTER_SHIFT, JOINER
from nerlink.text.names import keys_of, split_qualifier
from nerlink.text.words import SPACE, Words

# Every name is found as written. These bound what is compared letter by letter.
_MOST_NAMES, _MOST_WORDS, _MOST_DETAILS = 48, 32, 48
_DESCRIPTION_CHARS = 400
_LONGEST_PHRASE = 4


class Speller:
    def __init__(self, entities: Sequence[Entity], rows: Array) -> None:
        self._entities, self._rows = entities, rows
        named = [names_of(entity) for entity in entities]
        self._owners = np.arange(len(entities)).repeat([len(names) for names in named])
        self._kinds = np.array([kind for names in named for kind in names.values()], np.uint8)
        self._words = words = Words.of([name for names in named for name in names], as_names=True)
        self._keys, self._core_keys = words.keys(*words.whole), words.keys(*words.cores(*words.whole))
        self._bases = Words.of([split_qualifier(entity.name)[0] for entity in entities], as_names=True)

    def arrays(self) -> dict[str, Any]:
        words, bases, count = self._words, self._bases, len(self._entities)
        is_kept = ranks_in_groups(self._owners) < _MOST_NAMES
        kept_words = np.flatnonzero(is_kept[words.owners] & (ranks_in_groups(words.owners) < _MOST_WORDS))
        gram_names, grams = terms.trigrams(words)
        gram_names, grams = gram_names[is_kept[gram_names]], grams[is_kept[gram_names]]
        name_keys = [
            self._keys[self._kinds == OWN],
            bases.keys(*bases.whole),
            bases.keys(*bases.cores(*bases.whole)),
            bases.initials(*bases.whole),
        ]

        def counts(owners: Array, size: int = count) -> Array:
            return np.bincount(owners, minlength=size).astype(np.uint16)

        return {
            layout.NAME_KEYS: np.stack(name_keys, axis=1),
            layout.NAME_COUNTS: counts(self._owners[is_kept]),
            f"{layout.SPELLINGS}.kinds": self._kinds[is_kept],
            f"{layout.SPELLINGS}.keys": self._keys[is_kept],
            f"{layout.SPELLINGS}.core_keys": self._core_keys[is_kept],
            layout.WORDS_OF_NAMES: counts(words.owners[kept_words], len(is_kept))[is_kept],
            layout.WORD_COUNTS: counts(self._owners[words.owners[kept_words]]),
            f"{layout.SPELLINGS}.words": taken(self._name_words(), kept_words),
            layout.TRIGRAMS_OF_NAMES: counts(gram_names, len(is_kept))[is_kept],
            layout.TRIGRAM_COUNTS: np.bincount(self._owners[gram_names], minlength=count).astype(np.uint32),
            f"{layout.SPELLINGS}.trigrams": grams,
            layout.DETAIL_COUNTS: counts(self._details[0]),
            f"{layout.SPELLINGS}.details": self._details[1],
        }

    def tables(self) -> dict[str, Table]:
        rows, kinds, words = self._rows[self._owners], self._kinds, self._words
        is_own, is_listed = kinds <= BASE, (kinds == ALIAS) | (kinds == ITEM_NUMBER)
        counted = [
            (alias, row, count)
            for entity, row in zip(self._entities, self._rows.tolist(), strict=True)
            for alias, count in entity.aliases.items()
            if count
        ]
        aliases, alias_rows, counts = zip(*counted, strict=True) if counted else ((), (), ())
        base_cores = self._bases.keys(*self._bases.cores(*self._bases.whole))
        return {
            layout.NAMES: _table(
                np.concatenate([self._keys[is_own], self._bases.keys(*self._bases.whole), base_cores]),
                np.concatenate([rows[is_own], self._rows, self._rows]),
            ),
            layout.SYNONYMS: _table(
                np.concatenate([self._keys[is_listed], self._core_keys[is_listed]]),
                np.tile(rows[is_listed], 2),
            ),
            layout.LOOSE_NAMES: _table(
                np.concatenate(words.loose_keys(*words.cores(*words.whole))),
                np.tile(rows, 2),
                np.tile(np.where(is_listed, OF_ALIAS, OF_OWN_NAME), 2),
            ),
            layout.PHRASES: self._phrases(),
            layout.COUNTED: Postings.of(keys_of(aliases), np.array(alias_rows, int), np.array(counts, float)),
            layout.TERMS: self._terms(),
        }

    def _phrases(self) -> Postings:
        """The runs of words by which a longer name may be meant. Short names come first under a key."""
        bases = self._bases
        core_first, core_stop = bases.cores(*bases.whole)
        owners, first = (each.repeat(_LONGEST_PHRASE) for each in expand_ranges(core_first, core_stop))
        stop = first + np.tile(np.arange(1, _LONGEST_PHRASE + 1), len(first) // _LONGEST_PHRASE)
        is_part = (stop <= core_stop[owners]) & (stop - first < (core_stop - core_first)[owners])
        owners, first, stop = owners[is_part], first[is_part], stop[is_part]
        is_bare = ~(bases.have(JOINER)[first] | bases.have(JOINER)[stop - 1])
        initials = bases.initials(*bases.whole)
        owners = np.concatenate([owners[is_bare], np.flatnonzero(initials)])
        keys = np.concatenate([bases.keys(first[is_bare], stop[is_bare]), initials[initials > 0]])
        return _table(keys, self._rows[owners], 1 / np.diff(bases.bounds)[owners])

    def _terms(self) -> TermPostings:
        """A term weighs less in a longer name, as in a cosine."""
        words, (detail_owners, details) = self._words, self._details
        found = [terms.name_words(words), terms.pairs(words), terms.fourgrams(words)]
        sizes = [
            np.bincount(names)[names] / scale for (names, _), scale in zip(found, (1, 1, 4), strict=True)
        ]
        names, hashes = map(np.concatenate, zip(*found, strict=True))
        # An item number is only found whole, since its parts say nothing of the entity.
        is_used = (self._kinds[names] != ITEM_NUMBER) & (ranks_in_groups(self._owners)[names] < _MOST_NAMES)
        names, sizes_of_names = names[is_used], np.concatenate(sizes)[is_used]
        return TermPostings.of(
            np.concatenate([hashes[is_used], terms.detail_word(details.stems)]),
            self._rows[np.concatenate([self._owners[names], detail_owners])],
            np.concatenate([sizes_of_names, 4 + ranks_in_groups(detail_owners) / 2]).clip(1) ** -0.5,
            np.concatenate([self._kinds[names] == ALIAS, np.zeros(len(detail_owners), bool)]),
        )

    @functools.cached_property
    def _other_words(self) -> Words:
        """Two texts for each entity: its columns, and then its types and description."""
        texts = (
            (column_text(entity), "\t".join([*entity.types[:8], entity.description])[:_DESCRIPTION_CHARS])
            for entity in self._entities
        )
        return Words.of([text for pair in texts for text in pair])

    def _name_words(self) -> NameWords:
        words, others = self._words, self._other_words
        keys = _keys(self._owners[words.owners], words.stems)
        is_first = np.zeros(len(keys), bool)
        is_first[np.unique(keys, return_index=True)[1]] = True
        # The KB shows a common noun by using it in lower case: a "Kettle" may be "a steel kettle".
        is_common = np.isin(keys, _keys(others.owners // 2, others.stems)[~others.have(CAPITAL)], kind="sort")
        spelled = NameWords.of(words)
        more = spellings.FIRST_IN_ENTITY * is_first | spellings.COMMON_NOUN * is_common
        return replace(spelled, flags=spelled.flags | more.astype(np.uint16))

    @functools.cached_property
    def _details(self) -> tuple[Array, Details]:
        others = self._other_words
        owners, letters = others.owners // 2, others.records["letters"].copy()
        goes_on = np.flatnonzero(
            others.have(CAPITAL)[:-1] & others.have(CAPITAL)[1:] & (others.gaps[1:-1] == SPACE)
        )
        letters[goes_on] |= letters[goes_on + 1] & (1 << FIRST_LETTER_SHIFT) - 1
        content = np.flatnonzero(terms.has_content(others))
        kept = content[np.sort(np.unique(_keys(owners, others.stems)[content], return_index=True)[1])]
        kept = kept[ranks_in_groups(owners[kept]) < _MOST_DETAILS]
        flags = (others.flags | spellings.IN_COLUMN * (others.owners % 2 == 0)).astype(np.uint16)
        return owners[kept], Details(others.stems[kept], letters[kept], flags[kept])


def _keys(owners: Array, stems: Array) -> Array:
    return np.asarray(owners << 32 | stems)


def _table(keys: Array, rows: Array, counts: Array | None = None) -> Postings:
    return Postings.of(keys, rows, np.ones(len(keys)) if counts is None else counts, np.maximum)
