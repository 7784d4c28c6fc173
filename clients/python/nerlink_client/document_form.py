"""Answers as JSON in the document form. Takes the client's mentions and the engine's alike."""

from collections.abc import Iterable, Sequence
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


class CandidateLike(Protocol):
    @property
    def entity(self) -> EntityLike: ...
    @property
    def confidence(self) -> float: ...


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


def document_record(
    identifier: str, text: str, mentions: Iterable[MentionLike], with_candidates: bool = False
) -> dict[str, Any]:
    """`with_candidates` lists `candidates` even for a mention that has none."""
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
    if with_candidates or mention.candidates:
        record["candidates"] = [
            {
                **_entity_fields(candidate.entity),
                "ner_class": candidate.entity.ner_class,
                "confidence": _rounded(candidate.confidence),
            }
            for candidate in mention.candidates
        ]
    return record


def _entity_fields(entity: EntityLike | None) -> dict[str, str | None]:
    if entity is None:
        return {"entity": None, "name": None, "url": None}
    return {"entity": entity.id, "name": entity.name, "url": entity.url or None}


def _rounded(confidence: float) -> float:
    # Further digits are floating-point noise that varies with the batch.
    return round(float(confidence), 4)
