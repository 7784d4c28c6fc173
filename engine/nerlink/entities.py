"""The entity form: JSON Lines, a table's columns, or an ontology's terms."""

import json
import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any
from urllib.parse import quote

from nerlink.errors import InputError, LimitError
from nerlink.formats.columns import COLUMN_HINT, ColumnLayout, Columns
from nerlink.formats.counts import parse_count
from nerlink.formats.documents import parse_id
from nerlink.formats.files import listed, read_json_lines
from nerlink.formats.gap_tables import read_new_rows
from nerlink.formats.obo import read_terms
from nerlink.formats.table_files import TABLE_KINDS, TableFile, TablePath
from nerlink.formats.tables import read_table
from nerlink.limits import MAX_ATTRIBUTE_CHARS, MAX_ATTRIBUTES, MAX_NAME_CHARS

_to_json = json.JSONEncoder(ensure_ascii=False).encode
_TEXT_FIELDS = frozenset(["id", "name", "description", "ner_class", "url", "qid"])
_PRINTED_COLLECTION = re.compile(r"""\[\s*(['"].*['"]\s*)?\]|\{\s*(['"].*)?\}""", re.DOTALL)


@dataclass(slots=True)
class Entity:
    id: str
    name: str
    description: str = ""
    aliases: dict[str, float | None] = field(default_factory=dict)
    """Other names, each with how often it means this entity, or None where that was not counted."""
    ner_class: str = ""
    types: list[str] = field(default_factory=list)
    url: str = ""
    qid: str = ""
    popularity: float | None = None
    """Larger is named more often."""
    attributes: dict[str, str] = field(default_factory=dict, kw_only=True)
    """Other columns. They help linking, and come back with a link only if the KB shows them."""
    source: str = field(default="", compare=False)
    """`file:line`, for messages."""

    def to_dict(self) -> dict[str, Any]:
        """The entity form, without empty fields."""
        return {name: value for name in _STORED_FIELDS if (value := getattr(self, name)) or value == 0}

    def to_json(self) -> str:
        return _to_json(self.to_dict())


_STORED_FIELDS = (
    "id",
    "name",
    "description",
    "aliases",
    "ner_class",
    "types",
    "url",
    "qid",
    "popularity",
    "attributes",
)


def read_entities(
    path: TablePath,
    columns: Columns | None = None,
    *,
    check_ids: bool = True,
    may_lack: Collection[str] = (),
    hint: str = COLUMN_HINT,
    known: Iterable[str] | None = None,
) -> Iterator[Entity]:
    """Stream an entity file. A repeated id or a bad row fails with its line.

    `columns` names the headings that feed a field. The file must have each, but for the ignored or shown
    ones in `may_lack`. Checking ids takes memory for each entity, and building or updating a KB checks them
    anyway. `hint` ends the message for a missing column. `known` are the attributes that the KB has already.
    """
    layout = ColumnLayout(columns or {}, may_lack, hint, known)
    records: Iterator[tuple[int, dict[str, Any]]]
    file = TableFile.of(path)
    if file.kind in TABLE_KINDS:
        records = read_table(
            file, layout.required, numbers=layout.numbers, as_written=True, header_hint=f"; {hint}"
        )
    elif file.kind == ".obo":
        records = read_terms(file)
    else:
        records = read_json_lines(file.path, file.encoding)
    yield from _entities(file, records, layout, check_ids)
    if unseen := layout.unseen():
        raise InputError(f"{path}: no line has the key {unseen[0]!r}, which was named as a column; {hint}")


def read_gap_entities(file: TableFile, columns: Columns) -> Iterator[Entity]:
    """The rows of a table from `kb gaps` that were given a `new_id`. `columns` are the KB's."""
    others = {field: each for field, each in columns.items() if field not in ("id", "name", "aliases")}
    return _entities(file, read_new_rows(file, columns.get("name", ())), ColumnLayout(others), check_ids=True)


def _entities(
    path: TableFile, records: Iterable[tuple[int, dict[str, Any]]], layout: ColumnLayout, check_ids: bool
) -> Iterator[Entity]:
    first_lines: dict[str, int] = {}
    line, file_name = 0, str(path)
    for line, record in records:
        try:
            entity = _parse(record, layout, f"{file_name}:{line}")
        except InputError as error:
            raise type(error)(f"{path}:{line}: {error}") from error
        if check_ids and first_lines.setdefault(entity.id, line) != line:
            raise repeated_id(entity.id, entity.source, f"{path}:{first_lines[entity.id]}")
        yield entity
    if not line:
        raise NoEntitiesError(f"{path}: there are no entities in it")


