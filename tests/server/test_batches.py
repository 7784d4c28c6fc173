"""What waits is linked together. A GPU's budgets are tested here on the CPU."""

import itertools

import pytest
from tests.server.probes import request
from tests.server.tiny_encoder import TinyLinker

from nerlink_client.v1 import linker_pb2 as pb
from nerlink_server.settings import ServerSettings

PARAGRAPH = "rain fell all day " * 25


@pytest.fixture(params=["cpu", "cuda"])
def tiny(linker, request):
    return TinyLinker(linker, request.param)


def test_a_streams_waiting_texts_are_encoded_and_ranked_in_full_batches(start, tiny, connect, wait_until):
    server = start()
    stub = connect(server)
    limits = stub.GetInfo(pb.GetInfoRequest()).limits
    budget, at_once = {"cpu": (2_048, 1), "cuda": (16_384, 2)}[tiny.model.device]
    assert limits.batch_tokens == budget
    tiny.encoder_gate.shut()
    holding = []
    for count in range(1, at_once + 1):
        holding.append(stub.LinkText.future(request(PARAGRAPH)))
        wait_until(lambda count=count: len(tiny.encoder_gate.arrived) == count)
    stream = stub.Link(itertools.repeat(request(PARAGRAPH), limits.max_stream_requests))
    wait_until(lambda: server.pipeline.batcher.texts == at_once + limits.max_stream_requests)
    tokens, ranked, finish = [], [], tiny.finish_many
    tiny.encoder_gate.hold = lambda batch: tokens.append(sum(map(len, batch)))
    tiny.finish_many = lambda jobs, *more: ranked.append(len(jobs)) or finish(jobs, *more)
    tiny.encoder_gate.open()
    assert len(list(stream)) == limits.max_stream_requests
    assert 0.8 * budget < max(tokens) <= budget
    assert max(ranked) * len(tiny.prepare(PARAGRAPH).windows[0]) == max(tokens)


def test_limits_follow_the_workers_unless_they_are_set(tiny):
    one, many = (ServerSettings(workers=count).capacity_on(tiny.model.device) for count in (1, 16))
    assert many.max_stream_requests >= 2 * one.max_stream_requests and many.batch_tokens == one.batch_tokens
    chosen = ServerSettings(workers=16, concurrent_batches=3, max_stream_requests=5)
    capacity = chosen.capacity_on(tiny.model.device)
    assert (capacity.concurrent_batches, capacity.max_stream_requests) == (3, 5)
