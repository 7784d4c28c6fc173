"""How large an answer will be, counted as JSON, which is the wordiest form but for NIF's URIs."""

import json
from collections.abc import Sequence

from nerlink.errors import LimitError
from nerlink.kb.store import KnowledgeBase
from nerlink.linker import Job
from nerlink.results import LinkedEntity, Mention
from nerlink_client.protocol import MAX_ANSWER_BYTES

# Keys and numbers, without the text and the entity.
_MENTION_BYTES, _CANDIDATE_BYTES, _EXPLANATION_BYTES = 140, 70, 250
# News has a name for every ten tokens, and a list of names one for every three or four.
_TOKENS_A_NAME = 4
_SAMPLED_ENTITIES = 256
_LINKING_ADVICE = "Send less text or fewer spans at a time, lower top_k, or leave out explain"

_to_json = json.JSONEncoder(ensure_ascii=False).encode


def expected_names(job: Job) -> int:
    return len(job.tokens) // _TOKENS_A_NAME if job.spans is None else len(job.spans)


class AnswerForecast:
    """Judges a request before any work on it, by its options and the usual size of the KB's entities."""

    def __init__(self) -> None:
        self._entity_bytes: dict[tuple[str, bool], tuple[str, int]] = {}
        """By a KB's name and whether it is described: its version, and the usual size."""

    def bytes_of(self, job: Job, more_for_each_mention: int) -> int:
        names, options = expected_names(job), job.options
        known = sum(map(len, job.kbs.values()))
        rivals = min(options.candidate_count, known)
        size = names * (_MENTION_BYTES + more_for_each_mention)
        size += names * rivals * (_CANDIDATE_BYTES + _EXPLANATION_BYTES * bool(options.explain))
        size += sum(end - start for start, end in job.spans or ())
        entities = names * (1 + rivals)
        if job.spans is None:
            # The text may name few of them. Until it is written, an answer holds each entity only once.
            entities = min(entities, known)
        described = bool(options.descriptions)
        return size + entities * max(self._usual_entity_bytes(kb, described) for kb in job.kbs.values())

    def _usual_entity_bytes(self, kb: KnowledgeBase, described: bool) -> int:
        version, size = self._entity_bytes.get((kb.name, described), ("", 0))
        if version != kb.version:
            rows = range(0, len(kb), max(1, len(kb) // _SAMPLED_ENTITIES))
            size = sum(bytes_of_entity(kb.linked_entity(row, described)) for row in rows) // max(1, len(rows))
            self._entity_bytes[kb.name, described] = kb.version, size
        return size


def bytes_of_mentions(mentions: Sequence[Mention], more_for_each_mention: int) -> int:
    """Without writing them, which for a few large entities that are named often would take gigabytes."""
    sizes: dict[tuple[str, str], int] = {}

    def entity_bytes(entity: LinkedEntity) -> int:
        if (key := (entity.kb, entity.id)) not in sizes:
            sizes[key] = bytes_of_entity(entity)
        return sizes[key]

    size = len(mentions) * (_MENTION_BYTES + more_for_each_mention)
    for mention in mentions:
        size += _json_bytes(mention.text) + (entity_bytes(mention.entity) if mention.entity else 0)
        for each in mention.candidates:
            size += _CANDIDATE_BYTES + entity_bytes(each.entity)
            if each.explanation:
                size += _EXPLANATION_BYTES + len(each.explanation.matched_name)
    return size


def check_answer_size(size: int, advice: str = _LINKING_ADVICE) -> None:
    if size > MAX_ANSWER_BYTES:
        raise LimitError(
            f"the answer would take about {size:,} bytes; the limit is {MAX_ANSWER_BYTES:,}. {advice}"
        )


def bytes_of_entity(entity: LinkedEntity) -> int:
    more = entity.qid + entity.kb + entity.description
    return _json_bytes([entity.id, entity.name, entity.url + more, dict(entity.attributes)])


def _json_bytes(value: object) -> int:
    return len(_to_json(value).encode(errors="replace"))
