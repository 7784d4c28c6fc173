"""The Reconciliation Service API. Where the protocol's schemas are at hand, every answer is held to them."""

import json
import os
from pathlib import Path
from urllib.parse import quote, urlencode
from urllib.request import Request, urlopen

import jsonschema
import pytest
from referencing import Registry
from referencing.jsonschema import DRAFT7
from tests.server.probes import fetch, scrape

from nerlink import Linker, LinkOptions
from nerlink.entities import Entity
from nerlink.kb.build.whole import build_kb
from nerlink.kb.correct import correct_kb
from nerlink.kb.corrections import Correction
from nerlink.kb.folder import open_kb
from nerlink.results import Candidate, LinkedEntity, Mention
from nerlink_server.background import BackgroundServer
from nerlink_server.reconcile.candidates import safe_link
from nerlink_server.reconcile.forms import MAX_FIELD_BYTES, MAX_QUERIES
from nerlink_server.settings import ServerSettings

DATA = Path(os.environ.get("NERLINK_DATA") or Path(__file__).parents[3] / "shared" / "data")
PROTOCOL = DATA / "reconciliation"
OPENREFINE = "http://127.0.0.1:3333"
MARKUP = '<img src=x onerror="alert(1)">'
ODD_ID = "a/b?c&d+é 1"
FIRMS = [
    ("0071", "Norland Freight", "Portugal", "007"),
    ("0072", "Norland Freight", "Norway", "8"),
    ("0073", "Quillfeather Bindery", "Norway", "9"),
    ("0074", "Tessaract Glassworks", "", "10"),
    (ODD_ID, f"Zumbrota {MARKUP}", MARKUP, "11"),
]


@pytest.fixture(scope="module")
def firms(linker, tmp_path_factory):
    entities = [
        Entity(id_, name, description=f"A firm {country}", ner_class="ORG", url=url, attributes=columns)
        for id_, name, country, number in FIRMS
        for columns in [{"Country": country, "VAT number": number, "Margin": "unspeakable"}]
        for url in ["javascript:alert(1)" if id_ == ODD_ID else f"https://example.com/{id_}"]
    ]
    folder = tmp_path_factory.mktemp("firms")
    build_kb(entities, folder, linker.model, columns={"show": ["Country", "VAT number"]})
    correct_kb(folder, [Correction("the glass people", "0074"), Correction("Tessaract Glass")])
    # The second has the name of one of the protocol's paths.
    return Linker(linker.model, {"firms": open_kb(folder, linker.model), "suggest": linker.kb})


@pytest.fixture(scope="module")
def running(firms):
    settings = ServerSettings(port=0, http_port=0, allow_origin=[OPENREFINE])
    with BackgroundServer(firms, settings) as server:
        yield server


@pytest.fixture(scope="module")
def url(running):
    return f"{running.http_url}/reconcile"


def conforming(schema_name, answer):
    status, text = answer
    assert status == 200, text
    assert "unspeakable" not in text
    assert "Margin" not in text
    schemas = {path.stem: json.loads(path.read_bytes()) for path in PROTOCOL.glob("schemas/*.json")}
    if schemas:
        registry = Registry().with_resource(schemas["type"]["$id"], DRAFT7.create_resource(schemas["type"]))
        jsonschema.Draft7Validator(schemas[schema_name], registry=registry).validate(json.loads(text))
    return json.loads(text)


def post(url, field, value, headers=None):
    return fetch(url, urlencode({field: json.dumps(value)}).encode(), headers)


def reconcile(url, *queries):
    batch = {f"q{number}": each for number, each in enumerate(queries)}
    answer = conforming("reconciliation-result-batch", post(url, "queries", batch))
    assert list(answer) == list(batch)
    for scores in ([each["score"] for each in result["result"]] for result in answer.values()):
        assert scores == sorted(scores, reverse=True)
    return list(answer.values())


def ids(result):
    return [each["id"] for each in result["result"]]


def matched(result):
    return [each["id"] for each in result["result"] if each["match"]]


def asking(text, **values):
    return {"query": text, "properties": [{"pid": pid, "v": value} for pid, value in values.items()]}


