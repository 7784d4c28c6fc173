"""Searches the texts for the KB's names and their parts."""

import itertools
from collections.abc import Iterable, Iterator

import numpy as np

from nerlink.arrays import Array
from nerlink.kernels import lib, run
from nerlink.model.spans import addresses_in
from nerlink.pipeline.setting import Setting
from nerlink.pipeline.texts import Texts
from nerlink.text.cues import THING, THING_CLASSES
from nerlink.text.folding import FUNCTION, NUMBER
from nerlink.text.lexicon import noun_class
from nerlink.text.words import BREAK, SPACE, Words

WordRange = tuple[int, int]

_COORDINATORS, _MOST_WORDS_BEFORE_HEAD = frozenset(Words.of(["and or"]).stems.tolist()), 3
_MOST_LISTED_WORDS = 16
_LEAST_SHARE_OF_NOUNS = 0.15


class Spotter:
    def __init__(self, setting: Setting, texts: Texts) -> None:
        self._setting, self._texts = setting, texts
        self.is_searched = ~texts.has_given[texts.words.owners]
        if addresses := addresses_in(texts.joined):
            for first, stop in zip(*texts.words_in(*np.array(addresses).T), strict=True):
                self.is_searched[first:stop] = False

    def spots(self, tagged_first: Array, tagged_stop: Array) -> list[list[int]]:
        """As (the first word, the stop, `NAME` or `PART`)."""
        spots = np.empty((lib.MOST_SPOTS_A_WORD * len(self._texts.words), 3), np.int32)
        tagged = len(tagged_first), tagged_first, tagged_stop
        count = run("spot", self._setting.struct, self._texts.struct, self.is_searched, *tagged, spots)
        found: list[list[int]] = spots[:count].tolist()
        return found

    def nouns(self, names: Iterable[WordRange]) -> Iterator[WordRange]:
        """Of one word or two, and of a class that the KB holds. They may be other words for its rows."""
        kb, texts, words = self._setting.kb, self._texts, self._texts.words
        if not len(kb.tables.meanings.kinds) or self._setting.keeps_to_tables:
            return
        shares = dict(zip(kb.class_names, kb.class_shares.tolist(), strict=True))
        if not (held := {name for name in THING_CLASSES if shares.get(name, 0) >= _LEAST_SHARE_OF_NOUNS}):
            return
        is_free = self.is_searched & ~words.have(FUNCTION | NUMBER) & ~words.in_code
        for first, stop in names:
            is_free[first:stop] = False
        for last in np.flatnonzero(is_free & (words.records["cues"] & THING > 0)).tolist():
            for first in range(last - int(words.gaps[last] == SPACE and is_free[last - 1]), last + 1):
                if noun_class(texts.joined[texts.word_starts[first] : texts.word_ends[last]].split()) in held:
                    yield first, last + 1

    def shared_heads(self, names: Iterable[WordRange]) -> dict[WordRange, str]:
        """Words that make a name with the end of the next name, as "lung" does in "lung and skin cancer"."""
        words, texts, ranges, readings = self._texts.words, self._texts, [], []
        for first, stop in sorted(names):
            after = first - 1
            if stop - first < 2 or after < 1 or words.stems.item(after) not in _COORDINATORS:
                continue
            if words.gaps[first] != SPACE:
                continue
            heads = [
                texts.joined[start : texts.word_ends[stop - 1]]
                for start in texts.word_starts[first + 1 : stop]
            ]
            for end, size in itertools.product(
                self._ends_of_items(after), range(1, _MOST_WORDS_BEFORE_HEAD + 1)
            ):
                if (
                    end >= size
                    and self.is_searched[end - size]
                    and BREAK not in words.gaps[end - size + 1 : first].tobytes()
                ):
                    own = texts.joined[texts.word_starts[end - size] : texts.word_ends[end - 1]]
                    readings += [f"{own} {head}" for head in heads]
                    ranges += [(end - size, end)] * len(heads)
        if not readings:
            return {}
        are_names = np.empty(len(readings), bool)
        run(
            "are_names",
            self._setting.struct,
            Words.of(readings, as_names=True).struct,
            len(readings),
            are_names,
        )
        return dict(itertools.compress(zip(ranges, readings, strict=True), are_names))

    def _ends_of_items(self, coordinator: int) -> Iterator[int]:
        """Of a list such as "lung, head and", from the last. Each is the place of the word after an item."""
        texts, end = self._texts, coordinator
        yield end
        for word in range(coordinator - 1, max(coordinator - _MOST_LISTED_WORDS, 0), -1):
            if end - word > _MOST_WORDS_BEFORE_HEAD:
                return
            if texts.joined[texts.word_ends[word - 1] : texts.word_starts[word]].strip() == ",":
                yield (end := word)
