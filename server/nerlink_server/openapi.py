"""/openapi.json, made of the types that the server validates with."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from http import HTTPStatus
from importlib.metadata import version
from typing import Any

from pydantic import BaseModel, TypeAdapter

from nerlink_client.protocol import Reason
from nerlink_server.http_calls import STATUS_OF_REASON
from nerlink_server.info import Info
from nerlink_server.json_answers import Entities, KnownEntities, LinkedBatch, LinkedDocument, Refusal
from nerlink_server.json_requests import Batch, Document, EntitiesParameters, SearchParameters

_REFERENCE = "#/components/schemas/{model}"
_EXAMPLE = {"text": "We flew to Lisbon.", "options": {"top_k": 2}}


@dataclass(frozen=True)
class _Operation:
    name: str
    summary: str
    answer: type
    parameters: type[BaseModel] | None = None
    body: type[BaseModel] | None = None
    example: Mapping[str, Any] | None = None


_OPERATION_OF_PATH = {
    "/v1/link": _Operation("link", "Link one text", LinkedDocument, body=Document, example=_EXAMPLE),
    "/v1/link/batch": _Operation(
        "linkBatch", "Link many texts together", LinkedBatch, body=Batch, example={"documents": [_EXAMPLE]}
    ),
    "/v1/entities": _Operation(
        "getEntities", "Look entities up by id or Wikidata QID", KnownEntities, EntitiesParameters
    ),
    "/v1/search": _Operation(
        "searchEntities", "Find entities by the start of a name", Entities, SearchParameters
    ),
    "/v1/info": _Operation("getInfo", "Tell what is being served, and within which limits", Info),
}


def openapi_document(needs_token: bool) -> dict[str, Any]:
    operations = _OPERATION_OF_PATH.values()
    forms = [Refusal, *(form for each in operations for form in (each.body, each.answer) if form)]
    adapters: list[Any] = [(form, "validation", TypeAdapter(form)) for form in forms]
    schemas = TypeAdapter.json_schemas(adapters, ref_template=_REFERENCE)[1]["$defs"]
    _describe_options(schemas["LinkOptions"])
    # pydantic writes out a type whose validation is put off, and generated clients would get it twice.
    schemas["Batch"]["properties"]["documents"]["items"] = {"$ref": _REFERENCE.format(model="Document")}
    return {
        "openapi": "3.1.0",
        "info": {"title": "nerlink", "version": version("nerlink")},
        "paths": {
            path: {"post" if each.body else "get": _operation(each)}
            for path, each in _OPERATION_OF_PATH.items()
        },
        "components": {
            "schemas": schemas,
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        },
        "security": [{"token": []}] if needs_token else [],
    }


def _describe_options(schema: dict[str, Any]) -> None:
    """How JSON differs from the engine's type: no other key is taken, and a lone value is."""
    schema["additionalProperties"] = False
    schema["properties"]["where"]["anyOf"][0]["additionalProperties"]["type"] = ["array", "string"]


def _operation(operation: _Operation) -> dict[str, Any]:
    responses = {"200": {"description": "The answer", "content": _content(operation.answer)}}
    for status in sorted(set(STATUS_OF_REASON.values())):
        responses[str(status.value)] = {
            "description": " or ".join(_reasons(status)),
            "content": _content(Refusal),
        }
    described: dict[str, Any] = {"operationId": operation.name, "summary": operation.summary}
    if operation.parameters:
        described["parameters"] = _parameters(operation.parameters)
    if operation.body:
        described["requestBody"] = {
            "required": True,
            "content": _content(operation.body, example=operation.example),
        }
    return described | {"responses": responses}


def _parameters(form: type[BaseModel]) -> list[dict[str, Any]]:
    schema = form.model_json_schema()
    parameters = [
        {
            "name": name,
            "in": "query",
            "required": name in schema["required"],
            "description": field.pop("description"),
            # A URL has no null.
            "schema": field["anyOf"][0] if "anyOf" in field else field,
        }
        for name, field in schema["properties"].items()
    ]
    return sorted(parameters, key=lambda each: not each["required"])


def _content(form: type, **more: Any) -> dict[str, Any]:
    return {"application/json": {"schema": {"$ref": _REFERENCE.format(model=form.__name__)}, **more}}


def _reasons(status: HTTPStatus) -> Collection[Reason]:
    return [reason for reason, each in STATUS_OF_REASON.items() if each == status]