@pytest.mark.parametrize(
    ("path", "name", "typed", "id_", "columns"),
    [
        ("", "firms", "quillf", "0073", ["Country", "VAT number"]),
        ("/firms/", "firms", "quillf", "0073", ["Country", "VAT number"]),
        ("/suggest", "suggest", "Lisbon", "Lisbon", []),
    ],
)
def test_each_kb_has_a_manifest_whose_addresses_work(url, path, name, typed, id_, columns):
    manifest = conforming("manifest", fetch(url + path))
    assert (manifest["name"], manifest["versions"]) == (f"{name} (nerlink)", ["0.2"])

    def get(schema_name, service, **query):
        address = service["service_url"] + service["service_path"]
        return conforming(schema_name, fetch(f"{address}?{urlencode(query)}"))

    suggest = manifest["suggest"]
    assert ids(get("suggest-entities-response", suggest["entity"], prefix=typed))[0] == id_
    assert ids(get("suggest-types-response", suggest["type"], prefix="or")) == ["ORG"]
    assert ids(get("suggest-properties-response", suggest["property"], prefix="")) == columns
    proposer = manifest["extend"]["propose_properties"]
    proposal = get("data-extension-property-proposal", proposer, type="entity", limit=1)
    assert [each["id"] for each in proposal["properties"]] == columns[:1]
    for template in (manifest["view"]["url"], manifest["preview"]["url"]):
        assert f"<td>{id_}</td>" in fetch(template.replace("{{id}}", id_))[1]
    assert ids(reconcile(url + path, {"query": typed})[0])[0] == id_


def test_a_property_that_is_no_column_does_not_lower_a_score(url):
    queries = (
        asking("Quillfeather"),
        asking("Quillfeather", note="paid"),
        asking("Quillfeather", note="paid", Country="Norway"),
    )
    alone, *others = (each["result"][0] for each in reconcile(url, *queries))
    assert [each["id"] for each in (alone, *others)] == ["0073"] * 3
    assert others[0]["score"] >= alone["score"]


def test_a_cursor_goes_on_where_the_suggestions_ended(url, linker):
    first, second, beyond = (
        ids(json.loads(fetch(f"{url}/suggest/suggest/entity?prefix=s&cursor={cursor}")[1]))
        for cursor in (0, 10, 5000)
    )
    assert (len(first), len(set(first + second)), beyond) == (10, 20, [])
    with urlopen(f"{url}/suggest/suggest/entity?prefix=s") as response:
        assert response.headers["Nerlink-KB-Version"] == linker.kb.version


def test_queries_are_ranked_as_given_spans_and_do_not_depend_on_their_batch(url, firms):
    texts = ["Quillfeather Bindery", "tessaract glasworks", "Norland", "Nothing of the Kind"]
    results = reconcile(url, *({"query": text, "limit": 2} for text in texts))
    for text, result in zip(texts, results, strict=True):
        (mention,) = firms.link(text, [(0, len(text))], LinkOptions(top_k=2))
        assert ids(result) == [each.entity.id for each in mention.candidates]
        expected = [100 * each.confidence for each in mention.candidates]
        assert [each["score"] for each in result["result"]] == pytest.approx(expected, abs=0.2)
        assert matched(result) == [entity.id for entity in [safe_link(mention, None)] if entity]
    assert (ids(results[0])[0], matched(results[2]), matched(results[3])) == ("0073", [], [])
    assert results[0]["result"][0]["description"] == "A firm Norway"
    assert [each["id"] for each in results[0]["result"][0]["type"]] == ["entity", "ORG"]
    by_get = fetch(f"{url}?{urlencode({'queries': json.dumps({'é': {'query': texts[0]}})})}")
    assert ids(json.loads(by_get[1])["é"])[0] == "0073"


def test_a_shown_column_tells_namesakes_apart_and_a_clash_is_never_matched(url):
    name = "Norland Freight"
    alone, norway, reference, number, clash, hidden, unknown = reconcile(
        url,
        {"query": name, "limit": 1},
        asking(name, country="Norway"),
        asking(name, Country=["Spain", {"id": "Q45", "name": "Portugal"}]),
        asking(name, vat_number=8.0),
        asking("Quillfeather Bindery", Country="Portugal"),
        asking(name, Margin="wrong"),
        asking(name, Nothing="wrong"),
    )
    assert (len(ids(alone)), matched(alone)) == (1, [])
    assert [ids(each)[0] for each in (norway, reference, number)] == ["0072", "0071", "0072"]
    assert norway["result"][0]["match"] == (norway["result"][0]["score"] >= 95)
    assert "0073" in ids(clash)
    assert matched(clash) == []
    assert hidden == unknown


