"""nerlink kb correct."""

import argparse
import itertools
import json
import shlex
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from nerlink.errors import InputError
from nerlink_cli.kb_inspect import prepare_output, print_table
from nerlink_cli.table_flags import add_table_flags, table_file

if TYPE_CHECKING:
    from nerlink.kb.corrections import Correction


def add_command(kb: Any) -> None:
    summary = "say that a text means an entity, or is never to be linked"
    parser = kb.add_parser("correct", help=summary, description=summary)
    flag = parser.add_argument
    flag("kb", type=Path, metavar="DIR")
    flag(
        "corrections",
        type=Path,
        nargs="*",
        metavar="CORRECTIONS",
        help="a table with the columns text and entity; an empty entity means never link this text",
    )
    flag("--remove", action="append", default=[], metavar="TEXT", help="drop its correction; may be repeated")
    flag("--replace", action="store_true", help="drop every correction that CORRECTIONS lacks")
    flag(
        "--list", action="store_true", help="show the KB's corrections (the default, with nothing to change)"
    )
    flag("--format", choices=("text", "jsonl"), default="text", help="of the list; jsonl can be read back")
    add_table_flags(parser)
    parser.set_defaults(run=_correct)


def _correct(arguments: argparse.Namespace) -> None:
    from nerlink.kb.correct import correct_kb, read_corrections_file

    kb, files = arguments.kb, [table_file(path, arguments) for path in arguments.corrections]
    if arguments.replace and not files:
        raise InputError("--replace needs the CORRECTIONS that are to stay")
    is_change = files or arguments.remove
    if is_change:
        added = itertools.chain.from_iterable(map(read_corrections_file, files))
        report = correct_kb(kb, added, arguments.remove, replace=arguments.replace)
        print(
            f"added {report.added:,}, changed {report.changed:,}, removed {report.removed:,}; "
            f"{kb} has {len(report.corrections):,} corrections in version {report.version}",
            file=sys.stderr if arguments.list else sys.stdout,
        )
    if arguments.list or not is_change:
        _list(kb, arguments.format)
    warn_of_stranded(kb)


def _list(kb: Path, form: str) -> None:
    from nerlink.kb.folder import map_records, with_current

    corrections, records = with_current(
        kb, lambda stored: (stored.corrections(), map_records(stored.files)), verify=False
    )
    rows = records.rows_of([each.entity for each in corrections]).tolist()
    listed = [
        (each, records[row].name if row >= 0 else None) for each, row in zip(corrections, rows, strict=True)
    ]
    if form == "jsonl":
        prepare_output("utf-8")
        for each, name in listed:
            record = {"text": each.text, "entity": each.entity or None, "name": name}
            print(json.dumps(record | {"gone": bool(each.entity and not name)}, ensure_ascii=False))
    elif listed:
        cells = [
            [e.text, e.entity or "-", name or ("(gone)" if e.entity else "(never linked)")]
            for e, name in listed
        ]
        print_table([["text", "entity", "name"], *cells])
    else:
        print(f"{kb} has no corrections")


def warn_of_stranded(kb: Path) -> None:
    from nerlink.kb.corrections import stranded
    from nerlink.kb.folder import map_records, with_current

    if gone := with_current(
        kb, lambda each: stranded(each.corrections(), map_records(each.files)), verify=False
    ):
        print(
            f"nerlink: corrections whose entity has gone are kept, and do nothing: {named(gone)}; "
            f"see them all with: nerlink kb correct {shlex.quote(str(kb))} --list",
            file=sys.stderr,
        )


def named(corrections: Sequence["Correction"]) -> str:
    first = ", ".join(f"{each.text[:60]!r} (id {each.entity[:60]!r})" for each in corrections[:5])
    return first + (f" and {len(corrections) - 5:,} more" if len(corrections) > 5 else "")
