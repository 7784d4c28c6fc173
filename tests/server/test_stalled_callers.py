"""Callers who connect and then keep the server waiting."""

import asyncio
import gzip
import json
import resource
import select
import socket
import ssl
import threading
import zlib
from contextlib import ExitStack, suppress
from queue import SimpleQueue

import grpc
import pytest
import trustme
from tests.server.probes import MIB, alive, fetch, is_idle, reason_of, request, resident_bytes, scrape

from nerlink_client.protocol import MAX_REQUEST_BYTES
from nerlink_client.v1 import linker_pb2 as pb
from nerlink_server.arrivals import MAX_ARRIVING_BYTES
from nerlink_server.descriptors import with_affordable_connections
from nerlink_server.grpc_exchange import GrpcExchange
from nerlink_server.grpc_service import SERVICE_NAME
from nerlink_server.grpc_uploads import MOST_SLOW_UPLOADS, GrpcUploads
from nerlink_server.http_uploads import MAX_UPLOAD_BYTES, Uploads
from nerlink_server.link_stream import LinkStream
from nerlink_server.settings import ServerSettings

DOCUMENT = json.dumps({"text": "snow fell in Oslo"}).encode()
# It comes back in the answer, and is more than the sockets' buffers hold.
HUGE_ID = "x" * 15 * MIB
NARROW = [("grpc.http2.bdp_probe", 0)]  # or the client's gRPC would read ahead for long


@pytest.fixture
def dial():
    with ExitStack() as cleanup:

        def open_socket(address: str, sent: bytes = b"") -> socket.socket:
            port = int(address.rpartition(":")[2])
            opened = cleanup.enter_context(socket.create_connection(("127.0.0.1", port), timeout=60))
            opened.sendall(sent)
            return opened

        yield open_socket


@pytest.fixture
def patient_uploads(monkeypatch):
    """`read_seconds` then holds for answers alone: on a busy machine, a request would miss a short one."""
    monkeypatch.setattr("nerlink_server.http_calls.Uploads", lambda _: Uploads(60))
    monkeypatch.setattr("nerlink_server.grpc_service.GrpcUploads", lambda _: GrpcUploads(60))


def upload(body: bytes, length: int, encoding: str = "identity") -> bytes:
    head = f"POST /v1/link HTTP/1.1\r\nHost: localhost\r\nContent-Length: {length}\r\n"
    return f"{head}Content-Encoding: {encoding}\r\n\r\n".encode() + body


def read_until_closed(opened: socket.socket) -> int:
    size = 0
    with suppress(ConnectionResetError):
        while data := opened.recv(MIB):
            size += len(data)
    return size


def test_unfinished_gzip_uploads_share_a_budget_and_keep_nobody_out(start, dial, wait_until):
    server, packed = start(http_port=0), gzip.compress(b" " * 15 * MIB)
    stalled = [dial(server.http_url, upload(packed[:-10], len(packed), "gzip")) for _ in range(40)]
    wait_until(lambda: scrape(server)["requests_total OVERLOADED /v1/link"] == 36)
    wait_until(lambda: scrape(server)["upload_bytes"] > 59 * MIB)
    assert scrape(server)["upload_bytes"] <= MAX_UPLOAD_BYTES
    assert fetch(f"{server.http_url}/v1/link", DOCUMENT.ljust(8 * MIB))[0] == 200
    for each in stalled:
        each.close()
    wait_until(lambda: is_idle(server))


@pytest.mark.parametrize(
    ("encoding", "body", "status"),
    [
        ("gzip", gzip.compress(DOCUMENT.rjust(2 * MIB)), 200),
        ("gzip", gzip.compress(DOCUMENT[:5]) + gzip.compress(DOCUMENT[5:]), 200),
        ("deflate", zlib.compress(DOCUMENT), 200),
        ("gzip", gzip.compress(DOCUMENT)[:-4], 400),
        ("gzip", gzip.compress(DOCUMENT.ljust(MAX_REQUEST_BYTES + 1), 1), 413),
        ("br", DOCUMENT, 400),
    ],
    ids=["gzip", "joined", "deflate", "cut short", "too large", "unknown"],
)
def test_a_body_is_judged_as_it_inflates(server, encoding, body, status):
    assert fetch(f"{server.http_url}/v1/link", body, {"Content-Encoding": encoding})[0] == status


def test_a_request_that_never_arrives_times_out(start, dial):
    server, silence = start(http_port=0, read_seconds=0.1), SimpleQueue()
    assert b" 408 " in dial(server.http_url, upload(DOCUMENT[:5], len(DOCUMENT))).recv(100)
    with grpc.insecure_channel(server.target) as channel:
        call = channel.stream_unary(f"/{SERVICE_NAME}/LinkText").future(iter(silence.get, None), timeout=60)
        assert reason_of(call) == "TIMED_OUT"
        silence.put(None)


