"""Keeps web pages of other sites from calling the server through a visitor's browser."""

import ipaddress
import re
from collections.abc import Sequence

from nerlink.errors import InputError

_AUTHORITY = re.compile(r"(?:\[([0-9a-f:.]+)\]|([a-z0-9_.-]+))(?::([0-9]{1,5}))?")
_DEFAULT_PORTS = {"http": "80", "https": "443"}


class SitePolicy:
    def __init__(
        self, hosts: Sequence[str], origins: Sequence[str], *, own_name: str, any_host: bool
    ) -> None:
        """Raises InputError for a host or an origin that no request could have."""
        self._any_host = any_host
        self._hosts = {"localhost", own_name.lower()}
        self._origins = set()
        for host in hosts:
            if (name := _host_name(host)) is None:
                raise InputError(f"allow_host is {host!r}; give one name, as in linker.example.com")
            self._hosts.add(name)
        for origin in origins:
            if (plain := _plain_origin(origin)) is None:
                raise InputError(f"allow_origin is {origin!r}; give one site, as in https://app.example.com")
            self._origins.add(plain)

    def allows_host(self, header: str) -> bool:
        """A site can point a name of its own at this server and so pass for its origin, but no address."""
        name = _host_name(header)
        return self._any_host or name in self._hosts or (name is not None and _is_address(name))

    @property
    def named_origins(self) -> list[str]:
        return sorted(self._origins)

    def names_origin(self, origin: str) -> bool:
        return _plain_origin(origin) in self._origins

    def allows_origin(self, origin: str, host: str) -> bool:
        """Either scheme is the server's own, as a proxy may have ended TLS."""
        own = {_plain_origin(f"{scheme}://{host}") for scheme in _DEFAULT_PORTS} - {None}
        return self.names_origin(origin) or _plain_origin(origin) in own


def _host_name(authority: str) -> str | None:
    if _is_address(authority):
        return authority
    match = _AUTHORITY.fullmatch(authority.lower())
    return (match[1] or match[2]).removesuffix(".") if match else None


def _plain_origin(origin: str) -> str | None:
    """As a browser writes it."""
    scheme, _, authority = origin.lower().removesuffix("/").partition("://")
    if not re.fullmatch("[a-z][a-z0-9+.-]*", scheme) or not _AUTHORITY.fullmatch(authority):
        return None
    return f"{scheme}://{authority.removesuffix(f':{_DEFAULT_PORTS.get(scheme)}')}"


def _is_address(name: str) -> bool:
    try:
        ipaddress.ip_address(name)
    except ValueError:
        return False
    return True
