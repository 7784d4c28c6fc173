"""Reads CSV and TSV files as spreadsheets save them."""

import csv
import itertools
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from nerlink.errors import InputError
from nerlink.files import field_name, read_lines
from nerlink.limits import MAX_LINE_CHARS

_SEPARATORS = "\t,;|"
_LINES_ABOVE_HEADER = 50


def read_table(
    path: Path, required: Sequence[Collection[str]], *, quoted: bool = True
) -> Iterator[tuple[int, dict[str, str]]]:
    """Numbered rows, by column name.

    The header is the first line that has one spelling of each `required` column. That
    also settles the separator, and passes over any title above it.
    """
    csv.field_size_limit(MAX_LINE_CHARS)
    lines = read_lines(path)
    header_line, separator, columns = _find_header(path, lines, required)
    rows = csv.reader(
        (line for _, line in lines),
        delimiter=separator,
        quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE,
        skipinitialspace=True,
        strict=True,
    )
    while True:
        line = header_line + rows.line_num + 1
        try:
            cells = [cell.strip() for cell in next(rows)]
        except StopIteration:
            return
        except csv.Error as error:
            raise InputError(
                f"{path}:{line}: the quotes do not pair up; put a cell that starts with a quote "
                "inside quotes, and double those within"
            ) from error
        if any(cells[len(columns) :]):
            raise InputError(
                f"{path}:{line}: the row has {len(cells)} cells and the header {len(columns)}; "
                f"put quotes around a cell that holds {separator!r}"
            )
        repeats_header = all(field_name(cell) == name for cell, name in zip(cells, columns, strict=False))
        if any(cells) and not repeats_header:
            yield line, dict(zip(columns, cells, strict=False))


def _find_header(
    path: Path, lines: Iterator[tuple[int, str]], required: Sequence[Collection[str]]
) -> tuple[int, str, list[str]]:
    for number, line in itertools.islice(lines, _LINES_ABOVE_HEADER + 1):
        for separator in _SEPARATORS:
            cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
            columns = [field_name(cell) for cell in cells]
            if all(any(name in columns for name in spellings) for spellings in required):
                repeated = [name for name in columns if name and columns.count(name) > 1]
                if repeated:
                    raise InputError(f"{path}:{number}: the header has the column {repeated[0]!r} twice")
                return number, separator, columns
    wanted = " and ".join(" or ".join(map(repr, spellings)) for spellings in required)
    raise InputError(f"{path}:1: found no header row with the columns {wanted}")
