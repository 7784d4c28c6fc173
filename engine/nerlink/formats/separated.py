"""CSV and TSV files, as spreadsheets save them."""

import csv
import itertools
import re
from collections.abc import Iterator

from nerlink.errors import InputError
from nerlink.formats.table_files import ROWS_ABOVE_HEADER, Rows, Table, TableFile, as_headings
from nerlink.limits import MAX_LINE_CHARS

_SEPARATORS = "\t,;|"
_MOST_HEADER_LINES = 2000
# After this many rows with every cell, and no others, a program has written the file.
_TELLING_ROWS = 5
_QUOTED_CELL = re.compile(r'"((?:[^"]|"")*+)"')

_Lines = Iterator[tuple[int, str]]


def possible_tables(file: TableFile, quoted: bool = True) -> Iterator[Table]:
    """With each of the first lines as the header, under each separator."""
    csv.field_size_limit(MAX_LINE_CHARS)
    lines = file.lines()
    for _ in range(ROWS_ABOVE_HEADER + 1):
        for separator in _SEPARATORS:
            lines, ahead, own = itertools.tee(lines, 3)
            cells, taken = _first_row(ahead, separator)
            if not taken:
                return
            following = (text for _, text in itertools.islice(ahead, ROWS_ABOVE_HEADER) if text.strip())
            is_quoted = quoted or separator != "\t" or taken[0][1].startswith('"') or len(taken) > 1
            below = itertools.islice(own, len(taken), None)
            rows = _rows(file, below, taken[-1][0], separator, is_quoted, len(cells))
            goes_on = len(cells) > 1 and separator in next(following, separator)
            yield Table(as_headings(cells), taken[0][0], rows, separator, goes_on=goes_on)
        next(lines, None)


def unquoted(cell: str) -> str:
    """A spreadsheet quotes a cell for the quote or comma in it; other quotes belong to the text."""
    match = _QUOTED_CELL.fullmatch(cell) if cell.startswith('"') else None
    return match[1].replace('""', '"') if match and ('"' in match[1] or "," in match[1]) else cell


def _rows(file: TableFile, lines: _Lines, above: int, separator: str, quoted: bool, width: int) -> Rows:
    last_line, full_rows, has_short_rows = "", 0, False
    rows = csv.reader(
        (last_line := text for _, text in lines),
        delimiter=separator,
        quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE,
        skipinitialspace=True,
        strict=True,
    )
    while True:
        line = above + rows.line_num + 1
        try:
            cells = next(rows) if quoted else list(map(unquoted, next(rows)))
        except StopIteration:
            return
        except csv.Error as error:
            raise InputError(
                f"{file}:{line}: the quotes do not pair up; put a cell that starts with a quote "
                "inside quotes, and double those within"
            ) from error
        if len(cells) > width and any(map(str.strip, cells[width:])):
            fix = f"put quotes around a cell that holds {separator!r}" if quoted else "no cell may hold a tab"
            raise InputError(f"{file}:{line}: the row has {len(cells)} cells and the header {width}; {fix}")
        if len(cells) >= width:
            full_rows += 1
        elif any(map(str.strip, cells)):
            if full_rows >= _TELLING_ROWS and not has_short_rows and not last_line.endswith(("\n", "\r")):
                raise InputError(
                    f"{file}:{line}: the file seems to be cut off in this row, which has {len(cells)} of "
                    f"{width} cells; if it is whole, end it with a line break"
                )
            has_short_rows = True
        yield line, cells


def _first_row(lines: _Lines, separator: str) -> tuple[list[str], list[tuple[int, str]]]:
    """Its cells, and the lines that it takes: several, where a quoted cell is wrapped."""
    lines, again = itertools.tee(itertools.islice(lines, _MOST_HEADER_LINES))
    rows = csv.reader((line for _, line in lines), delimiter=separator, skipinitialspace=True, strict=True)
    try:
        return next(rows, []), list(itertools.islice(again, rows.line_num))
    except csv.Error:
        # A stray quote, as in a title, must not swallow the lines below it.
        first = next(again)
        return next(csv.reader([first[1]], delimiter=separator, skipinitialspace=True)), [first]
