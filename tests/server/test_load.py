"""Batching, backpressure and faults, with the encoder held at a gate so that nothing depends on timing."""

import itertools

import grpc
import pytest
from tests.server.probes import settled

from nerlink_client.v1 import linker_pb2 as pb

FIRST = "Rain fell in Dublin."
HUGE = "The talks in Geneva went on for another day. " * 250


def request(text: str) -> pb.LinkRequest:
    return pb.LinkRequest(id=text[:30], text=text)


@pytest.fixture
def busy(start_gated, gated, connect, wait_until):
    """Starts a server whose encoder is held up by one call."""
    calls = []  # gRPC cancels a call that is no longer referenced

    def start(**settings):
        server = start_gated(**settings)
        stub = connect(server)
        calls.append(stub.LinkText.future(request(FIRST)))
        wait_until(lambda: gated.batches)
        return server, stub

    return start


def test_a_lone_text_runs_at_once_and_those_that_wait_share_a_batch(busy, gated, wait_until):
    server, stub = busy()
    texts = [f"Snow fell in {city}." for city in ("Oslo", "Riga", "Bern")]
    streams = [stub.Link(iter([request(text)])) for text in texts]
    wait_until(lambda: server.pipeline.batcher.texts == 4)
    gated.gate.set()
    assert [response.id for stream in streams for response in stream] == texts
    assert [sorted(batch) for batch in gated.batches] == [[FIRST], sorted(texts)]


def test_a_huge_document_does_not_hold_up_a_small_one(start, tiny, connect, wait_until):
    server = start(batch_tokens=1_024, max_pending_bytes=1)
    stub, encode = connect(server), tiny.encode
    tiny.encode = lambda windows: (
        (len(windows[0]) > 50 and tiny.ranking_gate.hold(windows)) or encode(windows)
    )
    tiny.passes_ranking_gate = lambda _: True
    tiny.ranking_gate.shut()
    huge = stub.LinkText.future(request(HUGE))
    wait_until(lambda: tiny.ranking_gate.arrived)
    assert stub.LinkText(request("Snow fell in Oslo.")).mentions and not huge.done()
    assert sum(map(len, tiny.ranking_gate.arrived[0])) <= 1_024
    tiny.ranking_gate.open()
    assert huge.result().mentions


def test_a_full_server_refuses_calls_slows_streams_and_recovers(busy, gated, wait_until):
    server, stub = busy(max_pending_requests=3)
    stream = stub.Link(request(f"Day {day} in Oslo.") for day in range(10))
    wait_until(lambda: server.pipeline.batcher.texts == 3)
    with pytest.raises(grpc.RpcError) as caught:
        stub.LinkText(request(FIRST))
    assert caught.value.code() == grpc.StatusCode.RESOURCE_EXHAUSTED
    assert server.pipeline.batcher.texts == 3
    gated.gate.set()
    assert [response.error.reason for response in stream] == [""] * 10
    assert stub.LinkText(request(FIRST)).mentions


def test_an_endless_stream_takes_only_its_share(busy, gated, wait_until):
    server, stub = busy(max_stream_requests=2)
    stream = stub.Link(itertools.repeat(request("Snow fell in Oslo.")))
    wait_until(lambda: server.pipeline.batcher.texts == 3)
    other = stub.LinkText.future(request(FIRST))
    wait_until(lambda: server.pipeline.batcher.texts == 4)
    assert settled(lambda: server.pipeline.batcher.texts) == 4
    stream.cancel()
    gated.gate.set()
    assert other.result().mentions


def test_a_text_that_breaks_the_encoder_fails_alone_and_is_not_logged(busy, gated, wait_until, caplog):
    server, stub = busy()
    gated.poison = "A secret from Oslo."
    stream = stub.Link(map(request, ["Snow in Riga.", gated.poison, "Sun in Bern."]))
    wait_until(lambda: server.pipeline.batcher.texts == 4)
    gated.gate.set()
    errors = {response.id: response.error for response in stream}
    assert len(gated.batches[1]) == 3
    assert {name: error.reason for name, error in errors.items()} == {
        "Snow in Riga.": "",
        gated.poison: "LINKING_FAILED",
        "Sun in Bern.": "",
    }
    assert errors[gated.poison].code == grpc.StatusCode.INTERNAL.value[0]
    assert [record.error for record in caplog.records] == ["RuntimeError"]
    assert "secret" not in str(vars(caplog.records[0])) + errors[gated.poison].message


def test_cancelled_and_expired_work_never_reaches_the_encoder(busy, gated, wait_until):
    server, stub = busy()
    calls = [stub.Link(map(request, ["Oslo.", "Riga."])), stub.LinkText.future(request("Bern."))]
    wait_until(lambda: server.pipeline.batcher.texts == 4)
    for call in calls:
        call.cancel()
    with pytest.raises(grpc.RpcError) as caught:
        stub.LinkText(request("Rome."), timeout=0.1)
    assert caught.value.code() == grpc.StatusCode.DEADLINE_EXCEEDED
    stub.GetInfo(pb.GetInfoRequest())  # by now the server has seen the expired call
    wait_until(lambda: server.pipeline.admission.requests == 1)
    gated.gate.set()
    stub.LinkText(request("Last."))
    assert gated.batches == [[FIRST], ["Last."]]
    wait_until(lambda: server.pipeline.admission.requests == 0)  # the first text may still be in ranking
