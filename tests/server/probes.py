"""What an operator can see of a running server."""

import ctypes
import gc
import json
import time
from collections.abc import Callable
from contextlib import suppress
from urllib.error import HTTPError
from urllib.request import ProxyHandler, Request, build_opener

import grpc
import psutil
from grpc_health.v1 import health_pb2, health_pb2_grpc
from prometheus_client.parser import text_string_to_metric_families

from nerlink_client.v1 import linker_pb2 as pb

MIB = 2**20
_GAUGES = (
    "pending_requests",
    "pending_bytes",
    "working_bytes",
    "upload_bytes",
    "waiting_requests",
    "queued_windows",
    "open_streams",
)


def request(text: str, id_: object = "") -> pb.LinkRequest:
    return pb.LinkRequest(id=str(id_), text=text)


def reason_of(call) -> str:
    """Waits for the call to end."""
    return dict(call.trailing_metadata()).get("nerlink-reason", call.code().name)


def is_serving(target: str) -> bool:
    with grpc.insecure_channel(target) as channel:
        status = health_pb2_grpc.HealthStub(channel).Check(health_pb2.HealthCheckRequest()).status
    return status == health_pb2.HealthCheckResponse.SERVING


def fetch(url: str, body: dict | bytes | None = None, headers: dict | None = None) -> tuple[int, str]:
    data = json.dumps(body).encode() if isinstance(body, dict) else body
    try:
        response = build_opener(ProxyHandler({})).open(Request(url, data, headers or {}))
    except HTTPError as error:
        response = error
    with response:
        return response.status, response.read().decode()


def scrape(server) -> dict[str, float]:
    """Keys have no prefix, and only the labels' values, ordered by label: `requests_total OK Link`."""
    samples = {}
    for family in text_string_to_metric_families(fetch(f"{server.http_url}/metrics")[1]):
        for sample in family.samples:
            labels = [value for _, value in sorted(sample.labels.items())]
            samples[" ".join([sample.name.removeprefix("nerlink_"), *labels])] = sample.value
    return samples


def is_idle(server) -> bool:
    samples = scrape(server)
    return not any(samples[name] for name in _GAUGES)


def resident_bytes() -> int:
    """Of this process, which holds the server and its clients. Memory that earlier tests freed is given
    back first, where the system allows, since a leak could hide in it."""
    gc.collect()
    with suppress(AttributeError, OSError, TypeError):
        ctypes.CDLL(None).malloc_trim(0)
    return psutil.Process().memory_info().rss


def alive(kind: type) -> int:
    return sum(type(each) is kind for each in gc.get_objects())


def settled(read: Callable[[], int]) -> int:
    """The value once it stands still. A count that never stops fails the test."""
    deadline, before = time.monotonic() + 60, None
    while (now := read()) != before:
        assert time.monotonic() < deadline, "the count never stopped"
        before = now
        time.sleep(0.3)
    return now
