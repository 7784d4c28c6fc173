"""Runs a recipe from start to checkpoint, or on from where it stopped."""

import functools
import logging
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import torch

from nerlink.errors import InputError
from nerlink.kb.folder import StoredVersion
from nerlink.model.settings import RankerColumns
from nerlink.storage.folders import checksum, refuse_older, version_of
from nerlink_training.checkpoint import Checkpoint
from nerlink_training.config import Config, RankerStage, Stage
from nerlink_training.encoder_training import OWN_TRAINING
from nerlink_training.initial import initial_checkpoint
from nerlink_training.networks.linker import Weights
from nerlink_training.progress import load_progress, save_progress
from nerlink_training.run import Run

log = logging.getLogger("nerlink.train")

WORK = "work"


@dataclass(frozen=True)
class _Phase:
    name: str
    result: Path
    action: Callable[[], None]


def train(config: Config, out: Path, kb: StoredVersion | None = None) -> Checkpoint:
    """Write a checkpoint to `out`. Finished phases are kept under `out/work`, and are not run again.

    `kb` is the recipe's entities as the `init` model has built them, which saves indexing them again.
    """
    run = finished_run(config, out, kb)
    run.choose_thresholds()
    run.checkpoint.save(out)
    log.info("wrote the checkpoint %s", out)
    return run.checkpoint


def finished_run(config: Config, out: Path, kb: StoredVersion | None = None) -> Run:
    run = open_run(config, out, kb)
    for phase in _phases(run, out / WORK):
        _complete(phase, run.checkpoint)
    return run


def open_run(config: Config, out: Path, kb: StoredVersion | None = None) -> Run:
    if out.exists() and not (out / WORK).is_dir() and (not out.is_dir() or any(out.iterdir())):
        raise InputError(f"{out} is not a training run; choose a new or empty folder")
    refuse_older(out)
    checkpoint = initial_checkpoint(config)
    checkpoint.network.use_fastest_device()
    precision = "bfloat16" if checkpoint.network.mixed_precision else "float32"
    log.info("training on the %s in %s", checkpoint.network.device, precision)
    (out / WORK).mkdir(parents=True, exist_ok=True)
    return Run(config, checkpoint, out / WORK, kb)


def _phases(run: Run, work: Path) -> Iterator[_Phase]:
    """A phase's file is named by all that came before it, so a changed recipe reruns from the change."""
    config = run.config
    files = [config.entities, *(source.path for source in [*config.sources.values(), *config.dev])]
    later = {
        "entities": True,  # known by its checksum, wherever it lies
        "stages": True,
        "fold_stage": True,
        "ranker": True,
        "final_stages": True,
        "techniques": {"decoding", "ranker_features"},
    }
    history = [config.model_dump_json(exclude=later), *map(checksum, files)]  # type: ignore[arg-type]
    history.append(run.kb_version)
    if config.init:
        history.append(run.checkpoint.fingerprint())

    def result(name: str, settings: str = "") -> Path:
        history.append(settings)
        return work / f"{name}-{version_of(history)}.safetensors"

    def encoder_phase(stage: Stage, with_held_out: bool) -> _Phase:
        path = result(stage.name, stage.model_dump_json())
        return _Phase(
            stage.name, path, functools.partial(run.train_encoder, stage, with_held_out, _unfinished(path))
        )

    if not config.init:
        yield _Phase("entity classes", result("classes"), run.learn_entity_classes)
    for stage in config.stages:
        yield (shared := encoder_phase(stage, False))
    folds = []
    for fold in range(config.folds if config.fold_stage else 0):
        assert config.fold_stage
        path = result(name := f"{config.fold_stage.name}-{fold + 1}", config.fold_stage.model_dump_json())
        folds.append(path)
        yield _Phase(name, path, functools.partial(_train_fold, run, fold, shared.result, _unfinished(path)))
    if config.ranker:
        path = result("ranker", f"{config.ranker.model_dump_json()} {config.techniques.ranker_features}")
        yield _Phase("ranker", path, functools.partial(_train_ranker, run, config.ranker, folds))
    for stage in config.final_stages:
        yield encoder_phase(stage, True)


def _train_fold(run: Run, fold: int, start: Path, progress_file: Path) -> None:
    assert run.config.fold_stage
    run.checkpoint.network.load_weights(_weights_in(start))
    run.in_fold(fold).train_encoder(run.config.fold_stage, False, progress_file)


def _train_ranker(run: Run, stage: RankerStage, folds: Sequence[Path]) -> None:
    """Then the folds are averaged: they have one start, so their mean works, and has seen all documents."""
    fold_weights = [_weights_in(path) for path in folds]
    run.train_ranker(stage, fold_weights)
    if fold_weights:
        for name, tensor in run.checkpoint.network.weights().items():
            if not name.startswith(OWN_TRAINING):
                tensor.copy_(torch.stack([weights[name] for weights in fold_weights]).mean(dim=0))


def _weights_in(result: Path) -> Weights:
    return load_progress(result)[0]["weights"]


def _complete(phase: _Phase, checkpoint: Checkpoint) -> None:
    if phase.result.exists():
        log.info("%s: done before", phase.name)
        tensors, facts = load_progress(phase.result)
        if facts["ranker"]:
            checkpoint.start_rankers(RankerColumns.model_validate(facts["ranker"]))
        checkpoint.network.load_weights(tensors["weights"])
        return
    log.info("%s: starting", phase.name)
    phase.action()
    facts = checkpoint.settings.model_dump(mode="json", include={"ranker"})
    save_progress(phase.result, {"weights": checkpoint.network.weights()}, **facts)
    _unfinished(phase.result).unlink(missing_ok=True)


def _unfinished(result: Path) -> Path:
    return result.with_suffix(".unfinished")
