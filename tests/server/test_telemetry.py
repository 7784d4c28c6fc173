"""Metrics, traces and the log."""

import json
import logging
import sys
from concurrent.futures import ThreadPoolExecutor

import grpc
import pytest
from opentelemetry.proto.collector.trace.v1 import trace_service_pb2, trace_service_pb2_grpc
from tests.server.probes import fetch, reason_of, request, scrape

from nerlink import NerlinkError
from nerlink_client.v1 import linker_pb2 as pb
from nerlink_server.logs import logger, logging_to_stderr

TEXT = "a secret met Oslo"
STAGES = ["admit", "queue", "prepare", "encode", "finish"]


def with_confidence(least: float) -> pb.LinkRequest:
    return pb.LinkRequest(id="secret", text=TEXT, options=pb.LinkOptions(min_confidence=least))


def test_metrics_count_outcomes_stages_batches_and_nil(start, tiny, connect, wait_until):
    server = start(http_port=0)
    stub = connect(server)
    tiny.encoder_gate.shut()
    single = stub.LinkText.future(with_confidence(0))
    wait_until(lambda: tiny.encoder_gate.arrived)
    stream = stub.Link(map(with_confidence, [0, 1, 1, 1, 2]))
    wait_until(lambda: scrape(server)["queued_windows"] == 5)
    tiny.encoder_gate.open()
    assert single.result().mentions and len(list(stream)) == 5
    assert fetch(f"{server.http_url}/v1/link", b"secret")[0] == 400

    samples, info = scrape(server), tiny.info
    expected = {
        "requests_total OK LinkText": 1,
        "requests_total OK Link": 4,
        "requests_total INVALID_INPUT Link": 1,
        "requests_total INVALID_INPUT /v1/link": 1,
        "requests_total OVERLOADED LinkText": 0,
        "request_seconds_count Link": 4,
        "mentions_total linked": 2,
        "mentions_total nil": 3,
        "batch_windows_count": 2,
        "batch_windows_sum": 5,
        "batch_tokens_sum": 5 * len(tiny.prepare(TEXT).windows[0]),
        "queued_windows": 0,
        "serving": 1,
        "kb_entities": info.entity_count,
    } | {f"stage_seconds_count {stage}": 5 for stage in STAGES}
    assert {name: samples[name] for name in expected} == expected
    in_stages = sum(samples[f"stage_seconds_sum {stage}"] for stage in STAGES)
    assert in_stages == pytest.approx(
        samples["request_seconds_sum Link"] + samples["request_seconds_sum LinkText"]
    )
    assert any(name.startswith(f"info cpu {info.kb_version} {info.model_version} ") for name in samples)
    assert "secret" not in str(samples)


@pytest.fixture
def collector():
    """An OTLP collector on loopback: its URL, and what it has received."""
    received = []

    class Collector(trace_service_pb2_grpc.TraceServiceServicer):
        def Export(self, message, _context):
            received.extend(message.resource_spans)
            return trace_service_pb2.ExportTraceServiceResponse()

    server = grpc.server(ThreadPoolExecutor(1))
    trace_service_pb2_grpc.add_TraceServiceServicer_to_server(Collector(), server)
    port = server.add_insecure_port("127.0.0.1:0")
    server.start()
    yield f"http://127.0.0.1:{port}", received
    server.stop(0).wait()


