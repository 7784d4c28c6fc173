"""`nerlink ablate-classes`."""

import argparse
import functools
import json
import logging
import sys
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from nerlink.errors import InputError
from nerlink.formats.documents import Document
from nerlink.storage.folders import checksum, version_of
from nerlink_cli.gold_flags import add_corpora_flags, corpora_from, redirects_from
from nerlink_cli.train import show_training_log
from nerlink_evaluation.gold import Redirects

if TYPE_CHECKING:
    from nerlink.kb.labels import LabelCounts
    from nerlink_training.ablation.rows import Row
    from nerlink_training.ablation.study import Study

log = logging.getLogger("nerlink.train")


def add_commands(commands: Any) -> None:
    summary = "train a linker with and without NER4EL's classes, and table what each technique adds"
    parser = commands.add_parser(
        "ablate-classes",
        help=summary,
        description=f"{summary}. --gold takes the dev set, the main test set, and then any others.",
    )
    flag = parser.add_argument
    flag("config", type=Path, metavar="CONFIG", help="a recipe such as recipes/paper-minilm.yaml")
    flag("--out", type=Path, required=True, metavar="DIR", help="for runs and tables.md; a rerun resumes")
    add_corpora_flags(parser)
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> None:
    from nerlink_evaluation.class_tables import ClassTables
    from nerlink_evaluation.predictions import read_predictions
    from nerlink_evaluation.scores import score
    from nerlink_training.ablation.linkers import train_linkers
    from nerlink_training.ablation.rows import BY_FREQUENCY, ROWS, WITH_CLASSES
    from nerlink_training.ablation.study import Study
    from nerlink_training.config import read_config

    redirects = redirects_from(arguments)
    corpora = {
        name: [_redirected(document, redirects) for document in documents]
        for name, documents in corpora_from(arguments).items()
    }
    if len(corpora) < 2:
        raise InputError("--gold needs at least a dev set and a test set")
    dev, test, *others = corpora
    show_training_log()
    runs = train_linkers(read_config(arguments.config), arguments.out)
    study = Study(runs)
    # Answers are kept under all that they depend on, so those of other weights or labels are never reused.
    origin = [study.version, test, *map(checksum, [*arguments.gold, *arguments.redirects])]
    kept = arguments.out / f"answers-{version_of(origin)}"

    scores: dict[str, dict[str, Any]] = {label: {} for label in (BY_FREQUENCY, *(row.label for row in ROWS))}
    for name, gold in corpora.items():
        if not (kept / name).exists():
            _store_answers(study, gold, kept / name, as_served=name == test)
        for label, own in scores.items():
            answers = read_predictions(kept / name / f"{label}.jsonl", gold)
            own[name] = score(gold, answers.predictions, redirects)
    servable = [row for row in ROWS if not row.knows_gold_class]
    best = max(servable, key=lambda row: scores[row.label][dev].micro.accuracy)
    labels = runs[WITH_CLASSES].labels(with_held_out=True)
    serve = functools.partial(_served_accuracy, study, best, labels, corpora[test], redirects, arguments.out)
    classifier = _kept(kept / "classifier.json", functools.partial(study.class_accuracy, corpora[test]))
    served = best.label, _kept(kept / "served.json", serve)
    tables = ClassTables(scores, dev, test, others, classifier, served).markdown()
    (arguments.out / "tables.md").write_text(tables, encoding="utf-8")
    print(tables)


def _store_answers(study: "Study", gold: list[Document], folder: Path, *, as_served: bool) -> None:
    from nerlink_evaluation.predictions import Answers, predictions_of, write_predictions

    log.info("linking %s", folder.name)
    partial = folder.with_suffix(".partial")
    for label, answers in study.answers(gold, as_served=as_served).items():
        found = {id_: predictions_of(mentions) for id_, mentions in answers.items()}
        write_predictions(partial / f"{label}.jsonl", Answers(found))
    partial.rename(folder)


def _served_accuracy(
    study: "Study", row: "Row", labels: "LabelCounts", gold: list[Document], redirects: Redirects, out: Path
) -> float:
    """The KB holds only these links' candidates, since a transformer takes hours over a whole one."""
    from nerlink.kb.build.whole import build_kb
    from nerlink.model.folder import load_model
    from nerlink.options import LinkOptions
    from nerlink_client import Client
    from nerlink_evaluation.scores import score
    from nerlink_evaluation.server_process import running_server
    from nerlink_evaluation.systems.grpc_server import server_system
    from nerlink_evaluation.systems.running import run_system
    from nerlink_export.export import export_model

    log.info("exporting and serving %s", row.label)
    checkpoint, model, kb = (out / "best" / name for name in ("checkpoint", "model", "kb"))
    study.save(row, checkpoint)
    export_model(checkpoint, model, int8=False)
    build_kb(study.candidates(gold, row), kb, load_model(model), labels, replace=True)
    links = [replace(each, mentions=tuple(m for m in each.mentions if m.entity)) for each in gold]
    command = [sys.executable, "-m", "nerlink_cli", "serve", f"--model={model}", f"--kb={kb}", "--workers=1"]
    with running_server(command, watch_memory=False) as server, Client(server.target) as client:
        answers = run_system(server_system(client, LinkOptions(min_confidence=0)), links, given_mentions=True)
    return score(gold, answers.predictions, redirects).micro.accuracy


def _kept(path: Path, compute: Callable[[], float]) -> float:
    if not path.exists():
        partial = path.with_suffix(".partial")
        partial.write_text(json.dumps(compute()), encoding="utf-8")
        partial.replace(path)
    return float(json.loads(path.read_bytes()))


def _redirected(document: Document, redirects: Redirects) -> Document:
    mentions = (replace(m, entity=redirects.get(m.entity or "", m.entity)) for m in document.mentions)
    return replace(document, mentions=tuple(mentions))
