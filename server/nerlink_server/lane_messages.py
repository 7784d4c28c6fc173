"""What the front and a worker's lane say to each other: pickles, on a socket pair that only they hold."""

import pickle
import select
import socket
import struct
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from nerlink.arrays import Array
from nerlink.model.windows import Window
from nerlink_server.exchange import Exchange, Lookup
from nerlink_server.failures import Failure

LaneKind = Literal["short", "large", "lookup"]
"""Short requests are linked in batches. A large one takes seconds, so it must not sit in front of them."""

LENGTH = struct.Struct("!Q")


class KbVersion(NamedTuple):
    version: str
    shared_indexes: tuple[str, ...] = ()
    """The fields of the KB whose indexes the front searches."""


KbVersions = Mapping[str, KbVersion]


class Answer(NamedTuple):
    body: bytes
    kb_version: str
    mentions: int = 0
    links_of_kb: Mapping[str, int] = {}
    failed_documents: Sequence[str] = ()
    """The reasons, in a batch."""


class Needs(NamedTuple):
    """A request turned out to need more than it was given, and has to queue again."""

    memory: int
    kind: LaneKind


class Batch(NamedTuple):
    requests: Sequence[tuple[Exchange | Lookup, int]]
    """Each with the memory that is set aside for it."""
    kb_versions: KbVersions
    """Those of the front, so that all workers change versions at one moment."""


class Done(NamedTuple):
    outcomes: Sequence[Answer | Failure | Needs]
    """Empty for an abandoned batch."""
    times: tuple[float, ...] = ()
    """When it began to prepare, to encode and to finish. All processes share `perf_counter`."""
    encodings: Sequence[tuple[int, int, float]] = ()
    """The windows, tokens and seconds of each run of the encoder."""


class Abandon:
    """Nobody waits for the batch any more."""


class Progress(NamedTuple):
    memory: int | None = None
    """What a large request really needs, once that is known."""


class Encode(NamedTuple):
    """For the shared encoder. The reply is a list of encodings, or None if that failed."""

    windows: Sequence[Window]


class Search(NamedTuple):
    """For a shared index. The reply is the scores and the rows, or None if that failed."""

    kb: str
    field: str
    queries: Array
    most: int


class Sum(NamedTuple):
    """For token states that have stayed on the front's device. The reply is `StateKeeper.sums`."""

    keeper: int
    """Its place among those that the front keeps for the lane's batch."""
    starts: Array
    stops: Array


class Ready:
    """The lane has linked a text that is known to be good."""


@dataclass(frozen=True)
class Broken:
    """It could not. No caller's text is in the message."""

    message: str
    fields: Mapping[str, str]


def framed(message: object) -> bytes:
    data = pickle.dumps(message, pickle.HIGHEST_PROTOCOL)
    return LENGTH.pack(len(data)) + data


class Channel:
    """A lane's end. It raises OSError once the front has gone."""

    def __init__(self, connected: socket.socket) -> None:
        self._socket = connected
        self._poller = select.poll()
        self._poller.register(connected, select.POLLIN)

    def send(self, message: object) -> None:
        self._socket.sendall(framed(message))

    def receive(self) -> Any:
        return pickle.loads(self._read(*LENGTH.unpack(self._read(LENGTH.size))))

    def has_message(self) -> bool:
        return bool(self._poller.poll(0))

    def close(self) -> None:
        self._socket.close()

    def _read(self, size: int) -> bytearray:
        data = bytearray(size)
        rest = memoryview(data)
        while rest:
            if not (count := self._socket.recv_into(rest)):
                raise ConnectionResetError
            rest = rest[count:]
        return data
