"""Checkpoints: safetensors weights, the tokenizer, and what is needed to build the networks again."""

import hashlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file, save_file
from torch import Tensor

from nerlink.model.files import (
    BLUEPRINT,
    DEFAULT_MODEL,
    MEANING_WEIGHTS,
    MODEL_FORMAT,
    MODEL_KIND,
    RANKER_WEIGHTS,
    SCALE_SUFFIX,
    TOKENIZER,
    WEIGHTS,
)
from nerlink.model.folder import read_settings
from nerlink.model.model import Model
from nerlink.model.settings import MEANING_ENCODER, RANKERS, ModelSettings, RankerColumns
from nerlink.model.tokens import Tokenizer
from nerlink.storage.folders import kind_of, manifest_of, read_manifest, version_of, write_manifest
from nerlink_training.networks.linker import Blueprint, LinkerNetwork

CHECKPOINT_KIND = "checkpoint"
CHECKPOINT_FORMAT = MODEL_FORMAT


@dataclass
class Checkpoint:
    network: LinkerNetwork
    settings: ModelSettings
    tokenizer: Tokenizer

    def update(self, **settings: Any) -> None:
        self.settings = self.settings.model_copy(update=settings)

    def model(self, **settings: Any) -> Model:
        """The engine's view of the current weights."""
        scale = round(self.network.log_scale.exp().item(), 3)
        return Model(
            self.settings.model_copy(update={"similarity_scale": scale, **settings}),
            self.tokenizer,
            self.network,
            self.network.token_weights.cpu().numpy(),
            self.network.embed_tokens if self.settings.meaning_dim else None,
        )

    def start_rankers(self, columns: RankerColumns) -> None:
        self.update(ranker=columns)
        self.network.add_rankers(columns)

    def take_packaged_rankers(self) -> None:
        """They know no entity, token or class by its number, so they suit any encoder as a start."""
        columns = read_settings(DEFAULT_MODEL, manifest_of(DEFAULT_MODEL, MODEL_KIND, MODEL_FORMAT)).ranker
        assert columns
        self.start_rankers(columns)
        self.network.load_weights(self.network.weights() | load_file(DEFAULT_MODEL / RANKER_WEIGHTS))

    def fingerprint(self) -> str:
        """Of the current weights."""
        weights = self.network.weights().values()
        return version_of(hashlib.sha256(tensor.cpu().numpy().tobytes()).hexdigest() for tensor in weights)

    def write_description(self, folder: Path) -> None:
        (folder / TOKENIZER).write_text(self.tokenizer.serialized, encoding="utf-8")
        (folder / BLUEPRINT).write_text(
            self.network.blueprint.model_dump_json(indent=2) + "\n", encoding="utf-8"
        )

    def save(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        save_weights(self.network.copy_weights(), folder)
        self.write_description(folder)
        settings = self.model().settings.model_dump(mode="json")
        write_manifest(folder, CHECKPOINT_KIND, CHECKPOINT_FORMAT, settings=settings)

    @classmethod
    def load(cls, folder: Path) -> "Checkpoint":
        """From a checkpoint or, for fine-tuning, from an exported model."""
        is_model = kind_of(folder) == MODEL_KIND
        kind = (MODEL_KIND, MODEL_FORMAT) if is_model else (CHECKPOINT_KIND, CHECKPOINT_FORMAT)
        manifest = read_manifest(folder, *kind)
        settings = read_settings(folder, manifest)
        network = LinkerNetwork(Blueprint.model_validate_json((folder / BLUEPRINT).read_bytes()), settings)
        files = [name for name in (WEIGHTS, MEANING_WEIGHTS, RANKER_WEIGHTS) if name in manifest["files"]]
        stored = {name: tensor for file in files for name, tensor in load_file(folder / file).items()}
        network.load_weights(dequantized(stored))
        return cls(network.eval(), settings, Tokenizer((folder / TOKENIZER).read_text(encoding="utf-8")))


def file_of(tensor_name: str) -> str:
    graph = tensor_name.removeprefix("graphs.").partition(".")[0]
    return RANKER_WEIGHTS if graph in RANKERS else MEANING_WEIGHTS if graph == MEANING_ENCODER else WEIGHTS


def save_weights(weights: dict[str, Tensor], folder: Path) -> list[Path]:
    paths = [folder / file for file in sorted(set(map(file_of, weights)))]
    for path in paths:
        save_file({name: tensor for name, tensor in weights.items() if file_of(name) == path.name}, path)
        # safetensors makes its file readable by its owner alone.
        path.chmod(folder.stat().st_mode & 0o666)
    return paths


def dequantized(weights: dict[str, Tensor]) -> dict[str, Tensor]:
    return {
        name: tensor.float() * weights[name + SCALE_SUFFIX].float() if tensor.dtype == torch.int8 else tensor
        for name, tensor in weights.items()
    }
