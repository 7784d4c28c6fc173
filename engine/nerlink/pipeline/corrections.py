"""Puts the corrections of a KB's owner over the ranker's answers."""

import bisect
import itertools
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from nerlink.arrays import bounds_of, expand_ranges
from nerlink.kb.corrections import NEVER, CorrectionTable
from nerlink.kb.store import SURE_CLASS
from nerlink.model.encoded import EncodedText
from nerlink.model.spans import addresses_in
from nerlink.pipeline.setting import Setting
from nerlink.pipeline.stages import link_texts
from nerlink.pipeline.texts import Spans
from nerlink.results import Candidate, Explanation, Mention
from nerlink.text.words import PAUSE, Words

CORRECTION = "correction"
"""Among a mention's finders, and its entity's sources."""

_LIKELY = 0.5
_END_OF_NAME = re.compile(r"\t|\n\s*\n")


@dataclass(frozen=True)
class _Hit:
    start: int
    end: int
    correction: int
    words: tuple[int, int]
    """Its span without the punctuation at its ends."""


def link_corrected(
    setting: Setting,
    encoded: Sequence[EncodedText],
    given: Sequence[Spans | None],
    between_passages: Callable[[], None] | None = None,
) -> list[list[Mention]]:
    """As `link_texts`, where the KB has no corrections."""
    answers = link_texts(setting, encoded, given, between_passages)
    if (table := setting.kb.corrections) is None:
        return answers
    corrector, corrected = _Corrector(setting, table), []
    searched = {number: encoded[number].tokens.text for number, spans in enumerate(given) if spans is None}
    found = dict(zip(searched, corrector.search(list(searched.values())), strict=True))
    of_mentions, unread = corrector.of_mentions(answers, given), {}
    for number, mentions in enumerate(answers):
        own = [next(of_mentions) for _ in mentions]
        corrected.append(
            [m if c is None else corrector.applied(m, c) for m, c in zip(mentions, own, strict=True)]
        )
        if hits := _standing(found.get(number, []), mentions, table):
            unread[number] = hits
    if unread:
        # Linked as given spans, they get their classes and the ranker's candidates.
        spans = [[(hit.start, hit.end) for hit in hits] for hits in unread.values()]
        read = link_texts(setting, [encoded[number] for number in unread], spans, between_passages)
        for (number, hits), mentions in zip(unread.items(), read, strict=True):
            added = [
                corrector.applied(replace(mention, found_by=()), hit.correction)
                for mention, hit in zip(mentions, hits, strict=True)
            ]
            overlapped = _overlaps_in(added)
            stays = [each for each in corrected[number] if not overlapped(each.start, each.end)]
            corrected[number] = sorted(stays + added, key=lambda each: each.start)
    return corrected


