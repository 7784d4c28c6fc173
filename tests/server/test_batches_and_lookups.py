"""The calls beside Link, over gRPC and HTTP, on a server with two KBs."""

import json
from urllib.parse import urlencode
from urllib.request import ProxyHandler, build_opener

import grpc
import pytest
from google.protobuf.json_format import MessageToDict
from tests.server.probes import fetch, is_idle, reason_of, request, scrape

from nerlink import Linker, LinkOptions
from nerlink.entities import Entity
from nerlink.kb.build.whole import build_kb
from nerlink.kb.update import update_kb
from nerlink_client.messages import read_mentions
from nerlink_client.v1 import linker_pb2 as pb
from nerlink_server.background import BackgroundServer
from nerlink_server.settings import ServerSettings

TEXT = "Norland Freight opened in Lisbon."
BOTH = {"kbs": ["firms", "world"], "where": {"Country": ["Portugal", ""]}, "descriptions": True}
BOTH_IN_GRPC = pb.LinkOptions(**BOTH | {"where": {"Country": pb.ValueList(values=["Portugal", ""])}})
RPCS = {
    "LinkBatch": pb.LinkBatchRequest(documents=[request(TEXT)]),
    "GetEntities": pb.GetEntitiesRequest(ids=["Lisbon"]),
    "SearchEntities": pb.SearchEntitiesRequest(prefix="Lisb"),
}
PATHS = {"/v1/link/batch": {"documents": []}, "/v1/entities?id=Lisbon": None, "/v1/search?q=Lisb": None}


@pytest.fixture
def call(two_kb_server):
    def over_http(path: str, body=None, status=200, **parameters):
        query = f"?{urlencode(parameters, doseq=True)}" * bool(parameters)
        answered, text = fetch(two_kb_server.http_url + path + query, body)
        assert answered == status, text
        assert "unspeakable" not in text and "secret" not in text
        return json.loads(text)

    return over_http


@pytest.fixture
def rpc(two_kb_server, connect):
    return connect(two_kb_server)


def test_each_link_names_its_kb_and_has_its_qid_and_description(call, rpc, two_kbs, assert_same_mentions):
    versions = {name: kb.version for name, kb in two_kbs.kbs.items()}
    answer = call("/v1/link", {"text": TEXT, "options": BOTH})
    firm, town = answer["mentions"]
    assert (firm["kb"], firm["entity"], firm["qid"]) == ("firms", "pt", "Q7")
    assert (firm["description"], firm["attributes"]) == ("A haulier of Portugal", {"Country": "Portugal"})
    assert (town["kb"], town["entity"], answer["kb_versions"]) == ("world", "Lisbon", versions)
    response = rpc.LinkText(pb.LinkRequest(text=TEXT, options=BOTH_IN_GRPC))
    assert_same_mentions(read_mentions(response), two_kbs.link(TEXT, options=LinkOptions(**BOTH)))
    assert dict(response.kb_versions) == versions
    plain = call("/v1/link", {"text": TEXT, "options": {"where": {"Country": "Norway"}}})
    assert [(m["entity"], "description" in m) for m in plain["mentions"] if m["entity"]] == [("no", False)]
    assert list(plain["kb_versions"]) == ["firms"]


@pytest.mark.parametrize("person", ["Hillary Clinton", "Bill Clinton"])
def test_context_is_read_and_not_answered(call, rpc, person):
    document = {"text": "Clinton said so later.", "context": f"{person} spoke first."}
    expected = [(0, 7, person)]
    answer = call("/v1/link", document | {"options": {"kbs": ["world"]}})
    assert [(m["start"], m["end"], m["entity"]) for m in answer["mentions"]] == expected
    response = rpc.LinkText(pb.LinkRequest(**document, options=pb.LinkOptions(kbs=["world"])))
    assert [(m.start, m.end, m.entity.id) for m in response.mentions] == expected


