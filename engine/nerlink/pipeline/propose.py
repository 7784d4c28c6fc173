"""Spans that may name an entity. They overlap freely, and the ranker's answers decide which stay."""

import itertools
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from nerlink.arrays import Array, bounds_of
from nerlink.kernels import lib
from nerlink.model.spans import SpanDecoder
from nerlink.pipeline.setting import Setting
from nerlink.pipeline.spotting import Spotter
from nerlink.pipeline.texts import Texts
from nerlink.text.abbreviations import defined_abbreviations
from nerlink.text.folding import CAPITAL, NUMBER
from nerlink.text.names import keys_of

Span = tuple[int, int]

# Who found a span, as bits. HUNCH is the tagger below its threshold.
GIVEN, TAGGER, HUNCH, NAME, PART = lib.GIVEN, lib.TAGGER, lib.HUNCH, lib.NAME, lib.PART
ABBREVIATION, SHARED_HEAD, NOUN = lib.ABBREVIATION, lib.SHARED_HEAD, lib.NOUN
FINDERS = {
    GIVEN: "given",
    TAGGER: "tagger",
    HUNCH: "tagger",
    NAME: "name",
    PART: "part of a name",
    ABBREVIATION: "abbreviation",
    SHARED_HEAD: "part of a name",
    NOUN: "noun",
}

_HUNCH_THRESHOLD = 0.12
_MOST_LENGTH = 1 << 20
_MOST_WORDS_OF_ABBREVIATION = 3


@dataclass(frozen=True)
class Proposals:
    """Distinct spans, in the order of the texts."""

    starts: Array
    ends: Array
    found_by: Array
    long_forms: list[dict[str, str]]
    """For each text, what the abbreviations that it defines stand for."""
    completed: Mapping[Span, str] = field(default_factory=dict)
    """What the spans that share a head are read as."""

    def __len__(self) -> int:
        return len(self.starts)


def span_keys(starts: Array | int, ends: Array | int) -> Array:
    """They sort as the spans do."""
    return np.asarray(starts * _MOST_LENGTH + ends - starts)


def propose(setting: Setting, texts: Texts) -> Proposals:
    settings, offsets = setting.model.settings, texts.offsets.tolist()
    defined = [defined_abbreviations(text) for text in texts.strings]
    found: defaultdict[Span, int] = defaultdict(int)
    for spans, offset in zip(texts.given, offsets, strict=False):
        if spans is not None:
            found |= dict.fromkeys(((offset + start, offset + end) for start, end in spans), GIVEN)
    # Without a ranker, nothing could tell the further spans from chance.
    looks_further = bool(settings.ranker) and any(spans is None for spans in texts.given)
    tagged, hunches = _tagged(setting, texts)
    # Beside given spans, the tagger's other names serve as context.
    found |= dict.fromkeys(_apart_from(list(found), tagged, offsets[-1]), TAGGER)
    completed = {}
    if looks_further:
        found |= dict.fromkeys(set(hunches).difference(tagged), HUNCH)
        spotter, placer = Spotter(setting, texts), _Placer(texts, tagged)
        spots = spotter.spots(*placer.tagged_words)
        for first, stop, finder in spots:
            found[placer.span(first, stop)] |= finder
        names = [(first, stop) for first, stop, finder in spots if finder == NAME]
        for words in spotter.nouns(names):
            found[placer.span(*words)] |= NOUN
        heads = spotter.shared_heads(names)
        completed = {placer.span(*words): reading for words, reading in heads.items()}
        for span in completed:
            found[span] |= SHARED_HEAD
        for span in _abbreviations(texts, defined, placer, spotter.is_searched):
            found[span] |= ABBREVIATION
    long_forms = [
        {short: text[start:end] for short, (start, end) in each.items()}
        for text, each in zip(texts.strings, defined, strict=True)
    ]
    spans = sorted(found)
    return Proposals(
        *_columns(spans), np.array([found[span] for span in spans], np.int64), long_forms, completed
    )


