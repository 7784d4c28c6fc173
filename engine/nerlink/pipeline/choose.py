"""Turns probabilities into the caller's answers: class rules, the threshold, overlaps, NIL and top-k."""

from dataclasses import dataclass

import numpy as np

from nerlink.arrays import Array
from nerlink.kb.store import SURE_CLASS
from nerlink.kernels import run
from nerlink.pipeline.class_rules import allowed_classes, passes_class_rule
from nerlink.pipeline.explain import explanation
from nerlink.pipeline.group import Group
from nerlink.pipeline.propose import FINDERS, span_keys
from nerlink.pipeline.read import Mentions
from nerlink.pipeline.retrieve import Pairs, in_tables
from nerlink.pipeline.score import Logits, best_of_each
from nerlink.pipeline.setting import Setting
from nerlink.pipeline.texts import Texts
from nerlink.results import Candidate, LinkedEntity, Mention

# Even with no threshold, a span that the tagger did not find needs this much to be a mention.
_LEAST_OF_GUESSES = 0.1


@dataclass(frozen=True)
class Ranked:
    """The best pairs that may win, by the batch's mention and then best first."""

    owners: Array
    rows: Array
    confidences: Array
    evidence: Array
    parts: Array
    """Of each score, with the `explain` option."""


def best_pairs(
    setting: Setting, group: Group, pairs: Pairs, logits: Logits, parts: Array
) -> tuple[Ranked, Array]:
    """With NIL's probabilities."""
    options, kb, owners = setting.options, setting.kb, pairs.owners
    probabilities, nil = logits.probabilities(owners)
    eligible = np.ones(len(pairs), bool)
    if options.class_decoding != "off":
        allowed = allowed_classes(group.mentions.class_probabilities, options)
        eligible = passes_class_rule(owners, pairs.rows, in_tables(pairs.evidence), allowed, kb.classes)
        # The survivors gain what the others held. That the KB lacks the entity is no likelier for it.
        probabilities = Logits(np.where(eligible, logits.of_pairs, -np.inf), logits.of_nil).probabilities(
            owners
        )[0]
    if options.classes:
        # No sharing here: asking for people must not turn a city into its namesake.
        wanted = [kb.class_names.index(name.upper()) for name in options.classes]
        eligible &= np.isin(kb.classes.numbers[pairs.rows], wanted)
    (kept,) = eligible.nonzero()
    kept = kept[
        best_of_each(owners[kept], logits.of_pairs[kept], np.full(len(nil), max(options.candidate_count, 1)))
    ]
    return Ranked(
        owners[kept] + group.first, pairs.rows[kept], probabilities[kept], pairs.evidence[kept], parts[kept]
    ), nil


def choose(setting: Setting, texts: Texts, mentions: Mentions, ranked: Ranked, nil: Array) -> list[Array]:
    """For each text, the mentions to answer: the given ones in their order, or some that do not overlap."""
    chosen, is_taken = np.empty(len(mentions), np.int64), np.zeros(len(texts.joined), bool)
    best = len(ranked.owners), ranked.owners, ranked.confidences
    least = max(setting.options.min_confidence or 0, _LEAST_OF_GUESSES)
    chosen = chosen[
        : run("choose_mentions", mentions.struct, texts.has_given, *best, nil, least, is_taken, chosen)
    ]
    bounds = mentions.starts[chosen].searchsorted(texts.offsets).tolist()
    keys = span_keys(mentions.starts, mentions.ends)
    return [
        chosen[first:stop]
        if given is None
        else keys.searchsorted(span_keys(*np.array(given, np.int64).reshape(-1, 2).T + offset))
        for given, offset, first, stop in zip(texts.given, texts.offsets, bounds, bounds[1:], strict=False)
    ]


def answer(
    setting: Setting, texts: Texts, mentions: Mentions, ranked: Ranked, nil: Array
) -> list[list[Mention]]:
    kb, options, top_k = setting.kb, setting.options, setting.options.candidate_count
    bounds = ranked.owners.searchsorted(np.arange(len(mentions) + 1)).tolist()
    rows, confidences = ranked.rows.tolist(), ranked.confidences.tolist()
    are_sure = (kb.classes.confidences[ranked.rows] >= SURE_CLASS).tolist()
    starts, ends = mentions.starts.tolist(), mentions.ends.tolist()
    predicted = mentions.class_probabilities.argmax(axis=1).tolist()
    entities: dict[int, LinkedEntity] = {}
    answered: dict[int, Mention] = {}  # given spans may repeat

    def entity_at(row: int) -> LinkedEntity:
        return entities.get(row) or entities.setdefault(row, kb.linked_entity(row, options.descriptions))

    def candidate(number: int, place: int) -> Candidate:
        details = (rows[place], ranked.evidence[place], ranked.parts[place])
        why = explanation(setting, mentions.surfaces[number], *details) if options.explain else None
        return Candidate(entity_at(rows[place]), confidences[place], why)

    def mention(number: int, offset: int) -> Mention:
        if number in answered:
            return answered[number]
        start, end, best, stop = starts[number], ends[number], bounds[number], bounds[number + 1]
        is_linked = best < stop and confidences[best] >= (options.min_confidence or 0)
        entity, predicted_class = (
            entity_at(rows[best]) if is_linked else None,
            kb.class_names[predicted[number]],
        )
        answered[number] = Mention(
            start - offset,
            end - offset,
            texts.joined[start:end],
            entity,
            confidences[best] if entity else nil.item(number),
            entity.ner_class if entity and are_sure[best] else predicted_class,
            predicted_class,
            tuple(candidate(number, place) for place in range(best, stop)) if top_k else (),
            _finders(mentions.found_by.item(number)) if options.explain else (),
        )
        return answered[number]

    return [
        [mention(number, offset) for number in chosen.tolist()]
        for chosen, offset in zip(
            choose(setting, texts, mentions, ranked, nil), texts.offsets.tolist(), strict=False
        )
    ]


def _finders(bits: int) -> tuple[str, ...]:
    return tuple(dict.fromkeys(name for bit, name in FINDERS.items() if bits & bit))
