"""What the linker owes to its candidates: the same corpora, linked under each candidate setting."""

import multiprocessing
import resource
import sys
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from dataclasses import dataclass, field, replace
from pathlib import Path

from nerlink.errors import InputError, NerlinkError
from nerlink.formats.documents import Document
from nerlink.formats.table_files import TableFile, TablePath
from nerlink.limits import MAX_TOP_K
from nerlink.options import CandidateMode, LinkOptions
from nerlink_evaluation.gold import Redirects
from nerlink_evaluation.predictions import Answers, write_predictions
from nerlink_evaluation.run_files import (
    WITH_CANDIDATES,
    WITHOUT_CANDIDATES,
    Measurement,
    RunName,
    write_measurements,
)
from nerlink_evaluation.scores import Scores, score
from nerlink_evaluation.systems.in_process import linker_system
from nerlink_evaluation.systems.running import run_system

SYSTEM = "nerlink"


@dataclass(frozen=True)
class Trial:
    """One setting on one corpus."""

    setting: str
    corpus: str
    candidates: CandidateMode = "all"
    table: TablePath | None = None
    vocabulary: TablePath | None = None
    leaks: bool = False


@dataclass(frozen=True)
class Setup:
    """What all trials share."""

    model: Path | None = None
    kb: Path | None = None
    redirects: Redirects = field(default_factory=dict)
    device: str = "auto"
    threads: int | None = None


@dataclass(frozen=True)
class Outcome:
    answers: Answers
    scores: Scores
    measurement: Measurement


def own_trials(corpus: str) -> list[Trial]:
    """The settings that need no outside file."""
    return [
        Trial(WITH_CANDIDATES, corpus, "all"),
        Trial("aliases-only", corpus, "aliases"),
        Trial(WITHOUT_CANDIDATES, corpus, "none"),
    ]


def run_ablation(
    trials: Sequence[Trial], corpora: dict[str, list[Document]], setup: Setup, folder: Path
) -> Iterator[Outcome]:
    """Each trial's outcome, which is stored in `folder` as it ends."""
    _check_trials(trials, corpora)
    folder.mkdir(parents=True, exist_ok=True)
    measurements = []
    for trial in trials:
        # A process for each, or the peak memory and the warm caches of one would be those of the next.
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
            try:
                outcome = process.submit(run_trial, trial, corpora[trial.corpus], setup).result()
            except BrokenProcessPool as error:
                raise NerlinkError(
                    f"the process for {trial.setting} died; it may have run out of memory"
                ) from error
        write_predictions(folder / outcome.measurement.name.file_name, outcome.answers)
        measurements.append(outcome.measurement)
        write_measurements(folder, measurements)
        yield outcome


def _check_trials(trials: Sequence[Trial], corpora: dict[str, list[Document]]) -> None:
    """Before the first trial, since they take minutes together."""
    names = [(trial.setting, trial.corpus) for trial in trials]
    for trial in trials:
        if trial.corpus not in corpora:
            raise InputError(f"{trial.setting} is for {trial.corpus!r}; the corpora are {', '.join(corpora)}")
        if not trial.setting.replace("-", "").replace("_", "").replace("+", "").isalnum():
            raise InputError(f"the name {trial.setting!r} may hold only letters, digits, '-', '_' and '+'")
        if names.count((trial.setting, trial.corpus)) > 1:
            raise InputError(f"two settings for {trial.corpus} are named {trial.setting}")
        if (path := trial.table or trial.vocabulary) and not TableFile.of(path).path.is_file():
            raise InputError(f"{path}: there is no such file")


def run_trial(trial: Trial, gold: list[Document], setup: Setup) -> Outcome:
    """Link the raw texts against the clock, then the gold spans for accuracy and candidate recall."""
    from nerlink.kb.candidate_sets import read_candidate_table, read_vocabulary
    from nerlink.linker import Linker

    linker = Linker.load(setup.model, setup.kb, device=setup.device, threads=setup.threads)
    options = LinkOptions(candidates=trial.candidates)
    for path, read in ((trial.table, read_candidate_table), (trial.vocabulary, read_vocabulary)):
        if path:
            linker.add_candidate_set(trial.setting, read(path, setup.redirects))
            options = replace(options, candidate_set=trial.setting)

    started = time.perf_counter()
    answers = run_system(linker_system(linker, options), gold)
    seconds, peak = time.perf_counter() - started, _peak_mebibytes()

    def on_given_mentions(chosen: LinkOptions) -> Scores:
        system = linker_system(linker, replace(chosen, min_confidence=0, top_k=MAX_TOP_K))
        return score(gold, run_system(system, gold, given_mentions=True).predictions, setup.redirects)

    given = whole_lists = on_given_mentions(options)
    if linker.defaults.class_decoding != "off":  # it leaves the candidates of other classes out of an answer
        whole_lists = on_given_mentions(replace(options, class_decoding="off"))
    name = RunName(SYSTEM, trial.setting, trial.corpus)
    measurement = Measurement(
        name, trial.leaks, given.micro.accuracy, whole_lists.candidate_recall or 0, seconds, peak
    )
    return Outcome(answers, score(gold, answers.predictions, setup.redirects), measurement)


def _peak_mebibytes() -> float:
    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 2**20
