"""`nerlink evaluate`, and the registration of the commands that go with it."""

import argparse
import json
import sys
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from nerlink.errors import InputError
from nerlink.formats.documents import Document
from nerlink.options import LinkOptions
from nerlink_cli import ablate, check, report
from nerlink_cli.gold_flags import add_corpus_flags, redirects_from
from nerlink_cli.link_options import (
    add_candidate_set_flags,
    add_option_flags,
    load_candidate_sets,
    options_from,
)
from nerlink_cli.link_target import add_target_flags, check_target_flags, client_from
from nerlink_cli.model_flags import add_int8_flag
from nerlink_cli.places import fetched_kb, fetched_model
from nerlink_evaluation.gold import corpus_name, read_gold
from nerlink_evaluation.predictions import Answers, read_predictions, write_predictions
from nerlink_evaluation.systems.running import run_system

if TYPE_CHECKING:
    from nerlink_evaluation.scores import ClassOf

_FAILURES_SHOWN = 10
_LONGEST_TIMEOUT = 86_400


def add_commands(commands: Any) -> None:
    summary = "score a linker against labelled text"
    parser = commands.add_parser("evaluate", help=summary, description=summary)
    flag = parser.add_argument
    flag("--gold", type=Path, required=True, metavar="FILE", help="the labelled corpus")
    add_corpus_flags(parser)
    flag("--given-mentions", action="store_true", help="send the gold spans, and report accuracy")
    flag("--compare", type=Path, metavar="FILE", help="another system's predictions, for a paired comparison")
    flag("--format", choices=("text", "json"), default="text")
    flag("--save-predictions", type=Path, metavar="FILE", help="store the answers, without the texts")
    flag("--report", type=Path, metavar="HTML", help="write a page with the documents' errors highlighted")

    systems = parser.add_argument_group("the system (default: the packaged model, in this process)")
    system = systems.add_mutually_exclusive_group().add_argument
    system("--predictions", type=Path, metavar="FILE", help="stored answers, in the document form or NIF")
    system("--target", metavar="HOST:PORT", help="a nerlink server")
    system("--nif", metavar="URL", help="any annotator that speaks GERBIL's NIF protocol")
    system("--model", type=fetched_model, metavar="DIR", help="a model folder, run in this process")
    flag = systems.add_argument
    flag(
        "--kb",
        type=fetched_kb,
        metavar="DIR",
        help="the model's KB; for other systems, only their entities' classes",
    )
    add_int8_flag(parser)
    flag("--small", action="store_true", help="run the small tier: faster, and less accurate")
    flag("--timeout", type=float, default=120, metavar="SECONDS", help="for one document (default: 120)")
    add_target_flags(parser)
    add_option_flags(parser)
    add_candidate_set_flags(parser)
    parser.set_defaults(run=run)

    for module in (check, ablate, report):
        module.add_commands(commands)


def run(arguments: argparse.Namespace) -> None:
    from nerlink_evaluation.scores import score
    from nerlink_evaluation.summary import summarize, summary_text

    _refuse_idle_flags(arguments)
    gold, redirects = read_gold(arguments.gold, arguments.form), redirects_from(arguments)
    if not any(mention.entity for document in gold for mention in document.mentions):
        print(
            f"nerlink: {arguments.gold} has no links, so only the span scores tell anything", file=sys.stderr
        )
    rival = read_predictions(arguments.compare, gold) if arguments.compare else None
    if _is_outside(arguments):
        class_of = _classes_in(arguments.kb) if arguments.kb else None
        answers = _answers_from_outside(arguments, gold)
    else:
        answers, class_of = _answers_in_process(arguments, gold)
    _warn(answers)

    summary = summarize(
        score(gold, answers.predictions, redirects, class_of),
        answers,
        given_mentions=arguments.given_mentions,
        rival=score(gold, rival.predictions, redirects) if rival else None,
    )
    print(json.dumps(summary) if arguments.format == "json" else summary_text(summary))
    if arguments.save_predictions:
        write_predictions(arguments.save_predictions, answers)
    if arguments.report:
        from nerlink_evaluation.report.page import page
        from nerlink_evaluation.report.runs import Report
        from nerlink_evaluation.run_files import RunName

        corpus = corpus_name(arguments.gold)
        system = arguments.target or arguments.nif or getattr(arguments.predictions, "name", "nerlink")
        shown = Report({corpus: gold}, redirects)
        shown.add(
            RunName(system, "given mentions" if arguments.given_mentions else "raw text", corpus), answers
        )
        report.write_file(arguments.report, page(shown, {}).encode())


