"""nerlink kb build, update, reembed and copy."""

import argparse
import contextlib
import gc
import itertools
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from nerlink.errors import InputError
from nerlink.formats.table_files import TableFile
from nerlink.storage.urls import place_of
from nerlink_cli import kb_correct, kb_gaps, kb_inspect, kb_wikipedia
from nerlink_cli.places import fetched_model
from nerlink_cli.table_flags import add_table_flags, table_file

if TYPE_CHECKING:
    from nerlink.entities import Entity
    from nerlink.kb.update import UpdateReport
    from nerlink_cli.kb_columns import ColumnChoice


def add_commands(commands: Any) -> None:
    kb = commands.add_parser("kb", help="build, update and inspect a knowledge base").add_subparsers(
        required=True, metavar="COMMAND"
    )

    build = kb.add_parser("build", help="build a knowledge base from an entity file")
    build.add_argument(
        "entities", type=Path, metavar="ENTITIES", help="CSV, TSV, .xlsx, Parquet, JSON Lines or OBO"
    )
    build.add_argument("--out", type=Path, required=True, metavar="DIR")
    build.add_argument(
        "--labelled",
        type=Path,
        action="append",
        default=[],
        metavar="DOCUMENTS",
        help="also learn alias counts from labelled documents; may be repeated",
    )
    build.add_argument("--url-prefix", metavar="URL", help="an entity without a URL gets this and its id")
    build.set_defaults(run=_build)

    update = kb.add_parser("update", help="add, change and delete entities, embedding only what changed")
    update.add_argument("kb", type=Path, metavar="DIR")
    for flag, metavar, text in (
        ("--upsert", "ENTITIES", "add these, or replace the entities of their ids; may be repeated"),
        ("--delete", "IDS", "a file with one id a line; may be repeated"),
        ("--sync", "ENTITIES", "the whole export: add, change and delete whatever differs from it"),
    ):
        update.add_argument(flag, type=Path, action="append", metavar=metavar, help=text)
    update.add_argument("--dry-run", action="store_true", help="only show what would change")
    update.add_argument(
        "--allow-deletes",
        type=_allowance,
        metavar="N|all",
        help="how many entities, or values of an emptied column, --sync may delete; "
        "default: a tenth of the entities, and no column",
    )
    update.set_defaults(run=_update)

    reembed = kb.add_parser("reembed", help="rebuild a knowledge base for another model")
    reembed.add_argument("kb", type=Path, metavar="DIR")
    reembed.add_argument("--out", type=Path, metavar="DIR", help="default: in place")
    reembed.set_defaults(run=_reembed)

    copy = kb.add_parser("copy", help="copy a knowledge base, even to a folder that a server follows")
    copy.add_argument("kb", type=place_of, metavar="DIR", help="a folder, or a URL such as s3://bucket/kb")
    copy.add_argument("other", type=place_of, metavar="OTHER", help="likewise")
    copy.add_argument("--replace", action="store_true", help="even if OTHER holds another KB")
    copy.set_defaults(run=_copy)

    for parser in (build, reembed):
        parser.add_argument("--replace", action="store_true", help="even if --out holds another KB")
    for parser in (build, update):
        add_table_flags(parser)
        parser.add_argument(
            "--column",
            action="append",
            default=[],
            metavar="FIELD=HEADING",
            help='the column that feeds a field, as in name="Product Title"; show=HEADING returns one '
            "to callers, show=* all, and ignore=HEADING leaves one out; may be repeated, and is remembered",
        )
    for parser in (build, update, reembed):
        parser.add_argument("--model", type=fetched_model, metavar="DIR", help="default: the packaged model")
        parser.add_argument("--device", choices=("auto", "cpu", "cuda"), default="auto")
        parser.add_argument(
            "--workers", type=kb_inspect.count, metavar="N", help="default: one a core, up to 8"
        )
        parser.add_argument(
            "--keep", type=kb_inspect.count, metavar="N", help="versions to keep, from now on; at first 3"
        )
    kb_correct.add_command(kb)
    kb_inspect.add_commands(kb)
    kb_gaps.add_command(kb)
    kb_wikipedia.add_command(kb)


def _allowance(text: str) -> int | Literal["all"]:
    if text == "all":
        return "all"
    if not text.isdecimal():
        raise argparse.ArgumentTypeError("must be a whole number, or all")
    return int(text)


def _writing_options(arguments: argparse.Namespace) -> dict[str, Any]:
    from nerlink.kb.build.workers import default_workers

    return {"progress": True, "workers": arguments.workers or default_workers(), "keep": arguments.keep}


