"""Writes a new table, or a copy of one with more columns. A text is never written as a formula."""

import contextlib
import os
import shutil
import uuid
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import BinaryIO

from nerlink.errors import InputError
from nerlink.formats import separated_output
from nerlink.formats.files import file_kind
from nerlink.formats.table_files import (
    PARQUET,
    SEPARATED_KINDS,
    WORKBOOK_KINDS,
    AddedColumns,
    Table,
    TableFile,
    Value,
)


@contextlib.contextmanager
def new_file(path: Path, replace: bool) -> Iterator[BinaryIO]:
    """The file appears whole or not at all. Enter this before long work, to learn early that it cannot."""
    if path.exists() and not (replace and path.is_file()):
        fix = ", or add --replace" if path.is_file() else ""
        raise InputError(f"{path} exists already; choose another --out{fix}")
    target = path.resolve()
    aside = target.with_name(f".nerlink-{uuid.uuid4().hex}")
    try:
        file = aside.open("xb")
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    try:
        with file:
            if target.exists():
                shutil.copymode(target, aside)
            yield file
            file.flush()
            os.fsync(file.fileno())
        aside.replace(target)
    finally:
        aside.unlink(missing_ok=True)


def check_kind(path: Path, like: TableFile | None = None) -> None:
    """Raises unless `path` names a table that can be written, or one of the same form as `like`."""
    kinds: Sequence[str] = (*SEPARATED_KINDS, ".xlsx", PARQUET)
    if like:
        kinds = (like.kind,) if like.kind in (*WORKBOOK_KINDS, PARQUET) else SEPARATED_KINDS
    if path.suffix.lower() not in kinds and not (
        file_kind(path) in kinds and file_kind(path) in SEPARATED_KINDS
    ):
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
    else:
        separated_output.copy_separated(file, table, added, path, out)
