"""Reads the JSON that the protocol puts in a form's field. No message quotes the caller."""

from typing import Any, Literal, TypeVar
from urllib.parse import unquote_to_bytes

from pydantic import BaseModel, ConfigDict, Field, ValidationError
from pydantic_core import from_json

from nerlink.errors import InputError, LimitError
from nerlink.limits import MAX_WHERE_COLUMNS
from nerlink_server.lookups import MAX_ENTITY_IDS

MAX_FIELD_BYTES = 2 * 2**20
MAX_QUERIES = 500
MAX_VALUES = 50
"""Of one property."""
MAX_EXTENDED_PROPERTIES = 200


class _Form(BaseModel):
    model_config = ConfigDict(strict=True)


class _Reference(_Form):
    """A cell that is itself reconciled."""

    id: str
    name: str = ""


_Value = str | bool | int | float | _Reference


class Property(_Form):
    pid: str
    v: _Value | list[_Value]

    def spellings(self) -> list[list[str]]:
        """For each value that is not blank, how a column may write it; the most readable first."""
        values = self.v if isinstance(self.v, list) else [self.v]
        return [each for value in values if (each := [text for text in _spellings(value) if text.strip()])]


class Question(_Form):
    # A misspelt field would give other answers in silence.
    model_config = ConfigDict(extra="forbid")

    query: str | None = None
    type: str | list[str] = []
    type_strict: Literal["any", "should", "all"] = "any"
    limit: float = Field(5, ge=1, allow_inf_nan=False)
    properties: list[Property] = Field([], max_length=MAX_WHERE_COLUMNS)


class _Wanted(_Form):
    id: str


class Extension(_Form):
    ids: list[str] = Field(max_length=MAX_ENTITY_IDS)
    properties: list[_Wanted] = Field(max_length=MAX_EXTENDED_PROPERTIES)


_AnyForm = TypeVar("_AnyForm", bound=_Form)


def form_field(form: bytes, name: str) -> bytes | None:
    """Still encoded, as decoding a large one would hold up the event loop."""
    _, is_there, rest = (b"&" + form).partition(f"&{name}=".encode())
    return rest.partition(b"&")[0] if is_there else None


def read_questions(field: bytes) -> dict[str, Question]:
    batch, questions = _json_object(field, "queries"), {}
    if len(batch) > MAX_QUERIES:
        raise LimitError(f"the batch has {len(batch):,} queries; the limit is {MAX_QUERIES}")
    for number, (key, record) in enumerate(batch.items(), 1):
        questions[key] = question = _checked(Question, record, f"query {number}")
        if question.query is None and not question.properties:
            raise InputError(f'query {number} has neither "query" nor "properties"')
        if any(isinstance(each.v, list) and len(each.v) > MAX_VALUES for each in question.properties):
            raise LimitError(f"query {number} has a property with over {MAX_VALUES} values")
    return questions


def read_extension(field: bytes) -> Extension:
    return _checked(Extension, _json_object(field, "extend"), "extend")


def _spellings(value: _Value) -> list[str]:
    if isinstance(value, _Reference):
        return [value.name, value.id]
    if isinstance(value, bool):
        return [str(value).lower(), str(value), str(value).upper()]
    if isinstance(value, float):
        return [str(value).removesuffix(".0"), str(value)]
    return [str(value)]


def _json_object(field: bytes, name: str) -> dict[str, Any]:
    if len(field) > MAX_FIELD_BYTES:
        raise LimitError(f"{name} has {len(field):,} bytes; the limit is {MAX_FIELD_BYTES:,}")
    try:
        record = from_json(unquote_to_bytes(field.replace(b"+", b" ")), allow_inf_nan=False)
    except ValueError as error:
        raise InputError(f"{name} is not URL-encoded JSON in UTF-8: {error}") from None
    if not isinstance(record, dict):
        raise InputError(f"{name} must be a JSON object")
    return record


def _checked(form: type[_AnyForm], record: object, subject: str) -> _AnyForm:
    try:
        return form.model_validate(record)
    except ValidationError as error:
        problem = error.errors()[0]
    if problem["type"] == "extra_forbidden" or not problem["loc"]:
        raise InputError(f"{subject} must be an object with some of {', '.join(form.model_fields)}")
    if problem["type"] == "too_long":
        limit = problem["ctx"]["max_length"]
        raise LimitError(f"{subject} has more {problem['loc'][0]} than the limit of {limit:,}")
    raise InputError(f"{subject}, {'.'.join(map(str, problem['loc'][:3]))}: {problem['msg']}")
