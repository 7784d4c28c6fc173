"""Reads outside tables of names and their candidate entities."""

from collections.abc import Iterator

from nerlink.errors import InputError
from nerlink.formats.counts import parse_count
from nerlink.formats.table_files import TableFile, TablePath
from nerlink.formats.tables import read_table

_ENTITY_COLUMNS = ("entity", "title", "id")
_COUNT_COLUMNS = ("count", "inlinks", "in_links")


def read_candidate_rows(path: TablePath) -> Iterator[tuple[str, str, float]]:
    """Each row's `mention`, its `entity` or `title`, and a weight above 0 from its `count` or `rank`."""
    # Published tables are TSV with no quoting, and some titles start with a quote.
    quoted = TableFile.of(path).kind == ".csv"
    for line, row in read_table(path, [("mention",), _ENTITY_COLUMNS], quoted=quoted, counts=_COUNT_COLUMNS):
        entity_id = next((row[name] for name in _ENTITY_COLUMNS if row.get(name)), None)
        if not row.get("mention") or not entity_id:
            raise InputError(f"{path}:{line}: the row needs a mention and an entity")
        count = parse_count(next((row[n] for n in _COUNT_COLUMNS if n in row), None), f"{path}:{line}: count")
        rank = parse_count(row.get("rank"), f"{path}:{line}: rank")
        if count is None:
            count = 1 if rank is None else 100 / (rank + 1) ** 2
        yield row["mention"], entity_id, count or 0.01
