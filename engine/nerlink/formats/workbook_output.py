"""Writes a new workbook, or adds columns to a sheet of a copy.

A workbook that openpyxl loads and saves loses its formulas' values, its shapes and much else. So a copy
takes every part of the archive as it is, and the new cells are put into the sheet's own XML.
"""

import itertools
import re
import zipfile
from collections.abc import Iterator, Sequence
from typing import BinaryIO
from xml.sax.saxutils import escape, quoteattr

import openpyxl
from openpyxl.packaging.relationship import get_dependents
from openpyxl.styles import Font
from openpyxl.utils.cell import column_index_from_string, get_column_letter

from nerlink.errors import InputError, LimitError
from nerlink.formats.table_files import AddedColumns, Table, TableFile, Value
from nerlink.formats.workbooks import Workbook

_LAST_COLUMN = 16_384
_WIDEST_COLUMN = 50
_NOT_XML = re.compile("[\0-\x08\x0b-\x1f\ufffe\uffff]")
# A spreadsheet reads _x0041_ as A.
_LIKE_ESCAPE = re.compile("_(?=x[0-9A-Fa-f]{4}_)")
_RANGE = r"""\sref=["']([A-Z]+)(\d+):([A-Z]+)(\d+)"""


def write_workbook(out: BinaryIO, headings: Sequence[str], rows: Sequence[Sequence[Value]]) -> None:
    book = openpyxl.Workbook()
    sheet = book.worksheets[0]
    sheet.freeze_panes = "A2"
    for column, values in enumerate(zip(headings, *rows, strict=True), 1):
        sheet.column_dimensions[get_column_letter(column)].width = _width_for(values)
        for number, value in enumerate(values, 1):
            cell = sheet.cell(number, column, _as_stored(value) or None if isinstance(value, str) else value)
            if isinstance(value, str):
                # Under this format, an id that is typed in keeps its leading zeros.
                cell.data_type, cell.number_format = "s", "@"
        sheet.cell(1, column).font = Font(bold=True)
    book.save(out)


def copy_workbook(file: TableFile, table: Table, added: AddedColumns, out: BinaryIO) -> None:
    workbook = Workbook(file)
    archive, part = workbook.archive, workbook.part_of(table.sheet)
    try:
        sheet = _Sheet(archive.read(part).decode(), table.header_number, added)
        changed = {part: sheet.with_columns()}
        folder, _, name = part.rpartition("/")
        if (relations := f"{folder}/_rels/{name}.rels") in archive.namelist():
            for each in get_dependents(archive, relations):
                if each.Type.endswith("/table"):
                    changed[each.target] = sheet.table_with_columns(archive.read(each.target).decode())
        with zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED) as copy:
            for name in archive.namelist():
                copy.writestr(name, changed.get(name) or archive.read(name))
    except LimitError as error:
        raise LimitError(f"{file}: {error}") from error
    except (ValueError, KeyError, SyntaxError, zipfile.BadZipFile) as error:
        raise InputError(
            f"{file}: the workbook cannot be copied; save it again from a spreadsheet"
        ) from error


