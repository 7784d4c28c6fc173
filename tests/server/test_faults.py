"""Faults of one text, and of the encoder as a whole."""

import logging
import threading
import time
from dataclasses import replace
from queue import SimpleQueue

import grpc
import numpy as np
import pytest
from grpc_health.v1 import health_pb2, health_pb2_grpc
from tests.server.probes import fetch, is_idle, is_serving, reason_of, request, scrape
from tests.server.tiny_encoder import Gate

from nerlink import NerlinkError
from nerlink_server.lane import Lane
from nerlink_server.linking import InterruptedBatchError

GOOD, POISON = "snow fell in Oslo", "secret rain fell on Oslo and Riga and Bern"


class Panic(BaseException):
    """As a panic in the tokenizer's Rust arrives."""


def fail_with(error):
    def fail(*_, **__):
        raise error

    return fail


def reasons_beside_the_poison(server, tiny, stub, wait_until) -> list[str]:
    """One batch holds the poison, which is second, and four good texts of its stream."""
    tiny.encoder_gate.shut()
    holding = stub.LinkText.future(request(GOOD))
    wait_until(lambda: tiny.encoder_gate.arrived)
    stream = stub.Link(request(POISON if number == 1 else GOOD, number) for number in range(5))
    wait_until(lambda: server.pipeline.batcher.texts == 6)
    tiny.encoder_gate.open()
    answers = sorted(stream, key=lambda answer: answer.id)
    assert holding.result().mentions and is_serving(server.target)
    assert all(bool(answer.mentions) != answer.HasField("error") for answer in answers)
    return [answer.error.reason for answer in answers]


@pytest.mark.parametrize("value", [np.nan, np.inf])
@pytest.mark.parametrize("network", ["mention_encoder", "span_encoder"])
def test_a_value_that_is_no_number_fails_only_its_text(
    start, tiny, connect, wait_until, monkeypatch, network, value
):
    server, run = start(), tiny.model.networks.run
    good_length = len(tiny.prepare(GOOD).windows[0])

    def spoil(name, **inputs):
        outputs = run(name, **inputs)
        if name == network == "mention_encoder":
            outputs[0][inputs["mask"].sum(axis=1) > good_length] = value
        elif name == network and len(outputs[0]) > 1:
            outputs[0][-1] = value
        return outputs

    monkeypatch.setattr(tiny.model.networks, "run", spoil)
    assert reasons_beside_the_poison(server, tiny, connect(server), wait_until) == [
        "",
        "LINKING_FAILED",
        "",
        "",
        "",
    ]


@pytest.mark.parametrize(
    "fault", [Panic(POISON), StopIteration(POISON), MemoryError(POISON), "NaN"], ids=repr
)
def test_any_fault_in_ranking_fails_only_its_text(
    start, tiny, connect, wait_until, monkeypatch, caplog, fault
):
    server, finish = start(), tiny.finish_many

    def spoil(jobs, *arguments):
        answers = finish(jobs, *arguments)
        for job, mentions in zip(jobs, answers, strict=True):
            if job.tokens.text == POISON:
                if fault != "NaN":
                    raise fault
                mentions[0] = replace(mentions[0], confidence=float("nan"))
        return answers

    monkeypatch.setattr(tiny, "finish_many", spoil)
    assert reasons_beside_the_poison(server, tiny, connect(server), wait_until) == [
        "",
        "LINKING_FAILED",
        "",
        "",
        "",
    ]
    assert [record.message for record in caplog.records] == ["linking failed"]
    assert "secret" not in str(vars(caplog.records[0]))


def test_a_batch_too_large_for_memory_is_halved_and_fails_nobody(
    start, tiny, connect, wait_until, monkeypatch
):
    server, run = start(), tiny.model.networks.run

    def run_two_at_most(name, **inputs):
        if name == "mention_encoder" and len(inputs["ids"]) > 2:
            raise MemoryError
        return run(name, **inputs)

    monkeypatch.setattr(tiny.model.networks, "run", run_two_at_most)
    assert reasons_beside_the_poison(server, tiny, connect(server), wait_until) == [""] * 5


