"""Ten times capacity, and callers who take more than their share. Gates stand in for slowness."""

import itertools
import threading
from collections import Counter
from contextlib import suppress
from queue import SimpleQueue

import grpc
from tests.server.probes import MIB, fetch, is_idle, reason_of, request, resident_bytes, scrape, settled

from nerlink_client.v1 import linker_pb2 as pb
from nerlink_server.admission import is_large
from nerlink_server.settings import CAPACITY_OF_DEVICE

PLACES = CAPACITY_OF_DEVICE["cpu"].max_pending_requests
SMALL = "snow fell in Oslo"
NAMELESS = "snow fell all day"
# Ids come back, so they make requests and answers heavy at no cost to the model.
HEAVY_ID = "x" * 9_000


def test_ten_times_capacity_in_single_calls_is_refused_without_waiting(start, tiny, connect, wait_until):
    server = start(http_port=0)
    stub = connect(server)
    tiny.encoder_gate.shut()
    calls = [stub.LinkText.future(request(NAMELESS)) for _ in range(10 * PLACES)]
    wait_until(lambda: sum(call.done() for call in calls) == 9 * PLACES)
    assert {call.code() for call in calls if call.done()} == {grpc.StatusCode.RESOURCE_EXHAUSTED}
    assert fetch(f"{server.http_url}/v1/link", {"text": SMALL})[0] == 429
    assert scrape(server)["pending_requests"] == PLACES

    tiny.encoder_gate.open()
    assert Counter(map(reason_of, calls)) == {"OK": PLACES, "OVERLOADED": 9 * PLACES}
    assert tiny.prepared == PLACES
    assert stub.LinkText(request(SMALL)).mentions
    wait_until(lambda: is_idle(server))


def test_ten_times_capacity_in_streams_is_slowed_within_bounded_memory(start, tiny, connect, wait_until):
    server = start(http_port=0, max_pending_requests=16, max_stream_requests=16)
    stub, sent, enough = connect(server), [0] * 10, threading.Event()

    def endless(stream: int):
        while not enough.is_set():
            sent[stream] += 1
            yield request(NAMELESS, HEAVY_ID)

    before = resident_bytes()
    tiny.encoder_gate.shut()
    streams = [stub.Link(endless(number)) for number in range(10)]
    wait_until(lambda: scrape(server)["waiting_requests"] == 10)
    assert settled(lambda: sum(sent)) * len(HEAVY_ID) < 10 * MIB
    assert server.pipeline.batcher.texts == 12
    assert resident_bytes() - before < 32 * MIB
    single = stub.LinkText.future(request(SMALL))
    wait_until(lambda: server.pipeline.batcher.texts == 13)

    enough.set()
    tiny.encoder_gate.open()
    assert single.result().mentions
    assert [sum(not answer.HasField("error") for answer in stream) for stream in streams] == sent
    wait_until(lambda: is_idle(server))


def test_large_requests_are_bounded_by_bytes_and_leave_room_for_small_ones(start, tiny, connect, wait_until):
    server = start(http_port=0, max_pending_bytes=50_000)
    stub = connect(server)
    tiny.encoder_gate.shut()
    large = [stub.LinkText.future(request(NAMELESS.ljust(25_000))) for _ in range(20)]
    wait_until(lambda: sum(call.done() for call in large) == 18)
    small = stub.LinkText.future(request(SMALL))
    wait_until(lambda: server.pipeline.batcher.texts == 3)
    tiny.encoder_gate.open()
    assert Counter(map(reason_of, [*large, small])) == {"OK": 3, "OVERLOADED": 18}


def test_large_requests_that_wait_in_streams_are_bounded_together(
    start, tiny, connect, wait_until, monkeypatch
):
    monkeypatch.setattr("nerlink_server.link_stream.MAX_PARKED_BYTES", 60_000)
    server = start(max_pending_bytes=1)
    stub = connect(server)
    tiny.encoder_gate.shut()
    streams = [stub.Link(iter([request(NAMELESS.ljust(25_000))])) for _ in range(6)]
    wait_until(lambda: sum(stream.done() for stream in streams) == 3)
    assert [reason_of(stream) for stream in streams if stream.done()] == ["OVERLOADED"] * 3
    waiting = [stream for stream in streams if not stream.done()]
    tiny.encoder_gate.open()
    assert [len(list(stream)) for stream in waiting] == [1] * 3