def test_only_so_many_grpc_requests_may_arrive_slowly_at_once(start, connect, wait_until):
    server, silence = start(), SimpleQueue()
    with grpc.insecure_channel(server.target) as channel:
        link = channel.stream_unary(f"/{SERVICE_NAME}/LinkText")
        calls = [link.future(iter(silence.get, None)) for _ in range(MOST_SLOW_UPLOADS + 3)]
        wait_until(lambda: sum(call.done() for call in calls) == 3)
        assert [reason_of(call) for call in calls if call.done()] == ["OVERLOADED"] * 3
        assert connect(server).LinkText(request("Oslo")).mentions
        for _ in calls:
            silence.put(None)


def test_messages_that_stall_on_streams_share_a_budget(start, dial, connect, wait_until, monkeypatch):
    monkeypatch.setattr("nerlink_server.arrivals.MAX_ARRIVING_BYTES", 2 * MAX_REQUEST_BYTES)
    server = start(http_port=0)
    resident_bytes()  # what earlier tests freed would take the messages unnoticed
    body, opened, run = request("", HUGE_ID).SerializeToString(), [], LinkStream.run
    monkeypatch.setattr(LinkStream, "run", lambda stream: opened.append(None) or run(stream))

    def pass_on(source: socket.socket, sink: socket.socket, most: int) -> None:
        with suppress(OSError):
            while most > 0 and (data := source.recv(MIB // 4)):
                sink.sendall(data)
                most -= len(data)

    with socket.create_server(("127.0.0.1", 0)) as narrow, ExitStack() as cleanup:
        calls = []
        for count in range(1, 9):
            target, own = f"127.0.0.1:{narrow.getsockname()[1]}", [("grpc.use_local_subchannel_pool", 1)]
            channel = cleanup.enter_context(grpc.insecure_channel(target, own))
            calls.append(channel.stream_stream(f"/{SERVICE_NAME}/Link")(iter([body])))
            near, far = cleanup.enter_context(narrow.accept()[0]), dial(server.target)
            for ends in ((near, far, 14 * MIB), (far, near, MIB)):
                threading.Thread(target=pass_on, args=ends, daemon=True).start()
            wait_until(lambda count=count: len(opened) == count)
        wait_until(lambda: scrape(server)["requests_total OVERLOADED Link"])
        assert reason_of(calls[0]) == "OVERLOADED" and not calls[-1].done()
        assert next(connect(server).Link(iter([request("Oslo")]))).mentions


def test_memory_that_grew_before_streams_opened_ends_none(start, connect, wait_until, monkeypatch):
    memory, readings, source = [0], [], SimpleQueue()
    monkeypatch.setattr(
        "nerlink_server.arrivals.own_memory", lambda _: readings.append(asyncio.current_task()) or memory[0]
    )
    server = start(http_port=0)

    def grow(size: int) -> None:
        memory[0] += size
        readings.clear()
        # Other tests' servers read it too.
        wait_until(lambda: readings.count(server.pipeline.arrivals._task) > 1)

    grow(MAX_ARRIVING_BYTES)
    stub = connect(server)
    streams = [stub.Link(iter(source.get, None)) for _ in range(10)]
    wait_until(lambda: scrape(server)["open_streams"] == 10)
    grow(MIB)
    for _ in streams:
        source.put(None)
    assert set(map(reason_of, streams)) == {"OK"}


def test_silent_connections_are_closed_but_not_one_that_is_being_served(start, tiny, dial, wait_until):
    server = start(http_port=0, idle_seconds=0.5)
    tiny.encoder_gate.shut()
    while not tiny.encoder_gate.arrived:  # on a busy machine, it can be closed before its request is read
        served = dial(server.http_url, upload(DOCUMENT, len(DOCUMENT)))
        (poller := select.poll()).register(served, select.POLLIN)
        wait_until(lambda poller=poller: tiny.encoder_gate.arrived or poller.poll(0))
    silent = [dial(server.http_url), dial(server.http_url, b"GET / HTTP/1.1\r\nHo"), dial(server.target)]
    assert [read_until_closed(each) for each in silent][:2] == [0, 0]
    tiny.encoder_gate.open()
    assert b" 200 " in served.recv(100)
    assert read_until_closed(served)


def test_at_the_cap_a_new_http_connection_displaces_a_silent_one(start, tiny, dial, wait_until, caplog):
    server = start(http_port=0, max_connections=5)
    tiny.encoder_gate.shut()
    served = dial(server.http_url, upload(DOCUMENT, len(DOCUMENT)))
    wait_until(lambda: tiny.encoder_gate.arrived)
    silent = [dial(server.http_url) for _ in range(50)]
    assert fetch(f"{server.http_url}/healthz")[0] == 200
    assert [read_until_closed(each) for each in silent[:47]] == [0] * 47
    assert scrape(server)["http_connections"] <= 5
    tiny.encoder_gate.open()
    assert b" 200 " in served.recv(100)
    assert not caplog.records


def test_grpc_connections_past_the_cap_are_closed(start, dial, connect):
    server = start(max_connections=1)
    stub = connect(server)
    assert stub.LinkText(request("Oslo")).mentions
    assert read_until_closed(dial(server.target)) == 0  # one that is taken gets the server's settings
    assert stub.LinkText(request("Oslo")).mentions


def test_the_cap_keeps_within_the_limit_of_open_files(monkeypatch):
    raised = []
    monkeypatch.setattr(resource, "getrlimit", lambda _: (256, 1_024))
    monkeypatch.setattr(resource, "setrlimit", lambda _, limits: raised.append(limits))
    for kb_count in (1, 4):  # each takes about 150
        connections = with_affordable_connections(ServerSettings(http_port=0), kb_count).max_connections
        assert 800 < 2 * connections + 150 * (kb_count + 1) < 1_024
    assert raised == [(1_024, 1_024)] * 2


@pytest.mark.parametrize("has_tls", [False, True])
def test_an_http_answer_that_lies_unread_is_dropped(
    patient_uploads, start, dial, wait_until, tmp_path, has_tls
):
    authority, pem, context = trustme.CA(), tmp_path / "server.pem", ssl.create_default_context()
    authority.issue_cert("localhost").private_key_and_cert_chain_pem.write_to_path(pem)
    authority.configure_trust(context)
    server = start(http_port=0, read_seconds=0.3, **{"tls_cert": pem, "tls_key": pem} if has_tls else {})
    body, opened = json.dumps({"id": HUGE_ID, "text": ""}).encode(), dial(server.http_url)
    with context.wrap_socket(opened, server_hostname="localhost") if has_tls else opened as deaf:
        deaf.sendall(upload(body, len(body)))
        assert b" 200 " in deaf.recv(100)
        wait_until(lambda: server.pipeline.memory.used == 0)
        assert read_until_closed(deaf) < len(HUGE_ID)


def test_a_single_grpc_answer_that_lies_unread_is_dropped(patient_uploads, start, connect, wait_until):
    server = start(http_port=0, read_seconds=0.2)
    with grpc.insecure_channel(server.target, NARROW) as channel:
        link = channel.unary_stream(f"/{SERVICE_NAME}/LinkText")  # which reads only when it is asked to
        deaf = link(request("", "x" * MIB).SerializeToString())
        wait_until(lambda: scrape(server)["requests_total OK LinkText"] and is_idle(server))
        with pytest.raises(grpc.RpcError, match="UNAVAILABLE"):
            next(deaf)
    assert connect(server).LinkText(request("Oslo")).mentions


@pytest.mark.parametrize("top_k", [0, 99], ids=["an answer", "an error"])
def test_a_streams_last_unread_answer_counts_and_is_dropped_once_others_wait(
    patient_uploads, start, connect, wait_until, top_k
):
    server = start(http_port=0, max_working_bytes=4_000_000, read_seconds=0.1)
    heavy = pb.LinkRequest(id="x" * MIB, text="snow fell", options=pb.LinkOptions(top_k=top_k))
    deaf = connect(server, *NARROW).Link(iter([heavy]))
    wait_until(lambda: MIB < scrape(server)["working_bytes"] < 1.1 * MIB)
    assert next(connect(server).Link(iter([heavy]), timeout=60)).id == heavy.id
    with pytest.raises(grpc.RpcError, match="UNAVAILABLE"):
        next(deaf)
    wait_until(lambda: is_idle(server))


def test_a_stream_keeps_no_request_whose_answer_lies_unread(start, connect, wait_until):
    server, earlier = start(http_port=0), alive(GrpcExchange)
    deaf = connect(server, *NARROW).Link(iter([request("", "x" * MIB)]))
    wait_until(lambda: scrape(server)["requests_total OK Link"] and alive(GrpcExchange) <= earlier)
    assert len(next(deaf).id) == MIB


def test_a_streams_unread_answers_count_and_give_way_when_others_wait(
    patient_uploads, start, connect, wait_until
):
    server = start(http_port=0, max_working_bytes=10_000_000, max_pending_bytes=10**9, read_seconds=0.5)
    heavy = request("snow fell", "x" * MIB)
    deaf = connect(server, *NARROW).Link(iter([heavy] * 10))
    wait_until(lambda: scrape(server)["requests_total CANCELLED Link"])
    assert connect(server).LinkText(heavy, timeout=60).id == heavy.id
    with pytest.raises(grpc.RpcError, match="lay unread"):
        list(deaf)
    wait_until(lambda: is_idle(server))