class NoEntitiesError(InputError):
    """A file has a header at most."""


def repeated_id(entity_id: str, source: str, first_source: str) -> InputError:
    if not source or not first_source:
        return InputError(f"the id {entity_id!r} is given twice")
    file, _, line = first_source.rpartition(":")
    place = f"on line {line}" if source.startswith(f"{file}:") else f"at {first_source}"
    return InputError(f"{source}: the id {entity_id!r} is also {place}")


def with_urls(entities: Iterator[Entity], prefix: str) -> Iterator[Entity]:
    """An entity without a URL gets `prefix` and its id, written as Wikipedia writes titles."""
    for entity in entities:
        yield (
            entity
            if entity.url
            else replace(entity, url=prefix + quote(entity.id.replace(" ", "_"), "/(),:'"))
        )


def _parse(record: dict[str, Any], layout: ColumnLayout, source: str) -> Entity:
    fields, others = layout.split(record)
    texts = {name: _text(values, name) for name, values in fields.items() if name in _TEXT_FIELDS}
    identifier, name = texts.get("id"), texts.get("name")
    if not identifier or not name:
        lacking = "name" if identifier else "id"
        hint = "" if lacking in fields else f"; it has {listed(list(record))}; {layout.hint}"
        raise InputError(f'the entity has no "{lacking}"{hint}')
    aliases: dict[str, float | None] = {}
    for value in fields.get("aliases", ()):
        aliases |= _aliases(value)
    if max(map(len, [identifier, name, *aliases])) > MAX_NAME_CHARS:
        raise LimitError(f"an id, name or alias is over the limit of {MAX_NAME_CHARS:,} characters")
    return Entity(
        identifier,
        name,
        texts.get("description", ""),
        aliases,
        texts.get("ner_class", "").upper(),
        [text for value in fields.get("types", ()) for text in _texts(value, "types")],
        texts.get("url", ""),
        texts.get("qid", ""),
        parse_count(fields["popularity"][0], "popularity") if "popularity" in fields else None,
        source,
        attributes=_attributes(others) if others else {},
    )


def _text(values: list[Any], name: str) -> str:
    if len(values) == 1:
        return values[0].strip() if type(values[0]) is str else parse_id(values[0], name) or ""
    texts = [text for value in values if (text := parse_id(value, name))]
    return ("; " if name == "description" else " ").join(texts)


def _attributes(others: dict[str, Any]) -> dict[str, str]:
    """Sorted, so that moving a column changes no entity. What is not text stays as JSON writes it."""
    try:
        attributes = {
            heading: text
            for heading, value in sorted(others.items())
            if (text := value.strip() if type(value) is str else _json_text(value))
        }
    except RecursionError as error:
        raise LimitError("an attribute is nested too deeply") from error
    if len(attributes) > MAX_ATTRIBUTES:
        raise LimitError(f"the entity has {len(attributes):,} attributes; the limit is {MAX_ATTRIBUTES:,}")
    if sum(map(len, attributes)) + sum(map(len, attributes.values())) > MAX_ATTRIBUTE_CHARS:
        raise LimitError(
            f"the entity's attributes are over the limit of {MAX_ATTRIBUTE_CHARS:,} characters; "
            "leave a column out with --column ignore=HEADING"
        )
    return attributes


def _json_text(value: Any) -> str:
    return "" if value is None or value in ([], {}) or value != value else _to_json(value)


def _texts(value: Any, name: str) -> list[str]:
    if not isinstance(value, str):
        items = value if isinstance(value, list) else [value]
        return [text for item in items if (text := parse_id(item, name))]
    # Data frames write a list into a cell as code, which would otherwise be one long name.
    if value.startswith(("[", "{")) and _PRINTED_COLLECTION.fullmatch(value):
        raise InputError(f"{name} is {value[:40]!r}, a list inside a text; write its items with | between")
    return list(filter(None, map(str.strip, value.split("|"))))


def _aliases(value: Any) -> dict[str, float | None]:
    if isinstance(value, dict):
        return {
            alias: parse_count(count, "an alias count") for alias, count in value.items() if alias.strip()
        }
    return dict.fromkeys(_texts(value, "aliases"))
