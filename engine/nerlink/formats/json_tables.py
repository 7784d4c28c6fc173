"""JSON Lines as a table, whose headings are the keys that any line has."""

import json
from collections.abc import Iterator
from typing import Any

from nerlink.formats.files import field_name, read_json_lines
from nerlink.formats.number_formats import shown_number
from nerlink.formats.table_files import AddedColumns, Table, TableFile, as_headings


def json_table(file: TableFile) -> Table:
    """Rows have the numbers of their lines, and the header is row 0."""
    records = list(read_json_lines(file.path, file.encoding))
    headings = {field_name(key): key for _, record in records for key in record}

    def cells(record: dict[str, Any]) -> list[str]:
        own = {field_name(key): value for key, value in record.items()}
        return [cell_text(own.get(name)) for name in headings]

    return Table(as_headings(list(headings.values())), 0, ((line, cells(each)) for line, each in records))


def lines_with_keys(file: TableFile, added: AddedColumns) -> Iterator[str]:
    """Each line stays as it is, with its numbers' digits, and only grows at its end."""
    nothing = [None] * len(added.headings)
    for number, line in file.lines():
        if line.strip():
            start, _, ending = line.rpartition("}")
            values = dict(zip(added.headings, added.rows.get(number, nothing), strict=True))
            comma = "" if start.strip() == "{" else ", "
            line = start + comma + json.dumps(values, ensure_ascii=False)[1:] + ending
        yield line


def cell_text(value: Any) -> str:
    """Of a value from JSON or Parquet."""
    if value is None or value != value:
        return ""
    if isinstance(value, float):
        return shown_number(value)
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    if isinstance(value, list) and not any(isinstance(item, list | tuple | dict) for item in value):
        return "|".join(map(cell_text, value))
    return (
        json.dumps(value, ensure_ascii=False, default=str) if isinstance(value, list | dict) else str(value)
    )
