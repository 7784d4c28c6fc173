"""Turns probabilities into the caller's answers: class rules, the threshold, NIL and top-k."""

import functools
from collections.abc import Iterable

import numpy as np

from nerlink.arrays import Array
from nerlink.kb.candidate_sets import CandidateSet
from nerlink.kb.store import SURE_CLASS, KnowledgeBase
from nerlink.linking.class_rules import allowed_classes, passes_class_rule
from nerlink.linking.ranking import RankedPassage, rank_mentions
from nerlink.model.mentions import Mentions
from nerlink.model.model import Model
from nerlink.options import LinkOptions
from nerlink.results import Candidate, Mention


def link_mentions(
    model: Model,
    kb: KnowledgeBase,
    mentions: Mentions,
    options: LinkOptions,
    candidate_set: CandidateSet | None = None,
) -> list[Mention]:
    return answer(mentions, rank_mentions(model, kb, mentions, options, candidate_set), kb, options)


def answer(
    mentions: Mentions, passages: Iterable[RankedPassage], kb: KnowledgeBase, options: LinkOptions
) -> list[Mention]:
    entity_at = functools.cache(kb.linked_entity)
    top_k, least = options.top_k or 0, options.min_confidence or 0
    asked = set(mentions.asked)
    answers = {}
    for ranked in passages:
        probabilities = _eligible_probabilities(ranked, kb, options)
        order = np.argsort(-probabilities, axis=1, kind="stable")[:, : max(top_k, 1)]
        for number, rows, confidences, nil, predicted in zip(
            range(len(mentions))[ranked.passage.rows],
            np.take_along_axis(ranked.candidates.rows, order, axis=1).tolist(),
            np.take_along_axis(probabilities, order, axis=1).tolist(),
            ranked.probabilities[:, -1].tolist(),
            ranked.passage.class_probabilities.argmax(axis=1).tolist(),
            strict=True,
        ):
            if number not in asked:
                continue
            start, end = mentions.spans[number]
            entity = entity_at(rows[0]) if confidences[0] >= least else None
            predicted_class = kb.class_names[predicted]
            is_sure = kb.classes.confidences[rows[0]] >= SURE_CLASS
            rivals = zip(rows[:top_k], confidences, strict=False)
            answers[number] = Mention(
                start,
                end,
                mentions.tokens.text[start:end],
                entity,
                confidences[0] if entity else nil,
                entity.ner_class if entity and is_sure else predicted_class,
                predicted_class,
                tuple(Candidate(entity_at(row), confidence) for row, confidence in rivals if confidence >= 0),
            )
    return [answers[number] for number in mentions.asked]


def _eligible_probabilities(ranked: RankedPassage, kb: KnowledgeBase, options: LinkOptions) -> Array:
    """Each candidate's probability, or -1 where it may not win."""
    candidates = ranked.candidates
    probabilities = ranked.probabilities[:, :-1].astype(np.float64)
    eligible = candidates.present.copy()
    if options.class_decoding != "off":
        allowed = allowed_classes(ranked.passage.class_probabilities, options)
        cells = np.nonzero(eligible)
        eligible[cells] = passes_class_rule(
            cells[0], candidates.rows[cells], candidates.matches_name[cells], allowed, kb.classes
        )
        # The survivors and NIL share what the others held.
        remaining = (probabilities * eligible).sum(axis=1) + ranked.probabilities[:, -1]
        probabilities /= np.maximum(remaining, 1e-30)[:, None]
    if options.classes:
        # No sharing here: asking for people must not turn a city into its namesake.
        wanted = [kb.class_names.index(name.upper()) for name in options.classes]
        eligible &= np.isin(kb.classes.numbers[candidates.rows], wanted)
    return np.where(eligible, probabilities, -1)
