"""A file that holds a table, and what every kind of it gives."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from nerlink.formats.files import file_kind, read_lines

SEPARATED_KINDS = (".csv", ".tsv", ".tab", ".txt")
WORKBOOK_KINDS = (".xlsx", ".xlsm")
PARQUET = ".parquet"
UNREADABLE_KINDS = (".xls", ".xlsb", ".ods", ".numbers")
TABLE_KINDS = (*SEPARATED_KINDS, *WORKBOOK_KINDS, PARQUET, *UNREADABLE_KINDS)
ROWS_ABOVE_HEADER = 50
UNCALCULATED = "\0"
"""Stands for a formula whose value the workbook does not hold."""

Rows = Iterator[tuple[int, list[str]]]
Value = str | float | None


@dataclass(frozen=True)
class TableFile:
    path: Path
    sheet: str | None = None
    """Of a workbook. By default, the only one that has the wanted columns."""
    encoding: str | None = None
    """Of a text file without a byte order mark. By default, UTF-8."""

    @classmethod
    def of(cls, path: "TablePath") -> "TableFile":
        return path if isinstance(path, TableFile) else cls(path)

    def __str__(self) -> str:
        return str(self.path)

    @property
    def kind(self) -> str:
        return file_kind(self.path)

    def lines(self) -> Iterator[tuple[int, str]]:
        fix = "save it as UTF-8, or name its encoding, as in --encoding cp1252 for a western Windows"
        return read_lines(self.path, self.encoding, fix)


TablePath = Path | TableFile


@dataclass(frozen=True)
class Table:
    """A header, and the numbered rows below it, which can be read once."""

    headings: list[str]
    header_number: int
    rows: Rows
    separator: str = ""
    sheet: str = ""
    goes_on: bool = True
    """Whether the next row has several cells too, as one under a title seldom has."""


@dataclass(frozen=True)
class AddedColumns:
    headings: Sequence[str]
    rows: Mapping[int, Sequence[Value]]
    """By the numbers of the table's rows. In the others, the columns stay empty."""
    numeric: Collection[str] = ()
    """The headings of those that hold numbers, which Parquet must know even if they are empty."""


class Number(str):
    """A cell that holds a number, as it is shown."""

    plain: str
    """With all its digits, and nothing else."""

    def __new__(cls, shown: str, plain: str) -> "Number":
        number = super().__new__(cls, shown)
        number.plain = plain
        return number


def as_headings(cells: list[str]) -> list[str]:
    return [" ".join(filter(None, map(str.strip, cell.splitlines()))) for cell in cells]
