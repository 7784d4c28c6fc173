"""Writes a new table, or a copy of one with more columns. A text is never written as a formula."""

from collections.abc import Sequence
from pathlib import Path
from typing import BinaryIO

from nerlink.errors import InputError
from nerlink.formats import separated_output
from nerlink.formats.files import JSON_KINDS, file_kind
from nerlink.formats.json_tables import lines_with_keys
from nerlink.formats.table_files import (
    PARQUET,
    SEPARATED_KINDS,
    WORKBOOK_KINDS,
    AddedColumns,
    Table,
    TableFile,
    Value,
)


def check_kind(path: Path, like: TableFile | None = None) -> None:
    """Raises unless `path` names a table that can be written, or one of the same form as `like`."""
    kinds: Sequence[str] = (*SEPARATED_KINDS, ".xlsx", PARQUET)
    if like:
        forms = [*((kind,) for kind in (*WORKBOOK_KINDS, PARQUET)), JSON_KINDS]
        kinds = next((each for each in forms if like.kind in each), SEPARATED_KINDS)
    is_text = file_kind(path) in (*SEPARATED_KINDS, *JSON_KINDS)  # only such a file may end in .gz
    if (file_kind(path) if is_text else path.suffix.lower()) not in kinds:
        why = f"the table keeps the form of {like}, so " if like else ""
        raise InputError(f"{path}: {why}the name must end in {' or '.join(kinds)}")


def write_table(path: Path, out: BinaryIO, headings: Sequence[str], rows: Sequence[Sequence[Value]]) -> None:
    """Into `out`, in the form that `path` names."""
    if file_kind(path) in WORKBOOK_KINDS:
        from nerlink.formats.workbook_output import write_workbook

        write_workbook(out, headings, rows)
    elif file_kind(path) == PARQUET:
        from nerlink.formats.parquet import write_parquet

        write_parquet(out, headings, rows)
    else:
        separated_output.write_separated(path, out, [headings, *rows])


def write_with_columns(file: TableFile, table: Table, added: AddedColumns, path: Path, out: BinaryIO) -> None:
    """Copies `file` into `out`, with `added` to the right of `table`."""
    if file.kind in WORKBOOK_KINDS:
        from nerlink.formats.workbook_output import copy_workbook

        copy_workbook(file, table, added, out)
    elif file.kind == PARQUET:
        from nerlink.formats.parquet import copy_parquet

        copy_parquet(file, added, out)
    elif file.kind in JSON_KINDS:
        separated_output.write_lines(path, out, lines_with_keys(file, added), "utf-8")
    else:
        separated_output.copy_separated(file, table, added, path, out)
