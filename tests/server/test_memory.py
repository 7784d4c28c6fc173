"""Nothing is left behind. The bounds catch a leak of about 1 kB a request, or 12 kB with the real encoder."""

import asyncio
import gc
import random
import string

import grpc
from tests.server.probes import MIB, alive, is_idle, reason_of, request, resident_bytes, scrape

from nerlink_client.v1 import linker_pb2 as pb
from nerlink_client.v1.linker_pb2_grpc import LinkerServiceStub
from nerlink_server.grpc_exchange import GrpcExchange
from nerlink_server.link_stream import LinkStream
from nerlink_server.records import RequestRecord


def fresh_words(chance: random.Random, count: int) -> str:
    return " ".join("".join(chance.choices(string.ascii_lowercase, k=6)) for _ in range(count))


def test_aborted_streams_leave_nothing_and_reach_no_encoder(start, tiny, connect, wait_until):
    server = start(http_port=0, max_pending_requests=40, stall_seconds=3_600)
    tiny.encoder_gate.patience = 3_600
    tiny.encoder_gate.shut()
    holding = connect(server).LinkText.future(request("snow fell"))
    wait_until(lambda: tiny.encoder_gate.arrived)

    async def abort(count: int) -> None:
        """Of each 50 streams, 29 have a text admitted, 11 one that waits for a place, and 10 none."""
        admission = server.pipeline.admission
        async with grpc.aio.insecure_channel(server.target) as channel, asyncio.timeout(600):
            link = LinkerServiceStub(channel).Link
            for _ in range(count // 50):
                calls = [link() for _ in range(50)]
                await asyncio.gather(*(call.write(request("rain fell")) for call in calls[10:]))
                while admission.requests + admission.waiting < 41:
                    await asyncio.sleep(0.005)
                for call in calls:
                    call.cancel()
                while admission.requests + admission.waiting > 1:
                    await asyncio.sleep(0.005)

    asyncio.run(abort(1_000))
    warm = resident_bytes()
    asyncio.run(abort(9_000))
    tiny.encoder_gate.open()
    assert reason_of(holding) == "OK"
    wait_until(lambda: is_idle(server))
    assert resident_bytes() - warm < 8 * MIB
    assert alive(LinkStream) + alive(RequestRecord) < 10
    assert tiny.encoded == 1
    assert scrape(server)["requests_total CANCELLED Link"] >= 29 * 200


def test_a_refused_request_is_let_go_without_the_garbage_collector(start, connect):
    stub = connect(start(max_text_chars=1))
    gc.collect()
    gc.disable()
    earlier = alive(GrpcExchange)  # other tests keep exceptions, whose frames hold their requests
    try:
        assert {reason_of(stub.LinkText.future(request("Oslo"))) for _ in range(20)} == {"LIMIT_EXCEEDED"}
        assert alive(GrpcExchange) - earlier < 5
    finally:
        gc.enable()


def test_memory_is_level_after_20_000_requests_of_random_shapes_and_fresh_words(start, connect, wait_until):
    server, chance = start(http_port=0), random.Random(0)
    stub = connect(server)

    def random_request() -> pb.LinkRequest:
        text = fresh_words(chance, chance.randint(1, 120 if chance.random() < 0.02 else 8))
        message = pb.LinkRequest(id=text[:6], text=text, offset_unit=chance.randrange(4))
        # Ranking takes ten times as long as all the rest, so few texts have names.
        kind = chance.randrange(40)
        if kind == 0:
            message.text = f"{text} {fresh_words(chance, chance.randint(1, 4)).title()}"
            message.options.top_k = chance.randrange(6)
        elif kind < 3:
            message.given_spans.spans.add(start=0, end=6 if kind == 1 else 9_999)
        return message

    def send(count: int) -> int:
        reasons = [answer.error.reason for answer in stub.Link(random_request() for _ in range(count))]
        assert len(reasons) == count and set(reasons) == {"", "INVALID_INPUT"}
        return resident_bytes()

    warm = send(4_000)
    assert send(16_000) - warm < 16 * MIB
    wait_until(lambda: is_idle(server))
    assert alive(RequestRecord) < 10


def test_the_real_encoders_memory_is_level_under_random_shapes(client):
    chance = random.Random(0)

    def send(count: int) -> int:
        texts = (fresh_words(chance, chance.randint(1, 12)) for _ in range(count))
        assert sum(result.error is None for result in client.link_many(texts)) == count
        return resident_bytes()

    client.link("word " * 1_000)  # the largest batch, for which memory is kept
    warm = send(500)
    # Bounded caches take about half of this. Keeping each request's token states would take 80 MiB.
    assert send(2_000) - warm < 24 * MIB
