"""Reads a table by its headings, from CSV, TSV, a workbook, Parquet or JSON Lines."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence

from nerlink.errors import InputError
from nerlink.formats import separated
from nerlink.formats.files import JSON_KINDS, field_name, listed
from nerlink.formats.json_tables import json_table
from nerlink.formats.table_files import (
    PARQUET,
    UNCALCULATED,
    UNREADABLE_KINDS,
    WORKBOOK_KINDS,
    Number,
    Rows,
    Table,
    TableFile,
    TablePath,
)

Required = Sequence[Collection[str]]
"""The spellings of each column that a table must have, as `field_name` gives them."""

_THOUSANDS_OR_DECIMALS = re.compile(r"[1-9]\d{0,2}\.\d{3}")
_ROW_NUMBER = re.compile(r"0|[1-9]\d{0,7}")


def read_table(
    path: TablePath,
    required: Required,
    *,
    quoted: bool = True,
    counts: Collection[str] = (),
    numbers: Collection[str] = (),
    as_written: bool = False,
    header_hint: str = "",
) -> Iterator[tuple[int, dict[str, str]]]:
    """Numbered rows, by column name.

    With `quoted=False`, a quote in tab-separated cells is text, unless a spreadsheet put it there.
    `1.200` is refused as ambiguous in the `counts` columns, and in `numbers` between semicolons or as a
    sheet's text.
    With `as_written`, every row has all the headings, as the file spells them. A column without one
    is `column 3`, by its place, and the row numbers that a data frame puts first are left out.
    """
    file = TableFile.of(path)
    table = open_table(file, required, quoted=quoted, hint=header_hint)
    headings = table.headings
    keys = _with_blanks_named(headings) if as_written else list(map(field_name, headings))
    _check_once_each(file, table, map(field_name, filter(None, keys)))
    may_be_numbered = as_written and not headings[0] and not any("column_1" in each for each in required)
    numeric = [(place, key) for place, key in enumerate(keys) if field_name(key) in (*counts, *numbers)]
    for line, written in _filled_rows(table):
        cells = list(map(str.strip, written))
        if UNCALCULATED in cells:
            raise _uncalculated(file, line)
        if may_be_numbered and _ROW_NUMBER.fullmatch(cells[0]):
            cells[0] = ""
        if as_written:
            if any(cells[len(keys) :]):  # only a sheet has cells beyond its header
                keys = _with_blanks_named(headings + [""] * (len(cells) - len(headings)))
            cells += [""] * (len(keys) - len(cells))
        for place, key in numeric:
            cell = written[place] if place < len(written) else ""
            if isinstance(cell, Number):
                cells[place] = cell.plain
            # Semicolons come from countries that write thousands with a point, as a sheet's texts may.
            elif _THOUSANDS_OR_DECIMALS.fullmatch(cell.strip()) and (
                table.separator == ";" or table.sheet or field_name(key) in counts
            ):
                raise InputError(
                    f"{file}:{line}: {key} is {cells[place]!r}, which may be thousands or decimals; "
                    "write it without a point"
                )
        yield line, dict(zip(keys, cells, strict=False))


def cells_under(file: TableFile, table: Table, headings: Sequence[str]) -> Rows:
    """Of each row that is not empty, the cells of these columns. The others may hold anything."""
    columns = list(map(field_name, _with_blanks_named(table.headings)))
    wanted = list(map(field_name, headings))
    _check_once_each(file, table, (name for name in columns if name in wanted))
    places = list(map(columns.index, wanted))
    for line, row in _filled_rows(table):
        cells = [row[place].strip() if place < len(row) else "" for place in places]
        if UNCALCULATED in cells:
            raise _uncalculated(file, line)
        yield line, cells


def read_column(path: TablePath) -> Iterator[str]:
    """The values of a file that has one a line, or a row."""
    file = TableFile.of(path)
    if file.kind not in (*WORKBOOK_KINDS, PARQUET, *UNREADABLE_KINDS):
        yield from (cell for _, line in file.lines() if (cell := separated.unquoted(line.strip()).strip()))
        return
    table = open_table(file, [])
    top = [] if file.kind == PARQUET else [(table.header_number, table.headings)]
    for line, row in (each for rows in (top, table.rows) for each in rows):
        cells = list(filter(None, map(str.strip, row)))
        if UNCALCULATED in cells:
            raise _uncalculated(file, line)
        if len(cells) > 1:
            raise InputError(f"{file}:{line}: the row has {len(cells)} cells; give one column alone")
        yield from cells


def open_table(file: TableFile, required: Required, *, quoted: bool = True, hint: str = "") -> Table:
    """The header is the first row that has one spelling of each `required` column.

    That also settles the separator or the sheet, and passes over any title above it.
    """
    nearest = _Nearest()
    found = [table for tables in _sheets(file, quoted) if (table := _with_header(tables, required, nearest))]
    if len(found) > 1:
        sheets = listed([table.sheet for table in found])
        raise InputError(f"{file}: the sheets {sheets} all fit; choose one with --sheet")
    if found:
        return found[0]
    wanted = " and ".join(" or ".join(map(repr, spellings)) for spellings in required)
    whose = f"the headings of its sheet {nearest.sheet!r}" if nearest.sheet else "its headings"
    seen = f"; {whose} seem to be {listed(nearest.headings)}" if nearest.headings else ""
    if others := [sheet for sheet in nearest.sheets if sheet != nearest.sheet]:
        seen += f"; --sheet chooses {listed(others)}"
    problem = f"found no header row with the columns {wanted}" if required else "there is nothing in it"
    raise InputError(f"{file}:1: {problem}{seen}{hint}")


def _sheets(file: TableFile, quoted: bool) -> Iterable[Iterable[Table]]:
    """For each sheet, the tables that it would be with each of its first rows as the header."""
    if file.kind in UNREADABLE_KINDS:
        raise InputError(f"{file}: this kind of workbook cannot be read; save it as .xlsx")
    # Their libraries take long to import.
    if file.kind in WORKBOOK_KINDS:
        from nerlink.formats.workbooks import Workbook

        workbook = Workbook(file)
        return map(workbook.possible_tables, workbook.chosen_sheets())
    if file.kind == PARQUET:
        from nerlink.formats.parquet import parquet_table

        return [[parquet_table(file)]]
    if file.kind in JSON_KINDS:
        return [[json_table(file)]]
    return [separated.possible_tables(file, quoted)]


class _Nearest:
    """The row that is most like the header, for the message that there is none."""

    def __init__(self) -> None:
        self.headings: list[str] = []
        self.sheet = ""
        self.sheets: dict[str, None] = {}
        self._likeness = (0, 0, False)

    def consider(self, table: Table, written: list[str], found: int) -> None:
        self.sheets[table.sheet] = None
        # Short of a wanted column, it is the first row of several cells.
        likeness = (found, min(len(set(written)), 2), len(written) > 1 and table.goes_on)
        if likeness > self._likeness:
            self._likeness, self.headings, self.sheet = likeness, written, table.sheet


def _with_header(tables: Iterable[Table], required: Required, nearest: _Nearest) -> Table | None:
    lone: Table | None = None
    next_row = 0
    for table in tables:
        if not (written := list(filter(None, table.headings))):
            continue
        columns = set(map(field_name, _with_blanks_named(table.headings)))
        found = sum(any(name in columns for name in spellings) for spellings in required)
        fits = found == len(required)
        if lone:
            # One heading alone is a title, if the next row has it among others.
            if table.header_number == lone.header_number:
                continue
            next_row = next_row or table.header_number
            if table.header_number > next_row:
                break
            if fits and len(written) > 1:
                return table
        elif fits and (len(written) > 1 or not required):
            return table
        elif fits:
            lone = table
        else:
            nearest.consider(table, written, found)
    return lone


def _filled_rows(table: Table) -> Rows:
    columns = list(map(field_name, table.headings))
    for line, cells in table.rows:
        if any(map(str.strip, cells)) and not (table.header_number and _repeats_header(cells, columns)):
            yield line, cells


def _repeats_header(cells: list[str], columns: list[str]) -> bool:
    # Nearly every row is told by its first letter, which is much quicker.
    if cells[0].strip()[:1].lower()[:1] != columns[0][:1] and columns[0][:1] != "_":
        return False
    return all(field_name(cell) == name for cell, name in zip(cells, columns, strict=False))


def _check_once_each(file: TableFile, table: Table, columns: Iterable[str]) -> None:
    if repeated := [name for name, count in Counter(columns).items() if count > 1]:
        raise InputError(f"{file}:{table.header_number}: the header has the column {repeated[0]!r} twice")


def _uncalculated(file: TableFile, line: int) -> InputError:
    return InputError(
        f"{file}:{line}: a formula has no stored value; open the workbook in a spreadsheet, and save it"
    )


def _with_blanks_named(headings: list[str]) -> list[str]:
    return [heading or f"column {number}" for number, heading in enumerate(headings, 1)]
