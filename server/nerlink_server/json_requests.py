"""What HTTP callers send. The server validates with these types, and /openapi.json is made of them."""

import codecs
import json
from collections.abc import Mapping
from dataclasses import fields
from typing import Annotated, Any, Self, TypeVar, get_origin
from urllib.parse import parse_qs

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    SkipValidation,
    TypeAdapter,
    ValidationError,
    WithJsonSchema,
    model_validator,
)
from pydantic_core import from_json

from nerlink.errors import InputError
from nerlink.formats.documents import parse_annotation, parse_id
from nerlink.limits import MAX_SEARCH_RESULTS, MAX_SPANS
from nerlink.options import LinkOptions
from nerlink_server.exchange import MAX_BATCH_DOCUMENTS, check_batch_size
from nerlink_server.lookups import DEFAULT_SEARCH_RESULTS, MAX_ENTITY_IDS
from nerlink_server.offsets import OffsetUnit, check_span_count

_OPTION_NAMES = [field.name for field in fields(LinkOptions)]
_OPTIONS = TypeAdapter(LinkOptions)

_Form = TypeVar("_Form", bound=BaseModel)


def _read_options(chosen: Any) -> LinkOptions | None:
    if chosen is None:
        return None
    if not isinstance(chosen, dict) or not chosen.keys() <= set(_OPTION_NAMES):
        raise InputError(f'"options" must be an object with some of {", ".join(_OPTION_NAMES)}')
    if isinstance(where := chosen.get("where"), dict):
        chosen["where"] = {
            heading: [each] if isinstance(each, str) else each for heading, each in where.items()
        }
    try:
        # From JSON, as strict validation of Python values would refuse a dict and a list here.
        return _OPTIONS.validate_json(json.dumps(chosen), strict=True)
    except ValidationError as error:
        raise _input_error(error, "options.") from None


def _read_spans(listed: Any) -> list[dict[str, int]] | None:
    if listed is None:
        return None
    if not isinstance(listed, list):
        raise InputError('"mentions" must be a list')
    check_span_count(len(listed))
    return [{"start": mention.start, "end": mention.end} for mention in map(parse_annotation, listed)]


def _refuse_loose_options(record: Mapping[str, Any]) -> None:
    for name in _OPTION_NAMES:
        if name in record:
            raise InputError(f'"{name}" belongs inside "options"')


def _at_most(keyword: str, limit: int) -> Any:
    """States a limit that is checked elsewhere, so that passing it gives LIMIT_EXCEEDED."""
    return Field(json_schema_extra={keyword: limit})


Options = Annotated[LinkOptions | None, BeforeValidator(_read_options)]
Id = Annotated[
    str,
    BeforeValidator(lambda value: parse_id(value, "id") or ""),
    WithJsonSchema({"type": ["string", "integer", "null"]}),
]


class Span(BaseModel):
    """A part of the text, with `end` exclusive."""

    start: int
    end: int


class Document(BaseModel):
    """One text to link. Other keys are ignored."""

    model_config = ConfigDict(strict=True, use_attribute_docstrings=True)

    text: str
    """Plain text, or markup. Offsets refer to it exactly as sent."""
    id: Id = ""
    """Comes back in the answer."""
    context: str | None = None
    """Read as coming before `text`, such as a title or a chat's earlier turns, and not answered."""
    mentions: Annotated[list[Span] | None, BeforeValidator(_read_spans), _at_most("maxItems", MAX_SPANS)] = (
        None
    )
    """If given, exactly these are linked, in this order."""
    offset_unit: OffsetUnit | None = None
    """Of `mentions`, and of the answer. The default is `code_points`."""
    options: Options = None

    @model_validator(mode="before")
    @classmethod
    def _check_keys(cls, record: Any) -> Any:
        if not isinstance(record, dict) or not isinstance(record.get("text"), str):
            raise InputError('a document must be a JSON object whose "text" is a string')
        # Ignoring the proto's JSON names would give wrong answers in silence.
        if "offsetUnit" in record:
            raise InputError('write "offsetUnit" as "offset_unit"')
        if record.keys() & {"spans", "given_spans", "givenSpans"}:
            raise InputError('give spans as "mentions": [{"start": 0, "end": 6}]')
        _refuse_loose_options(record)
        return record


