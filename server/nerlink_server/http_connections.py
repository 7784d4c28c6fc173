"""Accepts HTTP connections, up to a cap and with the certificate of the moment, and closes idle ones."""

import asyncio
import socket
import ssl
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from enum import Enum, auto

from nerlink_server.logs import logger

_PAUSE_SECONDS = 0.1
_UNSENT_BYTES = 16 * 2**10
"""What a connection may buffer once its call has ended, and so outside the memory budget."""


class State(Enum):
    IDLE = auto()
    """Also while the handshake or a request's headers are unfinished."""
    UPLOADING = auto()
    SERVED = auto()


@dataclass(eq=False)
class Connection:
    accepted: socket.socket
    opened: float = field(default_factory=time.monotonic)
    changed: float = field(default_factory=time.monotonic)
    state: State = State.IDLE

    def enter(self, state: State) -> None:
        self.state, self.changed = state, time.monotonic()

    def cut(self) -> None:
        """The transport that owns the socket sees its end, and closes it."""
        with suppress(OSError):
            self.accepted.shutdown(socket.SHUT_RDWR)


class Connections:
    """At the cap, a new connection displaces the one that has kept the server waiting longest.

    So silent callers cannot keep out others, or a health probe.
    """

    def __init__(self, most: int, idle_seconds: float) -> None:
        self._most = most
        self._idle_seconds = idle_seconds
        self._of_descriptor: dict[int, Connection] = {}

    def count(self) -> int:
        self._of_descriptor = {n: c for n, c in self._of_descriptor.items() if c.accepted.fileno() == n}
        return len(self._of_descriptor)

    def of(self, transport: asyncio.BaseTransport | None) -> Connection | None:
        """None once it has been closed."""
        accepted = transport.get_extra_info("socket") if transport else None
        return None if accepted is None else self._of_descriptor.get(accepted.fileno())

    async def serve(
        self,
        listener: socket.socket,
        make_protocol: Callable[[], asyncio.Protocol],
        tls: Callable[[], ssl.SSLContext | None],
    ) -> None:
        """Until it is cancelled."""
        loop = asyncio.get_running_loop()

        async def attach(accepted: socket.socket) -> None:
            with suppress(OSError):  # a failed handshake
                transport, _ = await loop.connect_accepted_socket(make_protocol, accepted, ssl=tls())
                transport.set_write_buffer_limits(_UNSENT_BYTES)

        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(self._close_idle())
            while True:
                accepted = await _accept(listener)
                if self._make_room():
                    self._of_descriptor[accepted.fileno()] = Connection(accepted)
                    tasks.create_task(attach(accepted))
                else:
                    accepted.close()
                await asyncio.sleep(0)  # a flood must not outrun the closing of those that it displaces

    def _make_room(self) -> bool:
        if len(self._of_descriptor) < self._most or self.count() < self._most:
            return True
        waiting = [each for each in self._of_descriptor.values() if each.state is not State.SERVED]
        if waiting:
            self._drop(min(waiting, key=lambda each: each.changed))
        return bool(waiting)

    async def _close_idle(self) -> None:
        while True:
            await asyncio.sleep(min(1, self._idle_seconds / 2))
            self.count()
            oldest = time.monotonic() - self._idle_seconds
            for each in list(self._of_descriptor.values()):
                if each.state is State.IDLE and each.changed < oldest:
                    self._drop(each)

    def _drop(self, connection: Connection) -> None:
        del self._of_descriptor[connection.accepted.fileno()]
        connection.cut()


async def _accept(listener: socket.socket) -> socket.socket:
    is_reported = False
    while True:
        try:
            return (await asyncio.get_running_loop().sock_accept(listener))[0]
        except ConnectionError:  # the caller has left already
            continue
        except OSError as error:
            if not is_reported:
                logger.error("cannot accept HTTP connections: %s", error.strerror)
            is_reported = True
            await asyncio.sleep(_PAUSE_SECONDS)