def test_a_batch_is_answered_in_order_with_an_error_for_each(call, two_kb_server):
    before = scrape(two_kb_server)
    documents = [
        {"id": 1, "text": "🎉 We flew to Lisbon.", "offset_unit": "utf16"},
        {"id": "no text", "body": "secret"},
        "secret",
        {"id": "span", "text": "secret", "mentions": [{"start": 0, "end": 9}]},
        {"id": "limit", "text": "secret", "options": {"top_k": 99}},
        {"id": "own", "text": TEXT, "options": {"kbs": ["firms"], "where": {"Country": ["Norway"]}}},
    ]
    answers = call("/v1/link/batch", {"documents": documents, "options": {"kbs": ["world"], "top_k": 1}})
    first, *failed, last = answers["documents"]
    assert first == call("/v1/link", documents[0] | {"options": {"kbs": ["world"], "top_k": 1}})
    assert [(each["id"], each["error"]["reason"]) for each in failed] == [
        *((id_, "INVALID_INPUT") for id_ in ("no text", "", "span")),
        ("limit", "LIMIT_EXCEEDED"),
    ]
    assert [each["entity"] for each in last["mentions"][0]["candidates"]] == ["no"]
    after = scrape(two_kb_server)
    counted = (
        "requests_total OK /v1/link/batch",
        "failed_documents_total INVALID_INPUT",
        "kb_links_total world",
    )
    assert [after[name] - before[name] for name in counted] == [1, 3, 2]
    assert call("/v1/link/batch", {"documents": []}) == {"documents": []}


def test_a_grpc_batch_outlives_a_text_that_is_not_utf8(two_kb_server, two_kbs, assert_same_mentions):
    batch = pb.LinkBatchRequest(
        documents=[request("???", "bad"), request(TEXT, "good")], options=BOTH_IN_GRPC
    )
    with grpc.insecure_channel(two_kb_server.target) as channel:
        link = channel.unary_unary(
            "/nerlink.v1.LinkerService/LinkBatch", None, pb.LinkBatchResponse.FromString
        )
        bad, good = link(batch.SerializeToString().replace(b"???", b"\xed\xa0\xbd")).documents
        assert reason_of(link.future(b"\xff")) == "INVALID_INPUT"
    assert (bad.id, bad.error.reason, good.id) == ("bad", "INVALID_INPUT", "good")
    assert_same_mentions(read_mentions(good), two_kbs.link(TEXT, options=LinkOptions(**BOTH)))


def test_a_batch_shares_the_encoder_and_a_text_that_breaks_it_fails_alone(start_gated, gated, connect):
    stub, texts = connect(start_gated()), [f"Flight {number} left Oslo." for number in range(8)]
    gated.gate.set()
    gated.poison = texts[5]
    answers = stub.LinkBatch(pb.LinkBatchRequest(documents=map(request, texts))).documents
    assert gated.batches[0] == texts
    assert [each.error.reason for each in answers] == ["LINKING_FAILED" * (n == 5) for n in range(8)]


def test_entities_are_found_by_id_or_qid_in_order(call, rpc):
    ids = ["Lisbon", "none such", "Q7", "no", "Lisbon"]
    answer = call("/v1/entities", id=ids, kbs="firms,world", where=["Country=Portugal", "Country="])
    response = rpc.GetEntities(pb.GetEntitiesRequest(ids=ids, options=BOTH_IN_GRPC))
    assert (
        [e["id"] for e in answer["entities"]]
        == [e.id for e in response.entities]
        == ["Lisbon", "pt", "Lisbon"]
    )
    assert answer["unknown_ids"] == response.unknown_ids == ["none such", "no"]
    expected = {"id": "pt", "name": "Norland Freight", "ner_class": "ORG", "qid": "Q7", "kb": "firms"}
    expected["attributes"] = {"Country": "Portugal"}
    assert answer["entities"][1] == expected | {"url": None}
    described = expected | {"description": "A haulier of Portugal"}
    assert MessageToDict(response.entities[1], preserving_proto_field_name=True) == described
    assert call("/v1/entities", id="pt", descriptions="true")["entities"] == [described | {"url": None}]


def test_a_look_up_names_the_version_of_the_kb_that_it_asked(two_kb_server, two_kbs):
    for path, name in (("/v1/search?q=L&kbs=world", "world"), ("/v1/entities?id=pt", "firms")):
        with build_opener(ProxyHandler({})).open(two_kb_server.http_url + path) as response:
            assert response.headers["Nerlink-KB-Version"] == two_kbs.kbs[name].version


