"""The seam between a wire format and the pipeline."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from nerlink.errors import InputError, LimitError
from nerlink.linker import Job, Linker
from nerlink.options import LinkOptions
from nerlink.results import Mention
from nerlink_server.failures import Failure
from nerlink_server.offsets import OffsetUnit

MAX_BATCH_DOCUMENTS = 1_000


@dataclass(frozen=True)
class Query:
    text: str
    spans: Sequence[tuple[int, int]] | None = None
    options: LinkOptions | None = None
    offset_unit: OffsetUnit = "code_points"
    """Of `spans`, and of the mentions that answer."""
    more_bytes_a_mention: int = 0
    """What this format adds to each mention of the answer, beyond what JSON takes."""
    context: str = ""


@dataclass(frozen=True)
class Linked:
    mentions: list[Mention]
    job: Job
    """Has the versions of the KBs that answered; the server may have taken others since."""

    @property
    def kb_versions(self) -> dict[str, str]:
        """Of those that have a name."""
        return {name: kb.version for name, kb in self.job.kbs.items() if name}


class Exchange(Protocol):
    """One request and its answer. It is pickled to a worker, and both methods run on that copy."""

    @property
    def is_batch(self) -> bool:
        """If not, it has one query, whose failure is that of the call."""

    @property
    def body(self) -> bytes:
        """The request as it came. Its length is what admission counts."""

    def read(self) -> Sequence[Query | InputError]:
        """Raises InputError for a fault of the whole request."""

    def answer(self, results: Sequence[Linked | Failure]) -> bytes: ...


class Found(NamedTuple):
    body: bytes
    options: LinkOptions
    """Those that it was looked up with, which tell the KBs."""


class Lookup(Protocol):
    """A request that has no text to link. It too is pickled to a worker."""

    @property
    def body(self) -> bytes: ...

    def answer(self, linker: Linker) -> Found:
        """Raises InputError."""


def check_batch_size(count: int) -> None:
    if count > MAX_BATCH_DOCUMENTS:
        raise LimitError(f"the batch has {count:,} documents; the limit is {MAX_BATCH_DOCUMENTS:,}")


def options_over(own: LinkOptions | None, shared: LinkOptions | None) -> LinkOptions | None:
    """A document's options, over those of its batch."""
    return own.over(shared) if own and shared else own or shared