def test_streams_past_their_limit_are_refused_until_one_ends(start, connect, wait_until):
    server = start(http_port=0, max_streams=1)
    stub, source = connect(server), SimpleQueue()
    first = stub.Link(iter(source.get, None))
    wait_until(lambda: scrape(server)["open_streams"] == 1)
    assert reason_of(stub.Link(iter([]))) == "OVERLOADED"
    source.put(None)
    assert list(first) == []
    assert next(stub.Link(iter([request(SMALL)]))).mentions


def test_a_long_silent_stream_gives_its_place_to_a_new_one(start, connect, wait_until):
    server = start(http_port=0, max_streams=1, idle_seconds=1)
    stub, source = connect(server), SimpleQueue()
    leaked = stub.Link(iter(source.get, None))
    wait_until(lambda: scrape(server)["open_streams"] == 1)

    def is_answered() -> bool:
        with suppress(grpc.RpcError):
            return bool(next(stub.Link(iter([request(SMALL)]))).mentions)
        return False

    wait_until(is_answered)
    assert reason_of(leaked) == "OVERLOADED"
    source.put(None)


def test_a_client_that_stops_reading_stalls_only_itself(start, tiny, connect, wait_until):
    server = start(http_port=0, max_pending_requests=4, max_stream_requests=8)
    narrow = connect(server, ("grpc.http2.bdp_probe", 0))  # or the client's gRPC would read ahead for long
    deaf = narrow.Link(itertools.repeat(request(NAMELESS, HEAVY_ID)))
    wait_until(lambda: tiny.finished >= 8)
    settled(lambda: tiny.finished)
    wait_until(lambda: scrape(server)["pending_requests"] == 0)
    assert tiny.finished < 200
    for stub in (narrow, connect(server)):
        assert stub.LinkText(request(SMALL)).mentions
        assert next(stub.Link(iter([request(SMALL)]))).mentions
    stalled_at = tiny.finished
    assert len(list(itertools.islice(deaf, stalled_at + 20))) == stalled_at + 20
    deaf.cancel()
    wait_until(lambda: is_idle(server))


def test_ranking_huge_documents_does_not_hold_up_a_small_one(start, tiny, connect, wait_until):
    stub = connect(start())
    tiny.passes_ranking_gate = SMALL.__eq__
    tiny.ranking_gate.shut()
    huge = [stub.LinkText.future(request(NAMELESS.ljust(100_000))) for _ in range(4)]
    wait_until(lambda: len(tiny.ranking_gate.arrived) == 2)
    assert stub.LinkText(request(SMALL)).mentions
    assert not any(call.done() for call in huge)


def test_ranking_short_texts_with_many_spans_does_not_hold_up_a_small_one(start, tiny, connect, wait_until):
    stub = connect(start())
    tiny.passes_ranking_gate = SMALL.__eq__
    tiny.ranking_gate.shut()
    dense = pb.LinkRequest(text=NAMELESS, given_spans=pb.SpanList(spans=[pb.Span(start=0, end=4)] * 1_000))
    assert not is_large(dense.ByteSize())
    calls = [stub.LinkText.future(dense) for _ in range(2)]
    wait_until(lambda: len(tiny.ranking_gate.arrived) == 2)
    assert stub.LinkText(request(SMALL), timeout=30).mentions
    assert not any(call.done() for call in calls)


def test_a_bulk_streams_backlog_does_not_hold_up_another_caller(
    start, tiny, connect, wait_until, monkeypatch
):
    server = start(batch_tokens=32)
    stub, batches, finish = connect(server), [], tiny.finish_many

    def note(jobs, *arguments):
        batches.append([job.tokens.text for job in jobs])
        return finish(jobs, *arguments)

    monkeypatch.setattr(tiny, "finish_many", note)
    tiny.encoder_gate.shut()
    bulk = stub.Link(itertools.repeat(request(NAMELESS), 60))
    wait_until(lambda: server.pipeline.batcher.texts == 60)
    small = stub.LinkText.future(request(SMALL))
    wait_until(lambda: server.pipeline.batcher.texts == 61)
    tiny.encoder_gate.open()
    assert small.result(30).mentions and len(list(bulk)) == 60
    assert SMALL in batches[1] and len(batches[1]) == 4
