"""The JSON routes' bodies and answers."""

import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from nerlink.errors import InputError
from nerlink.formats.documents import parse_id
from nerlink.linker import Linker
from nerlink.options import LinkOptions
from nerlink.results import LinkedEntity
from nerlink_client.document_form import document_record
from nerlink_server.exchange import Found, Linked, Query, options_over
from nerlink_server.failures import Failure
from nerlink_server.json_requests import (
    Batch,
    Document,
    EntitiesParameters,
    SearchParameters,
    parse_json,
    validated,
)
from nerlink_server.lookups import get_entities

CONTENT_TYPE = "application/json; charset=utf-8"


class _Item:
    """One document, from its reading to its answer."""

    def __init__(self, record: Any, shared: LinkOptions | None = None) -> None:
        self.id = ""
        self.query: Query | InputError
        try:
            document = validated(Document, record)
        except InputError as error:
            self.query = error
            with suppress(InputError):
                self.id = (isinstance(record, dict) and parse_id(record.get("id"), "id")) or ""
            return
        self.id = document.id
        self.query = Query(
            document.text,
            None if document.mentions is None else [(span.start, span.end) for span in document.mentions],
            options_over(document.options, shared),
            document.offset_unit or "code_points",
            context=document.context or "",
        )

    def answer(self, result: Linked | Failure, model_version: str) -> dict[str, Any]:
        if isinstance(result, Failure):
            return {"id": self.id, "error": error_record(result)}
        assert isinstance(self.query, Query)
        options = self.query.options
        record = document_record(self.id, self.query.text, result.mentions, bool(options and options.top_k))
        record |= {"model_version": model_version, "kb_version": result.job.kb.version}
        return record | ({"kb_versions": result.kb_versions} if result.kb_versions else {})


class JsonExchange:
    """POST /v1/link."""

    is_batch = False

    def __init__(self, body: bytes, model_version: str) -> None:
        self.body = body
        self._model_version = model_version
        self._items: list[_Item] = []

    def read(self) -> Sequence[Query | InputError]:
        self._items = self._items_of(parse_json(self.body))
        return [item.query for item in self._items]

    def answer(self, results: Sequence[Linked | Failure]) -> bytes:
        pairs = zip(self._items, results, strict=True)
        records = [item.answer(result, self._model_version) for item, result in pairs]
        return _json({"documents": records} if self.is_batch else records[0])

    def _items_of(self, record: Any) -> list[_Item]:
        return [_Item(record)]


class JsonBatchExchange(JsonExchange):
    """POST /v1/link/batch."""

    is_batch = True

    def _items_of(self, record: Any) -> list[_Item]:
        batch = validated(Batch, record)
        return [_Item(each, batch.options) for each in batch.documents]


@dataclass(frozen=True)
class JsonEntities:
    """GET /v1/entities."""

    body: bytes
    """The query string."""

    def answer(self, linker: Linker) -> Found:
        asked = EntitiesParameters.parse(self.body)
        entities, unknown = get_entities(linker, asked.id, options := asked.options())
        return Found(
            _json({"entities": list(map(_entity_record, entities)), "unknown_ids": unknown}), options
        )


@dataclass(frozen=True)
class JsonSearch:
    """GET /v1/search."""

    body: bytes
    """The query string."""

    def answer(self, linker: Linker) -> Found:
        asked = SearchParameters.parse(self.body)
        entities = linker.search_entities(asked.q, asked.limit, options := asked.options())
        return Found(_json({"entities": list(map(_entity_record, entities))}), options)


def error_record(failure: Failure) -> dict[str, Any]:
    return {"code": failure.code.value[0], "reason": failure.reason, "message": failure.message}


def _entity_record(entity: LinkedEntity) -> dict[str, Any]:
    record = {"id": entity.id, "name": entity.name, "ner_class": entity.ner_class}
    where_set = {"attributes": dict(entity.attributes), "description": entity.description, "kb": entity.kb}
    return {
        **record,
        "url": entity.url or None,
        "qid": entity.qid or None,
        **{key: value for key, value in where_set.items() if value},
    }


def _json(record: dict[str, Any]) -> bytes:
    return json.dumps(record, ensure_ascii=False).encode()
