"""Turns exceptions into what a caller may be told, and keeps callers' text out of the log."""

from dataclasses import dataclass

import grpc

from nerlink.errors import InputError, LimitError
from nerlink_client.protocol import Reason
from nerlink_server.logs import logger, where_raised

_CODE_OF_REASON = {
    Reason.INVALID_INPUT: grpc.StatusCode.INVALID_ARGUMENT,
    # Not RESOURCE_EXHAUSTED, which tells a client that trying again may help.
    Reason.LIMIT_EXCEEDED: grpc.StatusCode.INVALID_ARGUMENT,
    Reason.OVERLOADED: grpc.StatusCode.RESOURCE_EXHAUSTED,
    Reason.SHUTTING_DOWN: grpc.StatusCode.UNAVAILABLE,
    Reason.LINKING_FAILED: grpc.StatusCode.INTERNAL,
    Reason.ENCODER_DOWN: grpc.StatusCode.UNAVAILABLE,
    Reason.UNAUTHENTICATED: grpc.StatusCode.UNAUTHENTICATED,
    Reason.FORBIDDEN: grpc.StatusCode.PERMISSION_DENIED,
    Reason.TIMED_OUT: grpc.StatusCode.DEADLINE_EXCEEDED,
}

# A status message that outgrows gRPC's metadata limit changes the status code.
_MAX_MESSAGE_CHARS = 500


@dataclass(frozen=True)
class Failure:
    reason: Reason
    message: str

    @property
    def code(self) -> grpc.StatusCode:
        return _CODE_OF_REASON[self.reason]


OVERLOADED = Failure(Reason.OVERLOADED, "the server is full; try again later, or use the Link stream")
SHUTTING_DOWN = Failure(Reason.SHUTTING_DOWN, "the server is shutting down")
ENCODER_DOWN = Failure(Reason.ENCODER_DOWN, "the server cannot link just now; try another server")
TIMED_OUT = Failure(Reason.TIMED_OUT, "the request took too long to arrive")
UNAUTHENTICATED = Failure(
    Reason.UNAUTHENTICATED, "the token is missing or wrong; send `authorization: Bearer TOKEN`"
)


def failure_of(error: BaseException) -> Failure:
    """Only the engine's input errors are passed on; any other message might quote the text."""
    if isinstance(error, InputError):
        reason = Reason.LIMIT_EXCEEDED if isinstance(error, LimitError) else Reason.INVALID_INPUT
        return Failure(reason, str(error)[:_MAX_MESSAGE_CHARS])
    logger.error("linking failed", extra=where_raised(error))
    return Failure(Reason.LINKING_FAILED, "the server failed to link this text; its log says where")
