"""Upgrades a model or a checkpoint. Its weights file stays as it is, since its graphs point into it."""

import contextlib
import fcntl
import json
import os
import shutil
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from nerlink.arrays import Array
from nerlink.errors import InputError, NerlinkError
from nerlink.model.files import (
    BLUEPRINT,
    DEFAULT_MODEL,
    MEANING_WEIGHTS,
    MODEL_FORMAT,
    MODEL_KIND,
    RANKER_WEIGHTS,
    TOKENIZER,
    WEIGHTS,
)
from nerlink.model.folder import read_settings
from nerlink.model.int8_fitness import suits_int8
from nerlink.model.settings import MEANING_ENCODER, RANKERS, ModelSettings
from nerlink.model.tokenizer_file import uncut, write_uncut
from nerlink.model.weights import Weights
from nerlink.storage.durable import replace_file, sync, sync_folder
from nerlink.storage.folders import (
    BACKUP,
    MANIFEST,
    OLDER_FORMAT,
    checksum,
    kind_of,
    load_manifest,
    read_manifest,
)

_CHECKPOINT_KIND = "checkpoint"
_RANKER_GRAPHS = tuple(f"{name}.onnx" for name in RANKERS)
_SCRATCH = ".migrating"
_ENCODER_SHAPE = (
    "model_type",
    "hidden_act",
    "hidden_size",
    "intermediate_size",
    "max_position_embeddings",
    "num_attention_heads",
    "num_hidden_layers",
)
# A share of a row's largest value: two roundings to int8 are at most this far apart.
_ROUNDING = 1.05 / 127


@dataclass(frozen=True)
class MigratedModel:
    kind: str
    took_ranker: bool
    took_meanings: bool


def migrate_model(folder: Path) -> MigratedModel | None:
    """None if the folder needs nothing. If this is stopped, calling it again finishes it."""
    kind = _CHECKPOINT_KIND if kind_of(folder) == _CHECKPOINT_KIND else MODEL_KIND
    if _is_older(folder, kind):
        with _locked(folder):
            if _is_older(folder, kind):
                try:
                    return _migrate(folder, kind)
                finally:
                    shutil.rmtree(folder / _SCRATCH, ignore_errors=True)
    return None


def _is_older(folder: Path, kind: str) -> bool:
    manifest = load_manifest(folder)
    if manifest and (manifest["kind"], manifest["format_version"]) == (kind, OLDER_FORMAT):
        return True
    read_manifest(folder, kind, MODEL_FORMAT)
    return False


def _migrate(folder: Path, kind: str) -> MigratedModel:
    old = _backed_up(folder, kind)
    manifest = read_manifest(old, kind, OLDER_FORMAT)
    settings = read_settings(old, manifest)
    packaged = read_settings(DEFAULT_MODEL, read_manifest(DEFAULT_MODEL, MODEL_KIND, MODEL_FORMAT))
    taken = []
    # The old rankers read features that no longer exist.
    if took_ranker := bool(manifest["settings"].get("has_ranker") and packaged.ranker):
        defaults = replace(settings.defaults, min_confidence=packaged.defaults.min_confidence)
        settings = settings.model_copy(update={"ranker": packaged.ranker, "defaults": defaults})
        taken += [RANKER_WEIGHTS, *_RANKER_GRAPHS]
    if took_meanings := _suits_meaning_encoder(old, settings, packaged):
        settings = settings.model_copy(update=packaged.model_dump(include={"meaning_dim", "token_table"}))
        taken += [MEANING_WEIGHTS, f"{MEANING_ENCODER}.onnx"]
    taken = [name for name in taken if kind == MODEL_KIND or not name.endswith(".onnx")]

    # All is copied first, so that a full disk leaves the old model whole.
    staged = _copied(DEFAULT_MODEL, taken, folder / _SCRATCH)
    if kind == MODEL_KIND:
        settings = write_uncut((old / TOKENIZER).read_text(encoding="utf-8"), settings, staged)
        settings = settings.model_copy(update={"suits_int8": suits_int8(old, settings)})
        taken.append(TOKENIZER)
        sync_folder(staged)
    files = {name: each for name, each in manifest["files"].items() if name not in _RANKER_GRAPHS}
    files |= {name: checksum(staged / name) for name in taken}
    upgraded = {
        "format_version": MODEL_FORMAT,
        "settings": settings.model_dump(mode="json"),
        "files": dict(sorted(files.items())),
    }
    for name in _RANKER_GRAPHS:
        (folder / name).unlink(missing_ok=True)
    for name in taken:
        (staged / name).replace(folder / name)
    staged.rmdir()
    replace_file(folder / MANIFEST, json.dumps(manifest | upgraded, indent=2).encode() + b"\n")
    return MigratedModel(kind, took_ranker, took_meanings)


def _backed_up(folder: Path, kind: str) -> Path:
    """Copied and not linked, because training writes over a checkpoint's files."""
    backup = folder / BACKUP
    if not backup.exists():
        names = [*read_manifest(folder, kind, OLDER_FORMAT)["files"], MANIFEST]
        _copied(folder, names, folder / _SCRATCH).rename(backup)
        sync(folder)
    elif load_manifest(backup) != load_manifest(folder):
        raise InputError(f"{backup} is not a copy of {folder} as it is now; move it elsewhere")
    return backup


def _copied(source: Path, names: list[str], folder: Path) -> Path:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    for name in names:
        shutil.copyfile(source / name, folder / Path(name).name)
    sync_folder(folder)
    return folder


def _suits_meaning_encoder(folder: Path, settings: ModelSettings, packaged: ModelSettings) -> bool:
    """It is handed the model's token embeddings, and training rebuilds it in the shape of its encoder."""
    if settings.architecture != "window" or not packaged.meaning_dim:
        return False
    if _tokenizer_and_shape(folder) != _tokenizer_and_shape(DEFAULT_MODEL):
        return False
    own, theirs = (_matrix(each, packaged.token_table) for each in (folder, DEFAULT_MODEL))
    most = _ROUNDING * np.abs(theirs).max(axis=1, keepdims=True)
    return own.shape == theirs.shape and bool((np.abs(own - theirs) <= most).all())


def _tokenizer_and_shape(folder: Path) -> list[object]:
    encoder = json.loads((folder / BLUEPRINT).read_bytes())["encoder"]
    return [
        json.loads(uncut((folder / TOKENIZER).read_text(encoding="utf-8"))),
        *map(encoder.get, _ENCODER_SHAPE),
    ]


def _matrix(folder: Path, name: str) -> Array:
    return Weights(folder / WEIGHTS).floats(name)


@contextlib.contextmanager
def _locked(folder: Path) -> Iterator[None]:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise NerlinkError(f"another process is upgrading {folder}; wait until it has finished") from None
        yield
    finally:
        os.close(descriptor)
