"""The server against its own /openapi.json."""

import json

import pytest
import schemathesis
from hypothesis import HealthCheck, given, settings
from pydantic import TypeAdapter
from schemathesis.specs.openapi.checks import negative_data_rejection, positive_data_acceptance
from tests.server.probes import fetch

from nerlink_server.json_answers import KnownEntities, LinkedBatch

OPERATIONS = {
    "/v1/link": "POST",
    "/v1/link/batch": "POST",
    "/v1/entities": "GET",
    "/v1/search": "GET",
    "/v1/info": "GET",
}


@pytest.fixture(scope="module")
def schema(two_kb_server):
    refusals = {"negative_data_rejection": {"expected-statuses": [400, 413]}}
    config = schemathesis.Config.from_dict({"checks": refusals})
    return schemathesis.openapi.from_url(f"{two_kb_server.http_url}/openapi.json", config=config)


def test_the_description_is_valid_and_has_every_route(schema):
    schema.validate()
    assert {path: next(iter(each)).upper() for path, each in schema.raw_schema["paths"].items()} == OPERATIONS


@pytest.mark.parametrize("mode", schemathesis.GenerationMode, ids=lambda mode: mode.value)
@pytest.mark.parametrize("path", [path for path in OPERATIONS if path != "/v1/info"])
def test_any_request_gets_an_answer_as_described(schema, path, mode):
    # No schema can say that a span lies within its text. A batch answers a bad document with its error.
    excluded = [positive_data_acceptance, *[negative_data_rejection] * (path == "/v1/link/batch")]

    @settings(
        derandomize=True, database=None, deadline=None, max_examples=20, suppress_health_check=HealthCheck
    )
    @given(schema[path][OPERATIONS[path]].as_strategy(mode))
    def check(case):
        case.call_and_validate(excluded_checks=excluded)

    check()


def test_the_fullest_answers_have_no_field_that_is_not_described(schema, two_kb_server):
    options = {"kbs": ["firms", "world"], "explain": True, "descriptions": True}
    documents = [{"text": "Norland Freight met Qorvath Zindlemere in Lisbon."}, {}]
    schema["/v1/info"]["GET"].Case().call_and_validate()
    for form, path, body in (
        (LinkedBatch, "/v1/link/batch", {"documents": documents, "options": options}),
        (KnownEntities, "/v1/entities?id=pt&id=none&descriptions=true", None),
    ):
        text = fetch(two_kb_server.http_url + path, body)[1]
        assert "A haulier" in text
        described = TypeAdapter(form).validate_json(text, strict=True)
        assert described.model_dump(exclude_unset=True) == json.loads(text)
