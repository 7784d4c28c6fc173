"""What the sync and the async `link_many` share."""

from dataclasses import dataclass

import grpc

from nerlink_client.errors import DeadlineError, InvalidRequestError
from nerlink_client.messages import check_size, request_message
from nerlink_client.requests import LinkOptions, Request
from nerlink_client.results import Result
from nerlink_client.v1 import linker_pb2 as pb

DEFAULT_LOOK_AHEAD = 64


@dataclass(frozen=True, slots=True)
class Sent:
    """An item on its way. Its id on the wire is its position, as the caller's ids may repeat."""

    id: str
    message: pb.LinkRequest


def check_arguments(items: object, look_ahead: int) -> None:
    if isinstance(items, str | bytes):
        raise TypeError("link_many takes many texts; use link for one")
    if look_ahead < 1:
        raise ValueError(f"look_ahead is {look_ahead}; it must be at least 1")


def prepare_item(position: int, item: str | Request, options: LinkOptions | None) -> Sent | Result:
    """The item ready to send, or its failure if it cannot be sent."""
    request = item if isinstance(item, Request) else Request(item)
    identifier = str(position) if request.id is None else request.id
    try:
        message = request_message(request.text, request.spans, request.options, request.context, options)
        message.id = str(position)
        check_size(message)
    except InvalidRequestError as error:
        return Result(identifier, error)
    return Sent(identifier, message)


def late_source() -> DeadlineError:
    """Nobody reads the call while the source is silent, so gRPC's own deadline would go unnoticed."""
    problem = "the timeout passed while the stream waited for its next item"
    return DeadlineError(problem, grpc.StatusCode.DEADLINE_EXCEEDED)
