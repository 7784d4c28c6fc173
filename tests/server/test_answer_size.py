"""The limit on an answer, and the memory that admitted requests take."""

import asyncio
import json

import pytest
from tests.server.probes import fetch, is_idle, reason_of, request, scrape

from nerlink import Linker, LinkOptions
from nerlink.formats import nif
from nerlink.results import LinkedEntity
from nerlink_client.document_form import document_record
from nerlink_client.protocol import MAX_ANSWER_BYTES
from nerlink_client.v1 import linker_pb2 as pb
from nerlink_server.answer_size import AnswerForecast, bytes_of_mentions
from nerlink_server.memory_budget import Hold, MemoryBudget

EXPLAINED = pb.LinkOptions(top_k=32, explain=True)
NOTES = {"notes": "x" * 100_000}


def repeated(text: str, count: int, options=None) -> pb.LinkRequest:
    spans = pb.SpanList(spans=[pb.Span(start=0, end=len(text))] * count)
    return pb.LinkRequest(text=text, given_spans=spans, options=options or pb.LinkOptions(min_confidence=0))


def give_notes(monkeypatch, linker: Linker, has_notes) -> None:
    plain = type(linker.kb).linked_entity

    def with_notes(kb, *arguments) -> LinkedEntity:
        entity = plain(kb, *arguments)
        return LinkedEntity(entity.id, entity.name, entity.ner_class, "", NOTES if has_notes(entity) else {})

    monkeypatch.setattr(type(linker.kb), "linked_entity", with_notes)


@pytest.mark.parametrize(
    "message",
    [repeated("lamp", 50_000, EXPLAINED), pb.LinkRequest(text="Oslo, " * 20_000, options=EXPLAINED)],
    ids=["spans", "text"],
)
def test_too_large_an_answer_is_refused_before_the_work(start, tiny, connect, message):
    call = connect(start()).LinkText.future(message)
    assert reason_of(call) == "LIMIT_EXCEEDED" and f"{MAX_ANSWER_BYTES:,}" in call.details()
    assert tiny.encoded == tiny.finished == 0


def test_the_tokens_of_a_batch_are_bounded_together(start, tiny, connect, monkeypatch):
    monkeypatch.setattr("nerlink_server.linking._MOST_BATCH_TOKENS", 100)
    stub, documents = connect(start()), [request("." * 50)] * 3
    assert reason_of(stub.LinkBatch.future(pb.LinkBatchRequest(documents=documents))) == "LIMIT_EXCEEDED"
    assert tiny.encoded == 0
    assert len(stub.LinkBatch(pb.LinkBatchRequest(documents=documents[:2])).documents) == 2


def test_large_attributes_count(start, tiny, connect, monkeypatch):
    give_notes(monkeypatch, tiny, lambda _: True)
    stub = connect(start())
    assert reason_of(stub.LinkText.future(repeated("Paris", 700))) == "LIMIT_EXCEEDED"
    assert tiny.encoded == 0
    assert stub.LinkText(repeated("Paris", 7)).mentions[6].entity.attributes == NOTES
    assert stub.GetEntities(pb.GetEntitiesRequest(ids=["Paris"])).entities[0].attributes == NOTES


def test_one_large_entity_named_often_is_refused_before_it_is_written(start, tiny, connect, monkeypatch):
    named = tiny.link("Paris", [(0, 5)], LinkOptions(min_confidence=0))[0].entity
    give_notes(monkeypatch, tiny, lambda entity: entity.id == named.id)
    monkeypatch.delattr("nerlink_server.grpc_exchange.GrpcExchange.answer")
    assert reason_of(connect(start()).LinkText.future(repeated("Paris", 5_000))) == "LIMIT_EXCEEDED"


def test_the_uri_that_each_phrase_of_nif_repeats_counts(start, tiny):
    turtle = nif.write_nif([nif.NifContext(f"urn:{'x' * 200_000}", "Oslo, " * 1_000)])
    assert fetch(f"{start(http_port=0).http_url}/nif", turtle.encode())[0] == 413
    assert tiny.encoded == 0


@pytest.mark.parametrize("options", [{}, {"top_k": 3}, {"top_k": 3, "explain": True}], ids=str)
def test_the_counted_size_is_near_the_real_one(linker, options):
    text, spans = "From Paris to London.", [(5, 10), (14, 20)] * 20
    chosen = LinkOptions(min_confidence=0, **options)
    mentions = linker.link(text, spans, chosen)
    real = len(json.dumps(document_record("", "", mentions)))
    assert bytes_of_mentions(mentions, 0) == pytest.approx(real, rel=0.35)
    assert AnswerForecast().bytes_of(linker.prepare(text, spans, chosen), 0) == pytest.approx(real, rel=0.35)


def test_texts_wait_for_memory_and_short_ones_pass_them(start, tiny, connect, wait_until):
    server = start(http_port=0, max_working_bytes=20_000_000)
    stub = connect(server)
    tiny.encoder_gate.shut()
    calls = [stub.LinkText.future(request("." * 12_000)) for _ in range(5)]
    wait_until(lambda: scrape(server)["pending_requests"] == 5)
    calls.append(stub.LinkText.future(request("Oslo")))
    wait_until(lambda: server.pipeline.batcher.texts == 2 and len(tiny.encoder_gate.arrived) == 2)
    assert 30_000_000 < scrape(server)["working_bytes"] < 50_000_000
    tiny.encoder_gate.open()
    assert list(map(reason_of, calls)) == ["OK"] * 6
    wait_until(lambda: is_idle(server))


@pytest.mark.parametrize("granted_first", [False, True])
async def test_a_cancelled_wait_for_memory_passes_its_turn_on(granted_first):
    budget = MemoryBudget(100)
    holder, leaver, last = (Hold(budget) for _ in range(3))
    await holder.take(500, "a")
    leaving, waiting = (asyncio.create_task(hold.take(40, "b")) for hold in (leaver, last))
    await asyncio.sleep(0)
    assert holder.is_awaited
    for step in (holder.release, leaving.cancel) if granted_first else (leaving.cancel, holder.release):
        step()
    await asyncio.wait_for(waiting, 60)
    assert budget.used == 40
