"""Runs the stages, one after the other, on a batch of texts."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from nerlink.arrays import Array, stacked_tables
from nerlink.model.encoded import EncodedText
from nerlink.pipeline.choose import answer, best_pairs
from nerlink.pipeline.describe import FirstAnswers, describe
from nerlink.pipeline.explain import PARTS, score_parts
from nerlink.pipeline.group import Group, groups_of
from nerlink.pipeline.propose import propose
from nerlink.pipeline.read import Mentions, read
from nerlink.pipeline.retrieve import Pairs, retrieve
from nerlink.pipeline.score import Logits, by_cosine, score
from nerlink.pipeline.setting import Setting
from nerlink.pipeline.texts import Spans, Texts
from nerlink.results import Mention


@dataclass(frozen=True)
class RankedGroup:
    group: Group
    pairs: Pairs
    logits: Logits
    parts: Array
    """By pair and `PARTS`, with the `explain` option."""


def link_texts(
    setting: Setting,
    encoded: Sequence[EncodedText],
    given: Sequence[Spans | None],
    between_passages: Callable[[], None] | None = None,
) -> list[list[Mention]]:
    """A text's answers do not depend on the other texts."""
    texts = Texts(encoded, given)
    if not len(proposals := propose(setting, texts)):
        return [[] for _ in encoded]
    mentions = read(setting.model, texts, proposals, between_blocks=between_passages)
    return answer_groups(setting, texts, mentions, rank(setting, texts, mentions, between_passages))


def rank(
    setting: Setting, texts: Texts, mentions: Mentions, between_passages: Callable[[], None] | None = None
) -> Iterator[RankedGroup]:
    model, answers = setting.model, FirstAnswers.empty(len(mentions))
    for group in groups_of(texts, mentions):
        if between_passages:
            between_passages()
        candidates = retrieve(setting, group)
        pairs = candidates.pairs
        parts = np.zeros((len(pairs), len(PARTS)), np.float32)
        if model.settings.ranker:
            scored = score(setting, group, pairs, describe(setting, group, candidates), answers)
            logits, parts = scored.logits, score_parts(model, scored) if setting.options.explain else parts
        else:
            logits = by_cosine(model, group, pairs)
            parts[:, PARTS.index("vector")] = logits.of_pairs
        yield RankedGroup(group, pairs, logits, parts)


def answer_groups(
    setting: Setting, texts: Texts, mentions: Mentions, groups: Iterable[RankedGroup]
) -> list[list[Mention]]:
    """Groups that were ranked once may be answered under several options."""
    best = [best_pairs(setting, each.group, each.pairs, each.logits, each.parts) for each in groups]
    ranked, nil = zip(*best, strict=True)
    return answer(setting, texts, mentions, stacked_tables(ranked), np.concatenate(nil))
