"""What `nerlink finetune` tries. Each trial is scored on dev as it would be served."""

import logging
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from nerlink.kb.build.whole import reembed_kb
from nerlink.kb.build.workers import default_workers
from nerlink.kb.folder import RECORDS, StoredVersion, with_current
from nerlink.kb.labels import count_labels
from nerlink.kb.store import KnowledgeBase
from nerlink.linker import Linker
from nerlink.model.files import DEFAULT_MODEL
from nerlink.model.folder import load_model
from nerlink.model.model import Model
from nerlink.storage.folders import MANIFEST, version_of
from nerlink_evaluation.dev_scores import dev_scores
from nerlink_export.export import copy_model, export_model, export_rankers
from nerlink_training.encoder_training import listed
from nerlink_training.train import train
from nerlink_training.tuning.encoder import can_tune_encoder, encoder_recipe
from nerlink_training.tuning.kb_copy import relabelled, write_relabelled
from nerlink_training.tuning.labels import Labels, running_text
from nerlink_training.tuning.ranker import refit_ranker

log = logging.getLogger("nerlink.train")

START, COUNTS, RANKER, ENCODER = "the start", "the labels' counts", "the refitted ranker", "the tuned encoder"
# Where dev cannot tell, the labels are used, and the encoder stays as it is.
_PREFERENCE = (RANKER, COUNTS, ENCODER, START)


@dataclass(frozen=True)
class Trial:
    name: str
    model_folder: Path
    kb: StoredVersion
    scores: dict[str, float]


def best_of(trials: Sequence[Trial]) -> Trial:
    """Of those that are by no measure worse than the first."""
    floor = trials[0].scores
    sound = [trial for trial in trials if all(trial.scores[name] >= floor[name] for name in floor)]
    return max(sound, key=lambda trial: (sum(trial.scores.values()), -_PREFERENCE.index(trial.name)))


class Trials:
    def __init__(self, model: Model, kb: Path, labels: Labels, out: Path, epochs: int, seed: int) -> None:
        self._labels, self._out, self._epochs, self._seed = labels, out, epochs, seed
        self._work = out / "data"
        # A copy, since the KB may be updated while training runs.
        with_current(kb, lambda stored: write_relabelled(stored, stored.labels(), self._work / "kb", keep=1))
        self._kb = _current(self._work / "kb")
        self._start = Linker(model, _uncorrected(self._kb, model))
        self._kb_labels = Counter(self._kb.labels())
        self._counts = self._kb_labels | count_labels(labels.training)

    def run(self) -> Iterator[Trial]:
        """The start comes first. What an earlier run with the same inputs has finished is not done again."""
        model = self._start.model
        yield self._scored(START, model, self._kb)
        yield self._scored(COUNTS, model, self._kb)
        if model.reader.embeds_cheaply:
            model = self._with_refitted_ranker()
            yield self._scored(RANKER, model, self._kb)
        if can_tune_encoder(self._start, self._labels):
            tuned = self._with_tuned_encoder(model)
            yield self._scored(ENCODER, tuned, self._embedded_by(tuned))

    def hand_back(self, trial: Trial) -> None:
        """Labels that were only set aside for dev are counted too, now that they have served."""
        labels = self._labels
        learned = labels.training if labels.is_dev_given else labels.training + labels.dev
        counts = self._kb_labels | count_labels([] if trial.name == START else learned)
        copy_model(trial.model_folder, self._out / "model")
        write_relabelled(trial.kb, counts, self._out / "kb")

    def _scored(self, name: str, model: Model, stored: StoredVersion) -> Trial:
        kb, dev = _uncorrected(stored, model), self._labels.dev
        linker = Linker(model, kb if name == START else relabelled(kb, self._counts))
        raw = running_text(dev) if model.settings.finds_mentions else []
        scores = dev_scores(linker, dev, raw, is_partial=self._labels.is_partial)
        log.info("%s: dev %s", name, listed(scores))
        return Trial(name, model.folder or DEFAULT_MODEL, stored, scores)

    def _with_refitted_ranker(self) -> Model:
        start = self._start
        origin = [start.model.version, repr(start.model.settings), self._kb.version, repr(self._labels)]
        folder = self._work / f"ranker-{version_of([*origin, str(self._seed)])}"
        if folder.exists():
            log.info("%s: done before", RANKER)
        else:
            checkpoint = refit_ranker(start, self._kb_labels, self._labels, self._seed)
            export_rankers(checkpoint, start.model.folder or DEFAULT_MODEL, folder)
        return load_model(folder)

    def _with_tuned_encoder(self, refitted: Model) -> Model:
        """Its ranker can learn only from the few documents held out, so it starts from the refitted one."""
        entities, checkpoint = self._kb.files.folder / RECORDS, self._out / "checkpoint"
        recipe = encoder_recipe(
            self._start, refitted.folder, self._labels, entities, self._work, self._epochs, self._seed
        )
        train(recipe, checkpoint, self._kb)
        export_model(checkpoint, self._work / "encoder")
        return load_model(self._work / "encoder")

    def _embedded_by(self, model: Model) -> StoredVersion:
        folder = self._work / f"kb-{version_of([model.vectors_version, self._kb.version])}"
        if not (folder / MANIFEST).exists():
            reembed_kb(self._kb.kb, model, folder, progress=True, workers=default_workers())
        return _current(folder)


def _uncorrected(stored: StoredVersion, model: Model) -> KnowledgeBase:
    """Corrections are among the labels, and would answer for every trial alike."""
    return replace(stored.open(model), corrections=None)


def _current(kb: Path) -> StoredVersion:
    return with_current(kb, lambda stored: stored, verify=False)