def _is_outside(arguments: argparse.Namespace) -> bool:
    return any(system is not None for system in (arguments.predictions, arguments.target, arguments.nif))


def _refuse_idle_flags(arguments: argparse.Namespace) -> None:
    """A flag that did nothing would let two settings pass for equally good."""
    check_target_flags(arguments)
    if not 0 < arguments.timeout <= _LONGEST_TIMEOUT:
        raise InputError(f"--timeout must be above 0 and at most {_LONGEST_TIMEOUT:,}")
    if _is_outside(arguments) and (arguments.candidate_table or arguments.vocabulary):
        raise InputError(
            "--candidate-table and --vocabulary work only in process; give them to `nerlink serve`"
        )
    if _is_outside(arguments) and (arguments.small or arguments.int8 is not None):
        raise InputError("--small and --int8 work only in process; give them to `nerlink serve`")
    chosen = [name for name, value in asdict(options_from(arguments)).items() if value is not None]
    if chosen and _is_outside(arguments) and arguments.target is None:
        raise InputError(f"--{chosen[0].replace('_', '-')} has no effect with --predictions or --nif")
    inputs = [path.resolve() for path in (arguments.gold, arguments.predictions, arguments.compare) if path]
    for output in (arguments.save_predictions, arguments.report):
        if output and output.resolve() in inputs:
            raise InputError(f"{output} is one of the inputs; choose another file to write")


def _options(arguments: argparse.Namespace) -> LinkOptions:
    options = options_from(arguments)
    if arguments.given_mentions and options.min_confidence is None:
        return replace(options, min_confidence=0)
    return options


def _answers_in_process(arguments: argparse.Namespace, gold: Sequence[Document]) -> tuple[Answers, "ClassOf"]:
    from nerlink.linker import Linker
    from nerlink_evaluation.systems.in_process import linker_system

    linker = Linker.load(arguments.model, arguments.kb, int8=arguments.int8, small=arguments.small)
    load_candidate_sets(arguments, linker)
    system = linker_system(linker, _options(arguments))
    return run_system(system, gold, given_mentions=arguments.given_mentions), linker.kb.class_of


def _answers_from_outside(arguments: argparse.Namespace, gold: Sequence[Document]) -> Answers:
    if arguments.predictions is not None:
        return read_predictions(arguments.predictions, gold)
    if arguments.nif is not None:
        from nerlink_evaluation.systems.nif_annotator import nif_system

        ids = {mention.entity for document in gold for mention in document.mentions if mention.entity}
        system = nif_system(arguments.nif, timeout=arguments.timeout, other_ids=ids)
        return run_system(system, gold, given_mentions=arguments.given_mentions)

    from nerlink_evaluation.systems.grpc_server import server_system

    with client_from(arguments) as client:
        system = server_system(client, _options(arguments), timeout=arguments.timeout)
        return run_system(system, gold, given_mentions=arguments.given_mentions)


def _classes_in(kb: Path) -> "ClassOf":
    from nerlink.kb.folder import read_entities_of

    return {entity.id: entity.ner_class for entity in read_entities_of(kb) if entity.ner_class}.get


def _warn(answers: Answers) -> None:
    warnings = [f"document {key!r} counts as missed: {reason}" for key, reason in answers.failures.items()]
    if len(warnings) > _FAILURES_SHOWN:
        warnings[_FAILURES_SHOWN:] = [
            f"so do {len(warnings) - _FAILURES_SHOWN:,} more; --format json lists all"
        ]
    if answers.strays:
        warnings.append(
            f"predicted documents left out because the gold corpus lacks them: {answers.strays:,}"
        )
    for warning in warnings:
        print(f"nerlink: {warning}", file=sys.stderr)
