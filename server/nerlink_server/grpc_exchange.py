"""The gRPC calls' requests and answers, as bytes.

If gRPC parsed them, one text that is not UTF-8 would end its whole stream, or fail its whole batch.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, TypeVar

from google.protobuf import descriptor_pb2, message_factory
from google.protobuf.message import DecodeError, Message
from google.protobuf.wrappers_pb2 import BytesValue

from nerlink.errors import InputError
from nerlink.linker import Linker, LinkerInfo
from nerlink.options import LinkOptions
from nerlink_client.v1 import linker_pb2 as pb
from nerlink_server.exchange import Found, Linked, Query, check_batch_size
from nerlink_server.failures import Failure
from nerlink_server.grpc_messages import entity_message, error_message, mention_message, options_of, query_of
from nerlink_server.lookups import DEFAULT_SEARCH_RESULTS, get_entities

_Message = TypeVar("_Message", bound=Message)


def _with_unparsed_fields(kind: type[Message]) -> Any:
    """The same message on the wire, whose fields are left as bytes."""
    file = descriptor_pb2.FileDescriptorProto(name="unparsed.proto", syntax="proto3")
    kind.DESCRIPTOR.CopyToProto(described := file.message_type.add())
    for field in described.field:
        field.type = field.TYPE_BYTES
        field.ClearField("type_name")
    return message_factory.GetMessages([file])[described.name]


_UnparsedBatch = _with_unparsed_fields(pb.LinkBatchRequest)


class GrpcExchange:
    """A LinkRequest."""

    is_batch = False

    def __init__(self, body: bytes, info: LinkerInfo) -> None:
        self.body = body
        self._model_version, self._kb_version = info.model_version, info.kb_version

    def read(self) -> Sequence[Query | InputError]:
        return [query_of(_parsed(pb.LinkRequest, self.body))]

    def answer(self, results: Sequence[Linked | Failure]) -> bytes:
        return self._filled(pb.LinkResponse(), self.body, results[0]).SerializeToString()

    def _filled(self, response: pb.LinkResponse, request: bytes, result: Linked | Failure) -> pb.LinkResponse:
        response.id, response.model_version = _id_of(request), self._model_version
        if isinstance(result, Failure):
            response.kb_version = self._kb_version
            response.error.CopyFrom(error_message(result))
        else:
            response.kb_version = result.job.kb.version
            response.kb_versions.update(result.kb_versions)
            response.mentions.extend(map(mention_message, result.mentions))
        return response


class GrpcBatchExchange(GrpcExchange):
    """A LinkBatchRequest."""

    is_batch = True
    _requests: Sequence[bytes] = ()

    def read(self) -> Sequence[Query | InputError]:
        batch = _parsed(_UnparsedBatch, self.body)
        check_batch_size(len(batch.documents))
        self._requests, shared = list(batch.documents), options_of(_parsed(pb.LinkOptions, batch.options))
        return [_query_or_error(request, shared) for request in self._requests]

    def answer(self, results: Sequence[Linked | Failure]) -> bytes:
        batch = pb.LinkBatchResponse()
        for request, result in zip(self._requests, results, strict=True):
            self._filled(batch.documents.add(), request, result)
        return batch.SerializeToString()


@dataclass(frozen=True)
class GrpcEntities:
    body: bytes

    def answer(self, linker: Linker) -> Found:
        request = _parsed(pb.GetEntitiesRequest, self.body)
        entities, unknown = get_entities(linker, request.ids, options := options_of(request.options))
        response = pb.GetEntitiesResponse(entities=map(entity_message, entities), unknown_ids=unknown)
        return Found(response.SerializeToString(), options)


@dataclass(frozen=True)
class GrpcSearch:
    body: bytes

    def answer(self, linker: Linker) -> Found:
        request = _parsed(pb.SearchEntitiesRequest, self.body)
        limit = request.limit or DEFAULT_SEARCH_RESULTS
        entities = linker.search_entities(request.prefix, limit, options := options_of(request.options))
        response = pb.SearchEntitiesResponse(entities=map(entity_message, entities))
        return Found(response.SerializeToString(), options)


def _query_or_error(request: bytes, shared: LinkOptions) -> Query | InputError:
    try:
        return query_of(_parsed(pb.LinkRequest, request), shared)
    except InputError as error:
        return error


def _parsed(kind: type[_Message], body: bytes) -> _Message:
    try:
        return kind.FromString(body)
    except (DecodeError, UnicodeDecodeError):
        raise InputError(f"the request is not a {kind.__name__} whose strings are valid UTF-8") from None


def _id_of(request: bytes) -> str:
    """Also of a request that does not parse as a whole, so that the caller can tell which one failed."""
    with suppress(DecodeError):
        return BytesValue.FromString(request).value.decode(errors="replace")  # both are field 1
    return ""
