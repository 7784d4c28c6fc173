import random
from dataclasses import replace
from unittest import mock

import numpy as np
import onnx
import pytest
from tests.training.tiny import ENTITIES

from nerlink.model.folder import load_model
from nerlink_export.export import export_model
from nerlink_training.checkpoint import Checkpoint

WORDS = " ".join(f"{entity['name']} {entity['description']}" for entity in ENTITIES).split()
TEXTS = [" ".join(random.Random(seed).choices(WORDS, k=1 + seed % 9)) for seed in range(60)]


@pytest.fixture(scope="module")
def folder(world, tmp_path_factory):
    folder = tmp_path_factory.mktemp("meaning") / "model"
    with mock.patch("nerlink_export.weights._LEAST_QUANTIZED", 500):  # the tiny model has no large matrix
        export_model(world.run, folder)
    return folder


@pytest.fixture(params=["kernel", "graph"])
def encoder(request, folder):
    encoder = load_model(folder).meaning_encoder
    return encoder if request.param == "kernel" else replace(encoder, open_packed=lambda: None)


def test_every_product_with_a_weight_is_computed_in_integers(folder):
    graph = onnx.load(folder / "meaning_encoder.onnx", load_external_data=False).graph
    operators = [node.op_type for node in graph.node]
    # One layer has six matrices, and attention multiplies activations twice.
    assert (operators.count("MatMulIntegerToFloat"), operators.count("MatMul")) == (6, 2)


def test_the_vectors_are_close_to_those_of_the_checkpoint(world, encoder):
    expected = Checkpoint.load(world.run).model().meaning_encoder.embed(TEXTS)
    found = encoder.embed(TEXTS)
    assert np.vecdot(expected, found).min() > 0.999
    assert (expected @ found.T).min() < 0.99


def test_a_vector_does_not_depend_on_its_batch(encoder):
    alone = np.concatenate([encoder.embed([text]) for text in TEXTS])
    assert np.allclose(encoder.embed(TEXTS), alone, rtol=0, atol=1e-6)
    assert np.allclose(encoder.embed(TEXTS[::-3]), alone[::-3], rtol=0, atol=1e-6)