def test_a_large_look_up_waits_for_memory_and_a_huge_one_is_refused(linker, tmp_path, connect, wait_until):
    entity = Entity("long", "Oslo", attributes={"Notes": "x" * 90_000})
    kb = build_kb(iter([entity]), tmp_path / "kb", linker.model, columns={"show": ["Notes"]})
    with BackgroundServer(Linker(linker.model, kb), ServerSettings(port=0, http_port=0)) as server:
        stub, memory = connect(server), server.pipeline.memory
        pool = memory.pool_for(3_600_000)
        pool.used += 10**9
        call = stub.GetEntities.future(pb.GetEntitiesRequest(ids=["long"] * 40))
        wait_until(lambda: pool.turns_of_caller)
        pool.used -= 10**9
        call.cancel()
        assert len(stub.GetEntities(pb.GetEntitiesRequest(ids=["long"] * 40)).entities) == 40
        assert (
            reason_of(stub.GetEntities.future(pb.GetEntitiesRequest(ids=["long"] * 1_000)))
            == "LIMIT_EXCEEDED"
        )
        wait_until(lambda: is_idle(server))


def test_search_finds_by_prefix_and_never_by_a_hidden_value(call, rpc):
    found = [each["id"] for each in call("/v1/search", q="Lisb", kbs="world", limit=3)["entities"]]
    assert "Lisbon" in found
    asked = pb.SearchEntitiesRequest(prefix="Lisb", limit=3, options=pb.LinkOptions(kbs=["world"]))
    assert [each.id for each in rpc.SearchEntities(asked).entities] == found
    asked = pb.SearchEntitiesRequest(prefix="S", options=pb.LinkOptions(kbs=["world"]))
    assert (
        len(rpc.SearchEntities(asked).entities)
        == len(call("/v1/search", q="S", kbs="world")["entities"])
        == 10
    )
    assert [each["id"] for each in call("/v1/search", q="norl", where="Country=Norway")["entities"]] == ["no"]
    assert call("/v1/search", q="unspeak") == call("/v1/search", q="") == {"entities": []}
    hidden, absent = (
        call("/v1/search", status=400, q="n", where=f"{each}=x") for each in ("Margin", "Other")
    )
    assert hidden == absent


@pytest.mark.parametrize(
    ("path", "body", "status", "words"),
    [
        ("/v1/link/batch", b'[{"text": "secret"}]', 400, '"documents"'),
        ("/v1/link/batch", {"documents": [], "top_k": 1}, 400, 'inside "options"'),
        ("/v1/link/batch", {"documents": [], "offset_unit": "utf8"}, 400, "inside each document"),
        ("/v1/link/batch", {"documents": [{}] * 1_001}, 413, "the limit is 1,000"),
        ("/v1/link", {"text": "", "context": ["secret"]}, 400, "context"),
        ("/v1/link", {"text": "", "options": {"where": {"secret": 1}}}, 400, "options.where"),
        ("/v1/link", {"text": "", "options": {"kbs": ["secret"]}}, 400, "firms, world"),
        ("/v1/entities", None, 400, "id"),
        ("/v1/entities?" + f"id={'1' * 50}&" * 1_001, None, 413, "the limit is 1,000"),
        ("/v1/entities?id=%ff", None, 400, "UTF-8"),
        ("/v1/search?q=a&secret=1", None, 400, "must be among"),
        ("/v1/search?q=a&q=secret", None, 400, "only once"),
        ("/v1/search?q=a&where=secret", None, 400, "HEADING=VALUE"),
        ("/v1/search?q=a&limit=0", None, 400, "limit"),
        ("/v1/search?q=a&limit=101", None, 413, "100"),
    ],
    ids=lambda value: str(value)[:40],
)
def test_a_bad_call_gets_a_clear_error(call, path, body, status, words):
    assert words in call(path, body, status)["error"]["message"]