class _Sheet:
    def __init__(self, xml: str, header: int, added: AddedColumns) -> None:
        if not (data := re.search(r"<(\w+:|)sheetData\s*>", xml)):
            raise ValueError("the sheet has no rows")
        self._prefix, self._header, self._added = data[1], header, added
        end = xml.rindex(f"</{self._prefix}sheetData")
        self._before, self._data, self._after = xml[: data.start()], xml[data.end() : end], xml[end:]
        self._row, self._cell, self._column = map(self._element, ("row", "c", "col"))
        filled = (
            column
            for number, row in self._numbered(self._row, self._data)
            if number >= header
            for column, cell in self._numbered(self._cell, row[2] or "")
            if cell[2]
        )
        merged = (
            column_index_from_string(right)
            for _, _, right, bottom in re.findall(f"mergeCell{_RANGE}", self._after)
            if int(bottom) >= header
        )
        self._last_old = max(itertools.chain(filled, merged))
        self._last_new = self._last_old + len(added.headings)
        if self._last_new > _LAST_COLUMN:
            raise LimitError("the sheet has no room for more columns")

    def with_columns(self) -> str:
        rows = {self._header: self._added.headings, **self._added.rows}
        parts = [self._with_widths(self._before), f"<{self._prefix}sheetData>"]
        for number, row in self._numbered(self._row, self._data):
            parts.append(self._row_with(row, number, rows[number]) if number in rows else row[0])
        parts[0] = re.sub(f"dimension{_RANGE}", self._widened, parts[0])
        # Columns outside a filter would stay behind when its rows are sorted.
        return "".join([*parts, re.sub(f"autoFilter[^<>]*?{_RANGE}", self._widened_if_headed, self._after)])

    def table_with_columns(self, xml: str) -> str:
        """An Excel table takes the columns in, as it does those that are typed beside it."""
        place = re.search(_RANGE, xml)
        columns = re.search(r"<(\w+:|)tableColumns[^<>]*>(.*)</\1tableColumns>", xml, re.DOTALL)
        # A query's table has the columns of its query, and no others.
        if not place or not columns or "queryTable" in xml or 'headerRowCount="0"' in xml:
            return xml
        if int(place[2]) != self._header or column_index_from_string(place[3]) != self._last_old:
            return xml
        prefix, ids = columns[1], list(map(int, re.findall(r"""\sid=["'](\d+)""", columns[2])))
        more = "".join(
            f'<{prefix}tableColumn id="{number}" name={quoteattr(heading)}/>'
            for number, heading in enumerate(self._added.headings, max(ids) + 1)
        )
        count = len(ids) + len(self._added.headings)
        grown = f'<{prefix}tableColumns count="{count}">{columns[2]}{more}</{prefix}tableColumns>'
        return re.sub(_RANGE, self._widened_if_headed, xml.replace(columns[0], grown))

    def _element(self, name: str) -> re.Pattern[str]:
        """Its groups are the attributes and the content."""
        tag = self._prefix + name
        return re.compile(rf"<{tag}(?=[\s/>])([^<>]*?)(?:/>|>(.*?)</{tag}\s*>)", re.DOTALL)

    def _numbered(self, element: re.Pattern[str], xml: str) -> Iterator[tuple[int, re.Match[str]]]:
        """Rows by their numbers, or cells by their columns. One that states no place follows the last."""
        number = 0
        for each in element.finditer(xml):
            place = _attribute(each[1], "r")
            if place[:1].isalpha():
                number = column_index_from_string(place.rstrip("0123456789"))
            else:
                number = int(float(place)) if place else number + 1
            yield number, each

    def _row_with(self, row: re.Match[str], number: int, values: Sequence[Value]) -> str:
        """Empty cells that were only formatted give way."""
        cells = list(self._numbered(self._cell, row[2] or ""))
        left = [cell for column, cell in cells if column <= self._last_old]
        style = _attribute(left[-1][1], "s") if left and number == self._header else ""
        new = (
            self._new_cell(f"{get_column_letter(column)}{number}", value, style)
            for column, value in enumerate(values, self._last_old + 1)
        )
        right = (cell[0] for column, cell in cells if column > self._last_new)
        content = "".join([*(cell[0] for cell in left), *new, *right])
        return f"<{self._prefix}row{_without(row[1], 'spans')}>{content}</{self._prefix}row>"

    def _new_cell(self, place: str, value: Value, style: str) -> str:
        p = self._prefix
        start = f'<{p}c r="{place}"' + (f' s="{style}"' if style else "")
        if isinstance(value, str):
            text = f'<{p}t xml:space="preserve">{escape(_as_stored(value))}</{p}t>'
            return f'{start} t="inlineStr"><{p}is>{text}</{p}is></{p}c>'
        return f"{start}/>" if value is None else f"{start}><{p}v>{value}</{p}v></{p}c>"

    def _with_widths(self, xml: str) -> str:
        """The new columns fit their texts, and show even where all beyond the table were hidden."""
        p, added = self._prefix, self._added
        values = zip(added.headings, *added.rows.values(), strict=True)
        columns = [
            (column, column, f' width="{_width_for(each)}" customWidth="1"')
            for column, each in enumerate(values, self._last_old + 1)
        ]
        for old in self._column.finditer(xml):
            first, last = int(_attribute(old[1], "min")), int(_attribute(old[1], "max"))
            rest = _without(old[1], "min|max")
            columns += [
                (first, min(last, self._last_old), rest),
                (max(first, self._last_new + 1), last, rest),
            ]
        listed = "".join(f'<{p}col min="{a}" max="{b}"{rest}/>' for a, b, rest in sorted(columns) if a <= b)
        return self._element("cols").sub("", xml) + f"<{p}cols>{listed}</{p}cols>"

    def _widened(self, place: re.Match[str]) -> str:
        right = get_column_letter(max(column_index_from_string(place[3]), self._last_new))
        return place.string[place.start() : place.start(3)] + right + place[4]

    def _widened_if_headed(self, place: re.Match[str]) -> str:
        return self._widened(place) if int(place[2]) == self._header else place[0]


def _attribute(attributes: str, name: str) -> str:
    found = re.search(rf"""\s{name}\s*=\s*["']([^"']*)""", attributes)
    return found[1] if found else ""


def _without(attributes: str, names: str) -> str:
    return re.sub(rf"""\s(?:{names})\s*=\s*["'][^"']*["']""", "", attributes)


def _as_stored(text: str) -> str:
    return _LIKE_ESCAPE.sub("_x005F_", _NOT_XML.sub(" ", text))


def _width_for(values: Sequence[Value]) -> int:
    return min(max(len(str(value or "")) for value in values) + 3, _WIDEST_COLUMN)