def test_traces_continue_the_callers_and_have_a_span_for_each_stage(
    start, connect, collector, wait_until, monkeypatch
):
    monkeypatch.setenv("OTEL_BSP_SCHEDULE_DELAY", "50")
    url, received = collector
    server = start(http_port=0, otel_endpoint=url)
    stub, parent = connect(server), "cd" * 8

    def header(trace: str, sampled: str = "01") -> dict[str, str]:
        return {"traceparent": f"00-{trace * 16}-{parent}-{sampled}"}

    def spans() -> list:
        return [span for batch in received for scope in batch.scope_spans for span in scope.spans]

    stub.LinkText(request(TEXT), metadata=list(header("ee", sampled="00").items()))
    stub.LinkText(request(TEXT, "secret"), metadata=list(header("a1").items()))
    list(stub.Link(iter([request(TEXT)]), metadata=list(header("a2").items())))
    fetch(f"{server.http_url}/v1/link", {"text": TEXT}, header("a3"))
    wait_until(lambda: len(spans()) == 18)

    for route, trace in (("LinkText", "a1"), ("Link", "a2"), ("/v1/link", "a3")):
        *stages, whole = (span for span in spans() if span.trace_id.hex() == trace * 16)
        assert (whole.name, whole.parent_span_id.hex()) == (route, parent)
        assert [(span.name, span.parent_span_id) for span in stages] == [(s, whole.span_id) for s in STAGES]
        assert whole.start_time_unix_nano == stages[0].start_time_unix_nano < stages[-1].end_time_unix_nano
    assert {a.key: a.value.string_value for a in received[0].resource.attributes}["service.name"] == "nerlink"
    assert "secret" not in str(received)


@pytest.mark.parametrize(
    ("variables", "names"),
    [
        ({"OTEL_RESOURCE_ATTRIBUTES": "service.name=linker"}, {"linker"}),
        ({"OTEL_RESOURCE_ATTRIBUTES": "service.name=linker", "OTEL_SERVICE_NAME": "own"}, {"own"}),
        ({"OTEL_RESOURCE_ATTRIBUTES": "team=search"}, {"nerlink"}),
        ({"OTEL_TRACES_EXPORTER": "none"}, set()),
    ],
)
def test_traces_follow_the_standard_variables(start, connect, collector, monkeypatch, variables, names):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setattr("nerlink_server.tracing._FLUSH_SECONDS", 60)
    server = start(otel_endpoint=collector[0])
    connect(server).LinkText(request(TEXT))
    server.stop()  # which sends what is left
    attributes = [each for batch in collector[1] for each in batch.resource.attributes]
    assert {each.value.string_value for each in attributes if each.key == "service.name"} == names


def test_tracing_without_its_extra_is_a_clear_error(start, collector, monkeypatch):
    monkeypatch.setitem(sys.modules, "nerlink_server.tracing", None)
    with pytest.raises(NerlinkError, match=r"extra \[otel\]"):
        start(otel_endpoint=collector[0])


@pytest.mark.parametrize("log_format", ["text", "json"])
def test_the_log_has_fields_and_no_callers_text(start, tiny, connect, capsys, monkeypatch, log_format):
    bad_literal = b'<a secret> <http://x/p> "secret"^^<http://www.w3.org/2001/XMLSchema#integer> .'
    with logging_to_stderr(log_format, "debug"):
        server = start(http_port=0)
        assert fetch(f"{server.http_url}/nif", bad_literal)[0] == 400
        monkeypatch.setattr(tiny, "finish_many", lambda jobs, *_: int(jobs[0].tokens.text))
        assert reason_of(connect(server).LinkText.future(request(TEXT, "secret"))) == "LINKING_FAILED"
        logging.getLogger("grpc._cython.cygrpc").error("raised: %s", TEXT, exc_info=ValueError(TEXT))
        server.stop()
    log = capsys.readouterr().err
    assert "secret" not in log and not logger.isEnabledFor(logging.DEBUG)
    if log_format == "text":
        assert "ERROR linking failed error=ValueError\n  File" in log
        assert "DEBUG request route=LinkText outcome=LINKING_FAILED bytes=27" in log
        return
    lines = [json.loads(line) for line in log.splitlines()]
    assert [(line["level"], line["message"]) for line in lines] == [
        ("info", "serving"),
        ("debug", "request"),
        ("error", "linking failed"),
        ("debug", "request"),
        ("error", "an exception was not handled"),
        ("info", "stopping"),
    ]
    assert (lines[0]["kb_version"], lines[2]["error"]) == (tiny.kb.version, "ValueError")
