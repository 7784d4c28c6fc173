import bz2
import gzip
import json
from pathlib import Path

import pytest
from tests.manual import snippets
from tests.wikipedia.dumps import item, page, small_wiki, wikidata, write_dump, xml

from nerlink import Linker
from nerlink.corpora import read_corpus
from nerlink.entities import Entity, read_entities
from nerlink.wikipedia.importing import ImportOptions, import_wikipedia

URL = "https://en.wiki.test/wiki/"
ENTITIES = [
    Entity("Lantern", "Lantern", "A lantern is a lamp. Loop A", {"Lantern": 1, "lanterns": 1}),
    Entity(
        "Mara Quill", "Mara Quill", "Mara Quill is a writer from port_Averly, or Averly.", {"Mara Quill": 2}
    ),
    Entity(
        "Port Averly",
        "Port Averly",
        "Port Averly is a town on the Senn.",
        {"Port Averly": 2, "Averly": 2, "Old Averly": 1, "port_Averly": 1, "the port": 1},
    ),
    Entity(
        "Senn (river)",
        "Senn (river)",
        "The Senn is a river that reaches the sea at the port. See below, Senn and Nowhere.",
        {"Senn": 3, "Senn (river)": 1},
    ),
]
for each in ENTITIES:
    each.url = URL + each.id.replace(" ", "_")
WHOLE = xml(small_wiki())


def linked(path):
    return {
        document.id: [(document.text[m.start : m.end], m.entity) for m in document.mentions]
        for document in read_corpus(path)
    }


def test_parts_become_a_kb_that_links(kb_wikipedia, tmp_path, linker, monkeypatch):
    monkeypatch.setattr("nerlink.model.folder.load_model", lambda *_, **__: linker.model)
    write_dump(tmp_path / "1.bz2", small_wiki()[:3])
    write_dump(tmp_path / "2.bz2", small_wiki()[3:])
    status, out, err = kb_wikipedia("2.bz2 1.bz2 --out kb --entities e.jsonl.gz --linked-text t.jsonl.gz")

    assert (status, err) == (0, "")
    assert out.splitlines()[:2] == [
        "read 11 pages of enwiki: 4 articles and 4 redirects; dropped 1 disambiguation pages and 1 lists",
        "kept 4 entities, with 9 links to them",
    ]
    assert list(read_entities(tmp_path / "e.jsonl.gz")) == ENTITIES
    assert linked(tmp_path / "t.jsonl.gz") == {
        "Port Averly#0": [("Senn", "Senn (river)")],
        "Port Averly#1": [("lanterns", "Lantern")],
        "Senn (river)#0": [("the port", "Port Averly")],
        "Mara Quill#0": [("port_Averly", "Port Averly"), ("Averly", "Port Averly")],
    }
    assert not (tmp_path / "kb.import").exists()
    [mention] = Linker.load(kb=tmp_path / "kb").link("The town of Old Averly lies on a river.", [(12, 22)])
    assert (mention.entity.id, mention.entity.url) == ("Port Averly", f"{URL}Port_Averly")

    assert kb_wikipedia("1.bz2 --out kb --top 1")[1].endswith("wrote 1 entities to kb\n")


@pytest.mark.parametrize(
    "data",
    [
        gzip.compress(WHOLE.encode()),
        bz2.compress(WHOLE.replace("\n", "\r\n").encode("utf-16")),
        f'\ufeff<?xml version="1.0"?>\n{WHOLE}'.encode(),
    ],
    ids=["gzip", "utf-16 and CRLF", "plain with a BOM"],
)
def test_other_forms_of_a_dump_give_the_same(tmp_path, data):
    (tmp_path / "dump").write_bytes(data)
    with import_wikipedia([tmp_path / "dump"], tmp_path / "work", ImportOptions()) as imported:
        assert list(imported.entities) == ENTITIES


