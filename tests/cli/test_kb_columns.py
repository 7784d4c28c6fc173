"""Callers get only the columns that are shown by name."""

import json
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

import pytest

from nerlink import Linker
from nerlink.kb.folder import open_kb
from nerlink_server.background import BackgroundServer
from nerlink_server.settings import ServerSettings

ROWS = "1,Heron,Kettles,19,razorthin\n2,Heron,Bicycles,690,generous\n"
EXPORT = f"SKU,name,Kind,Price,Margin\n{ROWS}"


@pytest.fixture
def shown(linker):
    def of_first_entity() -> dict:
        return open_kb(Path("kb"), linker.model).linked_entity(0).attributes

    return of_first_entity


@pytest.fixture
def build(nerlink):
    def run(flags: str = "", export: str = EXPORT) -> tuple[int, str, str]:
        Path("e.csv").write_text(export)
        return nerlink(f"kb build e.csv --out kb {flags}")

    return run


def test_a_hidden_value_helps_linking_and_reaches_no_caller(build, nerlink, linker):
    _, output, _ = build("--column id=SKU --column show=price")
    assert output.splitlines()[1:] == [
        "columns shown to callers: 'Price'",
        "columns hidden, unless --column show=HEADING names them: 'Kind', 'Margin'",
    ]
    own = Linker(linker.model, open_kb(Path("kb"), linker.model))
    options = {"top_k": 32, "explain": True, "min_confidence": 0}
    request = {"text": "Heron bicycles", "mentions": [{"start": 0, "end": 14}], "options": options}
    with BackgroundServer(own, ServerSettings(port=0, http_port=0)) as server:
        url = f"{server.http_url}/v1/link"
        with build_opener(ProxyHandler({})).open(url, json.dumps(request).encode()) as response:
            answer = response.read().decode()
    (mention,) = json.loads(answer)["mentions"]
    assert [(each["entity"], each["attributes"]) for each in mention["candidates"]] == [
        ("2", {"Price": "690"}),
        ("1", {"Price": "19"}),
    ]
    printed = nerlink("link Heron --kb kb --top-k 5 --explain --min-confidence 0 --format jsonl")[1]
    looked_up = nerlink("kb lookup kb 1 --format jsonl")[1]
    assert json.loads(looked_up)["attributes"] == {"Price": "19"}
    for secret in ("Kind", "Margin", "Kettles", "Bicycles", "razorthin", "generous"):
        assert secret not in answer + printed + looked_up


def test_an_update_changes_what_is_shown_with_or_without_a_file(build, nerlink, shown):
    build("--column id=SKU")
    assert shown() == {}
    for flags, expected in (
        ("--column show=* ", {"Kind", "Margin", "Price"}),
        ("--column show=Kind --column show=Price", {"Kind", "Price"}),
        ("--sync e.csv", {"Kind", "Price"}),
        ("--sync e.csv --column types=Kind --column show=Kind", {"Kind"}),
        ("--sync e.csv --column show=", set()),
        ("--upsert products.csv --column id=ID --column types= --column show=Price", {"Price"}),
        ("--sync e.csv --allow-deletes all", {"Price"}),
    ):
        status, output, errors = nerlink(f"kb update kb {flags}")
        assert (status, set(shown())) == (0, expected), errors
        assert f"shown to callers: {', '.join(map(repr, sorted(expected))) or 'none'}\n" in output
    status, _, errors = nerlink("kb update kb --column show=Prize")
    assert status == 1 and "has no column 'Prize' to show; it has 'Margin', 'Price'" in errors
    info = json.loads(nerlink("kb info kb --format json")[1])
    assert (info["shown"], info["hidden"]) == (["Price"], ["Margin"])


@pytest.mark.parametrize(
    "command", ["update kb --sync e.csv", "update kb --upsert e.csv", "build e.csv --out kb"]
)
def test_an_ignored_column_does_not_come_out_under_a_new_heading(build, nerlink, shown, command):
    for flag, status in (("show=Price", 0), ("show=*", 1)):
        build(f"--replace --column id=SKU --column ignore=Margin --column {flag}")
        Path("e.csv").write_text(EXPORT.replace("Margin", "Margin %"))
        result = nerlink(f"kb {command}")
        assert result[0] == status and "razorthin" not in shown().values()
    assert "'Margin %' would be shown to every caller" in result[2]


def test_ignoring_one_more_column_does_not_show_the_others(build, nerlink, shown):
    build("--column id=SKU --column show=* --column ignore=Margin")
    assert nerlink("kb update kb --sync e.csv --column ignore=Price")[0] == 0
    assert set(shown()) == {"Kind"}
    assert nerlink("kb update kb --sync e.csv --column ignore= --column ignore=Margin")[0] == 0
    assert set(shown()) == {"Kind", "Price"}


def test_a_rebuild_keeps_columns_urls_and_labels(build, nerlink, shown, linker):
    Path("l.jsonl").write_text('{"text": "pot", "mentions": [{"start": 0, "end": 3, "entity": "1"}]}')
    flags = "--column id=SKU --column ignore=Margin --column show=Price"
    build(f"{flags} --url-prefix https://shop.test/ --labelled l.jsonl")
    assert build("", EXPORT.replace("19", "21"))[0] == 0
    kb = open_kb(Path("kb"), linker.model)
    assert (shown(), kb.linked_entity(0).url) == ({"Price": "21"}, "https://shop.test/1")
    assert kb.tables.records[0].attributes == {"Kind": "Kettles", "Price": "21"}
    assert kb.tables.labelled.totals.tolist() == [1, 0]


def test_a_list_that_replaces_another_shows_none_of_its_own_columns(build, shown, linker):
    build("--column id=SKU --column show=* --url-prefix https://shop.test/")
    staff = "id,name,Salary\ns1,Ada Brook,50000\n"
    assert "--replace" in build("", staff)[2]
    assert build("--replace", staff)[0] == 0
    assert (shown(), open_kb(Path("kb"), linker.model).linked_entity(0).url) == ({}, "")


def test_link_asks_several_kbs_and_keeps_to_shown_values(nerlink):
    Path("towns.csv").write_text(
        "id,name,description,qid,State\n1,Marlow,A town,Q1,OK\n2,Marlow,A town,,NH\n"
    )
    nerlink("kb build towns.csv --out kb --column show=State")
    link = "link 'We drove from Marlow to Lisbon.' --kb towns=kb --kb world=starter --min-confidence 0.2"

    def linked(flags):
        mentions = json.loads(nerlink(f"{link} --format jsonl {flags}")[1])["mentions"]
        return [(m["kb"], m["entity"], m["qid"], m.get("description")) for m in mentions if m["entity"]]

    assert linked("--where state=OK --descriptions") == [("towns", "1", "Q1", "A town")]
    assert [each[:2] for each in linked("--where State=NH --where state=")] == [
        ("towns", "2"),
        ("world", "Lisbon"),
    ]
    assert [each[:2] for each in linked("--kbs world")] == [("world", "Lisbon")]
    assert " world " in nerlink(link)[1]
    for flags, message in (
        ("--where Cost=1", "shown columns ('State')"),
        ("--kb kb", "each of several KBs needs a name"),
        ("--kb towns=kb", "two KBs are named towns"),
        ("--kb other=", "names no folder"),
    ):
        assert message in nerlink(f"{link} {flags}")[2]
