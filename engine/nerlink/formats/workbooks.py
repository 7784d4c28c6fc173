"""Reads the sheets of an .xlsx workbook as rows of text."""

import contextlib
import datetime
import io
import itertools
import re
import warnings
import zipfile
from collections.abc import Iterator
from typing import Any

import openpyxl
from openpyxl.utils.cell import coordinate_to_tuple

from nerlink.errors import InputError, LimitError, NerlinkError
from nerlink.formats.files import listed
from nerlink.formats.number_formats import shown_number
from nerlink.formats.table_files import ROWS_ABOVE_HEADER, UNCALCULATED, Rows, Table, TableFile, as_headings
from nerlink.limits import MAX_SHEET_CELLS, MAX_SHEET_ROWS, MAX_WORKBOOK_BYTES, MAX_WORKBOOK_SWELLING

# They tell what openpyxl would lose in saving a workbook, which it is never asked to.
warnings.filterwarnings("ignore", module=r"openpyxl\.")

_ALWAYS_ALLOWED_BYTES = 2**22
_ESCAPED = re.compile("_x(00[01][0-9A-F]|005F)_")
# openpyxl gives such a cell as an empty one. A formula of the type `str` may truly give nothing.
_FORMULA_WITHOUT_VALUE = re.compile(
    rb'<c r="(\w+)"(?![^<>]*t="str")[^<>]*><f[^<]*(?:</f>)?(?:<v ?/>|<v></v>)?</c>'
)


class Workbook:
    def __init__(self, file: TableFile) -> None:
        self.file = file
        with self._reading():
            with zipfile.ZipFile(file.path) as archive:
                self._check_size(archive.infolist())
            content = io.BytesIO(file.path.read_bytes())
            self.archive = zipfile.ZipFile(content)
            book = openpyxl.load_workbook(content, read_only=True, data_only=True, keep_links=False)
        self._sheets: dict[str, Any] = {sheet.title: sheet for sheet in book.worksheets}
        if not self._sheets:
            raise InputError(f"{file}: no sheet can be read; save it as a plain .xlsx, not a strict one")

    def chosen_sheets(self) -> list[str]:
        """The one that was named, or else all but the hidden ones."""
        if self.file.sheet is None:
            return [name for name, sheet in self._sheets.items() if sheet.sheet_state == "visible"]
        wanted = self.file.sheet.strip().casefold()
        if named := [name for name in self._sheets if name.strip().casefold() == wanted]:
            return [self.file.sheet] if self.file.sheet in named else named
        raise InputError(
            f"{self.file}: there is no sheet {self.file.sheet!r}; it has {listed(list(self._sheets))}"
        )

    def part_of(self, sheet: str) -> str:
        """The sheet's file in the archive."""
        return str(self._sheets[sheet]._worksheet_path)

    def possible_tables(self, sheet: str) -> Iterator[Table]:
        rows = self._rows(sheet)
        for _ in range(ROWS_ABOVE_HEADER + 1):
            if not (row := next(rows, None)):
                return
            rows, below = itertools.tee(rows)
            yield Table(as_headings(row[1]), row[0], below, sheet=sheet)

    def _rows(self, name: str) -> Rows:
        """Those that hold something, each up to its last value."""
        sheet, cell_count = self._sheets[name], 0
        # Many programs state a wrong size, which would cut the table short.
        sheet.reset_dimensions()
        with self._reading():
            uncalculated: dict[int, list[int]] = {}
            for place in _FORMULA_WITHOUT_VALUE.findall(self.archive.read(self.part_of(name))):
                number, column = coordinate_to_tuple(place.decode())
                uncalculated.setdefault(number, []).append(column)
            for number, row in enumerate(sheet.iter_rows(), 1):
                cell_count += len(row)
                if number > MAX_SHEET_ROWS or cell_count > MAX_SHEET_CELLS:
                    raise LimitError(
                        f"{self.file}:{number}: the sheet {name!r} is over the limit of {MAX_SHEET_ROWS:,} "
                        f"rows or {MAX_SHEET_CELLS:,} cells; save it as CSV"
                    )
                texts = {cell.column: _text(cell) for cell in row if cell.value is not None}
                if texts := texts | dict.fromkeys(uncalculated.get(number, ()), UNCALCULATED):
                    yield number, [texts.get(column, "") for column in range(1, max(texts) + 1)]

    def _check_size(self, parts: list[zipfile.ZipInfo]) -> None:
        """By the sizes that the archive states, at which zipfile cuts a part off."""
        if any(part.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for part in parts):
            raise zipfile.BadZipFile("no spreadsheet packs it so, and it would be unpacked without bound")
        unpacked = sum(part.file_size for part in parts)
        allowed = max(MAX_WORKBOOK_SWELLING * self.file.path.stat().st_size, _ALWAYS_ALLOWED_BYTES)
        if unpacked > min(allowed, MAX_WORKBOOK_BYTES):
            raise LimitError(
                f"{self.file}: it unpacks to {unpacked:,} bytes; the limit is {MAX_WORKBOOK_SWELLING} times "
                f"its size, and {MAX_WORKBOOK_BYTES:,} in all; save its sheet as CSV"
            )

    @contextlib.contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except NerlinkError:
            raise
        except Exception as error:  # openpyxl lets every kind through
            cause = getattr(error, "strerror", None) or (
                "this is no whole .xlsx workbook, or it has a password; save it again from a spreadsheet"
            )
            raise InputError(f"{self.file}: {cause}") from error


def _text(cell: Any) -> str:
    value = cell.value
    if isinstance(value, str):
        return _ESCAPED.sub(lambda code: chr(int(code[1], 16)).strip("\0"), value)
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, int | float):
        return shown_number(value, cell.number_format)
    # How a date is shown depends on the reader's country.
    return str(value).removesuffix(" 00:00:00") if isinstance(value, datetime.datetime) else str(value)