def test_context_counts_toward_a_servers_own_limit(start_gated, connect):
    call = connect(start_gated(max_text_chars=40)).LinkText.future(pb.LinkRequest(text=TEXT, context=TEXT))
    assert reason_of(call) == "LIMIT_EXCEEDED"


def test_grpc_has_the_same_limits(rpc):
    calls = [
        rpc.LinkBatch.future(pb.LinkBatchRequest(documents=[request("")] * 1_001)),
        rpc.GetEntities.future(pb.GetEntitiesRequest(ids=["1"] * 1_001)),
        rpc.SearchEntities.future(pb.SearchEntitiesRequest(prefix="a", limit=101)),
    ]
    assert set(map(reason_of, calls)) == {"LIMIT_EXCEEDED"}
    assert reason_of(rpc.SearchEntities.future(pb.SearchEntitiesRequest(limit=-1))) == "INVALID_INPUT"


def test_info_is_the_same_over_http(call, rpc, two_kbs):
    info, message = call("/v1/info"), rpc.GetInfo(pb.GetInfoRequest())
    assert set(info) == {field.name for field in message.DESCRIPTOR.fields}
    assert info["limits"] == {field.name: value for field, value in message.limits.ListFields()}
    assert [(kb["name"], kb["entity_count"], kb["columns"]) for kb in info["kbs"]] == [
        (kb.name, kb.entity_count, kb.columns) for kb in message.kbs
    ]
    assert info["kbs"][0]["columns"] == ["Country"]
    assert info["precision"] == message.precision == two_kbs.model.precision
    assert call("/v1/link", {"text": TEXT, "options": info["defaults"]})["mentions"]


def test_each_call_needs_the_token_and_a_known_origin_and_a_place(start_gated, gated, connect, wait_until):
    server = start_gated(http_port=0, token="sesame", max_pending_requests=1)
    stub, token = connect(server), {"authorization": "Bearer sesame"}

    def refusals(headers, paths=PATHS) -> set:
        statuses = {fetch(server.http_url + path, body, headers)[0] for path, body in paths.items()}
        calls = [
            getattr(stub, name).future(each, metadata=list(headers.items())) for name, each in RPCS.items()
        ]
        return statuses | set(map(reason_of, calls))

    assert refusals({}, PATHS | {"/v1/info": None, "/openapi.json": None}) == {401, "UNAUTHENTICATED"}
    foreign = token | {"origin": "https://elsewhere.example"}
    assert {fetch(server.http_url + path, body, foreign)[0] for path, body in PATHS.items()} == {403}
    held = stub.LinkText.future(request(TEXT), metadata=list(token.items()))
    wait_until(lambda: gated.batches)
    assert refusals(token) == {429, "OVERLOADED"}
    held.cancel()
    metrics = fetch(f"{server.http_url}/metrics", None, token)[1]
    for route in (*RPCS, *(path.partition("?")[0] for path in PATHS)):
        for outcome in ("UNAUTHENTICATED", "OVERLOADED"):
            assert f'nerlink_requests_total{{outcome="{outcome}",route="{route}"}} 1.0' in metrics


def test_each_kb_is_followed_by_itself(linker, tmp_path, wait_until):
    folders = {name: tmp_path / name for name in ("towns", "ports")}
    kbs = {name: build_kb(iter([Entity(name, "Oslo")]), path, linker.model) for name, path in folders.items()}
    settings = ServerSettings(port=0, http_port=0, kb_poll_seconds=0.01)
    with BackgroundServer(Linker(linker.model, kbs, None, folders), settings) as server:
        (folders["towns"] / "manifest.json").unlink()
        wait_until(lambda: scrape(server)["kb_stale towns"])
        version = update_kb(folders["ports"], linker.model, upsert=iter([Entity("new", "Bergen")])).version
        wait_until(lambda: f"kb_info ports {version}" in scrape(server))
        samples = scrape(server)
        assert [samples[name] for name in ("kb_entities towns", "kb_entities ports", "kb_stale ports")] == [
            1,
            2,
            0,
        ]
        answer = json.loads(fetch(f"{server.http_url}/v1/entities?id=new&id=towns&kbs=towns&kbs=ports")[1])
        assert [each["kb"] for each in answer["entities"]] == ["ports", "towns"]
