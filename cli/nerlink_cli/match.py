"""`nerlink match`."""

import argparse
import functools
import sys
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Any

from nerlink.errors import InputError
from nerlink.formats.files import field_name
from nerlink.formats.table_files import TableFile
from nerlink.results import Mention
from nerlink_cli.kb_inspect import count
from nerlink_cli.link_options import (
    add_candidate_set_flags,
    add_kb_flag,
    add_option_flags,
    in_any_case,
    load_linker,
    options_from,
)
from nerlink_cli.model_flags import add_int8_flag
from nerlink_cli.places import fetched_model
from nerlink_cli.table_flags import add_table_flags, table_file

if TYPE_CHECKING:
    from nerlink.cells import Cell

_OPTIONS_WITHOUT_COLUMNS = ("top_k", "explain", "descriptions")


def add_commands(commands: Any) -> None:
    summary = "link each cell of a table's column, and write the table with the matches beside it"
    parser = commands.add_parser("match", help=summary, description=summary)
    flag = parser.add_argument
    flag("table", type=Path, metavar="TABLE", help="CSV, TSV, .xlsx, Parquet or JSON Lines")
    flag("--column", required=True, metavar="HEADING", help="the column to match")
    flag(
        "--context",
        action="append",
        default=[],
        metavar="HEADING",
        help="a column that helps to tell namesakes apart, such as a brand or a town; may be repeated",
    )
    flag("--out", type=Path, required=True, metavar="FILE", help="of the same form as TABLE")
    flag("--replace", action="store_true", help="even if --out is another file, or was edited")
    add_kb_flag(parser)
    flag("--model", type=fetched_model, metavar="DIR", help="a model folder (default: the packaged one)")
    add_int8_flag(parser)
    flag("--small", action="store_true", help="run the small tier: faster, and less accurate")
    flag("--workers", type=count, metavar="N", help="default: one a core, up to 8")
    add_table_flags(parser)
    add_option_flags(parser)
    add_candidate_set_flags(parser)
    for action in parser._actions:
        if action.dest in _OPTIONS_WITHOUT_COLUMNS:
            action.help = argparse.SUPPRESS
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> None:
    from nerlink.cells import SURE
    from nerlink.formats.matches import match_columns
    from nerlink.formats.table_output import check_kind, write_with_columns
    from nerlink.formats.tables import cells_under, open_table
    from nerlink.storage.out_files import new_file

    for name in _OPTIONS_WITHOUT_COLUMNS:
        if getattr(arguments, name):
            raise InputError(f"--{name.replace('_', '-')} has no effect on a table; use `nerlink link`")
    file, headings = table_file(arguments.table, arguments), [arguments.column, *arguments.context]
    state = _state_of(file)
    table = open_table(file, [(field_name(heading),) for heading in headings])
    check_kind(arguments.out, file)
    part = f"{table.sheet}/{field_name(arguments.column)}"
    with new_file(arguments.out, arguments.replace, [file.path], part) as out:
        rows = {number: tuple(cells) for number, cells in cells_under(file, table, headings)}
        answers = _answers(list(dict.fromkeys(cell for cell in rows.values() if cell[0])), arguments)
        mentions = {number: answers[cell] for number, cell in rows.items() if cell[0]}
        added = match_columns(table.headings, mentions, with_kb=len(arguments.kb) > 1)
        if _state_of(file) != state:
            raise InputError(f"{file} changed while it was being matched; nothing was written")
        write_with_columns(file, table, added, arguments.out, out)
    counts = Counter(_verdict(answers.get(cell), SURE) for cell in rows.values())
    empty = f", {counts['empty']:,} empty" if counts["empty"] else ""
    print(
        f"wrote {len(rows):,} rows to {arguments.out}: {counts['sure']:,} sure, "
        f"{counts['doubtful']:,} doubtful (below {SURE}), {counts['unmatched']:,} unmatched{empty}"
    )


def _state_of(file: TableFile) -> tuple[int, int]:
    if not file.path.is_file():
        cause = "it is read twice, so it must be a file" if file.path.exists() else "there is no such file"
        raise InputError(f"{file}: {cause}")
    status = file.path.stat()
    return status.st_mtime_ns, status.st_size


def _answers(cells: list["Cell"], arguments: argparse.Namespace) -> dict["Cell", Mention]:
    from tqdm import tqdm

    from nerlink.cells import link_cells
    from nerlink.kb.build.workers import default_workers
    from nerlink.kb.filters import rows_where

    load, options = functools.partial(load_linker, arguments), options_from(arguments)
    linker = load(None)
    options = linker.resolve(in_any_case(options, linker))
    if options.where and not any(rows_where(kb, options.where).any() for kb in linker.kbs.values()):
        raise InputError("no entity has the values that --where asks for")
    mentions = link_cells(cells, options, linker, load, arguments.workers or default_workers())
    pause = 0.2 if sys.stderr.isatty() else 10  # a log needs few lines
    progress = tqdm(mentions, "matching", len(cells), unit=" distinct cells", mininterval=pause, delay=2)
    return dict(zip(cells, progress, strict=True))


def _verdict(mention: Mention | None, sure: float) -> str:
    if mention is None:
        return "empty"
    if mention.entity is None:
        return "unmatched"
    return "sure" if round(mention.confidence, 2) >= sure else "doubtful"
