"""The client's exceptions."""

import re

import grpc

from nerlink_client.protocol import REASON_METADATA_KEY


class LinkError(Exception):
    """A failed call or text. `reason` is the server's stable name for the cause, or empty if it gave none."""

    def __init__(self, message: str, code: grpc.StatusCode = grpc.StatusCode.UNKNOWN, reason: str = ""):
        super().__init__(message)
        self.message = message
        self.code = code
        self.reason = reason


class InvalidRequestError(LinkError, ValueError):
    """A bad text, span or option, or one past a limit. Sending it again will not help."""


class OverloadedError(LinkError):
    """The server is full. Try again later, or use `link_many`, which waits its turn."""


class UnavailableError(LinkError):
    """The server cannot be reached, or is shutting down."""


class AuthenticationError(LinkError):
    """The server wants a token, and was given none or a wrong one."""


class DeadlineError(LinkError):
    """The timeout passed before the answer came."""


_ERROR_OF_CODE = {
    grpc.StatusCode.INVALID_ARGUMENT: InvalidRequestError,
    grpc.StatusCode.RESOURCE_EXHAUSTED: OverloadedError,
    grpc.StatusCode.UNAVAILABLE: UnavailableError,
    grpc.StatusCode.DEADLINE_EXCEEDED: DeadlineError,
    grpc.StatusCode.UNAUTHENTICATED: AuthenticationError,
}


def error_for(code: grpc.StatusCode, reason: str, message: str) -> LinkError:
    return _ERROR_OF_CODE.get(code, LinkError)(message, code, reason)


def error_of_call(failure: grpc.RpcError, target: str, has_tls: bool = False) -> LinkError:
    metadata = {key: value for key, value in failure.trailing_metadata() or ()}  # noqa: C416 (aio's is no Mapping)
    code, reason, message = failure.code(), metadata.get(REASON_METADATA_KEY, ""), failure.details()
    if reason:
        return error_for(code, reason, message)
    if code is grpc.StatusCode.UNIMPLEMENTED:
        return error_for(code, "", f"{target} does not know this call; is it an older nerlink? ({message})")
    if code is grpc.StatusCode.UNAVAILABLE and target.startswith(("http://", "https://")):
        return error_for(code, "", f"cannot reach {target}; give the gRPC address as HOST:PORT, not as a URL")
    if code is grpc.StatusCode.UNAVAILABLE:
        return error_for(code, "", f"cannot reach {target}; {_likely_cause(message, has_tls)} ({message})")
    return error_for(code, "", f"the call to {target} ended with {code.name} ({message})")


def _likely_cause(message: str, has_tls: bool) -> str:
    """gRPC tells these apart only in its wording, so the hints are questions."""
    words = message.lower()
    if "verif" in words or "peer name" in words:
        return "is its certificate current, made for that name, and signed by the given authority?"
    if "wrong_version_number" in words:
        return "does it serve without TLS?"
    # Only a failure to connect has a "last error"; a connection that broke later has none.
    if re.search("last error.*(socket closed|reset by peer|broken pipe|handshake|alert)", words):
        return "does it want a client certificate that it trusts?" if has_tls else "does it want TLS?"
    return "is `nerlink serve` running there?"