def test_ids_corrections_and_columns_alone_find_entities(url):
    by_id, corrected, never, blank, one, two, partly, hidden, unknown = reconcile(
        url,
        {"query": "0073"},
        {"query": "The  Glass People"},
        {"query": "Tessaract Glass"},
        {"query": " "},
        asking(None, vat_number="007"),
        asking(None, Country="Norway"),
        asking(None, vat_number="007", Nothing="x"),
        asking(None, Margin="unspeakable"),
        asking(None, Nothing="unspeakable"),
    )
    assert (ids(by_id)[0], by_id["result"][0]["score"]) == ("0073", 100)
    assert (matched(corrected), matched(never), blank) == (["0074"], [], {"result": []})
    assert (matched(one), ids(two), matched(two)) == (["0071"], ["0072", "0073"], [])
    assert (ids(partly), matched(partly)) == (["0071"], [])
    assert hidden == unknown
    assert "needs a value in a shown column" in hidden["error"]


def test_types_narrow_the_candidates(url):
    kinds = [{}, {"type": "entity"}, {"type": "per"}, {"type": ["PER", "ORG"], "type_strict": "should"}]
    kinds += [{"type": ["PER", "ORG"], "type_strict": "all"}, {"type": "Q5"}]
    free, general, people, both, neither, unknown = reconcile(
        f"{url}/suggest", *({"query": "Washington", "limit": 32} | each for each in kinds)
    )
    classes = [{each["type"][1]["id"] for each in result["result"]} for result in (free, people, both)]
    assert ids(free) == ids(general)
    assert classes[0] > classes[2] >= classes[1] == {"PER"}
    assert (ids(neither), ids(unknown)) == ([], [])
    assert "the types are entity, " in unknown["error"]


def mention_of(*candidates):
    ranked = [Candidate(LinkedEntity(f"{name}{share}", name, "ORG"), share) for name, share in candidates]
    return Mention(0, 1, "x", ranked[0].entity, ranked[0].confidence, "ORG", "ORG", tuple(ranked))


@pytest.mark.parametrize(
    ("candidates", "regardless", "is_safe"),
    [
        ([("Acme", 0.96), ("Acne", 0.01)], None, True),
        ([("Acme", 0.94)], None, False),
        ([("Acme", 0.99), ("ACME", 0.001)], None, False),
        ([("Acme", 1.0), ("ACME", 0.0)], None, True),
        ([("Acme", 0.96)], [("ACME", 0.99)], True),
        ([("Acme", 0.96)], [("Acme East", 0.99)], False),
    ],
)
def test_a_match_is_sure_and_has_no_namesake(candidates, regardless, is_safe):
    assert bool(safe_link(mention_of(*candidates), regardless and mention_of(*regardless))) == is_safe


def test_extension_gives_shown_columns_as_text_and_no_other(url):
    asked = {"ids": ["0071", "0074", "gone"], "properties": [{"id": "VAT number"}, {"id": "country"}]}
    assert conforming("data-extension-response", post(url, "extend", asked)) == {
        "meta": [{"id": "VAT number", "name": "VAT number"}, {"id": "country", "name": "Country"}],
        "rows": {
            "0071": {"VAT number": [{"str": "007"}], "country": [{"str": "Portugal"}]},
            "0074": {"VAT number": [{"str": "10"}], "country": []},
            "gone": {"VAT number": [], "country": []},
        },
    }
    hidden, unknown = (post(url, "extend", asked | {"properties": [{"id": id_}]}) for id_ in ("Margin", "No"))
    assert hidden == unknown
    assert hidden[0] == 400


def test_a_preview_keeps_markup_as_text_and_only_allowed_sites_may_frame_it(url):
    for encoded in (quote(ODD_ID, safe=""), quote(ODD_ID, safe="/?&+")):  # the second as OpenRefine sends it
        with urlopen(f"{url}/view/entity?id={encoded}") as response:
            html, policy = response.read().decode(), response.headers["Content-Security-Policy"]
        assert "Zumbrota &lt;img" in html
        assert not any(each in html for each in ("<img", "javascript", "unspeakable"))
    assert policy.startswith("default-src 'none'")
    assert policy.endswith(f"frame-ancestors 'self' {OPENREFINE}")
    assert 'href="https://example.com/0071"' in fetch(f"{url}/view/entity?id=0071")[1]
    assert "No entity has this id" in fetch(f"{url}/view/entity?id=gone")[1]


