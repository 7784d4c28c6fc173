"""The document form: JSON Lines of `{"id", "text", "mentions": [{"start", "end", "entity"}]}`."""

from dataclasses import dataclass
from numbers import Integral
from typing import Any

from nerlink.errors import InputError
from nerlink.formats.files import with_field_names


@dataclass(frozen=True, slots=True)
class Annotation:
    """A labelled span, in code points with `end` exclusive."""

    start: int
    end: int
    entity: str | None = None
    ner_class: str | None = None
    is_nil: bool = False
    """The label says that no entry fits (`"entity": null`), as opposed to saying nothing."""


@dataclass(frozen=True, slots=True)
class Document:
    id: str
    text: str
    mentions: tuple[Annotation, ...] = ()
    evaluation_span: tuple[int, int] | None = None
    """The only part of the text that was labelled."""
    line: int = 0
    """Where the document starts in its file."""

    @property
    def spans(self) -> list[tuple[int, int]]:
        return [(mention.start, mention.end) for mention in self.mentions]


def document_record(document: Document) -> dict[str, Any]:
    """What `parse_document` reads back."""
    mentions = [
        {"start": m.start, "end": m.end, "ner_class": m.ner_class}
        | ({"entity": m.entity} if m.entity or m.is_nil else {})
        for m in document.mentions
    ]
    return {
        "id": document.id,
        "text": document.text,
        "mentions": mentions,
        "evaluation_span": document.evaluation_span,
    }


def parse_document(record: dict[str, Any], line: int = 0) -> Document:
    record = with_field_names(record)
    text = record.get("text")
    if not isinstance(text, str):
        raise InputError('"text" is missing, or is not a string')
    listed = record.get("mentions") or []
    if not isinstance(listed, list):
        raise InputError('"mentions" must be a list')
    mentions = tuple(parse_annotation(mention) for mention in listed)
    for number, mention in enumerate(mentions, 1):
        check_span(mention.start, mention.end, len(text), f"mention {number}")
    part = record.get("evaluation_span")
    if part is not None:
        if not isinstance(part, list) or len(part) != 2:
            raise InputError('"evaluation_span" must be [start, end]')
        part = (_offset(part[0], "evaluation_span"), _offset(part[1], "evaluation_span"))
    identifier = parse_id(record.get("id"), "id")
    return Document(str(line) if identifier is None else identifier, text, mentions, part, line)


def parse_annotation(record: Any) -> Annotation:
    if not isinstance(record, dict):
        raise InputError('a mention must be an object with "start" and "end"')
    record = with_field_names(record)
    entity = parse_id(record.get("entity"), "entity")
    label = record.get("ner_class") or record.get("class") or record.get("ner")
    return Annotation(
        _offset(record.get("start"), "start"),
        _offset(record.get("end"), "end"),
        entity,
        str(label).strip().upper() if label else None,
        is_nil=entity is None and "entity" in record,
    )


def parse_id(value: Any, field: str) -> str | None:
    """Ids are text. A whole number is taken as its digits, and an empty value as none."""
    if value is None:
        return None
    # Data frames write 1 as 1.0. A larger float has already lost digits.
    if isinstance(value, float) and value.is_integer() and abs(value) < 2**53:
        value = int(value)
    if isinstance(value, bool) or not isinstance(value, str | int):
        raise InputError(f'"{field}" must be a string')
    return str(value).strip() or None


def check_span(start: int, end: int, length: int, what: str) -> None:
    if not all(isinstance(offset, Integral) for offset in (start, end)):
        raise InputError(f"{what} needs integers for its start and end")
    if not 0 <= start < end <= length:
        raise InputError(f"{what} is [{start}, {end}); it needs 0 <= start < end <= {length}, the text's end")


def _offset(value: Any, field: str) -> int:
    written = str(value).strip().removesuffix(".0")
    if not written.removeprefix("-").isdecimal() or len(written) > 18:
        raise InputError(f'"{field}" is missing, or is not a whole number')
    return int(written)
