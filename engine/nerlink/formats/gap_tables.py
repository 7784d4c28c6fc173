"""The table that `kb gaps` writes, and that its owner edits into corrections and new entities."""

from collections.abc import Iterator, Mapping, Sequence

from nerlink.errors import InputError
from nerlink.formats.files import field_name
from nerlink.formats.separated_output import unguarded
from nerlink.formats.table_files import TABLE_KINDS, TableFile
from nerlink.formats.tables import open_table, read_table

HEADINGS = (
    *("text", "entity", "new_id", "count", "spellings"),
    *("nearest_id", "nearest_name", "nearest_confidence", "example"),
)
UNDECIDED = "?"
"""The `entity` of a row that nobody has looked at, since an empty one means that the text is never linked."""

_TELLING = [("text",), ("new_id",), ("spellings",)]


def is_undecided(row: Mapping[str, object]) -> bool:
    """Whether a row says nothing of its text's `entity`. One that makes a new entity does not ban it."""
    return row.get("entity") == UNDECIDED or bool(row.get("new_id") and not row.get("entity"))


def is_gap_table(file: TableFile) -> bool:
    # A pipe can be read only once.
    if file.kind not in TABLE_KINDS or not file.path.is_file():
        return False
    try:
        open_table(file, _TELLING)
    except InputError:
        return False
    return True


def read_new_rows(file: TableFile, name_headings: Sequence[str]) -> Iterator[tuple[int, dict[str, str]]]:
    """Those that were given a `new_id`, in the entity form, with any columns that were added.

    A name under the KB's own `name_headings`, or under `name`, wins over the text, which becomes an alias.
    """
    naming = list(map(field_name, name_headings))
    for line, row in read_table(file, _TELLING, as_written=True):
        own = {field_name(heading): unguarded(cell) for heading, cell in row.items()}
        taken = (*HEADINGS, *naming, "name")
        added = {heading: cell for heading, cell in row.items() if field_name(heading) not in taken}
        name = " ".join(filter(None, map(own.get, naming))) or own.get("name")
        aliases = "|".join(filter(None, [own["text"] if name else "", own["spellings"]]))
        if own["new_id"]:
            yield line, {"id": own["new_id"], "name": name or own["text"], "aliases": aliases} | added