def _build(arguments: argparse.Namespace) -> None:
    from nerlink.corpora import read_corpus
    from nerlink.kb.build.rebuild import inheritance
    from nerlink.kb.build.whole import build_kb
    from nerlink.kb.labels import count_labels
    from nerlink.kb.versions.writer import check_writable
    from nerlink.model.folder import load_model
    from nerlink_cli.kb_columns import ColumnChoice

    kept = inheritance(arguments.out, check_writable(arguments.out), replace=arguments.replace)
    choice = ColumnChoice(arguments.column, kept.settings.columns, kept.headings)
    entities = table_file(arguments.entities, arguments)
    choice = choice.fitted_to(entities)
    columns = choice.columns
    model = load_model(arguments.model, device=arguments.device)
    labels = count_labels(itertools.chain.from_iterable(map(read_corpus, arguments.labelled)))
    kb = build_kb(
        choice.read(entities),
        arguments.out,
        model,
        labels if arguments.labelled else None,
        columns=columns,
        url_prefix=arguments.url_prefix,
        replace=arguments.replace,
        **_writing_options(arguments),
    )
    choice.warn_of_unignored()
    rows = kb.tables.records.rows_of([entity_id for _, entity_id in labels])
    if missing := sum(count for count, row in zip(labels.values(), rows, strict=True) if row < 0):
        print(
            f"nerlink: {missing:,} of {labels.total():,} labelled links name an id that the KB lacks",
            file=sys.stderr,
        )
    print(f"wrote {len(kb):,} entities to {arguments.out}")
    kb_inspect.print_columns_of(arguments.out)
    kb_correct.warn_of_stranded(arguments.out)


def _update(arguments: argparse.Namespace) -> None:
    from nerlink.formats.columns import SHOW
    from nerlink.formats.files import field_name, listed
    from nerlink.formats.tables import read_column
    from nerlink.kb.folder import with_current
    from nerlink.kb.update import update_kb
    from nerlink.model.folder import load_model
    from nerlink_cli.kb_columns import ColumnChoice, print_shown

    if not (arguments.upsert or arguments.delete or arguments.sync or arguments.keep or arguments.column):
        raise InputError("say what to change, with --upsert, --delete, --sync or --column show=HEADING")
    showing = [flag for flag in arguments.column if field_name(flag.partition("=")[0]) == SHOW]
    if showing != arguments.column and not (arguments.upsert or arguments.sync):
        raise InputError("--column names the columns of a file; give one with --upsert or --sync")
    remembered, known = with_current(
        arguments.kb, lambda stored: (stored.settings.columns, stored.filled().attributes), verify=False
    )
    choice = ColumnChoice(arguments.column, remembered, known)
    upsert, delete, sync = (
        paths and [table_file(path, arguments) for path in paths]
        for paths in (arguments.upsert, arguments.delete, arguments.sync)
    )
    # By default, a tenth of a sync goes to looking for cycles among rows that have none.
    gc.set_threshold(100_000)
    report = update_kb(
        arguments.kb,
        load_model(arguments.model, device=arguments.device),
        upsert=upsert and _upserted(upsert, choice, arguments.kb),
        delete=delete and (each for path in delete for each in read_column(path)),
        sync=sync and (each for path in sync for each in choice.read(path)),
        # The headings of a few rows to upsert are not those of the next export.
        columns=(choice if arguments.sync else ColumnChoice(showing, remembered, known)).columns,
        allow_deletes=arguments.allow_deletes,
        dry_run=arguments.dry_run,
        **_writing_options(arguments),
    )
    choice.warn_of_unignored()
    if unknown := report.unknown_ids:
        print(
            f"nerlink: the KB lacks {len(unknown):,} of the ids to delete: {listed(unknown, 5)}",
            file=sys.stderr,
        )
    if arguments.dry_run:
        _print_plan(arguments.kb, report)
    else:
        print(
            f"added {report.added:,}, changed {report.changed:,}, deleted {report.deleted:,}; "
            f"{arguments.kb} has {report.entities:,} entities in version {report.version}"
        )
        kb_correct.warn_of_stranded(arguments.kb)
    print_shown(report.settings, report.headings)


def _print_plan(kb: Path, report: "UpdateReport") -> None:
    print(
        f"would have added {report.added:,}, changed {report.changed:,}, deleted {report.deleted:,}, "
        f"and left {report.entities:,} entities; {kb} was not changed"
    )
    examples = report.examples.items()
    kb_inspect.print_table([["", fate, e.id[:60], e.name[:80]] for fate, each in examples for e in each])
    if report.stranded:
        print(f"these corrections would lose their entity: {kb_correct.named(report.stranded)}")
    if report.refusal:
        print(f"without --dry-run it is refused: {report.refusal}")


def _upserted(paths: list[TableFile], choice: "ColumnChoice", kb: Path) -> Iterator["Entity"]:
    from nerlink.entities import NoEntitiesError
    from nerlink.formats.gap_tables import is_gap_table

    for path in paths:
        with contextlib.suppress(NoEntitiesError):  # a day without changes
            yield from (
                kb_gaps.new_entities(path, choice.columns, kb) if is_gap_table(path) else choice.read(path)
            )


def _reembed(arguments: argparse.Namespace) -> None:
    from nerlink.kb.build.whole import reembed_kb
    from nerlink.model.folder import load_model

    model = load_model(arguments.model, device=arguments.device)
    kb = reembed_kb(
        arguments.kb, model, arguments.out, replace=arguments.replace, **_writing_options(arguments)
    )
    print(f"wrote {len(kb):,} entities to {arguments.out or arguments.kb}")


def _copy(arguments: argparse.Namespace) -> None:
    from nerlink.kb.copy import copy_kb

    stored = copy_kb(arguments.kb, arguments.other, replace=arguments.replace)
    print(f"{arguments.other} has {stored.manifest['entities']:,} entities in version {stored.version}")
