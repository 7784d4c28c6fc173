"""Writes CSV and TSV files that a spreadsheet opens rightly."""

import codecs
import contextlib
import gzip
import itertools
import logging
import re
from collections.abc import Container, Iterable, Sequence
from pathlib import Path
from typing import BinaryIO

from nerlink.formats.files import file_kind, open_text
from nerlink.formats.separated import possible_tables
from nerlink.formats.table_files import AddedColumns, Table, TableFile, Value

log = logging.getLogger(__name__)

# Excel takes a file without this encoding's mark for one in its country's old encoding.
_MARKED_UTF_8 = "utf-8-sig"
_LIKE_FORMULA = re.compile(r"\s*[=+@-](?!\d*\Z)")
_NEEDS_QUOTES = re.compile(r'[",\r\n]')


def write_separated(path: Path, out: BinaryIO, rows: Iterable[Sequence[Value]]) -> None:
    separator = "," if file_kind(path) == ".csv" else "\t"
    write_lines(path, out, (_joined(row, separator) + "\n" for row in rows), _MARKED_UTF_8)


def copy_separated(file: TableFile, table: Table, added: AddedColumns, path: Path, out: BinaryIO) -> None:
    """Each line stays as it is, with its quotes and its ending, and only grows at its end."""
    place = (table.header_number, table.separator)
    rows = next(each.rows for each in possible_tables(file) if (each.header_number, each.separator) == place)
    widths = {table.header_number: len(table.headings)} | {line: len(cells) for line, cells in rows}
    widest = max(widths.values())
    separator = table.separator if len(table.headings) > 1 else _separator_for_one_column(file, widths)
    values = {table.header_number: added.headings, **added.rows}
    nothing = [None] * len(added.headings)

    def lines() -> Iterable[str]:
        start = 0
        for (number, line), following in itertools.pairwise(itertools.chain(file.lines(), [(0, "")])):
            start = number if number in widths else start
            if widths.get(start) and (not following[0] or following[0] in widths):
                row = line.rstrip("\r\n")
                gap = separator * (widest - widths[start] + 1 if len(table.headings) > 1 else 1)
                line = row + gap + _joined(values.get(start, nothing), separator) + line[len(row) :]
            yield line

    with open_text(file.path, file.encoding) as text:
        encoding = text.encoding
    try:
        for row in values.values():
            "".join(map(str, row)).encode(encoding)
    except UnicodeEncodeError:
        log.warning("%s is written in UTF-8, since %s lacks letters of the entities' names", path, encoding)
        encoding = _MARKED_UTF_8
    write_lines(path, out, lines(), encoding)


def unguarded(text: str) -> str:
    """Without the mark that kept it from being a formula, for a table of ours that is read back."""
    return text[1:] if text.startswith("'") and _LIKE_FORMULA.match(text, 1) else text


def _separator_for_one_column(file: TableFile, starts: Container[int]) -> str:
    """Such a file shows none, and a comma that stands bare in a cell must not become one."""
    bare = {
        c for n, line in file.lines() if n in starts and not line.startswith('"') for c in ",;" if c in line
    }
    return next((c for c in ",;" if c not in bare and file.kind == ".csv"), "\t")


def _joined(values: Iterable[Value], separator: str) -> str:
    return separator.join(_cell(value, separator) for value in values)


def _cell(value: Value, separator: str) -> str:
    if not isinstance(value, str):
        # Semicolons come from countries that write decimals with a comma, and read 1.2 as a date.
        return "" if value is None else str(value).replace(".", "," if separator == ";" else ".")
    text = "'" * bool(_LIKE_FORMULA.match(value)) + value.replace("\0", " ")
    return '"' + text.replace('"', '""') + '"' if separator in text or _NEEDS_QUOTES.search(text) else text


def write_lines(path: Path, out: BinaryIO, lines: Iterable[str], encoding: str) -> None:
    packs = path.suffix.lower() == ".gz"
    with gzip.GzipFile("", "wb", fileobj=out) if packs else contextlib.nullcontext(out) as file:
        file.writelines(codecs.iterencode(lines, encoding))
