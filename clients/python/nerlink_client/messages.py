"""Builds request messages, and reads response messages."""

from collections.abc import Iterable
from dataclasses import fields

import grpc
from google.protobuf.message import Message

from nerlink_client.errors import InvalidRequestError, LinkError, error_for
from nerlink_client.option_messages import listed_strings, options_message, read_options
from nerlink_client.protocol import MAX_REQUEST_BYTES, Reason
from nerlink_client.requests import LinkOptions, Spans
from nerlink_client.results import (
    Candidate,
    Explanation,
    KbInfo,
    Limits,
    LinkedEntity,
    Mention,
    Result,
    ServerInfo,
)
from nerlink_client.v1 import linker_pb2 as pb

_CODE_OF_NUMBER = {code.value[0]: code for code in grpc.StatusCode}


def request_message(
    text: str,
    spans: Spans | None,
    options: LinkOptions | None,
    context: str = "",
    shared: LinkOptions | None = None,
) -> pb.LinkRequest:
    """Raises InvalidRequestError for what cannot be sent, as do the next two. The server checks the rest."""
    message = pb.LinkRequest(
        text=_sendable("the text", text),
        context=_sendable("the context", context),
        options=_options(shared, options),
    )
    if spans is not None:
        try:
            listed = [pb.Span(start=start, end=end) for start, end in spans]
        except (TypeError, ValueError):
            raise _invalid("spans must be (start, end) pairs of offsets into the text") from None
        message.given_spans.CopyFrom(pb.SpanList(spans=listed))
    check_size(message)
    return message


def entities_message(ids: Iterable[str], options: LinkOptions | None) -> pb.GetEntitiesRequest:
    try:
        listed = listed_strings("ids", ids)
    except ValueError as error:
        raise _invalid(str(error)) from None
    message = pb.GetEntitiesRequest(
        ids=[_sendable("an id", each) for each in listed], options=_options(options)
    )
    check_size(message)
    return message


def search_message(prefix: str, limit: int, options: LinkOptions | None) -> pb.SearchEntitiesRequest:
    # On the wire, 0 would mean the default.
    if not isinstance(limit, int) or not 0 < limit < 2**31:
        raise _invalid("limit must be a whole number from 1 to the server's `max_search_results`")
    message = pb.SearchEntitiesRequest(
        prefix=_sendable("the prefix", prefix), limit=limit, options=_options(options)
    )
    check_size(message)
    return message


def check_size(message: Message) -> None:
    if (size := message.ByteSize()) > MAX_REQUEST_BYTES:
        problem = f"the request has {size:,} bytes; the limit is {MAX_REQUEST_BYTES:,}"
        raise _invalid(problem, Reason.LIMIT_EXCEEDED)


def read_result(identifier: str, response: pb.LinkResponse) -> Result:
    outcome = read_error(response) or read_mentions(response)
    kb_versions = dict(sorted(response.kb_versions.items()))
    return Result(identifier, outcome, response.model_version, response.kb_version, kb_versions)


def read_error(response: pb.LinkResponse) -> LinkError | None:
    if not response.HasField("error"):
        return None
    code = _CODE_OF_NUMBER.get(response.error.code, grpc.StatusCode.UNKNOWN)
    return error_for(code, response.error.reason, response.error.message)


def read_mentions(response: pb.LinkResponse) -> list[Mention]:
    return [
        Mention(
            mention.start,
            mention.end,
            mention.text,
            _entity(mention.entity) if mention.HasField("entity") else None,
            mention.confidence,
            mention.ner_class,
            mention.predicted_class,
            tuple(map(_candidate, mention.candidates)),
            tuple(mention.found_by),
        )
        for mention in response.mentions
    ]


def read_entities(ids: Iterable[str], response: pb.GetEntitiesResponse) -> list[LinkedEntity | None]:
    found, unknown = map(_entity, response.entities), set(response.unknown_ids)
    return [None if each in unknown else next(found) for each in ids]


def read_search(response: pb.SearchEntitiesResponse) -> list[LinkedEntity]:
    return list(map(_entity, response.entities))


def read_info(response: pb.GetInfoResponse) -> ServerInfo:
    return ServerInfo(
        response.server_version,
        response.model_version,
        response.kb_version,
        response.entity_count,
        response.device,
        tuple(response.classes),
        tuple(response.candidate_sets),
        read_options(response.defaults),
        Limits(*(getattr(response.limits, field.name) for field in fields(Limits))),
        response.precision,
        tuple(KbInfo(kb.name, kb.version, kb.entity_count, tuple(kb.columns)) for kb in response.kbs),
        response.workers,
    )


def _sendable(name: str, text: str) -> str:
    if not isinstance(text, str):
        raise _invalid(f"{name} must be a str, not {type(text).__name__}")
    try:
        text.encode()
    except UnicodeEncodeError:
        raise _invalid(f"{name} holds half of a surrogate pair") from None
    return text


def _options(*layers: LinkOptions | None) -> pb.LinkOptions | None:
    given = [layer for layer in layers if layer is not None]
    try:
        return options_message(*given) if given else None
    except AttributeError as error:
        raise _invalid(f"options must be a LinkOptions, not {type(error.obj).__name__}") from None
    except (TypeError, ValueError) as error:
        raise _invalid(f"bad options: {error}") from None


def _entity(message: pb.Entity) -> LinkedEntity:
    attributes = dict(sorted(message.attributes.items()))  # a map's order differs from run to run
    return LinkedEntity(
        message.id,
        message.name,
        message.ner_class,
        message.url,
        attributes,
        message.qid,
        message.description,
        message.kb,
    )


def _candidate(message: pb.Candidate) -> Candidate:
    explanation = _explanation(message.explanation) if message.HasField("explanation") else None
    return Candidate(_entity(message.entity), message.confidence, explanation)


def _explanation(message: pb.Explanation) -> Explanation:
    parts = dict(sorted(message.parts.items()))
    return Explanation(tuple(message.sources), message.matched_name, message.score, parts)


def _invalid(message: str, reason: Reason = Reason.INVALID_INPUT) -> InvalidRequestError:
    return InvalidRequestError(message, grpc.StatusCode.INVALID_ARGUMENT, reason)
