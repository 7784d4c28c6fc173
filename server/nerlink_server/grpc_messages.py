"""Reads and writes the proto's messages."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict
from importlib.metadata import version
from typing import Any

from google.protobuf.empty_pb2 import Empty
from google.protobuf.message import DecodeError
from google.protobuf.unknown_fields import UnknownFieldSet

import nerlink_client
from nerlink import limits
from nerlink.errors import InputError
from nerlink.linker import Linker, LinkerInfo
from nerlink.options import LinkOptions
from nerlink.results import Candidate, LinkedEntity, Mention
from nerlink_client.option_messages import options_message, read_options
from nerlink_client.protocol import MAX_REQUEST_BYTES
from nerlink_client.v1 import linker_pb2 as pb
from nerlink_server.exchange import Linked, Query
from nerlink_server.failures import Failure
from nerlink_server.offsets import OffsetUnit, check_span_count
from nerlink_server.settings import ServerSettings

_OFFSET_UNITS: dict[int, OffsetUnit] = {
    pb.OFFSET_UNIT_UNSPECIFIED: "code_points",
    pb.OFFSET_UNIT_CODE_POINTS: "code_points",
    pb.OFFSET_UNIT_UTF16: "utf16",
    pb.OFFSET_UNIT_UTF8: "utf8",
}


class GrpcExchange:
    """A serialized LinkRequest. If gRPC parsed it, one text that is not UTF-8 would end its whole stream."""

    is_batch = False

    def __init__(self, body: bytes, info: LinkerInfo) -> None:
        self.body = body
        self._info = info
        self._id: str | None = None

    def read(self) -> list[Query]:
        return [self._read()]

    def _read(self) -> Query:
        try:
            request = pb.LinkRequest.FromString(self.body)
        except (DecodeError, UnicodeDecodeError):
            raise InputError("the request is not a LinkRequest whose strings are valid UTF-8") from None
        self._id = request.id
        if request.offset_unit not in _OFFSET_UNITS:
            raise InputError("offset_unit is not one that this server knows")
        try:
            options = read_options(request.options)
        except ValueError as error:
            raise InputError(str(error)) from None
        check_span_count(len(request.given_spans.spans))
        spans = [(span.start, span.end) for span in request.given_spans.spans]
        return Query(
            request.text,
            spans if request.HasField("given_spans") else None,
            LinkOptions(**asdict(options)),
            _OFFSET_UNITS[request.offset_unit],
        )

    def answer(self, results: Sequence[Linked | Failure]) -> bytes:
        (linked,) = results
        assert isinstance(linked, Linked)
        mentions, kb = linked.mentions, linked.job.kb
        response = self._response()
        response.kb_version = kb.version
        response.mentions.extend(_mention_message(mention) for mention in mentions)
        return response.SerializeToString()

    def answer_failure(self, failure: Failure) -> bytes:
        response = self._response()
        response.error.CopyFrom(
            pb.Error(code=failure.code.value[0], reason=failure.reason, message=failure.message)
        )
        return response.SerializeToString()

    def _response(self) -> pb.LinkResponse:
        return pb.LinkResponse(
            id=_salvaged_id(self.body) if self._id is None else self._id,
            model_version=self._info.model_version,
            kb_version=self._info.kb_version,
        )


def info_message(linker: Linker, settings: ServerSettings) -> pb.GetInfoResponse:
    info = linker.info
    capacity = settings.capacity_on(info.device)
    return pb.GetInfoResponse(
        server_version=version("nerlink"),
        model_version=info.model_version,
        kb_version=info.kb_version,
        entity_count=info.entity_count,
        device=info.device,
        classes=info.classes,
        candidate_sets=info.candidate_sets,
        defaults=options_message(nerlink_client.LinkOptions(**asdict(linker.defaults))),
        limits=pb.Limits(
            max_text_chars=settings.max_text_chars,
            max_spans=limits.MAX_SPANS,
            max_span_chars=limits.MAX_SPAN_CHARS,
            max_top_k=limits.MAX_TOP_K,
            max_request_bytes=MAX_REQUEST_BYTES,
            max_pending_requests=capacity.max_pending_requests,
            max_pending_bytes=capacity.max_pending_bytes,
            max_stream_requests=capacity.max_stream_requests,
            batch_tokens=capacity.batch_tokens,
        ),
    )


def _mention_message(mention: Mention) -> pb.Mention:
    return pb.Mention(
        start=mention.start,
        end=mention.end,
        text=mention.text,
        entity=None if mention.entity is None else _entity_message(mention.entity),
        confidence=mention.confidence,
        ner_class=mention.ner_class,
        predicted_class=mention.predicted_class,
        candidates=map(_candidate_message, mention.candidates),
        found_by=mention.found_by,
    )


def _candidate_message(candidate: Candidate) -> pb.Candidate:
    explanation = candidate.explanation
    return pb.Candidate(
        entity=_entity_message(candidate.entity),
        confidence=candidate.confidence,
        explanation=None if explanation is None else pb.Explanation(**asdict(explanation)),
    )


def _entity_message(entity: LinkedEntity) -> pb.Entity:
    return pb.Entity(
        id=entity.id,
        name=entity.name,
        ner_class=entity.ner_class,
        url=entity.url,
        attributes=entity.attributes,
    )


def _salvaged_id(body: bytes) -> str:
    """The id of a request that does not parse as a whole, so that the caller can tell which one failed."""
    with suppress(DecodeError):
        fields: Any = UnknownFieldSet(Empty.FromString(body))  # iterable, though its type stub says not
        for field in fields:
            if field.field_number == pb.LinkRequest.ID_FIELD_NUMBER and isinstance(field.data, bytes):
                return field.data.decode(errors="replace")
    return ""
