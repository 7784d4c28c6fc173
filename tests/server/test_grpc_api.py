from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, fields

import grpc
import pytest
from grpc_health.v1 import health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha.proto_reflection_descriptor_database import ProtoReflectionDescriptorDatabase
from hypothesis import given, settings
from hypothesis import strategies as st

import nerlink
import nerlink_client
from nerlink import limits
from nerlink_client.messages import read_mentions
from nerlink_client.v1 import linker_pb2 as pb

TEXT = "Ministers from Kenya and Brazil met in Lisbon."
INVALID_ARGUMENT = grpc.StatusCode.INVALID_ARGUMENT


def spans(*pairs) -> pb.SpanList:
    return pb.SpanList(spans=[pb.Span(start=start, end=end) for start, end in pairs])


def by_id(stub, requests) -> dict[str, pb.LinkResponse]:
    responses = list(stub.Link(iter(requests)))
    assert sorted(response.id for response in responses) == sorted(request.id for request in requests)
    return {response.id: response for response in responses}


def test_the_wire_has_every_field_of_the_engines_types():
    for name, message in (
        ("LinkOptions", pb.LinkOptions),
        ("Mention", pb.Mention),
        ("LinkedEntity", pb.Entity),
    ):
        expected = [field.name for field in fields(getattr(nerlink, name))]
        assert [field.name for field in fields(getattr(nerlink_client, name))] == expected
        assert [field.name for field in message.DESCRIPTOR.fields] == expected
    without_presence = [field.name for field in pb.LinkOptions.DESCRIPTOR.fields if not field.has_presence]
    assert without_presence == ["kbs", "where"]  # which are unset when empty


def test_a_response_has_the_id_the_versions_and_the_engines_answer(stub, linker, assert_same_mentions):
    response = stub.LinkText(pb.LinkRequest(id="a", text=TEXT))
    assert (response.id, response.model_version, response.kb_version) == (
        "a",
        linker.info.model_version,
        linker.info.kb_version,
    )
    assert response.mentions
    assert_same_mentions(read_mentions(response), linker.link(TEXT))


def test_blank_texts_and_empty_span_lists_give_no_mentions(stub):
    answers = by_id(
        stub,
        [
            pb.LinkRequest(id="empty"),
            pb.LinkRequest(id="blank", text="\t \r\n"),
            pb.LinkRequest(id="no spans", text=TEXT, given_spans=spans()),
            pb.LinkRequest(id="detect", text=TEXT),
        ],
    )
    assert not any(answer.HasField("error") for answer in answers.values())
    assert [name for name, answer in answers.items() if answer.mentions] == ["detect"]


def test_nil_leaves_the_entity_unset(stub):
    options = pb.LinkOptions(min_confidence=1)
    request = pb.LinkRequest(text="Ask Qorvath Zindlemere.", given_spans=spans((4, 22)), options=options)
    (mention,) = stub.LinkText(request).mentions
    assert not mention.HasField("entity")
    assert mention.predicted_class


BAD_REQUESTS = {
    "span past the end": ({"given_spans": spans((0, 999))}, "INVALID_INPUT"),
    "negative span": ({"given_spans": spans((-1, 2)), "offset_unit": pb.OFFSET_UNIT_UTF8}, "INVALID_INPUT"),
    "empty span": ({"given_spans": spans((3, 3))}, "INVALID_INPUT"),
    "split character": ({"given_spans": spans((1, 4)), "offset_unit": pb.OFFSET_UNIT_UTF16}, "INVALID_INPUT"),
    "unknown unit": ({"offset_unit": 9}, "INVALID_INPUT"),
    "unknown mode": ({"options": pb.LinkOptions(candidates=9)}, "INVALID_INPUT"),
    "unknown class": ({"options": pb.LinkOptions(classes=pb.ClassList(names=["secret"]))}, "INVALID_INPUT"),
    "unknown set": ({"options": pb.LinkOptions(candidate_set="secret")}, "INVALID_INPUT"),
    "not a number": ({"options": pb.LinkOptions(min_confidence=float("nan"))}, "INVALID_INPUT"),
    "top_k": ({"options": pb.LinkOptions(top_k=limits.MAX_TOP_K + 1)}, "LIMIT_EXCEEDED"),
    "spans": ({"given_spans": spans(*[(0, 1)] * (limits.MAX_SPANS + 1))}, "LIMIT_EXCEEDED"),
    "text": ({"text": "secret".ljust(limits.MAX_TEXT_CHARS + 1, "🎉")}, "LIMIT_EXCEEDED"),
}


