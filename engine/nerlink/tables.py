"""Reads CSV and TSV files as spreadsheets save them."""

import csv
import itertools
import re
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from nerlink.errors import InputError
from nerlink.files import field_name, read_lines
from nerlink.limits import MAX_LINE_CHARS

_SEPARATORS = "\t,;|"
_LINES_ABOVE_HEADER = 50
_QUOTED_CELL = re.compile(r'"((?:[^"]|"")*+)"')
_THOUSANDS_OR_DECIMALS = re.compile(r"[1-9]\d{0,2}\.\d{3}")


def read_table(
    path: Path,
    required: Sequence[Collection[str]],
    *,
    quoted: bool = True,
    counts: Collection[str] = (),
    numbers: Collection[str] = (),
) -> Iterator[tuple[int, dict[str, str]]]:
    """Numbered rows, by column name.

    The header is the first line that has one spelling of each `required` column. That
    also settles the separator, and passes over any title above it.

    With `quoted=False`, a quote in tab-separated cells is text, unless a spreadsheet put it there.
    `1.200` is refused as ambiguous in the `counts` columns, and between semicolons in `numbers` too.
    """
    csv.field_size_limit(MAX_LINE_CHARS)
    lines = read_lines(path)
    header_line, header, separator, columns = _find_header(path, lines, required)
    quoted = quoted or separator != "\t" or header.startswith('"')
    # Semicolons come from countries that write thousands with a point.
    may_be_grouped = [name for name in columns if name in counts or (name in numbers and separator == ";")]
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
            cells = [(cell if quoted else _unquoted(cell)).strip() for cell in next(rows)]
        except StopIteration:
            return
        except csv.Error as error:
            raise InputError(
                f"{path}:{line}: the quotes do not pair up; put a cell that starts with a quote "
                "inside quotes, and double those within"
            ) from error
        if any(cells[len(columns) :]):
            fix = f"put quotes around a cell that holds {separator!r}" if quoted else "no cell may hold a tab"
            raise InputError(
                f"{path}:{line}: the row has {len(cells)} cells and the header {len(columns)}; {fix}"
            )
        repeats_header = all(field_name(cell) == name for cell, name in zip(cells, columns, strict=False))
        if not any(cells) or repeats_header:
            continue
        row = dict(zip(columns, cells, strict=False))
        for name in may_be_grouped:
            if _THOUSANDS_OR_DECIMALS.fullmatch(row.get(name, "")):
                raise InputError(
                    f"{path}:{line}: {name} is {row[name]!r}, which may be thousands or decimals; "
                    "write it without a point"
                )
        yield line, row


def _unquoted(cell: str) -> str:
    """A spreadsheet quotes a cell for the quote or comma in it; other quotes belong to the text."""
    match = _QUOTED_CELL.fullmatch(cell) if cell.startswith('"') else None
    return match[1].replace('""', '"') if match and ('"' in match[1] or "," in match[1]) else cell


def _find_header(
    path: Path, lines: Iterator[tuple[int, str]], required: Sequence[Collection[str]]
) -> tuple[int, str, str, list[str]]:
    for number, line in itertools.islice(lines, _LINES_ABOVE_HEADER + 1):
        for separator in _SEPARATORS:
            cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
            columns = [field_name(cell) for cell in cells]
            if all(any(name in columns for name in spellings) for spellings in required):
                repeated = [name for name in columns if name and columns.count(name) > 1]
                if repeated:
                    raise InputError(f"{path}:{number}: the header has the column {repeated[0]!r} twice")
                return number, line, separator, columns
    wanted = " and ".join(" or ".join(map(repr, spellings)) for spellings in required)
    raise InputError(f"{path}:1: found no header row with the columns {wanted}")