@dataclass(frozen=True)
class _Corrector:
    setting: Setting
    table: CorrectionTable

    def of_mentions(
        self, answers: list[list[Mention]], given: Sequence[Spans | None]
    ) -> Iterator[int | None]:
        """The correction of each mention, from text to text."""
        mentions = list(itertools.chain.from_iterable(answers))
        are_given = [spans is not None for own, spans in zip(answers, given, strict=True) for _ in own]
        words = Words.of([mention.text for mention in mentions], as_names=True)
        chosen: dict[int, int] = {}
        for ranges, is_whole in ((words.cores(*words.whole), False), (words.whole, True)):
            owners, numbers = self.table.find(words.keys(*ranges))
            for owner, number in zip(owners.tolist(), numbers.tolist(), strict=True):
                mention, text = mentions[owner], self.table.texts[number]
                # "Acme" also speaks for an "Acme Ltd" that the KB does not know.
                is_known = mention.entity and mention.confidence > _LIKELY
                if not is_whole and (is_known or self.table.rows[number] == NEVER):
                    continue
                if self._holds(number, mention.text):
                    chosen[owner] = number
                elif self._is_allowed(number) and (are_given[owner] or not text.islower()):
                    chosen.setdefault(owner, number)
        return map(chosen.get, range(len(mentions)))

    def search(self, texts: list[str]) -> list[list[_Hit]]:
        """Word for word, never inside a code or an address, and not across more punctuation than it has."""
        table, words = self.table, Words.of(texts)
        offsets = bounds_of([len(text) + 1 for text in texts])[words.owners]
        avoided = np.array(addresses_in("\t".join(texts)), int).reshape(-1, 2)
        is_address = np.zeros(len(words), bool)
        is_address[expand_ranges(*(words.starts + offsets).searchsorted(avoided.T))[1]] = True
        may_cut = words.cuts()
        starts, pauses = np.flatnonzero(may_cut[:-1] & ~is_address), bounds_of(words.gaps >= PAUSE)
        hits: list[list[_Hit]] = [[] for _ in texts]
        for size in table.searched_sizes:
            first = starts[starts + size <= words.bounds[words.owners[starts] + 1]]
            places, numbers = table.find(words.keys(first, first + size))
            first = first[places]
            fits = may_cut[first + size] & (table.word_counts[numbers] == size)
            fits &= pauses[first + size] - pauses[first + 1] <= table.pauses[numbers]
            for word, number in zip(first[fits].tolist(), numbers[fits].tolist(), strict=True):
                owner = words.owners[word]
                start, end = int(words.starts[word]), int(words.ends[word + size - 1])
                if self._holds(number, written := texts[owner][start:end]) and not _END_OF_NAME.search(
                    written
                ):
                    hits[owner].append(self._with_its_punctuation(texts[owner], start, end, number))
        return hits

    def applied(self, mention: Mention, number: int) -> Mention:
        kb, options, row = self.setting.kb, self.setting.options, int(self.table.rows[number])
        entity = None if row == NEVER else kb.linked_entity(row, options.descriptions)
        if entity and options.classes and entity.ner_class not in map(str.upper, options.classes):
            entity = None
        candidates = [replace(each, confidence=0.0) for each in mention.candidates]
        if entity:
            why = next((each.explanation for each in candidates if each.entity == entity), None)
            why = why or Explanation((), "", 0.0, {})
            why = replace(why, sources=(CORRECTION, *why.sources), matched_name=self.table.texts[number])
            rivals = [each for each in candidates if each.entity != entity]
            candidates = [Candidate(entity, 1.0, why if options.explain else None), *rivals]
        is_sure = entity and kb.classes.confidences[row] >= SURE_CLASS
        return replace(
            mention,
            entity=entity,
            confidence=1.0,
            ner_class=entity.ner_class if entity and is_sure else mention.predicted_class,
            candidates=tuple(candidates[: options.candidate_count]),
            found_by=(CORRECTION, *mention.found_by) if options.explain else (),
        )

    def _is_allowed(self, number: int) -> bool:
        """Where its entity is left out, the text may well mean one that is not, so the ranker decides."""
        row, allowed = self.table.rows[number], self.setting.outside.allowed
        return bool(row == NEVER or allowed is None or allowed[row])

    def _holds(self, number: int, written: str) -> bool:
        """`US` does not speak of "us", nor `apple` of "Apple"."""
        text = self.table.texts[number]
        has_its_case = (text.islower(), text.isupper()) == (written.islower(), written.isupper())
        return (has_its_case or not self.table.is_plain[number]) and self._is_allowed(number)

    def _with_its_punctuation(self, text: str, start: int, end: int, number: int) -> _Hit:
        own, (first, stop) = self.table.texts[number], self.table.letters[number].tolist()
        before = first * text.endswith(own[:first], 0, start)
        after = (len(own) - stop) * text.startswith(own[stop:], end)
        return _Hit(start - before, end + after, number, (start, end))


def _standing(hits: list[_Hit], mentions: list[Mention], table: CorrectionTable) -> list[_Hit]:
    """Those that make new mentions. One inside a mention is part of another name, or is that mention."""
    if not hits:
        return []
    overlapped, kept = _overlaps_in(mentions), []
    taken = np.zeros(max(hit.end for hit in hits), bool)
    for hit in sorted(hits, key=lambda each: (each.start - each.end, each.start)):
        rivals = overlapped(hit.start, hit.end)
        if any(each.start <= hit.words[0] and hit.words[1] <= each.end for each in rivals):
            continue
        is_cover = rivals and hit.start <= rivals[0].start and rivals[-1].end <= hit.end
        if (table.rows[hit.correction] != NEVER or is_cover) and not taken[hit.start : hit.end].any():
            taken[hit.start : hit.end] = True
            kept.append(hit)
    return sorted(kept, key=lambda each: each.start)


def _overlaps_in(mentions: list[Mention]) -> Callable[[int, int], list[Mention]]:
    """They must be in order, and not overlap."""
    starts, ends = [each.start for each in mentions], [each.end for each in mentions]
    return lambda start, end: mentions[bisect.bisect_right(ends, start) : bisect.bisect_left(starts, end)]
