"""nerlink kb gaps, and the new entities that its edited table gives."""

import argparse
import contextlib
import sys
import textwrap
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from nerlink.errors import InputError
from nerlink.formats.gap_tables import HEADINGS, UNDECIDED
from nerlink.formats.table_files import PARQUET, TABLE_KINDS, TableFile, Value
from nerlink_cli.kb_inspect import count, print_table
from nerlink_cli.link_options import add_kb_flag, kbs_from
from nerlink_cli.places import fetched_model
from nerlink_cli.table_flags import add_table_flags, table_file

if TYPE_CHECKING:
    from nerlink.entities import Entity
    from nerlink.formats.columns import Columns
    from nerlink.gaps import Gap, Unlinked
    from nerlink.linker import Linker

_PRINTED, _WRITTEN = 20, 1000
_MOST_SPELLINGS = 30


def add_command(kb: Any) -> None:
    summary = "list the commonest names that were left unlinked"
    parser = kb.add_parser("gaps", help=summary, description=summary)
    flag = parser.add_argument
    flag(
        "linked", type=Path, nargs="+", metavar="LINKED", help="what link --format jsonl, bulk or match wrote"
    )
    flag("--column", metavar="HEADING", help="of a table from match: the column that was matched")
    flag("--ids", metavar="HEADING", help="of a table that was matched twice: that column's entity_id")
    flag("--classes", default="", metavar="A,B", help="of linked texts: only names of these classes")
    add_kb_flag(parser, "gives the nearest entities, and its corrected texts are left out")
    flag("--model", type=fetched_model, metavar="DIR", help="the KB's model; default: the packaged one")
    flag("--limit", type=count, metavar="N", help=f"default: {_PRINTED}, or {_WRITTEN:,} with --out")
    flag("--out", type=Path, metavar="FILE", help="a CSV, TSV, .xlsx or Parquet table to edit")
    flag("--replace", action="store_true", help="even if --out is another file, or was edited")
    add_table_flags(parser)
    parser.set_defaults(run=_run)


def _run(arguments: argparse.Namespace) -> None:
    from nerlink.formats.table_output import check_kind, write_table
    from nerlink.gaps import gaps_of
    from nerlink.linker import Linker
    from nerlink.storage.out_files import new_file

    with contextlib.ExitStack() as stack:
        if out := arguments.out:
            check_kind(out)
            out = stack.enter_context(new_file(out, arguments.replace, arguments.linked))
        linker = Linker.load(arguments.model, kbs_from(arguments)) if arguments.kb else None
        tables = [kb.corrections for kb in linker.kbs.values()] if linker else []
        gaps = gaps_of(_unlinked(arguments), [text for each in tables if each for text in each.texts])
        listed = gaps[: arguments.limit or (_WRITTEN if out else _PRINTED)]
        if linker:
            _find_nearest(listed, linker)
        elif listed and not any(gap.nearest for gap in listed):
            print("nerlink: give --kb DIR to see each name's nearest entity", file=sys.stderr)
        if out:
            write_table(arguments.out, out, HEADINGS, list(map(_row, listed)))
    if listed and not arguments.out:
        print_table([["count", "text", "spellings", "nearest", "example"], *map(_printed, listed)])
    total = sum(gap.spellings.total() for gap in gaps)
    where = f"; wrote {len(listed):,} to {arguments.out}" if arguments.out else ""
    print(f"unlinked mentions: {total:,}; names: {len(gaps):,}{where}")


def new_entities(file: TableFile, columns: "Columns", kb: Path) -> Iterator["Entity"]:
    """A new row has little more than a name, so it must not replace another entity."""
    from nerlink.entities import read_gap_entities
    from nerlink.kb.folder import with_current

    records = with_current(kb, lambda stored: stored.tables().records, verify=False)
    for entity in read_gap_entities(file, columns):
        (row,) = records.rows_of([entity.id])
        if row < 0:
            yield entity
        elif records[row].name != entity.name:
            raise InputError(
                f"{entity.source}: {entity.id!r} is the id of {records[row].name!r}; "
                "give a new one, or write it under `entity`"
            )


def _unlinked(arguments: argparse.Namespace) -> Iterator["Unlinked"]:
    from nerlink.gaps import unlinked_in_documents, unlinked_in_table

    classes = arguments.classes.upper().replace(",", " ").split()
    if classes and arguments.column:
        raise InputError("--classes has no effect on a table from `match`, which holds no classes")
    for path in arguments.linked:
        file = table_file(path, arguments)
        if arguments.column:
            yield from unlinked_in_table(file, arguments.column, arguments.ids)
        elif file.kind in TABLE_KINDS and file.kind not in (PARQUET, ".txt"):
            raise InputError(f"{file}: name the column that was matched, with --column HEADING")
        else:
            yield from unlinked_in_documents(path, classes)


def _find_nearest(gaps: list["Gap"], linker: "Linker") -> None:
    from nerlink.cells import link_cells
    from nerlink.gaps import Nearest
    from nerlink.options import LinkOptions

    mentions = link_cells([(gap.text,) for gap in gaps], LinkOptions(kbs=tuple(linker.kbs)), linker)
    for gap, mention in zip(gaps, mentions, strict=True):
        nearest = (Nearest(each.entity.id, each.entity.name, each.confidence) for each in mention.candidates)
        gap.nearest = next(nearest, None)


def _other_spellings(gap: "Gap") -> list[str]:
    return [text.replace("|", " ") for text, _ in gap.spellings.most_common(_MOST_SPELLINGS)[1:]]


def _row(gap: "Gap") -> list[Value]:
    best = gap.nearest
    nearest: list[Value] = [best.id, best.name, round(best.confidence, 2)] if best else [None] * 3
    return [
        gap.text,
        UNDECIDED,
        "",
        gap.spellings.total(),
        "|".join(_other_spellings(gap)),
        *nearest,
        gap.example,
    ]


def _printed(gap: "Gap") -> list[str]:
    best = gap.nearest
    nearest = f"{' '.join(dict.fromkeys(best[:2]))[:60]} ({best.confidence:.2f})" if best else ""
    spellings = textwrap.shorten(" | ".join(_other_spellings(gap)), 40, placeholder="…")
    return [f"{gap.spellings.total():,}", gap.text[:60], spellings, nearest, gap.example]
