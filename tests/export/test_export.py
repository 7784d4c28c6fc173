import hashlib
import json
import shutil

import numpy as np
import pytest
import torch
from tests.training.tiny import STAGE, same_weights

from nerlink.errors import InputError
from nerlink.model.folder import load_model
from nerlink.model.weights import locate_tensors
from nerlink_cli.main import main
from nerlink_export import parity, weights
from nerlink_export.export import export_model
from nerlink_export.graphs import sample_inputs
from nerlink_export.parity import ParityError
from nerlink_training.checkpoint import Checkpoint, dequantized
from nerlink_training.networks.pooled import SpanClassifier
from nerlink_training.networks.ranker import Ranker


def contents(folder) -> dict[str, bytes]:
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_the_manifest_has_a_checksum_for_every_file(world):
    files = contents(world.model)
    manifest = json.loads(files.pop("manifest.json"))
    assert manifest["files"] == {name: hashlib.sha256(data).hexdigest() for name, data in files.items()}
    assert {"mention_encoder.onnx", "ner_classifier.onnx", "entity_encoder.onnx", "tokenizer.json"} < set(
        files
    )
    assert load_model(world.model).settings == Checkpoint.load(world.run).settings


@pytest.mark.parametrize("name", ["weights.safetensors", "ner_classifier.onnx"])
def test_a_damaged_file_is_refused(world, tmp_path, name):
    path = shutil.copytree(world.model, tmp_path / "model") / name
    path.write_bytes(path.read_bytes()[:-1])
    with pytest.raises(InputError, match=f"{name} is missing or damaged"):
        load_model(tmp_path / "model")


def test_float32_is_exact_and_int8_is_smaller_and_close(world, tmp_path, monkeypatch):
    monkeypatch.setattr(weights, "_LEAST_QUANTIZED", 500)  # the tiny model has no large matrix
    checkpoint = Checkpoint.load(world.run)
    inputs = sample_inputs(checkpoint.network, "mention_encoder", batch=3, length=20)
    expected, _ = checkpoint.network.run("mention_encoder", **inputs)
    errors, sizes = {}, {}
    for kind in ("float32", "int8"):
        assert main(["export", str(world.run), "--out", str(tmp_path / kind), "--weights", kind]) == 0
        states, _ = load_model(tmp_path / kind, int8=False).run("mention_encoder", **inputs)
        errors[kind] = np.abs(states - expected).max()
        sizes[kind] = (tmp_path / kind / "weights.safetensors").stat().st_size

    assert errors["float32"] < 1e-4 < errors["int8"] < 0.2
    assert sizes["int8"] < 0.4 * sizes["float32"]
    assert same_weights(Checkpoint.load(tmp_path / "float32"), checkpoint)
    stored, _ = Checkpoint.load(tmp_path / "int8").network.run("mention_encoder", **inputs)
    assert np.allclose(stored, states, atol=1e-4)


def test_export_does_not_round_a_little_tuning_away(world, tmp_path, monkeypatch):
    monkeypatch.setattr(weights, "_LEAST_QUANTIZED", 500)
    stages = [STAGE | {"max_steps": 2, "learning_rate": 1e-4}]
    tuned = world.train(tmp_path / "run", init=str(world.model), encoder=None, model=None, stages=stages)
    export_model(tmp_path / "run", tmp_path / "model")
    stored = Checkpoint.load(tmp_path / "model").network.weights()
    layers = {
        name: each for name, each in tuned.network.weights().items() if ".text.pretrained.encoder." in name
    }
    assert layers and all(torch.allclose(stored[name], each, 1e-3, 1e-6) for name, each in layers.items())
    meaning = locate_tensors(tmp_path / "model" / "meaning.safetensors")
    assert "I8" in {tensor.dtype for tensor in meaning.values()}


def test_each_row_is_quantized_at_its_own_scale():
    matrix = torch.linspace(-1, 1, 10_000) * torch.tensor([[0], [1e-3], [1e3]])
    stored = weights.quantized({"large": matrix, "small": matrix[:, :10]})
    assert (stored["large"].dtype, stored["small"].dtype) == (torch.int8, torch.float32)
    errors = (dequantized(stored)["large"] - matrix).abs().amax(dim=1)
    assert (errors <= matrix.amax(dim=1) / 250).all()


@pytest.mark.parametrize(
    ("frozen_by_tracing", "message"),
    [
        (lambda logits: logits + int(logits.shape[0]), "gives other values"),
        (lambda logits: logits.reshape(int(logits.shape[0]), int(logits.shape[1])), "failed"),
    ],
    ids=["values", "shape"],
)
def test_a_graph_that_only_fits_the_traced_size_leaves_the_old_model_as_it_was(
    world, tmp_path, monkeypatch, frozen_by_tracing, message
):
    out = shutil.copytree(world.model, tmp_path / "model")
    monkeypatch.setattr(SpanClassifier, "forward", lambda self, spans: frozen_by_tracing(self.layers(spans)))
    with pytest.raises(ParityError, match=f"ner_classifier at batch size 1 .*{message}"):
        export_model(world.run, out, int8=False)
    assert list(tmp_path.iterdir()) == [out]
    assert contents(out) == contents(world.model)


def test_other_links_fail_the_command_and_nothing_is_written(world, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(parity, "check_outputs", lambda *_: None)
    forward = Ranker.forward
    monkeypatch.setattr(
        Ranker,
        "forward",
        lambda self, mentions, pairs, owners, slots: tuple(
            logits * (0.0 if torch.onnx.is_in_onnx_export() else 1.0)
            for logits in forward(self, mentions, pairs, owners, slots)
        ),
    )
    assert main(["export", str(world.run), "--out", str(tmp_path / "model")]) == 1
    assert "disagree, so nothing was written: a text of" in capsys.readouterr().err
    assert not list(tmp_path.iterdir())


def test_a_checkpoint_is_not_overwritten_by_its_export(world, tmp_path):
    run = shutil.copytree(world.run, tmp_path / "run")
    with pytest.raises(InputError, match="choose a new or empty folder"):
        export_model(run, run)
    assert same_weights(Checkpoint.load(run), Checkpoint.load(world.run))


@pytest.mark.parametrize("run", ["run", "marked_run"])
def test_float16_weights_are_close_and_pass_the_check_of_the_gpu_graphs(world, tmp_path, monkeypatch, run):
    monkeypatch.setattr(weights, "_LEAST_QUANTIZED", 500)
    source = getattr(world, run)
    assert main(["export", str(source), "--out", str(tmp_path / "model"), "--weights", "float16"]) == 0
    stored = locate_tensors(tmp_path / "model" / "weights.safetensors")
    assert {tensor.dtype for tensor in stored.values()} == {"F16", "F32"}
    original, again = (Checkpoint.load(folder).network.weights() for folder in (source, tmp_path / "model"))
    assert all(torch.allclose(again[name], original[name], rtol=1e-3, atol=1e-6) for name in original)


def test_a_model_that_overflows_in_float16_is_not_written(world, tmp_path):
    checkpoint = Checkpoint.load(world.run)
    checkpoint.network.text_encoders[0].shapes.weight.data *= 1e7
    checkpoint.save(tmp_path / "run")
    with pytest.raises(ParityError, match="mention_encoder gives other values in float16"):
        export_model(tmp_path / "run", tmp_path / "model", float16=True)
    assert not (tmp_path / "model").exists()
