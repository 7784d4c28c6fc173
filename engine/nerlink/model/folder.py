"""Opens a model folder."""

from pathlib import Path
from typing import Any

from pydantic import ValidationError

from nerlink.errors import InputError
from nerlink.model.fetching import local_model
from nerlink.model.files import (
    DEFAULT_MODEL,
    MEANING_WEIGHTS,
    MODEL_FORMAT,
    MODEL_KIND,
    RANKER_WEIGHTS,
    TOKENIZER,
    WEIGHTS,
)
from nerlink.model.int8.networks import int8_encoders
from nerlink.model.model import Model
from nerlink.model.settings import ModelSettings
from nerlink.model.tokens import Tokenizer
from nerlink.model.weights import Weights
from nerlink.storage.folders import MANIFEST, kind_of, read_manifest, refuse_older, version_of
from nerlink.storage.urls import Place, place_of


def load_model(
    folder: str | Place | None = None,
    *,
    device: str = "auto",
    threads: int | None = None,
    int8: bool | None = None,
    small: bool = False,
) -> Model:
    """`int8` forces the encoder's precision. Left out, a CPU takes int8 wherever that is faster and safe."""
    # Imported here, because training uses this module's names and runs without ONNX Runtime.
    from nerlink.model.onnx.networks import OnnxNetworks

    folder = DEFAULT_MODEL if folder is None else local_model(place_of(folder))
    if kind_of(folder) == "checkpoint":
        refuse_older(folder)
        raise InputError(f"{folder} is a checkpoint; make a model with: nerlink export {folder} --out MODEL")
    manifest = read_manifest(folder, MODEL_KIND, MODEL_FORMAT)
    settings = read_settings(folder, manifest)
    weights = Weights(folder / WEIGHTS)
    tokenizer = Tokenizer((folder / TOKENIZER).read_text(encoding="utf-8"))
    if int8 and device == "cuda":
        raise InputError("int8 is for the CPU; a GPU runs in float16")
    networks = OnnxNetworks(
        folder,
        "cpu" if int8 and device == "auto" else device,
        threads,
        small=small,
        int8=int8_encoders(folder, settings, weights, threads, int8=int8, small=small),
    )

    def version(*names: str) -> str:
        aliases = dict([settings.tokenizer_alias] if settings.tokenizer_alias else [])
        return version_of(aliases.get(each := manifest["files"].get(name, ""), each) for name in names)

    return Model(
        settings,
        tokenizer,
        networks,
        weights.floats("token_weights"),
        weights.table(settings.token_table) if settings.meaning_dim else None,
        version(WEIGHTS, TOKENIZER, MEANING_WEIGHTS, RANKER_WEIGHTS),
        version(WEIGHTS, TOKENIZER, MEANING_WEIGHTS),
        None if folder == DEFAULT_MODEL else folder,
        small,
    )


def read_settings(folder: Path, manifest: dict[str, Any]) -> ModelSettings:
    try:
        return ModelSettings.model_validate(manifest.get("settings"))
    except ValidationError as error:
        problem = error.errors()[0]
        where = ".".join(map(str, ("settings", *problem["loc"])))
        raise InputError(f"{folder / MANIFEST}: {where}: {problem['msg']}") from error