@pytest.mark.parametrize(
    ("field", "value", "status", "words"),
    [
        ("query", {}, 400, "send queries="),
        ("queries", ["secret"], 400, "must be a JSON object"),
        ("queries", {"secret": "secret"}, 400, "query 1 must be an object"),
        ("queries", {"a": {"query": "a"}, "b": {"secret": 1}}, 400, "query 2 must be an object with some of"),
        ("queries", {"secret": {"limit": 1}}, 400, "has neither"),
        ("queries", {"a": {"query": "secret", "limit": 0}}, 400, "query 1, limit:"),
        ("queries", {"a": {"query": "secret\ud800"}}, 400, "not URL-encoded JSON"),
        ("queries", {"a": asking("a", secret={"secret": 1})}, 400, "properties.0.v:"),
        ("queries", {"a": asking("a", secret=[1] * 51)}, 413, "over 50 values"),
        ("queries", {"a": asking("a", **dict.fromkeys(map(str, range(17)), 1))}, 413, "limit of 16"),
        ("queries", dict.fromkeys(range(MAX_QUERIES + 1), 1), 413, f"limit is {MAX_QUERIES}"),
        ("queries", {"a": "secret" * (MAX_FIELD_BYTES // 6)}, 413, f"limit is {MAX_FIELD_BYTES:,}"),
        ("extend", {"ids": ["secret"] * 1001, "properties": []}, 413, "more ids than the limit"),
        ("extend", {"ids": ["secret"]}, 400, "properties: Field required"),
    ],
)
def test_a_bad_request_is_told_why_and_is_not_quoted(url, field, value, status, words):
    answer = post(url, field, value)
    assert answer[0] == status
    assert words in json.loads(answer[1])["error"]["message"]
    assert "secret" not in answer[1]


def test_an_endless_limit_is_the_callers_fault(url):
    assert fetch(url, b'queries={"a": {"query": "Norland", "limit": 1e999}}')[0] == 400


def test_what_columns_alone_find_is_refused_before_a_large_answer_is_written(url, monkeypatch):
    monkeypatch.setattr("nerlink_server.answer_size.MAX_ANSWER_BYTES", 100)
    query = {"properties": [{"pid": "Country", "v": "Norway"}]}
    status, text = post(url, "queries", dict.fromkeys(range(50), query))
    assert status == 413 and "about 104 bytes" in text  # two descriptions of 13, four times


def test_only_a_named_origin_gets_in_and_calls_are_counted(running, url):
    before, batch = scrape(running), {"a": {"query": "Norland"}}
    with urlopen(Request(f"{url}?callback=steal", headers={"Origin": OPENREFINE})) as response:
        assert response.headers["Access-Control-Allow-Origin"] == OPENREFINE
        assert json.load(response)["name"] == "firms (nerlink)"
    assert post(f"{url}/firms", "queries", batch)[0] == 200
    assert post(f"{url}/firms", "queries", batch, {"Origin": "http://127.0.0.1:3334"})[0] == 403
    assert fetch(f"{url}/suggest/entity?prefix=n", headers={"Host": "other.example"})[0] == 403
    assert fetch(f"{url}/suggest/entity?prefix=n&cursor=-1")[0] == 400
    assert "'/reconcile/firms'" in fetch(f"{url}/missing")[1]
    after = scrape(running)
    keys = [f"requests_total {outcome} /reconcile" for outcome in ("OK", "FORBIDDEN", "INVALID_INPUT")]
    assert [after[key] - before.get(key, 0) for key in keys] == [1, 2, 2]


def test_the_servers_token_and_default_filter_hold(firms):
    own = Linker(firms.model, firms.kb, LinkOptions(where={"Country": ("Portugal",)}))
    token, batch = {"Authorization": "Bearer sesame"}, {"a": asking("Norland Freight", vat_number="8")}
    with BackgroundServer(own, ServerSettings(port=0, http_port=0, token="sesame")) as server:
        url = f"{server.http_url}/reconcile"
        paths = ("", "/suggest/entity?prefix=n", "/view/entity?id=0071", "/propose/properties")
        assert {fetch(url + path)[0] for path in paths} | {post(url, "queries", batch)[0]} == {401}
        manifest = json.loads(fetch(url, headers=token | {"X-Forwarded-Proto": "https"})[1])
        assert manifest["authentication"]["name"] == "Authorization"
        assert manifest["view"]["url"].startswith("https://127.0.0.1:")
        assert ids(json.loads(post(url, "queries", batch, token)[1])["a"]) == ["0071"]
        assert ids(json.loads(fetch(url + paths[1], headers=token)[1])) == ["0071"]


@pytest.mark.skipif(not PROTOCOL.is_dir(), reason=f"needs the protocol's schemas and examples in {PROTOCOL}")
def test_the_protocols_valid_examples_are_answered_and_its_invalid_ones_refused(url):
    examples = list(PROTOCOL.glob("examples/reconciliation-query-batch/*/*.json"))
    assert {path.parent.name for path in examples} == {"valid", "invalid"}
    for path in examples:
        answer = post(url, "queries", batch := json.loads(path.read_bytes()))
        if path.parent.name == "valid":
            assert conforming("reconciliation-result-batch", answer).keys() == batch.keys()
        else:
            assert answer[0] == 400
