"""Batches, look-ups, context and several KBs, from the sync and the async client."""

import json
from dataclasses import asdict

import pytest
from tests.manual import snippets

import nerlink
from nerlink_cli.main import main
from nerlink_client import InvalidRequestError, LinkOptions, Request
from nerlink_client.protocol import DEFAULT_TARGET

KETTLE = "The Heron Kettle broke."
SOUTH = LinkOptions(kbs=("shop",), where={"sold in": ("south",)}, descriptions=True, min_confidence=0)
REPLY = "Clinton said so later."


@pytest.fixture
def caller(connect, shop_server):
    return connect(shop_server.target)


def linked(mentions):
    return [mention.entity and mention.entity.id for mention in mentions]


def test_the_new_options_and_fields_pass(caller, shop_linker, assert_same_mentions):
    mentions = caller.link(KETTLE, [(4, 16)], SOUTH)
    assert_same_mentions(mentions, shop_linker.link(KETTLE, [(4, 16)], nerlink.LinkOptions(**asdict(SOUTH))))
    entity = mentions[0].entity
    assert (entity.id, entity.qid, entity.kb, entity.description) == ("k2", "Q902", "shop", "A copper kettle")


@pytest.mark.parametrize("method", ["link_many", "link_batch"])
def test_many_texts_are_answered_in_order_with_an_error_for_each(caller, shop_linker, method):
    north = LinkOptions(where={"sold in": "north"})
    items = [
        Request(KETTLE, [(4, 16)]),
        None,
        Request("", [(0, 9)], id="x"),
        Request(KETTLE, [(4, 16)], north),
    ]
    results = list(getattr(caller, method)(items, SOUTH))
    assert [(each.id, each.error.reason if each.error else linked(each.mentions)) for each in results] == [
        ("0", ["k2"]),
        ("1", "INVALID_INPUT"),
        ("x", "INVALID_INPUT"),
        ("3", ["k1"]),
    ]
    assert results[0].kb_versions == {"shop": shop_linker.kbs["shop"].version}
    assert list(getattr(caller, method)([])) == []


@pytest.mark.parametrize("name", ["Hillary Clinton", "Bill Clinton"])
def test_context_is_read_but_not_answered(caller, name):
    request = Request(REPLY, context=f"{name} spoke first.")
    results = [*caller.link_many([request]), *caller.link_batch([request])]
    for mentions in (caller.link(REPLY, context=request.context), *(each.mentions for each in results)):
        assert [(mention.start, mention.entity.name) for mention in mentions] == [(0, name)]


def test_entities_keep_their_places_among_unknown_ids(caller):
    found = caller.get_entities(iter(["none", "Q902", "k1", "k2", "none"]), SOUTH)
    assert [entity and entity.id for entity in found] == [None, "k2", None, "k2", None]


def test_entities_are_found_by_a_prefix(caller):
    assert "Lisbon" in [entity.id for entity in caller.search_entities("Lisb", 3)]
    assert len(caller.search_entities("S", 4)) == 4
    assert [entity.id for entity in caller.search_entities("her", options=SOUTH)] == ["k2"]


def test_info_tells_each_kb(caller, shop_linker):
    info = caller.info()
    assert [asdict(kb) for kb in info.kbs] == [asdict(kb) for kb in shop_linker.info.kbs]
    assert (info.kbs[1].name, info.kbs[1].columns) == ("shop", ("sold in",))
    with pytest.raises(InvalidRequestError) as caught:
        caller.link_batch([""] * (info.limits.max_batch_documents + 1))
    assert caught.value.reason == "LIMIT_EXCEEDED"


@pytest.mark.parametrize(
    ("method", "arguments", "words"),
    [
        ("link", (KETTLE, None, None, ["a turn"]), "context must be a str"),
        ("link", (KETTLE, None, LinkOptions(kbs="shop")), "not one string"),
        ("link", (KETTLE, None, LinkOptions(where=["a=b"])), "must map headings"),
        ("link", (KETTLE, None, LinkOptions(where={"price": [1]})), "sequence of strings"),
        ("link", (KETTLE, None, LinkOptions(where={"price": []})), "at least one value"),
        ("get_entities", ("Lisbon",), "not one string"),
        ("get_entities", (["half \ud83c"],), "surrogate"),
        ("search_entities", (None,), "prefix must be a str"),
        ("search_entities", ("Lisb", 0), "limit"),
        ("search_entities", ("Lisb", SOUTH), "limit"),
    ],
)
def test_bad_input_raises_a_clear_error(client, method, arguments, words):
    with pytest.raises(InvalidRequestError, match=words):
        getattr(client, method)(*arguments)


def test_the_command_line_passes_them_on(shop_server, tmp_path, capsys):
    def link(*arguments):
        assert main(["link", "--format=jsonl", "--target", shop_server.target, *arguments]) == 0
        return [json.loads(line)["mentions"][0] for line in capsys.readouterr().out.splitlines()]

    (kettle,) = link(KETTLE, "--kbs=shop", "--where=sold in=south", "--descriptions", "--min-confidence=0")
    assert (kettle["qid"], kettle["kb"], kettle["description"]) == ("Q902", "shop", "A copper kettle")
    lines = [{"text": REPLY}, {"text": REPLY, "context": "Bill Clinton spoke first."}]
    (tmp_path / "chat.jsonl").write_text("\n".join(map(json.dumps, lines)))
    replies = link(f"--input={tmp_path}/chat.jsonl", "--context=Hillary Clinton spoke first.")
    assert [mention["name"] for mention in replies] == ["Hillary Clinton", "Bill Clinton"]


def test_the_manuals_snippets_run_as_written(server, capsys):
    client, pipeline = snippets("docs/clients.md", "python")
    exec(client.replace(DEFAULT_TARGET, server.target), {})
    assert "0 7 Clinton Hillary Clinton" in capsys.readouterr().out
    exec(pipeline, {})
    assert "('Oslo', 'LOC', 'Oslo'" in capsys.readouterr().out
