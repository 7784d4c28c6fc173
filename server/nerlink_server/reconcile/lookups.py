"""What is answered with no linking: suggestions, previews, and the values of shown columns."""

import base64
import hashlib
import itertools
from dataclasses import dataclass
from html import escape

from nerlink.errors import InputError
from nerlink.formats.files import field_name, listed
from nerlink.limits import MAX_SEARCH_RESULTS
from nerlink.linker import Linker
from nerlink.results import LinkedEntity
from nerlink_server.answer_size import check_answer_size
from nerlink_server.exchange import Found
from nerlink_server.reconcile.forms import read_extension
from nerlink_server.reconcile.service import Record, Service, as_json, entity_record, named

_SUGGESTIONS = 10
_STYLE = (
    "body{font:13px/1.35 system-ui,sans-serif;margin:8px;overflow-wrap:anywhere}"
    "h1{font-size:15px;margin:0}p{margin:4px 0}th{color:#59636e;font-weight:400;text-align:start}"
    "th,td{padding:0 12px 0 0;vertical-align:top;min-width:4em}table{border-spacing:0}"
)
PREVIEW_POLICY = (
    "default-src 'none'; base-uri 'none'; form-action 'none'; "
    f"style-src 'sha256-{base64.b64encode(hashlib.sha256(_STYLE.encode()).digest()).decode()}'"
)


@dataclass(frozen=True)
class Suggestions:
    service: Service
    kind: str
    body: bytes
    """The prefix."""
    cursor: int

    def answer(self, linker: Linker) -> Found:
        prefix = self.body.decode()
        if self.kind == "entity":
            limit = min(self.cursor + _SUGGESTIONS, MAX_SEARCH_RESULTS)
            entities = linker.search_entities(prefix, limit, self.service.options)
            found = [entity_record(each) | {"notable": [named(each.ner_class)]} for each in entities]
        else:
            typed, known = (
                field_name(prefix),
                self.service.types if self.kind == "type" else self.service.properties,
            )
            found = [each for each in known if typed in field_name(each["name"])]
            found.sort(key=lambda each: not field_name(each["name"]).startswith(typed))
        return Found(as_json({"result": found[self.cursor :]}), self.service.options)


@dataclass(frozen=True)
class ColumnValues:
    service: Service
    body: bytes

    def answer(self, linker: Linker) -> Found:
        asked, service = read_extension(self.body), self.service
        columns = {each.id: service.column(each.id) or "" for each in asked.properties}
        if not all(columns.values()):
            shown = listed(service.columns) or "it has none"
            raise InputError(f"extend takes only the KB's shown columns ({shown})")
        ids = list(dict.fromkeys(asked.ids))
        entities = linker.get_entities(ids, service.options)
        fields = {property_id: field_name(heading) for property_id, heading in columns.items()}
        rows = {each: _values(entity, fields) for each, entity in zip(ids, entities, strict=True)}
        # One long value may be asked for under many spellings of its heading.
        sizes = (len(key) + len(str(cell)) for row in rows.values() for key, cell in row.items())
        for size in itertools.accumulate(sizes):
            check_answer_size(size, "Ask for fewer ids at a time")
        meta = [{"id": each.id, "name": columns[each.id]} for each in asked.properties]
        return Found(as_json({"meta": meta, "rows": rows}), service.options)


@dataclass(frozen=True)
class Preview:
    service: Service
    body: bytes
    """The id."""

    def answer(self, linker: Linker) -> Found:
        (entity,) = linker.get_entities([self.body.decode()], self.service.options)
        title, body = (
            (entity.name, _card(entity)) if entity else ("Not found", "<p>No entity has this id.</p>")
        )
        head = f'<meta charset="utf-8"><title>{escape(title)}</title><style>{_STYLE}</style>'
        page = f"<!doctype html><html><head>{head}</head><body>{body}</body></html>"
        return Found(page.encode(), self.service.options)


def _values(entity: LinkedEntity | None, fields: dict[str, str]) -> Record:
    """As strings, so that 0071 stays 0071."""
    cells = {field_name(heading): text for heading, text in entity.attributes.items()} if entity else {}
    return {key: [{"str": cells[field]}] if cells.get(field) else [] for key, field in fields.items()}


def _card(entity: LinkedEntity) -> str:
    name = escape(entity.name)
    if entity.url.lower().startswith(("http://", "https://")):  # a KB's URL may be javascript:
        name = f'<a href="{escape(entity.url)}" target="_blank" rel="noreferrer">{name}</a>'
    facts = [("Id", entity.id), ("Class", entity.ner_class), *entity.attributes.items()]
    rows = "".join(f"<tr><th>{escape(heading)}</th><td>{escape(text)}</td></tr>" for heading, text in facts)
    return f'<h1 dir="auto">{name}</h1><p dir="auto">{escape(entity.description)}</p><table>{rows}</table>'