def assert_down(server, stub):
    assert not is_serving(server.target) and not is_serving(server.health_target)
    assert (
        fetch(f"{server.http_url}/healthz")[0]
        == fetch(f"{server.http_url}/v1/link", {"text": GOOD})[0]
        == 503
    )
    assert scrape(server)["serving"] == 0
    for call in (stub.LinkText.future(request(GOOD)), stub.Link(iter([request(GOOD)]))):
        assert (call.code(), reason_of(call)) == (grpc.StatusCode.UNAVAILABLE, "ENCODER_DOWN")


def test_a_hung_encoder_fails_pending_calls_and_health_until_it_returns(start, tiny, connect, wait_until):
    server = start(http_port=0, health_port=0)
    stub, source = connect(server), SimpleQueue()
    with grpc.insecure_channel(server.health_target) as channel:
        watch = health_pb2_grpc.HealthStub(channel).Watch(health_pb2.HealthCheckRequest())
        states = (health_pb2.HealthCheckResponse.ServingStatus.Name(answer.status) for answer in watch)
        assert next(states) == "SERVING"
        stream = stub.Link(iter(source.get, None))
        wait_until(lambda: scrape(server)["open_streams"])
        tiny.encoder_gate.shut()
        source.put(request(GOOD, "pending"))
        wait_until(lambda: tiny.encoder_gate.arrived)
        server.pipeline.workers.stall_seconds = 0.05  # as a setting, a busy machine would trip it too early
        answer = next(stream)
        assert (answer.id, answer.error.reason) == ("pending", "ENCODER_DOWN")
        assert reason_of(stream) == "ENCODER_DOWN"
        source.put(None)
        assert next(states) == "NOT_SERVING"
        assert_down(server, stub)
        wait_until(lambda: is_idle(server))

        server.pipeline.workers.stall_seconds = 60
        tiny.encoder_gate.open()
        assert next(states) == "SERVING"
        assert stub.LinkText(request(GOOD)).mentions


@pytest.mark.parametrize("stage", ["prepare", "finish"])
@pytest.mark.parametrize("caller_leaves", [False, True])
def test_a_hang_in_any_other_stage_fails_health_too(
    start, tiny, connect, wait_until, monkeypatch, stage, caller_leaves
):
    server = start(http_port=0, health_port=0)
    stub, gate = connect(server), tiny.ranking_gate
    if stage == "prepare":
        prepare = tiny.prepare
        monkeypatch.setattr(tiny, "prepare", lambda *given: gate.hold(given) or prepare(*given))
    gate.shut()
    call = stub.LinkText.future(request(GOOD))
    wait_until(lambda: gate.arrived)
    if caller_leaves:
        call.cancel()
        wait_until(lambda: is_idle(server))
    server.pipeline.workers.stall_seconds = 0.05
    wait_until(lambda: not is_serving(server.target))
    assert caller_leaves or reason_of(call) == "ENCODER_DOWN"
    assert_down(server, stub)
    server.pipeline.workers.stall_seconds = 60
    gate.open()
    wait_until(lambda: is_serving(server.target))
    assert stub.LinkText(request(GOOD)).mentions


def test_ranking_stops_between_passages_once_its_caller_has_left(
    start, tiny, connect, wait_until, monkeypatch
):
    server, finish, gate, endings = start(http_port=0), tiny.finish_many, Gate(), []

    def finish_at_the_gate(jobs, encoded, between_passages):
        try:
            endings.append(finish(jobs, encoded, lambda: gate.hold("passage") or between_passages()))
        except InterruptedBatchError as error:
            endings.append(error)
            raise

    monkeypatch.setattr(tiny, "finish_many", finish_at_the_gate)
    gate.shut()
    call = connect(server).LinkText.future(request("snow fell in Oslo. " * 500))
    wait_until(lambda: gate.arrived)
    call.cancel()
    wait_until(lambda: is_idle(server))
    gate.open()
    wait_until(lambda: endings)
    assert isinstance(endings[0], InterruptedBatchError)


