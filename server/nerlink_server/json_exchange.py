"""The body and the answer of POST /v1/link."""

import codecs
import json
from collections.abc import Sequence
from dataclasses import fields
from typing import Any, get_args

from pydantic import TypeAdapter, ValidationError
from pydantic_core import from_json

from nerlink.errors import InputError
from nerlink.formats.documents import parse_annotation, parse_id
from nerlink.linker import LinkerInfo
from nerlink.options import LinkOptions
from nerlink_client.document_form import document_record
from nerlink_server.exchange import Linked, Query
from nerlink_server.failures import Failure
from nerlink_server.offsets import OffsetUnit, check_span_count

_OPTION_NAMES = [field.name for field in fields(LinkOptions)]
_OPTIONS = TypeAdapter(LinkOptions)


class JsonExchange:
    """A document, which may also have `options` and `offset_unit`. Its `mentions` are given spans."""

    is_batch = False

    def __init__(self, body: bytes, info: LinkerInfo) -> None:
        self.body = body
        self._info = info
        self._id = ""
        self._query = Query("")

    def read(self) -> list[Query]:
        return [self._read()]

    def _read(self) -> Query:
        body = self.body.removeprefix(codecs.BOM_UTF8)  # as a file saved on Windows starts
        try:
            record = from_json(body, allow_inf_nan=False, cache_strings=False)
        except ValueError as error:
            raise InputError(f"the body is not valid JSON in UTF-8: {error}") from None
        if not isinstance(record, dict) or not isinstance(record.get("text"), str):
            raise InputError('the body must be a JSON object whose "text" is a string')
        # Other keys are ignored, but ignoring the proto's JSON names would give wrong answers in silence.
        if "offsetUnit" in record:
            raise InputError('write "offsetUnit" as "offset_unit"')
        if record.keys() & {"spans", "given_spans", "givenSpans"}:
            raise InputError('give spans as "mentions": [{"start": 0, "end": 6}]')
        unit: Any = record.get("offset_unit") or "code_points"
        if unit not in get_args(OffsetUnit):
            raise InputError(f'"offset_unit" must be one of {", ".join(get_args(OffsetUnit))}')
        self._id = parse_id(record.get("id"), "id") or ""
        self._query = Query(record["text"], _spans(record.get("mentions")), _options(record), unit)
        return self._query

    def answer(self, results: Sequence[Linked | Failure]) -> bytes:
        (linked,) = results
        assert isinstance(linked, Linked)
        mentions, kb = linked.mentions, linked.job.kb
        options = self._query.options
        record = document_record(self._id, self._query.text, mentions, bool(options and options.top_k))
        record |= {"model_version": self._info.model_version, "kb_version": kb.version}
        return json.dumps(record, ensure_ascii=False).encode()


def _spans(listed: Any) -> list[tuple[int, int]] | None:
    if listed is None:
        return None
    if not isinstance(listed, list):
        raise InputError('"mentions" must be a list')
    check_span_count(len(listed))
    return [(mention.start, mention.end) for mention in map(parse_annotation, listed)]


def _options(record: dict[str, Any]) -> LinkOptions | None:
    for name in _OPTION_NAMES:
        if name in record:
            raise InputError(f'"{name}" belongs inside "options"')
    chosen = record.get("options")
    if chosen is None:
        return None
    if not isinstance(chosen, dict) or not chosen.keys() <= set(_OPTION_NAMES):
        raise InputError(f'"options" must be an object with some of {", ".join(_OPTION_NAMES)}')
    try:
        # From JSON, as strict validation of Python values would refuse a dict and a list here.
        return _OPTIONS.validate_json(json.dumps(chosen), strict=True)
    except ValidationError as error:
        problem = error.errors()[0]
        if isinstance(own := problem.get("ctx", {}).get("error"), InputError):
            raise own from None
        raise InputError(
            f"options{''.join(f'.{part}' for part in problem['loc'])}: {problem['msg']}"
        ) from None
