"""A table of `text,entity` pairs, in which each text is one whole mention."""

from collections.abc import Iterator
from dataclasses import replace

from nerlink.errors import InputError, LimitError
from nerlink.formats.documents import Annotation, Document
from nerlink.formats.gap_tables import is_undecided
from nerlink.formats.table_files import TablePath
from nerlink.formats.tables import read_table
from nerlink.limits import MAX_SPAN_CHARS

_TEXT_COLUMNS, _ENTITY_COLUMNS = ("text", "mention"), ("entity", "entity_id")


def pair_of(text: str, entity: str, identifier: str) -> Document:
    return Document(identifier, text, (Annotation(0, len(text), entity or None, is_nil=not entity),))


def read_pairs(path: TablePath) -> Iterator[Document]:
    """An empty entity says that no entry fits."""
    for line, row in read_table(path, [_TEXT_COLUMNS, _ENTITY_COLUMNS], quoted=False):
        if is_undecided(row):
            continue
        text, entity = (
            next((row[name] for name in names if name in row), "")
            for names in (_TEXT_COLUMNS, _ENTITY_COLUMNS)
        )
        if len(text) > MAX_SPAN_CHARS:
            raise LimitError(f"{path}:{line}: the text is over the limit of {MAX_SPAN_CHARS:,} characters")
        if text:
            yield replace(pair_of(text, entity, str(line)), line=line)
        elif entity:
            raise InputError(f"{path}:{line}: the row has an entity and no text")
