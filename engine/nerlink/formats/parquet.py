"""Reads and writes Parquet files."""

import contextlib
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, BinaryIO

import pyarrow
import pyarrow.parquet

from nerlink.errors import InputError
from nerlink.formats.json_tables import cell_text
from nerlink.formats.table_files import AddedColumns, Rows, Table, TableFile, Value, as_headings

_ROW_GROUP = 16_384
_DATA_FRAME_INDEX = re.compile(r"__index_level_\d+__")


def parquet_table(file: TableFile) -> Table:
    """Rows are numbered from 1, and the header is row 0."""
    names = [name for name in _schema_of(file.path).names if not _DATA_FRAME_INDEX.fullmatch(name)]
    return Table(as_headings(names), 0, _rows(file.path, names))


def _schema_of(path: Path) -> Any:
    with _reading(path), path.open("rb") as file:
        return pyarrow.parquet.read_schema(file)


def read_batches(path: Path, columns: list[str] | None = None, rows: int = 256) -> Iterator[Any]:
    # Unless it is buffered, a whole row group is read at once.
    with _reading(path), path.open("rb") as file:
        parquet = pyarrow.parquet.ParquetFile(file, buffer_size=2**20, pre_buffer=False)
        yield from parquet.iter_batches(rows, columns=columns, use_threads=False)


def write_parquet(out: BinaryIO, headings: Sequence[str], rows: Sequence[Sequence[Value]]) -> None:
    columns = {heading: [row[place] for row in rows] for place, heading in enumerate(headings)}
    pyarrow.parquet.write_table(pyarrow.table(columns), out)


def copy_parquet(file: TableFile, added: AddedColumns, out: BinaryIO) -> None:
    """The columns that it has keep their types."""
    schema, nothing, done = _schema_of(file.path), [None] * len(added.headings), 0
    for heading in added.headings:
        schema = schema.append(pyarrow.field(heading, "float64" if heading in added.numeric else "string"))
    with pyarrow.parquet.ParquetWriter(out, schema) as writer:
        for batch in read_batches(file.path, rows=_ROW_GROUP):
            rows = (added.rows.get(done + number, nothing) for number in range(1, len(batch) + 1))
            columns = [*batch.columns, *map(list, zip(*rows, strict=True))]
            writer.write_batch(pyarrow.record_batch(columns, schema=schema))
            done += len(batch)


def _rows(path: Path, names: list[str]) -> Rows:
    with _reading(path):
        rows = (
            row
            for batch in read_batches(path, names)
            for row in zip(*map(_texts, batch.columns), strict=True)
        )
        yield from enumerate(map(list, rows), 1)


def _texts(column: Any) -> list[str]:
    # Python's own types would lose nanoseconds, and lend a float32 digits that it never had.
    if pyarrow.types.is_temporal(column.type):
        return [text or "" for text in column.cast("string").to_pylist()]
    if pyarrow.types.is_float32(column.type):
        column = column.cast("string").cast("float64")
    return list(map(cell_text, column.to_pylist(maps_as_pydicts="lossy")))


@contextlib.contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, UnicodeError, OverflowError, pyarrow.ArrowException) as error:
        cause = getattr(error, "strerror", None) or f"this is no whole Parquet file ({error})"
        raise InputError(f"{path}: {cause}") from error