def test_a_long_call_that_makes_progress_does_not_count_as_hung(
    start, tiny, connect, wait_until, monkeypatch
):
    server, finish, enough = start(), tiny.finish_many, threading.Event()

    def finish_slowly(jobs, encoded, between_passages):
        while not enough.wait(0.005):
            between_passages()
        return finish(jobs, encoded)

    monkeypatch.setattr(tiny, "finish_many", finish_slowly)
    call = connect(server).LinkText.future(request(GOOD))
    wait_until(lambda: tiny.encoded)
    (lane,), encoded_at = server.pipeline.batcher.busy_lanes(), time.monotonic()
    wait_until(lambda: lane.last_heard > encoded_at + 0.1)
    enough.set()
    assert call.result().mentions


def test_a_worker_that_fails_outside_any_text_is_replaced(start, connect, wait_until, caplog):
    server = start(http_port=0)
    stub = connect(server)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Lane, "_work", fail_with(KeyError("secret")))
        assert reason_of(stub.LinkText.future(request(GOOD))) == "ENCODER_DOWN"
    wait_until(lambda: scrape(server)["worker_deaths_total"] == 1 and is_serving(server.target))
    assert stub.LinkText(request(GOOD)).mentions
    assert (caplog.records[0].message, caplog.records[0].error) == ("a worker has failed", "KeyError")
    assert "secret" not in str(vars(caplog.records[0]))


def test_a_request_that_ends_worker_after_worker_is_refused(start, connect, wait_until, monkeypatch):
    server, work = start(http_port=0), Lane._work
    stub = connect(server)

    def die_of_poison(lane, linker, batch):
        if any(POISON.encode() in each.body for each, _ in batch.requests):
            raise SystemError
        return work(lane, linker, batch)

    monkeypatch.setattr(Lane, "_work", die_of_poison)
    for deaths in (1, 2, 3):
        assert reason_of(stub.LinkText.future(request(POISON))) == "ENCODER_DOWN"
        wait_until(lambda n=deaths: scrape(server)["worker_deaths_total"] == n and is_serving(server.target))
    assert reason_of(stub.LinkText.future(request(POISON))) == "LINKING_FAILED"
    assert stub.LinkText(request(GOOD)).mentions


def test_an_encoder_that_fails_on_every_text_is_unhealthy_until_it_mends(start, tiny, connect, wait_until):
    server = start(http_port=0, health_port=0)
    stub = connect(server)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(tiny.model.networks, "run", fail_with(RuntimeError("the device is lost")))
        assert [reason_of(stub.LinkText.future(request(GOOD))) for _ in range(3)] == ["LINKING_FAILED"] * 3
        wait_until(lambda: not is_serving(server.target))
        assert_down(server, stub)
    wait_until(lambda: is_serving(server.target))
    assert stub.LinkText(request(GOOD)).mentions


def test_bad_texts_in_a_row_leave_the_server_healthy(start_gated, gated, connect, caplog):
    server = start_gated()
    gated.gate.set()
    stub, gated.poison = connect(server), POISON
    with caplog.at_level(logging.ERROR):
        assert {reason_of(stub.LinkText.future(request(POISON))) for _ in range(7)} == {"LINKING_FAILED"}
    assert {record.message for record in caplog.records} == {"linking failed"}
    assert stub.LinkText(request(GOOD)).mentions


def test_a_model_that_fails_its_warm_up_never_serves(start, tiny, monkeypatch):
    run = tiny.model.networks.run
    monkeypatch.setattr(tiny.model.networks, "run", lambda *a, **k: [each * np.nan for each in run(*a, **k)])
    with pytest.raises(NerlinkError, match=r"warm-up text: .* not numbers"):
        start()