class Batch(BaseModel):
    """Many texts to link."""

    model_config = ConfigDict(strict=True, use_attribute_docstrings=True)

    documents: Annotated[list[SkipValidation[Document]], _at_most("maxItems", MAX_BATCH_DOCUMENTS)]
    """One that is not valid gets an error of its own."""
    options: Options = None
    """For all documents, under each one's own."""

    @model_validator(mode="before")
    @classmethod
    def _check_keys(cls, record: Any) -> Any:
        if not isinstance(record, dict) or not isinstance(record.get("documents"), list):
            raise InputError('the body must be a JSON object whose "documents" is a list')
        check_batch_size(len(record["documents"]))
        for name in ("context", "mentions", "offset_unit", "offsetUnit"):
            if name in record:
                raise InputError(f'"{name}" belongs inside each document')
        _refuse_loose_options(record)
        return record


class _Parameters(BaseModel):
    """Those of a URL. A list is written by repeating its parameter."""

    model_config = ConfigDict(use_attribute_docstrings=True)

    kbs: list[str] = []
    """The KBs to ask, in order of precedence."""
    classes: list[str] = []
    """Only entities of these classes."""
    where: list[str] = []
    """`HEADING=VALUE`: only entities that have, in each shown column named, one of its values."""
    descriptions: bool | None = None
    """Return each entity's description."""

    @classmethod
    def parse(cls, query_string: bytes) -> Self:
        try:
            written = parse_qs(query_string.decode(), keep_blank_values=True, errors="strict")
        except UnicodeDecodeError:
            raise InputError("the URL's parameters are not valid UTF-8") from None
        # Ignoring a misspelt filter would give wrong answers in silence.
        if not written.keys() <= cls.model_fields.keys():
            raise InputError(f"the parameters must be among {', '.join(cls.model_fields)}")
        values: dict[str, Any] = dict(written)
        for name, each in written.items():
            if get_origin(cls.model_fields[name].annotation) is not list:
                if len(each) > 1:
                    raise InputError(f'give "{name}" only once')
                values[name] = each[0]
        return validated(cls, values)

    def options(self) -> LinkOptions:
        where: dict[str, tuple[str, ...]] = {}
        for heading, sign, value in (pair.partition("=") for pair in self.where):
            if not sign:
                raise InputError('write "where" as HEADING=VALUE')
            where[heading] = (*where.get(heading, ()), value)
        return LinkOptions(
            kbs=_names(self.kbs),
            classes=_names(self.classes),
            where=where or None,
            descriptions=self.descriptions,
        )


class EntitiesParameters(_Parameters):
    id: Annotated[list[str], Field(min_length=1), _at_most("maxItems", MAX_ENTITY_IDS)]
    """An id or a Wikidata QID."""


class SearchParameters(_Parameters):
    q: str
    """The start of a name or an alias."""
    limit: Annotated[int, Field(ge=1), _at_most("maximum", MAX_SEARCH_RESULTS)] = DEFAULT_SEARCH_RESULTS
    """How many entities at most."""


def parse_json(body: bytes) -> Any:
    try:
        # A file saved on Windows starts with the mark.
        return from_json(body.removeprefix(codecs.BOM_UTF8), allow_inf_nan=False, cache_strings=False)
    except ValueError as error:
        raise InputError(f"the body is not valid JSON in UTF-8: {error}") from None


def validated(form: type[_Form], value: Any) -> _Form:
    """Raises InputError."""
    try:
        return form.model_validate(value)
    except ValidationError as error:
        raise _input_error(error) from None


def _input_error(error: ValidationError, within: str = "") -> InputError:
    problem = error.errors(include_input=False)[0]
    if isinstance(own := problem.get("ctx", {}).get("error"), InputError):
        return own
    # Only the field, as a deeper part of the place may be a caller's own key.
    return InputError(f"{within}{problem['loc'][0]}: {problem['msg']}")


def _names(written: list[str]) -> tuple[str, ...] | None:
    """Repeated, or with commas as on the command line."""
    return tuple(name.strip() for each in written for name in each.split(",")) or None