def _columns(spans: Sequence[Span]) -> tuple[Array, Array]:
    return np.array([start for start, _ in spans], np.int64), np.array([end for _, end in spans], np.int64)


def _tagged(setting: Setting, texts: Texts) -> tuple[list[Span], list[Span]]:
    """The tagger's spans, and those that it finds below its threshold."""
    settings = setting.model.settings
    tagged: list[Span] = []
    hunches: list[Span] = []
    for text, tags, given, offset in zip(
        texts.encoded, texts.token_tags, texts.given, texts.offsets.tolist(), strict=False
    ):
        if not settings.finds_mentions:
            continue
        decoder = SpanDecoder(text.tokens, tags)
        sure, unsure = (
            [_whole(texts, offset + start, offset + end) for start, end in decoder.spans(threshold)]
            for threshold in (settings.mention_threshold, min(_HUNCH_THRESHOLD, settings.mention_threshold))
        )
        if given is None:
            tagged += sure
            hunches += unsure
        else:
            # No ranker weighs a context's spans against each other, so a doubtful first name is kept.
            wider_starts = {end: start for start, end in unsure}
            tagged += [(min(start, wider_starts.get(end, start)), end) for start, end in sure]
    return tagged, hunches


def _whole(texts: Texts, start: int, end: int) -> Span:
    """ "XR-200" is not in "XR-200.5"."""
    if not texts.joined[end - 1].isalpha():
        last = texts.word_starts.searchsorted(end) - 1
        if last >= 0 and texts.words.flags[last] & NUMBER:
            return start, max(end, int(texts.word_ends[last]))
    return start, end


def _apart_from(given: Sequence[Span], spans: list[Span], length: int) -> Iterable[Span]:
    if not given or not spans:
        return spans
    opened, closed = (np.bincount(each, minlength=length) for each in _columns(given))
    taken, (starts, ends) = bounds_of(np.cumsum(opened - closed) > 0), _columns(spans)
    return itertools.compress(spans, taken[starts] == taken[ends])


class _Placer:
    """Turns ranges of words into spans. The tagger knows best whether a full stop belongs to them."""

    def __init__(self, texts: Texts, tagged: Sequence[Span]) -> None:
        self._text, self._starts, self._ends = texts.joined, texts.word_starts.item, texts.word_ends.item
        self.tagged_words = first, stop = texts.words_in(*_columns(tagged))
        self._tagged = dict(zip(zip(first.tolist(), stop.tolist(), strict=True), tagged, strict=True))

    def span(self, first: int, stop: int) -> Span:
        start, end = self._starts(first), self._ends(stop - 1)
        if (tagged := self._tagged.get((first, stop))) and tagged[0] <= start:
            return tagged
        return start, end + (self._text.startswith(")", end) and "(" in self._text[start:end])


def _abbreviations(
    texts: Texts, defined: list[dict[str, Span]], placer: _Placer, is_searched: Array
) -> Iterator[Span]:
    """The long forms, and each use of a short one."""
    defined = [each if given is None else {} for each, given in zip(defined, texts.given, strict=True)]
    if not any(defined):
        return
    for each, offset in zip(defined, texts.offsets.tolist(), strict=False):
        yield from ((offset + start, offset + end) for start, end in each.values())
    words, shorts = texts.words, [short + end for each in defined for short in each for end in ("", "s")]
    first = np.flatnonzero(words.have(CAPITAL) & is_searched).repeat(_MOST_WORDS_OF_ABBREVIATION)
    stop = np.minimum(first + np.arange(len(first)) % _MOST_WORDS_OF_ABBREVIATION + 1, len(words))
    for place in np.flatnonzero(np.isin(words.keys(first, stop), keys_of(shorts))).tolist():
        start, end = placer.span(first.item(place), stop.item(place))
        own, written = defined[words.owners[first[place]]], texts.joined[start:end]
        if written in own or written.removesuffix("s") in own:
            yield start, end
