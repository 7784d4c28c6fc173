"""`nerlink ablate`."""

import argparse
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from nerlink.errors import InputError
from nerlink_cli.gold_flags import add_corpora_flags, corpora_from, redirects_from
from nerlink_cli.places import fetched_kb, fetched_model
from nerlink_cli.table_flags import table_file

if TYPE_CHECKING:
    from nerlink_evaluation.ablation import Trial


class _Scope(NamedTuple):
    """`NAME`, for every corpus, or `NAME:CORPUS,CORPUS`."""

    setting: str
    corpora: list[str]


def add_commands(commands: Any) -> None:
    summary = "score the linker with its candidates, with aliases only, with outside sets and with none"
    parser = commands.add_parser("ablate", help=summary, description=summary)
    add_corpora_flags(parser)
    flag = parser.add_argument
    flag(
        "--out",
        type=Path,
        required=True,
        metavar="DIR",
        help="for the predictions that `nerlink report` reads",
    )
    flag("--model", type=fetched_model, metavar="DIR", help="a model folder (default: the packaged one)")
    flag("--kb", type=fetched_kb, metavar="DIR", help="a knowledge-base folder (default: the starter KB)")
    flag("--device", choices=("auto", "cpu", "cuda"), default="auto")
    flag("--threads", type=int, metavar="N")
    flag = parser.add_argument_group(
        "outside sets (repeatable; without :CORPORA, for every corpus)"
    ).add_argument
    for name, description in (
        ("--candidate-table", "names and their candidates, in place of the linker's own"),
        ("--vocabulary", "the only entities that may be linked, with equal priors"),
    ):
        flag(
            name,
            type=_scoped_file,
            action="append",
            default=[],
            metavar="NAME[:CORPORA]=FILE",
            help=description,
        )
    flag(
        "--leaks",
        type=_scope,
        action="append",
        default=[],
        metavar="NAME[:CORPORA]",
        help="mark a set as made with these corpora's answers in hand",
    )
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> None:
    from nerlink_evaluation.ablation import Setup, run_ablation

    if arguments.threads is not None and arguments.threads < 1:
        raise InputError(f"--threads is {arguments.threads}; it must be at least 1")
    corpora = corpora_from(arguments)
    redirects = redirects_from(arguments)
    setup = Setup(arguments.model, arguments.kb, redirects, arguments.device, arguments.threads)
    for outcome in run_ablation(_trials(arguments, corpora), corpora, setup, arguments.out):
        links, measured = outcome.scores.micro, outcome.measurement
        errors = "/".join(map(str, outcome.scores.errors.values()))
        failed = len(outcome.answers.failures)
        print(
            f"{measured.name.corpus}, {measured.name.setting}{' (leaks)' * measured.leaks}: "
            f"P {links.precision:.2f}, R {links.recall:.2f}, F1 {links.f1:.2f}, "
            f"over/under/entity/mention {errors}, "
            f"accuracy {measured.accuracy:.2f}, candidate recall {measured.candidate_recall:.2f}, "
            f"{measured.seconds:.1f} s, {measured.peak_mebibytes:,.0f} MiB"
            + (f", failed documents: {failed}" if failed else ""),
            flush=True,
        )


def _trials(arguments: argparse.Namespace, corpora: Collection[str]) -> list["Trial"]:
    from nerlink_evaluation.ablation import Trial, own_trials

    trials = [trial for corpus in corpora for trial in own_trials(corpus)]
    for scope, path in arguments.vocabulary:
        trials += [
            Trial(scope.setting, corpus, "none", vocabulary=table_file(path, arguments))
            for corpus in scope.corpora or corpora
        ]
    for scope, path in arguments.candidate_table:
        trials += [
            Trial(scope.setting, corpus, table=table_file(path, arguments))
            for corpus in scope.corpora or corpora
        ]
    leaking = set()
    for scope in arguments.leaks:
        covered = [trial.corpus for trial in trials if trial.setting == scope.setting]
        if not covered or not set(covered).issuperset(scope.corpora):
            raise InputError(f"--leaks {scope.setting} names a set, or a corpus of it, that is not being run")
        leaking |= {(scope.setting, corpus) for corpus in scope.corpora or covered}
    return [replace(trial, leaks=(trial.setting, trial.corpus) in leaking) for trial in trials]


def _scope(written: str) -> _Scope:
    setting, _, corpora = written.partition(":")
    return _Scope(setting, [corpus for corpus in corpora.split(",") if corpus])


def _scoped_file(written: str) -> tuple[_Scope, Path]:
    scope, _, file = written.partition("=")
    if not scope or not file:
        raise argparse.ArgumentTypeError(f"expected NAME=FILE or NAME:CORPUS=FILE, got {written!r}")
    return _scope(scope), Path(file)
