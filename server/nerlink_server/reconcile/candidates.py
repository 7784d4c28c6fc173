"""Scores a query's candidates, and decides whether the best may be taken with nobody looking at it."""

import numpy as np

from nerlink.arrays import Array
from nerlink.cells import SURE
from nerlink.jobs import Job
from nerlink.results import LinkedEntity, Mention
from nerlink.text.words import folded_words
from nerlink_server.exchange import Linked
from nerlink_server.reconcile.service import ANY_TYPE, Record, entity_record, named

_CORRECTED = 1.0
# Tables often spell a value otherwise than the KB does, so an entity that disagrees is still offered.
_SHARE_IF_DISAGREEING = 0.5


def by_name(agreeing: Linked, regardless: Linked | None = None) -> list[Record]:
    """`agreeing` kept to the query's values in shown columns, and `regardless` did not."""
    scores = _scores(agreeing)
    for entity, score in _scores(regardless).items() if regardless else ():
        scores.setdefault(entity, _SHARE_IF_DISAGREEING * score)
    ranked = sorted(scores, key=lambda entity: -scores[entity])
    safe = safe_link(agreeing.mentions[0], regardless.mentions[0] if regardless else None)
    return [_record(each, scores[each], each == safe == ranked[0]) for each in ranked]


def by_columns(linked: Linked, limit: int, *, may_match: bool) -> list[Record]:
    """For a query with no text, such as a VAT number alone."""
    kb = linked.job.kb
    rows = _passing(linked.job, np.arange(len(kb)))
    is_match = may_match and len(rows) == 1
    return [_record(kb.linked_entity(row, True), 1 / len(rows), is_match) for row in rows[:limit].tolist()]


def _scores(linked: Linked) -> dict[LinkedEntity, float]:
    (mention,), kb = linked.mentions, linked.job.kb
    scores = {each.entity: each.confidence for each in mention.candidates}
    rows = kb.tables.records.rows_of([mention.text])
    for row in _passing(linked.job, rows[rows >= 0]).tolist():
        # The query is an id. One that is also the name, as Wikipedia's are, says no more than the name.
        if _words((entity := kb.linked_entity(row, True)).name) != _words(entity.id):
            scores[entity] = 1
    return scores


def safe_link(mention: Mention, regardless: Mention | None) -> LinkedEntity | None:
    entity = mention.entity
    if entity is None or mention.confidence < SURE:
        return None
    if mention.confidence == _CORRECTED:
        return entity
    name = _words(entity.name)
    # Mere fame makes the ranker sure among namesakes.
    if any(each.entity != entity and _words(each.entity.name) == name for each in mention.candidates):
        return None
    # The text names one entity, and the other columns another.
    named_entity = regardless.entity if regardless and regardless.confidence >= SURE else None
    return None if named_entity and _words(named_entity.name) != name else entity


def _passing(job: Job, rows: Array) -> Array:
    passes = job.knowledge[job.kb.name].test_of_rows(job.options)
    return np.asarray(rows[passes(rows)])


def _words(name: str) -> str:
    return "".join(folded_words(name))


def _record(entity: LinkedEntity, score: float, is_match: bool) -> Record:
    # OpenRefine proposes to keep to the first type, and many a class is only a guess.
    types = [ANY_TYPE, named(entity.ner_class)]
    return entity_record(entity) | {"type": types, "score": round(100 * score, 1), "match": is_match}