@pytest.mark.parametrize("name", BAD_REQUESTS)
def test_a_bad_request_fails_alone_and_is_not_quoted(stub, name):
    values, reason = BAD_REQUESTS[name]
    bad = pb.LinkRequest(**{"id": "bad", "text": "🎉 secret", **values})
    answers = by_id(stub, [bad, pb.LinkRequest(id="good", text=TEXT)])
    error = answers["bad"].error
    assert (error.code, error.reason) == (INVALID_ARGUMENT.value[0], reason)
    assert "secret" not in error.message
    assert answers["good"].mentions

    with pytest.raises(grpc.RpcError) as caught:
        stub.LinkText(bad)
    assert (caught.value.code(), caught.value.details()) == (INVALID_ARGUMENT, error.message)
    assert dict(caught.value.trailing_metadata())["nerlink-reason"] == reason


def test_a_text_at_the_limit_is_answered(stub):
    text = TEXT.rjust(limits.MAX_TEXT_CHARS)
    assert stub.LinkText(pb.LinkRequest(text=text)).mentions[-1].end == limits.MAX_TEXT_CHARS - 1


def test_bytes_that_are_no_request_do_not_end_the_stream(channel):
    link = channel.stream_stream("/nerlink.v1.LinkerService/Link", None, pb.LinkResponse.FromString)
    not_utf8 = pb.LinkRequest(id="bad", text="???").SerializeToString().replace(b"???", b"\xed\xa0\xbd")
    responses = link(iter([not_utf8, b"\xff", pb.LinkRequest(id="good", text=TEXT).SerializeToString()]))
    assert {r.id: r.error.reason for r in responses} == {
        "bad": "INVALID_INPUT",
        "": "INVALID_INPUT",
        "good": "",
    }


def test_concurrent_streams_get_the_serial_answers(stub, linker, assert_same_mentions):
    texts = [f"{country} won." for country in ("Peru", "Ghana", "Finland", "Vietnam", "Chile")]
    expected = [linker.link(text) for text in texts]

    def stream(caller: int) -> dict[str, pb.LinkResponse]:
        return by_id(stub, [pb.LinkRequest(id=str(n), text=texts[n % 5]) for n in range(caller, caller + 20)])

    with ThreadPoolExecutor(32) as callers:
        for answers in callers.map(stream, range(32)):
            for number, answer in answers.items():
                assert not answer.HasField("error")
                assert_same_mentions(read_mentions(answer), expected[int(number) % 5])


@settings(derandomize=True, deadline=None, max_examples=8)
@given(repeats=st.lists(st.sampled_from([0, 1, 2, 5, 30]), min_size=2, max_size=5))
def test_an_answer_does_not_depend_on_its_batch(stub, linker, assert_same_mentions, repeats):
    texts = [
        f"Report {n} from Oslo. " + "The talks went on for a day. " * count for n, count in enumerate(repeats)
    ]
    texts = [f"{text}They ended in Nairobi." for text in texts]
    answers = by_id(stub, [pb.LinkRequest(id=text, text=text) for text in texts])
    for text in texts:
        assert_same_mentions(read_mentions(answers[text]), linker.link(text))


def test_info_tells_what_is_served(client, linker):
    info = client.info()
    assert asdict(linker.info).items() <= asdict(info).items()
    assert asdict(info.defaults) == asdict(linker.defaults)
    assert (info.limits.max_text_chars, info.limits.max_top_k) == (limits.MAX_TEXT_CHARS, limits.MAX_TOP_K)


@pytest.mark.parametrize("service", ["", "nerlink.v1.LinkerService"])
def test_health_is_serving(channel, service):
    answer = health_pb2_grpc.HealthStub(channel).Check(health_pb2.HealthCheckRequest(service=service))
    assert answer.status == health_pb2.HealthCheckResponse.SERVING


def test_reflection_describes_the_service(channel):
    database = ProtoReflectionDescriptorDatabase(channel)
    assert "nerlink.v1.LinkerService" in database.get_services()
    (service,) = database.FindFileContainingSymbol("nerlink.v1.LinkerService").service
    calls = ["Link", "LinkText", "LinkBatch", "GetEntities", "SearchEntities", "GetInfo"]
    assert [method.name for method in service.method] == calls
