"""Reads and writes the proto's messages."""

from dataclasses import asdict

import nerlink_client
from nerlink.errors import InputError
from nerlink.options import LinkOptions
from nerlink.results import Candidate, LinkedEntity, Mention
from nerlink_client.option_messages import options_message, read_options
from nerlink_client.v1 import linker_pb2 as pb
from nerlink_server.exchange import Query, options_over
from nerlink_server.failures import Failure
from nerlink_server.info import Info
from nerlink_server.offsets import OffsetUnit, check_span_count

_OFFSET_UNITS: dict[int, OffsetUnit] = {
    pb.OFFSET_UNIT_UNSPECIFIED: "code_points",
    pb.OFFSET_UNIT_CODE_POINTS: "code_points",
    pb.OFFSET_UNIT_UTF16: "utf16",
    pb.OFFSET_UNIT_UTF8: "utf8",
}


def query_of(request: pb.LinkRequest, shared: LinkOptions | None = None) -> Query:
    if request.offset_unit not in _OFFSET_UNITS:
        raise InputError("offset_unit is not one that this server knows")
    check_span_count(len(request.given_spans.spans))
    spans = [(span.start, span.end) for span in request.given_spans.spans]
    return Query(
        request.text,
        spans if request.HasField("given_spans") else None,
        options_over(options_of(request.options) if request.HasField("options") else None, shared),
        _OFFSET_UNITS[request.offset_unit],
        context=request.context,
    )


def options_of(message: pb.LinkOptions) -> LinkOptions:
    try:
        options = read_options(message)
    except ValueError as error:
        raise InputError(str(error)) from None
    return LinkOptions(**asdict(options))


def info_message(info: Info) -> pb.GetInfoResponse:
    fields = asdict(info)
    fields["defaults"] = options_message(nerlink_client.LinkOptions(**fields["defaults"]))
    return pb.GetInfoResponse(**fields)


def error_message(failure: Failure) -> pb.Error:
    return pb.Error(code=failure.code.value[0], reason=failure.reason, message=failure.message)


def mention_message(mention: Mention) -> pb.Mention:
    return pb.Mention(
        start=mention.start,
        end=mention.end,
        text=mention.text,
        entity=None if mention.entity is None else entity_message(mention.entity),
        confidence=mention.confidence,
        ner_class=mention.ner_class,
        predicted_class=mention.predicted_class,
        candidates=map(_candidate_message, mention.candidates),
        found_by=mention.found_by,
    )


def _candidate_message(candidate: Candidate) -> pb.Candidate:
    explanation = candidate.explanation
    return pb.Candidate(
        entity=entity_message(candidate.entity),
        confidence=candidate.confidence,
        explanation=None if explanation is None else pb.Explanation(**asdict(explanation)),
    )


def entity_message(entity: LinkedEntity) -> pb.Entity:
    return pb.Entity(
        id=entity.id,
        name=entity.name,
        ner_class=entity.ner_class,
        url=entity.url,
        attributes=entity.attributes,
        qid=entity.qid,
        description=entity.description,
        kb=entity.kb,
    )
