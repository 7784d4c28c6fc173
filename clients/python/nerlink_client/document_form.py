"""Answers as JSON in the document form. Takes the client's mentions and the engine's alike."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Protocol


class EntityLike(Protocol):
    @property
    def id(self) -> str: ...
    @property
    def name(self) -> str: ...
    @property
    def ner_class(self) -> str: ...
    @property
    def url(self) -> str: ...
    @property
    def attributes(self) -> Mapping[str, str]: ...
    @property
    def qid(self) -> str: ...
    @property
    def description(self) -> str: ...
    @property
    def kb(self) -> str: ...


class ExplanationLike(Protocol):
    @property
    def sources(self) -> Sequence[str]: ...
    @property
    def matched_name(self) -> str: ...
    @property
    def score(self) -> float: ...
    @property
    def parts(self) -> Mapping[str, float]: ...


class CandidateLike(Protocol):
    @property
    def entity(self) -> EntityLike: ...
    @property
    def confidence(self) -> float: ...
    @property
    def explanation(self) -> ExplanationLike | None: ...


class MentionLike(Protocol):
    @property
    def start(self) -> int: ...
    @property
    def end(self) -> int: ...
    @property
    def text(self) -> str: ...
    @property
    def entity(self) -> EntityLike | None: ...
    @property
    def confidence(self) -> float: ...
    @property
    def ner_class(self) -> str: ...
    @property
    def predicted_class(self) -> str: ...
    @property
    def candidates(self) -> Sequence[CandidateLike]: ...
    @property
    def found_by(self) -> Sequence[str]: ...


def document_record(
    identifier: str, text: str, mentions: Iterable[MentionLike], with_candidates: bool = False
) -> dict[str, Any]:
    """`with_candidates` lists `candidates` even for a mention that has none, as an explained one does."""
    records = [_mention_record(mention, with_candidates) for mention in mentions]
    return {"id": identifier, "text": text, "mentions": records}


def _mention_record(mention: MentionLike, with_candidates: bool) -> dict[str, Any]:
    record: dict[str, Any] = {
        "start": mention.start,
        "end": mention.end,
        "text": mention.text,
        **_entity_fields(mention.entity),
        "ner_class": mention.ner_class,
        "predicted_class": mention.predicted_class,
        "confidence": _rounded(mention.confidence),
    }
    if mention.found_by:
        record["found_by"] = list(mention.found_by)
    if with_candidates or mention.found_by or mention.candidates:
        record["candidates"] = [_candidate_record(candidate) for candidate in mention.candidates]
    return record


def _candidate_record(candidate: CandidateLike) -> dict[str, Any]:
    record = {
        **_entity_fields(candidate.entity),
        "ner_class": candidate.entity.ner_class,
        "confidence": _rounded(candidate.confidence),
    }
    if explanation := candidate.explanation:
        record["explanation"] = {
            "sources": list(explanation.sources),
            "matched_name": explanation.matched_name,
            "score": _rounded(explanation.score),
            "parts": {name: _rounded(part) for name, part in sorted(explanation.parts.items())},
        }
    return record


def _entity_fields(entity: EntityLike | None) -> dict[str, Any]:
    if entity is None:
        return {"entity": None, "name": None, "url": None, "qid": None}
    fields: dict[str, Any] = {
        "entity": entity.id,
        "name": entity.name,
        "url": entity.url or None,
        "qid": entity.qid or None,
    }
    if entity.kb:
        fields["kb"] = entity.kb
    if entity.description:
        fields["description"] = entity.description
    if entity.attributes:
        # Sorted, as gRPC keeps no order, and the output is to be the same with a server and without.
        fields["attributes"] = dict(sorted(entity.attributes.items()))
    return fields


def _rounded(number: float) -> float:
    # Further digits are floating-point noise that varies with the batch.
    return round(float(number), 4)
