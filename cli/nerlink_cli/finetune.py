"""nerlink finetune: from a KB and labels to a model and a KB that are ready to serve."""

import argparse
import shlex
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

from nerlink.errors import InputError
from nerlink_cli.kb_inspect import count
from nerlink_cli.places import fetched_kb, fetched_model
from nerlink_cli.table_flags import add_table_flags, table_file
from nerlink_cli.train import show_training_log

if TYPE_CHECKING:
    from nerlink_cli.finetune_trials import Trial

_FOLDERS = frozenset(["data", "checkpoint", "model", "kb"])


def add_commands(commands: Any) -> None:
    parser = commands.add_parser("finetune", help="fine-tune on your own labels; run it again to resume")
    parser.add_argument(
        "labels",
        type=Path,
        nargs="*",
        metavar="LABELS",
        help="labelled documents, or a table of text,entity; the KB's corrections count too",
    )
    parser.add_argument("--kb", type=fetched_kb, required=True, metavar="DIR", help="it stays as it is")
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="gets model/ and kb/")
    parser.add_argument("--dev", type=Path, metavar="LABELS", help="default: a random part of the labels")
    parser.add_argument(
        "--model", type=fetched_model, metavar="DIR", help="the KB's model; default: the packaged one"
    )
    parser.add_argument(
        "--epochs", type=count, default=4, metavar="N", help="of the encoder; default: 4; at least 2 are run"
    )
    parser.add_argument(
        "--partly-labelled", action="store_true", help="the documents may hold names that are not marked"
    )
    parser.add_argument("--seed", type=int, default=0, metavar="N", help="default: 0")
    add_table_flags(parser)
    parser.set_defaults(run=_finetune)


def _finetune(arguments: argparse.Namespace) -> None:
    from nerlink import Linker
    from nerlink.kb.folder import StoredVersion, with_current
    from nerlink_cli.finetune_trials import Trials, best_of
    from nerlink_training.tuning.labels import read_labels

    out = arguments.out
    if out.is_file():
        raise InputError(f"{out} is a file; choose a new or empty folder")
    names = {path.name for path in out.iterdir() if not path.name.startswith(".")} if out.exists() else set()
    if names and not ("data" in names and names <= _FOLDERS):
        raise InputError(f"{out} is not a fine-tuning run; choose a new or empty folder")
    if arguments.seed < 0:
        raise InputError("--seed must be 0 or more")
    start = Linker.load(arguments.model, arguments.kb)
    corrections = with_current(arguments.kb, StoredVersion.corrections, verify=False)
    if not (arguments.labels or corrections):
        raise InputError(f"give LABELS; {arguments.kb} has no corrections to learn from")
    labels = read_labels(
        [table_file(path, arguments) for path in arguments.labels],
        arguments.dev and table_file(arguments.dev, arguments),
        start.kb.tables.records,
        corrections=corrections,
        is_partial=arguments.partly_labelled,
        seed=arguments.seed,
    )
    if unknown := labels.unknown_ids:
        message = f"{len(unknown):,} labelled links name an id that the KB lacks, such as {unknown[0]!r}"
        print(f"nerlink: {message}", file=sys.stderr)

    show_training_log()
    trials = Trials(start.model, arguments.kb, labels, out, arguments.epochs, arguments.seed)
    tried = list(trials.run())
    best = best_of(tried)
    trials.hand_back(best)
    print(f"on {len(labels.dev):,} dev documents:")
    _print_scores(tried, best)
    print(f"use it with: --model {shlex.quote(str(out / 'model'))} --kb {shlex.quote(str(out / 'kb'))}")


def _print_scores(tried: list["Trial"], best: "Trial") -> None:
    before, width = tried[0].scores, max(len(trial.name) for trial in tried)
    print(f"  {'':{width}}  {'  '.join(before)}")
    for trial in tried:
        cells = (f"{value:{len(name)}.1f}" for name, value in trial.scores.items())
        print(f"  {trial.name:{width}}  {'  '.join(cells)}")
    print(f"kept {best.name}:")
    for name in before:
        print(f"  {name}: {before[name]:.1f} before, {best.scores[name]:.1f} after")
