"""`nerlink ablate-classes`."""

import argparse
import functools
import itertools
import json
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from nerlink.errors import InputError
from nerlink.formats.documents import Document
from nerlink.options import LinkOptions
from nerlink.storage.folders import checksum, version_of
from nerlink_cli.gold_flags import add_corpora_flags, corpora_from, redirects_from
from nerlink_cli.train import show_training_log
from nerlink_evaluation.gold import Redirects

if TYPE_CHECKING:
    from nerlink_evaluation.class_tables import CandidateLists
    from nerlink_training.ablation.rows import Row
    from nerlink_training.ablation.study import Study

Corpora = dict[str, list[Document]]


def add_commands(commands: Any) -> None:
    summary = "make the tables of what each NER4EL technique adds"
    parser = commands.add_parser(
        "ablate-classes",
        help=summary,
        description=f"{summary}. --gold takes the dev set, the main test set, and then any others.",
    )
    flag = parser.add_argument
    flag("config", type=Path, metavar="CONFIG", help="the recipe whose encoder all rows share")
    flag(
        "--run",
        type=Path,
        required=True,
        metavar="DIR",
        dest="folder",
        help="its training run; made if missing",
    )
    flag("--separate", type=Path, metavar="CHECKPOINT", help="a model with a separate classifier, to compare")
    flag("--out", type=Path, required=True, metavar="DIR", help="for tables.md; finished rows in it are kept")
    add_corpora_flags(parser)
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> None:
    from nerlink_evaluation.class_tables import ClassTables
    from nerlink_evaluation.predictions import read_predictions
    from nerlink_evaluation.scores import score
    from nerlink_training.ablation.rows import ROWS
    from nerlink_training.ablation.study import Study
    from nerlink_training.checkpoint import Checkpoint
    from nerlink_training.config import read_config

    corpora, redirects, out = corpora_from(arguments), redirects_from(arguments), arguments.out
    if len(corpora) < 2:
        raise InputError("--gold needs at least a dev set and a test set")
    show_training_log()
    separate = Checkpoint.load(arguments.separate) if arguments.separate else None
    if separate:
        separate.network.use_fastest_device()
    study = Study(
        read_config(arguments.config),
        arguments.folder,
        {name: [_redirected(document, redirects) for document in corpora[name]] for name in corpora},
        separate.model() if separate else None,
    )
    rows = [row for row in ROWS if separate or not row.separate_classifier]
    out.mkdir(parents=True, exist_ok=True)
    labels = version_of([*corpora, *map(checksum, [*arguments.gold, *arguments.redirects])])
    _check_same(out / "run.json", study.version, "training run or ranker stage")
    _check_same(out / "gold.json", labels, "set of gold files or redirects")
    if separate:
        _check_same(out / "separate.json", separate.fingerprint(), "separate classifier")
    dev, test, *others = corpora
    lists = _kept(out / "candidates.json", functools.partial(_candidate_lists, study))
    classifiers = {
        kind: _kept(
            out / f"classes-{kind}.json", functools.partial(study.class_counts, test, kind != "joint")
        )
        for kind in (("joint", "separate") if separate else ("joint",))
    }
    _store_missing(study, rows, corpora, out)
    scores = {
        row.label: {
            name: score(
                gold, read_predictions(_file(out, row, name), gold).predictions, redirects, study.class_of
            )
            for name, gold in corpora.items()
        }
        for row in rows
    }
    tables = ClassTables(scores, lists, classifiers, dev, test, others).markdown()
    (out / "tables.md").write_text(tables, encoding="utf-8")
    print(tables)


def _store_missing(study: "Study", rows: list["Row"], corpora: Corpora, out: Path) -> None:
    from nerlink_evaluation.predictions import Answers, predictions_of, write_predictions

    missing = [row for row in rows if not all(_file(out, row, name).exists() for name in corpora)]
    for _, alike in itertools.groupby(missing, lambda row: replace(row, label="", decoding=LinkOptions())):
        group = list(alike)
        for row, answers in zip(group, study.answers(group), strict=True):
            for name, documents in corpora.items():
                found = {d.id: predictions_of(m) for d, m in zip(documents, answers[name], strict=True)}
                write_predictions(out / "partial.jsonl", Answers(found))
                _file(out, row, name).parent.mkdir(exist_ok=True)
                (out / "partial.jsonl").replace(_file(out, row, name))


def _candidate_lists(study: "Study") -> "CandidateLists":
    return {
        f"k = {limit}{', CG' * filtered}": study.candidate_lists(limit, filtered)
        for limit in (32, 5)
        for filtered in (False, True)
    }


def _kept(path: Path, compute: Callable[[], Any]) -> Any:
    if not path.exists():
        partial = path.with_suffix(".partial")
        partial.write_text(json.dumps(compute()), encoding="utf-8")
        partial.replace(path)
    return json.loads(path.read_bytes())


def _check_same(path: Path, version: str, what: str) -> None:
    """Kept rows must never share a table with rows from other inputs."""
    if _kept(path, lambda: version) != version:
        raise InputError(f"{path.parent} holds rows from another {what}; choose a new folder for --out")


def _file(out: Path, row: "Row", corpus: str) -> Path:
    return out / corpus / f"{row.label}.jsonl"


def _redirected(document: Document, redirects: Redirects) -> Document:
    mentions = (replace(m, entity=redirects.get(m.entity or "", m.entity)) for m in document.mentions)
    return replace(document, mentions=tuple(mentions))
