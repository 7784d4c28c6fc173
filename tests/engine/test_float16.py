"""The GPU's graphs and calls, on the CPU provider. Nothing here runs on a GPU."""

import copy
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

import numpy as np
import onnxruntime
import pytest
from onnx import TensorProto

from nerlink.agreement import Agreement
from nerlink.linker import Linker
from nerlink.model.files import DEFAULT_MODEL
from nerlink.model.folder import load_model
from nerlink.model.onnx import float16
from nerlink.model.onnx.gpu_session import CPU, open_session, probe_inputs
from nerlink.model.onnx.networks import as_on_gpu
from nerlink_evaluation.device_check import sample_texts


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


def test_the_links_are_those_of_float32_on_a_kb_built_in_float32(linker, halved):
    assert halved.networks.precisions == {"mention_encoder": "float16"}
    assert halved.version == linker.model.version
    agreement, exact = Agreement(), Linker(load_model(int8=False), linker.kb)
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


def test_calls_side_by_side_get_their_own_outputs_whatever_the_shape_and_layout(linker, halved):
    probe = probe_inputs(30_000)
    calls = [
        {name: probe[name][:rows, :length] for name in ("ids", "shapes", "mask")}
        for rows, length in ((1, 2), (3, 5), (2, 17), (1, 32))
    ]
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda inputs: halved.run("mention_encoder", **inputs), calls))
    for inputs, found in zip(calls, results, strict=True):
        for ours, theirs in zip(found, linker.model.run("mention_encoder", **inputs), strict=True):
            assert (ours.shape, ours.dtype) == (theirs.shape, theirs.dtype)
            assert np.linalg.norm(ours - theirs) < 0.02 * np.linalg.norm(theirs)
