"""Where a server listens."""

import errno
import os
import socket

from nerlink.errors import NerlinkError


def address_of(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


def resolve_host(host: str) -> str:
    """The one IP address to listen on.

    Given a name with several, gRPC is content if any of them binds, and aiohttp takes a different free
    port on each.
    """
    try:
        found = socket.getaddrinfo(host.strip("[]"), 0, type=socket.SOCK_STREAM)
    except (OSError, UnicodeError):
        raise NerlinkError(f"cannot listen on {host}: no such host") from None
    return str(min(found, key=lambda entry: entry[0] != socket.AF_INET)[4][0])


def check_can_listen(host: str, port: int, flag: str) -> None:
    """Fail with the cause; gRPC's own error has none."""
    try:
        socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET).close()
    except OSError as error:
        cause = os.strerror(error.errno).lower() if error.errno else str(error)
        if error.errno == errno.EADDRINUSE:
            cause = f"the port is already in use; stop what uses it, or choose another with {flag}"
        raise NerlinkError(f"cannot listen on {address_of(host, port)}: {cause}") from None
