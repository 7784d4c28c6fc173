"""The GPU's graphs and calls, on the CPU provider. Nothing here runs on a GPU."""

import copy
import gc
import weakref
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

import numpy as np
import onnxruntime
import pytest
from onnx import TensorProto

from nerlink.agreement import Agreement
from nerlink.linker import Linker
from nerlink.model.encoded import EncodedText, HeldStates
from nerlink.model.files import DEFAULT_MODEL
from nerlink.model.onnx import float16
from nerlink.model.onnx.gpu_session import CPU, open_session, probe_inputs
from nerlink.model.onnx.held_batch import HeldBatch
from nerlink.model.onnx.networks import as_on_gpu
from nerlink.model.pooling import TokenSpans, pool_spans
from nerlink_client import Client
from nerlink_evaluation.device_check import sample_texts
from nerlink_server.background import BackgroundServer
from nerlink_server.settings import ServerSettings


@pytest.fixture(scope="module")
def converted():
    return float16.float16_graph(DEFAULT_MODEL / "mention_encoder.onnx")


@pytest.fixture(scope="module")
def halved(linker, converted):
    with mock.patch.object(float16, "float16_graph", return_value=copy.deepcopy(converted)):
        return as_on_gpu(linker.model)


def test_all_six_layers_are_fused_and_all_weights_are_float16(converted):
    operators = Counter(node.op_type for node in converted.graph.node)
    assert (operators["Attention"], operators["BiasGelu"], operators["SkipLayerNormalization"]) == (6, 6, 12)
    assert not operators["Softmax"]
    assert {each.data_type for each in converted.graph.initializer} == {
        TensorProto.FLOAT16,
        TensorProto.INT64,
    }


def test_the_links_are_those_of_float32_on_a_kb_built_in_float32(linker, exact, halved):
    assert halved.networks.precisions == {"mention_encoder": "float16"}
    assert halved.version == linker.model.version
    agreement = Agreement()
    for text in sample_texts(3).values():
        agreement.add(exact.link(text), Linker(halved, linker.kb).link(text))
    assert agreement.mentions > 40
    assert len(agreement.differences) <= 1  # a close call may fall either way on another processor
    assert 0 < agreement.largest_confidence_gap < 0.05


def test_the_cpu_rounds_between_operators_only_when_it_is_made_to(converted, halved):
    inputs = {name: values for name, values in probe_inputs(30_000).items() if name != "classes"}
    session = open_session(converted.SerializeToString(), CPU, onnxruntime.SessionOptions())
    unrounded, rounded = session.run(None, inputs)[0], halved.run("mention_encoder", **inputs)[0]
    assert 5e-4 < np.linalg.norm(rounded - unrounded) / np.linalg.norm(unrounded) < 1e-2


def test_calls_side_by_side_get_their_own_outputs_whatever_the_shape_and_layout(exact, halved):
    probe = probe_inputs(30_000)
    calls = [
        {name: probe[name][:rows, :length] for name in ("ids", "shapes", "mask")}
        for rows, length in ((1, 2), (3, 5), (2, 17), (1, 32))
    ]
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda inputs: halved.run("mention_encoder", **inputs), calls))
    for inputs, found in zip(calls, results, strict=True):
        for ours, theirs in zip(found, exact.model.run("mention_encoder", **inputs), strict=True):
            assert (ours.shape, ours.dtype) == (theirs.shape, theirs.dtype)
            assert np.linalg.norm(ours - theirs) < 0.02 * np.linalg.norm(theirs)


def test_states_stay_on_the_device_and_only_the_spans_means_come_back(exact, halved):
    def pooled(model):
        jobs = [exact.prepare(text, [(0, 1)]) for text in ("We flew to Oslo.", "Lisbon, Porto. " * 66, " ")]
        encoded, spans = iter(model.encode([window for job in jobs for window in job.windows])), []
        for job in jobs:
            text = EncodedText(job.tokens, job.windows, [next(encoded) for _ in job.windows])
            assert all(isinstance(each.states, HeldStates) == (model is halved) for each in text.encoded)
            # Some pass from one window into the next, and some are longer than what is pooled.
            first = np.arange(max(len(job.tokens), 1))
            spans.append(TokenSpans(text, first, np.minimum(first + 1 + first % 40, len(first))))
        return pool_spans(spans)

    ours, theirs = pooled(halved), pooled(exact.model)
    assert (np.linalg.norm(ours - theirs, axis=1) < 0.02 * np.linalg.norm(theirs, axis=1)).all()


def test_workers_pool_states_that_stay_in_the_process_with_the_device(linker, halved, wait_until):
    owner, text = Linker(halved, linker.kb), "Kenya and Brazil signed the accord in Geneva."
    settings = ServerSettings(port=0, workers=2, shared_encoder=True)
    with BackgroundServer(owner, settings) as server, Client(server.target) as client:
        with mock.patch.object(HeldBatch, "sums", autospec=True, side_effect=HeldBatch.sums) as sums:
            found = client.link(text)
        assert sums.call_count == 2  # the windows' means, and then the spans'
        held = weakref.ref(sums.call_args.args[0])
        del sums
        wait_until(lambda: gc.collect() is not None and held() is None)
    assert [(m.start, m.entity.id) for m in found] == [(m.start, m.entity.id) for m in owner.link(text)]
    assert len(found) == 3
