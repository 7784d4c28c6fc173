"""The largest requests and just larger ones, all at once, in the memory of the shipped pod.

The server has the pod's two workers, and the memory of all three processes counts. Its transformer is the
tiny one, whose states are as wide as the real ones. DENSE_TEXTS=1 adds the requests with the most distinct
names, which take two minutes to rank.
"""

import gzip
import json
import os
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import grpc
import psutil
from tests.server.probes import MIB, fetch, is_serving, reason_of, request
from tests.server.test_process import running

from nerlink import limits
from nerlink.formats import nif
from nerlink_client.protocol import MAX_REQUEST_BYTES
from nerlink_client.v1 import linker_pb2 as pb
from nerlink_client.v1.linker_pb2_grpc import LinkerServiceStub
from nerlink_evaluation.server_process import resident_bytes
from nerlink_server.reconcile.forms import MAX_FIELD_BYTES, MAX_QUERIES
from nerlink_server.settings import ServerSettings

CAP_BYTES = 2 * 2**30
TINY_WORKER = f"""
import sys
sys.path.append({str(Path(__file__).parents[2])!r})
from tests.server.tiny_encoder import TinyLinker
from nerlink_server import worker_process

real = worker_process.Linker
worker_process.Linker = lambda *parts: TinyLinker(real(*parts))
worker_process.main()
"""
TINY_SERVE = f"""
import sys
from nerlink_cli.main import main
from nerlink_server import worker

worker.COMMAND[-1] = {TINY_WORKER!r}
sys.exit(main(["serve", "--http-port=0", "--stall-seconds=600", "--workers=2"]))
"""
OK, REFUSED = "OK", "LIMIT_EXCEEDED"


def with_spans(text, spans, **options) -> pb.LinkRequest:
    given = pb.SpanList(spans=[pb.Span(start=start, end=end) for start, end in spans])
    return pb.LinkRequest(text=text, given_spans=given, options=pb.LinkOptions(**options))


def grpc_cases():
    most, oslo = limits.MAX_TEXT_CHARS, [(0, 4)]
    tokens = ServerSettings.max_text_tokens
    yield request(("." * tokens).ljust(most)), OK
    yield request("." * (tokens + 1)), REFUSED
    yield request("." * (most + 1)), REFUSED
    yield with_spans("Oslo", oslo * limits.MAX_SPANS), OK
    yield with_spans("Oslo", oslo * (limits.MAX_SPANS + 1)), REFUSED
    yield with_spans("word " * 300, [(0, limits.MAX_SPAN_CHARS)]), OK
    yield with_spans("word " * 300, [(0, limits.MAX_SPAN_CHARS + 1)]), REFUSED
    yield with_spans("Oslo", oslo * 5_500, top_k=32, explain=True), REFUSED
    yield with_spans("lamp", oslo * limits.MAX_SPANS, top_k=32, explain=True), REFUSED
    yield request("Oslo", "x" * (MAX_REQUEST_BYTES - 11)), OK
    yield request("Oslo", "x" * (MAX_REQUEST_BYTES - 10)), "RESOURCE_EXHAUSTED"
    if os.environ.get("DENSE_TEXTS"):
        yield request("A," * (tokens // 2)), OK
        yield (
            with_spans("rain " * limits.MAX_SPANS, [(5 * n, 5 * n + 4) for n in range(limits.MAX_SPANS)]),
            OK,
        )
        yield with_spans("rain " * limits.MAX_SPANS, [(n, n + 1_000) for n in range(limits.MAX_SPANS)]), OK


def http_cases():
    def explained(count: int) -> bytes:
        mentions = [{"start": 0, "end": 5}] * count
        return json.dumps(
            {"text": "Paris", "mentions": mentions, "options": {"top_k": 32, "explain": True}}
        ).encode()

    widest, zipped = json.dumps({"text": "🎉" * limits.MAX_TEXT_CHARS}).encode(), {"Content-Encoding": "gzip"}
    yield "/v1/link", explained(4_500), {}, 200
    yield "/v1/link", explained(5_500), {}, 413
    yield "/v1/link", explained(MAX_REQUEST_BYTES // 25), {}, 413
    yield "/v1/link", gzip.compress(widest.ljust(MAX_REQUEST_BYTES), 1), zipped, 200
    yield "/v1/link", gzip.compress(widest.ljust(MAX_REQUEST_BYTES + 1), 1), zipped, 413
    for count, status in ((1_000, 200), (1_001, 413)):  # with the most tokens that a batch may have
        documents = [{"text": "." * 2_000, "mentions": []}] * count
        yield "/v1/link/batch", json.dumps({"documents": documents}).encode(), {}, status
    for size, status in ((limits.MAX_TEXT_CHARS, 200), (limits.MAX_TEXT_CHARS + 1, 413)):
        yield "/nif", nif.write_nif([nif.NifContext("urn:d", "🎉" * size)]).encode(), {}, status
    for count, size, status in (
        (MAX_QUERIES, MAX_FIELD_BYTES, 200),
        (MAX_QUERIES + 1, MAX_FIELD_BYTES, 413),
        (MAX_QUERIES, MAX_FIELD_BYTES + 1, 413),
    ):
        queries = json.dumps({key: {"query": "Paris", "limit": limits.MAX_TOP_K} for key in range(count)})
        yield "/reconcile", f"queries={queries.ljust(size)}&".ljust(MAX_REQUEST_BYTES).encode(), {}, status


def until_admitted(send, refusal):
    while (outcome := send()) == refusal:
        time.sleep(0.5)
    return outcome


def peak_bytes(pid: int, until: threading.Event) -> int:
    peak, processes = 0, [server := psutil.Process(pid), *server.children()]
    while not until.wait(0.02):
        peak = max(peak, resident_bytes(processes))
    return peak


def test_the_largest_requests_together_fit_the_pod(tmp_path):
    messages, reasons = zip(*grpc_cases(), strict=True)
    posts = list(http_cases())
    with (
        running(["-c", TINY_SERVE], tmp_path / "log") as (process, target, http, health),
        grpc.insecure_channel(target, [("grpc.max_receive_message_length", -1)]) as channel,
        ThreadPoolExecutor(32) as threads,
        ExitStack() as cleanup,
    ):
        stub, ended = LinkerServiceStub(channel), threading.Event()
        peak = threads.submit(peak_bytes, process.pid, ended)
        cleanup.callback(ended.set)

        def call(message):
            if message.ByteSize() > MAX_REQUEST_BYTES:  # it would end a stream
                return reason_of(stub.LinkText.future(message))
            return next(stub.Link(iter([message]))).error.reason or OK

        def post(case):
            return until_admitted(lambda: fetch(f"http://{http}{case[0]}", *case[1:3])[0], 429)

        called, posted = threads.map(call, messages), threads.map(post, posts)
        # The largest texts that count as small, and so are not bounded by their bytes.
        small = stub.Link(iter([request("." * 9_990)] * 8))
        assert is_serving(health)
        assert list(called) == list(reasons)
        assert list(posted) == [status for *_, status in posts]
        assert [answer.error.reason for answer in small] == [""] * 8
        assert is_serving(health) and stub.LinkText(request("Oslo")).mentions
    assert peak.result() < CAP_BYTES, f"{peak.result() // MIB} MiB"
    assert '"level": "error"' not in (tmp_path / "log").read_text()
