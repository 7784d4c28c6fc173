"""What metrics, traces and the log are told about a request. None of it is the caller's text or id."""

import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Literal

from nerlink_server.logs import logger

Route = Literal[
    "Link",
    "LinkText",
    "LinkBatch",
    "GetEntities",
    "SearchEntities",
    "/v1/link",
    "/v1/link/batch",
    "/v1/entities",
    "/v1/search",
    "/nif",
    "/reconcile",
]
Stage = Literal["admit", "queue", "prepare", "encode", "finish"]
_STAGES_IN_A_WORKER: tuple[Stage, ...] = ("prepare", "encode", "finish")

TRACE_HEADERS = ("traceparent", "tracestate")


@dataclass(frozen=True)
class Origin:
    route: Route
    trace_headers: Mapping[str, str] = field(default_factory=dict)


class RequestRecord:
    """Times are `time.perf_counter`'s. A stage lasts until the next begins."""

    def __init__(self, origin: Origin, size: int) -> None:
        self.origin = origin
        self.size = size
        self.outcome = "CANCELLED"
        """`OK`, or the reason of the failure."""
        self.mentions = 0
        self.links_of_kb: Mapping[str, int] = {}
        self.failed_documents: Sequence[str] = ()
        """The reasons, in a batch."""
        self.started = self.ended = time.perf_counter()
        self._stages: list[Stage] = ["admit"]
        self._times = [self.started]

    @property
    def nil_mentions(self) -> int:
        return self.mentions - sum(self.links_of_kb.values())

    def begin(self, stage: Stage) -> None:
        self._stages.append(stage)
        self._times.append(time.perf_counter())

    def went_through(self, times: Sequence[float]) -> None:
        """When a worker began each of its stages, for the batch that held the request."""
        self._stages += _STAGES_IN_A_WORKER[: len(times)]
        self._times += times

    def end(self) -> None:
        self.ended = time.perf_counter()
        self._times.append(self.ended)

    def stages(self) -> Iterator[tuple[Stage, tuple[float, float]]]:
        """Each stage that was begun, with its start and end."""
        return zip(self._stages, pairwise(self._times), strict=True)


def log_request(record: RequestRecord) -> None:
    fields = {
        "route": record.origin.route,
        "outcome": record.outcome,
        "bytes": record.size,
        "mentions": record.mentions,
        "milliseconds": round(1000 * (record.ended - record.started), 1),
    }
    logger.debug("request", extra=fields)
