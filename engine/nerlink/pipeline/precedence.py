"""Makes one answer of those that several KBs gave for a text."""

import bisect
import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from nerlink.results import Mention
from nerlink.text.words import Words


def merged(answers: Sequence[list[Mention]], are_given: bool, top_k: int) -> list[Mention]:
    """`answers` are in order of precedence. A link wins over no link, and an earlier KB's over a later's."""
    if len(answers) == 1:
        return answers[0]
    if are_given:
        return [_one_of(rivals, top_k) for rivals in zip(*answers, strict=True)]
    of_span: defaultdict[tuple[int, int], list[Mention]] = defaultdict(list)
    for mentions in answers:
        for mention in mentions:
            of_span[mention.start, mention.end].append(mention)
    kept: list[Mention] = []
    for is_linked in (True, False):
        for mentions in answers:
            kept = _with_more(kept, [each for each in mentions if bool(each.entity) == is_linked])
    return [_one_of([each, *_others(of_span[each.start, each.end], each)], top_k) for each in kept]


def _others(mentions: list[Mention], chosen: Mention) -> list[Mention]:
    return [each for each in mentions if each is not chosen]


def _with_more(kept: list[Mention], more: list[Mention]) -> list[Mention]:
    """Both are in the text's order and without overlaps, and so is the result."""
    starts, ends = [each.start for each in kept], [each.end for each in kept]
    added, ousted = [], set[int]()
    for mention in more:
        rivals = range(bisect.bisect_right(ends, mention.start), bisect.bisect_left(starts, mention.end))
        if all(_is_fuller(mention, kept[place]) for place in rivals):
            added.append(mention)
            ousted.update(rivals)
    stays = [each for place, each in enumerate(kept) if place not in ousted]
    return sorted(stays + added, key=lambda each: each.start)


def _is_fuller(outer: Mention, inner: Mention) -> bool:
    """As "Ford Madox Ford" is, and "Ford Inc." is not, beside a less sure "Ford"."""
    if not (outer.entity and outer.confidence > inner.confidence):
        return False
    if not (outer.start <= inner.start and inner.end <= outer.end and outer.text != inner.text):
        return False
    words = Words.of([outer.text, inner.text], as_names=True)
    sizes = np.subtract(*reversed(words.cores(*words.whole)))
    return bool(sizes[0] > sizes[1])


def _one_of(rivals: Sequence[Mention], top_k: int) -> Mention:
    """The first link among answers for one span, with the best candidates of them all."""
    best = next((each for each in rivals if each.entity), rivals[0])
    candidates = sorted(
        (candidate for each in rivals for candidate in each.candidates),
        key=lambda candidate: (candidate.entity != best.entity, -candidate.confidence),
    )
    return replace(
        best,
        confidence=best.confidence if best.entity else math.prod(each.confidence for each in rivals),
        candidates=tuple(candidates[:top_k]),
        found_by=best.found_by
        if best.entity
        else tuple(dict.fromkeys(f for m in rivals for f in m.found_by)),
    )