def test_the_manuals_snippet_runs_as_written(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(write_dump(tmp_path / "dump.xml.bz2", small_wiki()).parent)
    exec(snippets("docs/wikipedia.md", "python")[0], {"__name__": "__main__"})
    assert capsys.readouterr().out.splitlines() == [f"{each.id} {each.url}" for each in ENTITIES]


def test_top_keeps_the_most_linked_and_only_links_to_them(kb_wikipedia, tmp_path):
    write_dump(tmp_path / "dump", small_wiki())
    assert kb_wikipedia("dump --top 2 --entities e.jsonl --linked-text t.jsonl")[0] == 0
    assert list(read_entities(tmp_path / "e.jsonl")) == ENTITIES[2:]
    assert list(linked(tmp_path / "t.jsonl")) == ["Port Averly#0", "Senn (river)#0", "Mara Quill#0"]


def test_wikidata_adds_qids_aliases_and_types(kb_wikipedia, tmp_path):
    items = [
        item(1, "Averly Harbour", "Port Averly", ["Averly", "PAV"], types=[9, 77], deprecated=[8]),
        item(2, "lantern", "Lantern", types=[4167410]),
        item(3, "the redirect's own item", "Averly"),
        item(8, "village"),
        item(9, "town"),
        {"id": "P31", "labels": {}},
    ]
    (tmp_path / "items.json.gz").write_bytes(gzip.compress(wikidata(items)))
    write_dump(tmp_path / "dump", small_wiki())
    assert "1 have a QID" in kb_wikipedia("dump --wikidata items.json.gz --entities e.jsonl")[1]
    writer, town, _ = read_entities(tmp_path / "e.jsonl")
    assert writer == ENTITIES[1]
    assert (town.qid, town.types) == ("Q1", ["town", "Q77"])
    assert town.aliases == ENTITIES[2].aliases | {"Averly Harbour": 1, "PAV": 1}


def test_of_two_pages_with_a_title_the_newer_counts(kb_wikipedia, tmp_path):
    write_dump(tmp_path / "1", [page("A", "New [[B|new]].", revision=2), page("B")])
    write_dump(tmp_path / "2", [page("A", "Old [[B|old]].")])
    assert "1 pages repeat a title" in kb_wikipedia("1 2 --entities e.jsonl --workers 1")[2]
    a, b = read_entities(tmp_path / "e.jsonl")
    assert (a.description, b.aliases) == ("New new.", {"B": 1, "new": 1})


def test_a_page_that_hangs_the_parser_costs_only_its_own_text(tmp_path):
    tangled = page("Tangled", "{{a|[[b|<ref>{|\n|" * 20_000)
    dump = write_dump(tmp_path / "dump", [tangled, *small_wiki()])
    with import_wikipedia([dump], tmp_path / "work", ImportOptions(page_seconds=0.2)) as imported:
        assert imported.summary.first_unparsed == ["Tangled"]
        assert list(imported.entities)[:4] == ENTITIES


BAD_DUMPS = {
    "is empty": "",
    "is cut short": WHOLE[:-300],
    "not a pages-articles dump": "<html><body>404</body></html>",
    "give a Wikidata dump with --wikidata": wikidata([item(1, "a")]).decode(),
    "the page 'Lantern' is damaged": WHOLE.replace("a lamp", "a <lamp"),
    "after the page 'Mara Quill' is damaged": WHOLE.replace("<page>\n    <title>Lantern", "<title>Lantern"),
    "before the first page is damaged": WHOLE.replace("</siteinfo>", ""),
    "stub dump": xml([page("A").replace('xml:space="preserve"', 'id="7" bytes="90"')]),
    "Wikidata in XML": xml([page("Q1", "{}").replace("wikitext", "wikibase-item")]),
    "no articles": xml([page("A", redirect="B")]),
}


@pytest.mark.parametrize("cause", BAD_DUMPS)
def test_a_bad_dump_is_named_with_its_fault(kb_wikipedia, tmp_path, cause):
    (tmp_path / "bad.xml").write_text(BAD_DUMPS[cause])
    (tmp_path / "e.jsonl").write_text("earlier")
    status, _, err = kb_wikipedia("bad.xml --entities e.jsonl")
    assert status == 1
    assert err.startswith("nerlink: bad.xml: ")
    assert cause in err
    assert (tmp_path / "e.jsonl").read_text() == "earlier"


@pytest.mark.parametrize(
    ("cause", "data"),
    [
        ("not a Wikidata JSON dump", WHOLE.encode()),
        ("cut short", wikidata([item(1, "a"), item(2, "b")])[:-3]),
        ("one Wikidata item a line", json.dumps([item(1, "a"), item(2, "b")]).encode()),
    ],
    ids=["xml", "cut", "one line"],
)
def test_a_bad_wikidata_dump_is_named_with_its_fault(kb_wikipedia, tmp_path, cause, data):
    write_dump(tmp_path / "dump", small_wiki())
    (tmp_path / "items.json").write_bytes(data)
    status, _, err = kb_wikipedia("dump --wikidata items.json --entities e.jsonl")
    assert (status, err.startswith("nerlink: items.json: "), cause in err) == (1, True, True)


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("dump", "give --out DIR"),
        ("dump missing.bz2 --entities e.jsonl", "missing.bz2: there is no such file"),
        ("dump german --entities e.jsonl", "german is from dewiki, and dump from enwiki"),
        ("dump --entities dump", "name a file of its own"),
        ("dump --entities e.csv", "end its name with .jsonl"),
        ("dump --out mine", "mine holds notes.txt"),
        ("dump --entities e.jsonl --work mine", "mine holds notes.txt"),
        ("dump --out kb --entities kb/e.jsonl", "choose a place outside it"),
    ],
)
def test_a_wrong_command_fails_before_reading_and_leaves_nothing(kb_wikipedia, tmp_path, command, cause):
    write_dump(tmp_path / "dump", small_wiki())
    write_dump(tmp_path / "german", [], "de")
    Path("mine").mkdir()
    Path("mine/notes.txt").touch()
    before = set(tmp_path.rglob("*"))
    status, out, err = kb_wikipedia(command)
    assert (status, out) == (1, "")
    assert cause in err
    assert set(tmp_path.rglob("*")) == before
