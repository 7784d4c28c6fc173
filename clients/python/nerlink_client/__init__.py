"""A client for a nerlink server: `Client("127.0.0.1:50051").link("Lisbon is in Portugal.")`."""

from nerlink_client.async_client import AsyncClient
from nerlink_client.client import Client
from nerlink_client.connection import Tls
from nerlink_client.errors import (
    AuthenticationError,
    DeadlineError,
    InvalidRequestError,
    LinkError,
    OverloadedError,
    UnavailableError,
)
from nerlink_client.requests import LinkOptions, Request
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
from nerlink_client.retries import Retry

__all__ = [
    "AsyncClient",
    "AuthenticationError",
    "Candidate",
    "Client",
    "DeadlineError",
    "Explanation",
    "InvalidRequestError",
    "KbInfo",
    "Limits",
    "LinkError",
    "LinkOptions",
    "LinkedEntity",
    "Mention",
    "OverloadedError",
    "Request",
    "Result",
    "Retry",
    "ServerInfo",
    "Tls",
    "UnavailableError",
]
