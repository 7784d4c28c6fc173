"""Writes a model folder from a checkpoint."""

import shutil
from pathlib import Path

from nerlink.model.files import MODEL_FORMAT, MODEL_KIND, RANKER_WEIGHTS, WEIGHTS
from nerlink.model.folder import load_model, read_settings
from nerlink.model.int8_fitness import suits_int8
from nerlink.model.settings import RANKERS, ModelSettings
from nerlink.model.tokenizer_file import write_uncut
from nerlink.model.weights import locate_tensors
from nerlink.storage.folders import MANIFEST, manifest_of, read_manifest, write_manifest, written_aside
from nerlink_export.graphs import write_graph
from nerlink_export.parity import check_float16, check_outputs, check_parity
from nerlink_export.weights import halved, quantized
from nerlink_training.checkpoint import Checkpoint, dequantized, file_of, save_weights


def export_model(checkpoint_folder: Path, out: Path, *, int8: bool = True, float16: bool = False) -> str:
    """Returns the model's version. Nothing is written unless ONNX and PyTorch agree.

    `float16` takes the place of `int8`, and also checks the graphs that a GPU will run.
    """
    checkpoint = Checkpoint.load(checkpoint_folder)
    network = checkpoint.network
    weights = network.copy_weights()
    if float16 or int8:
        # Tuning moves a weight by less than a step of int8, so rounding it would undo the tuning.
        fine = {name for name in weights if float16 or _is_tuned(name, checkpoint)}
        weights = halved({name: each for name, each in weights.items() if name in fine}) | quantized(
            {name: each for name, each in weights.items() if name not in fine}
        )
    # Parity is about the graphs, so PyTorch computes with the stored weights too.
    network.load_weights(dequantized(weights))
    with written_aside(out, MODEL_KIND) as folder:
        stored = {
            name: each
            for path in save_weights(weights, folder)
            for name, each in locate_tensors(path).items()
        }
        checkpoint.write_description(folder)
        for graph in network.graphs:
            write_graph(network, graph, stored, folder)
        settings = write_uncut(checkpoint.tokenizer.serialized, checkpoint.settings, folder)
        _write_manifest(folder, settings)
        exported = load_model(folder, device="cpu", int8=False)
        check_parity(checkpoint, exported)
        _write_manifest(folder, settings.model_copy(update={"suits_int8": suits_int8(folder, settings)}))
        if float16:
            check_float16(checkpoint, exported)
    return exported.version


def _is_tuned(name: str, checkpoint: Checkpoint) -> bool:
    is_trained = file_of(name) == WEIGHTS and name != checkpoint.settings.token_table
    return checkpoint.network.blueprint.is_tuned and is_trained


def export_rankers(checkpoint: Checkpoint, start: Path, out: Path) -> None:
    """The model `start` with the checkpoint's rankers. Its other files are copied, so it keeps its KBs."""
    network = checkpoint.network
    weights = {name: each for name, each in network.copy_weights().items() if file_of(name) == RANKER_WEIGHTS}
    with written_aside(out, MODEL_KIND) as folder:
        _copy_files(start, folder)
        (path,) = save_weights(weights, folder)
        for graph in RANKERS:
            write_graph(network, graph, locate_tensors(path), folder)
        of_files = read_settings(start, manifest_of(start, MODEL_KIND, MODEL_FORMAT)).model_dump(
            include={"tokenizer_alias", "suits_int8"}
        )
        _write_manifest(folder, checkpoint.settings.model_copy(update=of_files))
        check_outputs(checkpoint, load_model(folder, device="cpu", int8=False), RANKERS)


def copy_model(source: Path, out: Path) -> None:
    with written_aside(out, MODEL_KIND) as folder:
        _copy_files(source, folder)


def _write_manifest(folder: Path, settings: ModelSettings) -> None:
    write_manifest(folder, MODEL_KIND, MODEL_FORMAT, settings=settings.model_dump(mode="json"))


def _copy_files(model: Path, folder: Path) -> None:
    for name in (*read_manifest(model, MODEL_KIND, MODEL_FORMAT)["files"], MANIFEST):
        shutil.copyfile(model / name, folder / name)
