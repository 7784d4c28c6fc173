"""int8 for models other than the packaged one."""

import json
import shutil

import numpy as np
import pytest
import torch

from nerlink.errors import InputError
from nerlink.model.folder import load_model
from nerlink.model.int8.layouts import layout_of
from nerlink.model.int8.networks import int8_encoders
from nerlink.model.int8_fitness import suits_int8
from nerlink.model.weights import Weights
from nerlink.storage.folders import write_manifest
from nerlink_export.export import export_model
from nerlink_export.weights import halved, quantized
from nerlink_training.checkpoint import Checkpoint, dequantized, save_weights

TEXT = "Ada Brook met Tom Reed in Marlow."


def states_of(model):
    return model.encode(model.windows(model.tokenizer.read(TEXT), None))[0].states


def test_a_model_with_no_large_matrix_runs_in_int8(world):
    rounded, exact = (load_model(world.model, int8=int8) for int8 in (True, False))
    assert rounded.precision == "int8" and rounded.settings.suits_int8
    assert 0 < np.abs(states_of(rounded) - states_of(exact)).max() < 0.1


def test_one_with_a_huge_channel_stays_in_float32_unless_int8_is_asked_for(world, tmp_path):
    checkpoint = Checkpoint.load(world.run)
    encoder = checkpoint.network.text_encoders[0].pretrained
    # The layer reads nothing from that channel, and its norm takes it out again; only the rounding sees it.
    layer = encoder.encoder.layer[0]
    layer.attention.output.LayerNorm.bias.data[0] += 1000
    layer.intermediate.dense.bias.data -= 1000 * layer.intermediate.dense.weight.data[:, 0]
    layer.output.dense.bias.data[0] -= 1000
    checkpoint.save(tmp_path / "run")
    export_model(tmp_path / "run", tmp_path / "model")
    assert [load_model(tmp_path / "model", int8=int8).precision for int8 in (None, True)] == [
        "float32",
        "int8",
    ]


def test_tuning_of_less_than_a_step_is_not_rounded_away(world, tmp_path, monkeypatch):
    monkeypatch.setattr("nerlink_export.weights._LEAST_QUANTIZED", 500)
    model = load_model(world.model)
    start = dequantized(quantized(Checkpoint.load(world.run).network.copy_weights()))
    start = {name: each for name, each in start.items() if not name.endswith(".scale")}
    generator, tuned = torch.Generator().manual_seed(0), dict(start)
    for name, matrix in start.items():
        if ".encoder.layer." in name and matrix.ndim == 2:
            largest = matrix.abs().amax(dim=1, keepdim=True)
            change = torch.rand(matrix.shape, generator=generator) * 0.4 * largest / 127
            tuned[name] = matrix + change * (matrix.abs() < 0.99 * largest)

    def states(name, weights):
        folder = shutil.copytree(world.model, tmp_path / name)
        save_weights(halved(weights), folder)
        stored = Weights(folder / "weights.safetensors")
        encoder = int8_encoders(folder, model.settings, stored, 1, int8=True, small=False)[
            "mention_encoder"
        ]()
        return encoder(np.arange(5, 25), np.zeros(20, int), np.array([20]))[0]

    assert not np.array_equal(states("start", start), states("tuned", tuned))


def test_an_encoder_that_the_kernels_cannot_compute_runs_in_float32(world, tmp_path):
    folder, settings = shutil.copytree(world.model, tmp_path / "model"), load_model(world.model).settings
    blueprint = json.loads((folder / "blueprint.json").read_bytes())
    config = blueprint["encoder"]
    for change in ({"hidden_act": "relu"}, {"num_attention_heads": 8}, {"model_type": "deberta-v2"}):
        assert layout_of(config) and not layout_of(config | change)
    (folder / "blueprint.json").write_text(json.dumps(blueprint | {"encoder": config | change}))
    write_manifest(folder, "model", 3, settings=settings.model_dump(mode="json"))
    assert load_model(folder).precision == "float32" and not suits_int8(folder, settings)
    with pytest.raises(InputError, match="int8 is only for"):
        load_model(folder, int8=True)
