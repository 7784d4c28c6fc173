import csv
import json
import shutil
from pathlib import Path

import pyarrow.parquet
import pytest

from nerlink import cells
from nerlink.entities import Entity
from nerlink.kb.build.whole import build_kb
from nerlink.kb.folder import read_entities_of
from nerlink.options import LinkOptions
from nerlink.results import Candidate, LinkedEntity, Mention
from nerlink_bulk.schema import DOCUMENTS

ADDED = "entity_id,entity_name,confidence,runner_up_id,runner_up_name,runner_up_confidence"
TOWNS = [
    Entity("0071", "Marlow Ferry", "A town in Ohio", attributes={"State": "OH"}),
    Entity("0072", "Marlow Ferry", "A town in Texas", attributes={"State": "TX"}),
    Entity("0073", "Tarnwick", "A town in Maine", attributes={"State": "ME"}),
]


@pytest.fixture(scope="module")
def towns(tmp_path_factory, linker):
    folder = tmp_path_factory.mktemp("towns") / "kb"
    build_kb(TOWNS, folder, linker.model, columns={"show": ["State"]})
    return folder


def rows_of(name: str) -> list[dict]:
    with open(name, encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_each_row_gets_its_match_and_context_tells_namesakes_apart(nerlink, towns):
    lines = [
        "Marlow Ferry,Texas",
        "TARNWICK,",
        "Marlow Ferry,Ohio",
        ",Ohio",
        "Qzxv 12,",
        "x" * 2000 + ",",
        "TARNWICK,",
    ]
    Path("t.csv").write_text("\n".join(["Town,Region", *lines]))
    status, output, _ = nerlink(f"match t.csv --column town --context Region --kb {towns} --out o.csv")
    rows = rows_of("o.csv")
    assert (status, list(rows[0])) == (0, f"Town,Region,{ADDED}".split(","))
    assert [row["entity_id"] for row in rows] == ["0072", "0073", "0071", "", "", "", "0073"]
    assert (rows[0]["entity_name"], rows[0]["runner_up_id"]) == ("Marlow Ferry", "0071")
    assert float(rows[0]["confidence"]) > float(rows[0]["runner_up_confidence"])
    assert rows[4]["entity_name"] == rows[4]["confidence"] == ""
    sure = sum(float(row["confidence"] or 0) >= 0.95 for row in rows)
    assert (
        output
        == f"wrote 7 rows to o.csv: {sure} sure, {4 - sure} doubtful (below 0.95), 2 unmatched, 1 empty\n"
    )


def reading(**confidences: float) -> Mention:
    """An id's first letter names its KB."""
    found = [Candidate(LinkedEntity(i, i, "LOC", kb=i[0]), each) for i, each in confidences.items()]
    best = next((each for each in found if each.confidence >= 0.3), None)
    return Mention(0, 1, "x", best and best.entity, best.confidence if best else 1, "", "", tuple(found))


@pytest.mark.parametrize(
    ("alone", "with_context", "answer"),
    [
        ({"a1": 0.98, "a2": 0.01}, {"a1": 0.2, "a2": 0.1}, ("a1", 0.98)),
        ({"a1": 0.5, "a2": 0.4}, {"a2": 0.24, "a1": 0.03}, ("a2", 0.8)),
        ({"a1": 0.2, "a2": 0.2}, {"a2": 0.9}, ("a2", 0.9)),
        ({"a1": 0.6, "a2": 0.3}, {"a2": 0.02, "a1": 0.01}, ("a1", 0.6)),
        ({"a1": 0.6, "b1": 0.9}, {"b1": 0.95, "a1": 0.2}, ("a1", 0.6)),
        ({"a1": 0.0}, {"a1": 0.0}, (None, 1)),
    ],
)
def test_context_chooses_among_candidates_and_casts_no_doubt(alone, with_context, answer):
    options = LinkOptions(min_confidence=0.3, kbs=("a", "b"))
    mention = cells.cell_answer([reading(**alone), reading(**with_context)], options)
    assert (mention.entity and mention.entity.id, round(mention.confidence, 6)) == answer


def test_json_lines_keep_their_text_and_gain_keys(nerlink, towns):
    lines = ['{"n": 1.10, "Town": "Tarnwick"} ', "", "{ }", '{"town": 12, "more": {"a": "}"}}']
    Path("t.jsonl").write_text("\r\n".join(lines))
    assert nerlink(f"match t.jsonl --column TOWN --kb {towns} --out o.jsonl")[0] == 0
    written = Path("o.jsonl").read_bytes().decode().split("\r\n")
    assert written[0].startswith('{"n": 1.10, "Town": "Tarnwick", "entity_id": "0073", ')
    assert [line and json.loads(line)["entity_id"] for line in written] == ["0073", "", None, None]
    printed = nerlink(f"kb gaps o.jsonl --column Town --kb a={towns} --kb b=starter")[1]
    assert printed.splitlines()[1].split()[:2] == ["1", "12"]


def test_a_command_can_be_run_again_until_its_output_is_edited(nerlink, towns):
    Path("t.csv").write_text("Town\nQzxv 12\n")
    match, gaps = (
        f"match t.csv --column Town --kb {towns} --out o.csv",
        "kb gaps o.csv --column Town --out g.csv",
    )
    assert [nerlink(each)[0] for each in (match, gaps)] == [0, 0]
    Path("t.csv").write_text("Town\nWxqz 7\n")
    assert [nerlink(each)[0] for each in (match, gaps)] == [0, 0]
    assert [row["text"] for row in rows_of("g.csv")] == ["Wxqz 7"]
    assert "exists already" in nerlink(f"match products.csv --column Name --kb {towns} --out o.csv")[2]
    for command, name in ((gaps, "g.csv"), (match, "o.csv")):
        Path(name).write_text("my edits")
        assert "was changed after it was written" in nerlink(command)[2]
        assert Path(name).read_text() == "my edits"


def test_where_takes_every_letter_case_that_the_kb_has(nerlink):
    Path("k.csv").write_text("id,name,Land\n1,Tarnwick,Österreich\n2,Oakby,ÖSTERREICH\n3,Elmsford,Peru\n")
    Path("t.csv").write_bytes("Town\nTarnwick\nOakby\nElmsford\né\n".encode("cp1252"))
    nerlink("kb build k.csv --out kb --column show=Land")
    flags = "--kb kb --where land=österreich --encoding cp1252"
    nerlink(f"match t.csv --column Town {flags} --out o.csv")
    assert [line.split(",")[1] for line in Path("o.csv").read_text("cp1252").splitlines()[1:4]] == [
        "1",
        "2",
        "",
    ]
    Path("d.jsonl").write_bytes('{"text": "Oakby é", "mentions": [{"start": 0, "end": 5}]}'.encode("cp1252"))
    answer = json.loads(nerlink(f"link --input d.jsonl --given-mentions --format jsonl {flags}")[1])
    assert (answer["text"], answer["mentions"][0]["entity"]) == ("Oakby é", "2")


def test_a_gap_that_looks_like_a_formula_comes_back_as_it_was(nerlink, towns):
    shutil.copytree(towns, "kb")
    Path("l.jsonl").write_text(json.dumps(linked("@Oakby")))
    nerlink("kb gaps l.jsonl --out g.csv")
    Path("g.csv").write_text(Path("g.csv").read_text().replace("'@Oakby,?,", "'@Oakby,9,9"))
    nerlink("kb update kb --upsert g.csv")
    listed = json.loads(nerlink("kb correct kb g.csv --list --format jsonl")[1])
    assert (listed["text"], listed["name"]) == ("@Oakby", "@Oakby")


def test_a_second_match_keeps_the_first_and_takes_options_and_several_kbs(nerlink, towns):
    Path("t.csv").write_bytes("Town,Entity ID\nMarlow Ferry,é\nHeron steel kettle,\n".encode("cp1252"))
    nerlink("kb build products.csv --out shop")
    flags = f"--kb towns={towns} --kb shop=shop --where State=TX --where State= --encoding cp1252"
    assert nerlink(f"match t.csv --column Town {flags} --out t.csv --replace")[0] == 0
    rows = list(csv.DictReader(Path("t.csv").read_text("cp1252").splitlines()))
    assert [(row["Entity ID"], row["entity_id_2"], row["entity_kb_2"]) for row in rows] == [
        ("é", "0072", "towns"),
        ("", "k 1", "shop"),
    ]
    assert "unlinked mentions: 0;" in nerlink("kb gaps t.csv --column Town --encoding cp1252")[1]


def test_gaps_asks_which_of_two_matches_is_meant(nerlink, towns):
    Path("t.csv").write_text("From,To\nMarlow Ferry,Qwzx\n")
    for column in ("From", "To"):
        assert nerlink(f"match t.csv --column {column} --kb {towns} --out t.csv --replace")[0] == 0
    assert (
        "'entity_id', 'entity_id_2'; name the matches of 'From'" in nerlink("kb gaps t.csv --column From")[2]
    )
    assert "unlinked mentions: 0;" in nerlink("kb gaps t.csv --column From --ids entity_id")[1]
    assert "Qwzx" in nerlink("kb gaps t.csv --column To --ids entity_id_2")[1]


def test_a_new_row_from_gaps_may_be_named_under_the_kbs_own_heading(nerlink):
    Path("e.csv").write_text("id,Product\n1,Heron kettle\n")
    nerlink("kb build e.csv --out kb --column name=Product")
    Path("g.csv").write_text("text,new_id,spellings,Product\nkestrl tent,2,,Kestrel tent\nWren mug,3,,\n")
    assert nerlink("kb update kb --upsert g.csv")[0] == 0
    rows = [(each.name, list(each.aliases), each.attributes) for each in read_entities_of(Path("kb"))]
    assert rows[1:] == [("Kestrel tent", ["kestrl tent"], {}), ("Wren mug", [], {})]


def test_workers_give_what_one_process_gives(nerlink, towns, monkeypatch):
    monkeypatch.setattr(cells, "_CELLS_WITHOUT_WORKERS", 0)
    monkeypatch.setattr(cells, "_BATCH_CELLS", 2)
    Path("t.csv").write_text("Town\nTarnwick\nQzxv 12\nMarlow Ferry Ohio\nMarlow Ferry Texas\ntarnwick\n")
    for workers in (1, 2):
        assert (
            nerlink(f"match t.csv --column Town --kb {towns} --workers {workers} --out {workers}.csv")[0] == 0
        )
        assert [row["entity_id"] for row in rows_of(f"{workers}.csv")] == ["0073", "", "0071", "0072", "0073"]


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (
            "--column Name --out products.csv",
            "products.csv exists already; choose another --out, or add --replace",
        ),
        ("--column Name --out . --replace", "the name must end in .csv"),
        ("--column Name --out o.xlsx", "o.xlsx: the table keeps the form of products.csv"),
        ("--column Name --out absent/o.csv", "absent/o.csv: No such file"),
        ("--column Nme --out o.csv", "its headings seem to be 'ID', 'Name'"),
        ("--column Name --out o.csv --explain", "--explain has no effect"),
        ("--column Name --out products.csv --replace --where Cost=1", "only the KB's shown columns"),
        ("--column Name --out o.csv --where State=XX", "no entity has the values that --where asks for"),
    ],
)
def test_a_refusal_names_its_cause_and_changes_nothing(nerlink, towns, contents, flags, words):
    before = contents(Path())
    status, _, errors = nerlink(f"match products.csv --kb {towns} {flags}")
    assert (status, contents(Path())) == (1, before)
    assert words in errors


def test_a_table_that_is_saved_meanwhile_is_not_given_the_old_rows_matches(nerlink, towns, monkeypatch):
    def save_and_link(*arguments, link=cells.link_cells):
        Path("products.csv").write_text("ID;Name\n1;Another\n")
        return link(*arguments)

    monkeypatch.setattr(cells, "link_cells", save_and_link)
    status, _, errors = nerlink(f"match products.csv --column Name --kb {towns} --out o.csv")
    assert (status, Path("o.csv").exists()) == (1, False)
    assert "changed while it was being matched" in errors


def linked(name: str, entity=None, **more) -> dict:
    return {
        "id": "1",
        "text": f"See {name} now",
        "mentions": [{"start": 4, "end": 4 + len(name), "entity": entity, **more}],
    }


def test_gaps_group_spellings_from_every_form_of_linked_output(nerlink, towns):
    documents = [linked(name) for name in ("Tarnwik", "Acme", "ACME Ltd.", "Acme", "Ácme")] + [
        linked("Tarnwick", "0073")
    ]
    Path("l.jsonl").write_text("\n".join(map(json.dumps, documents)))
    Path("bulk/_rejected").mkdir(parents=True)
    Path("bulk/_settings.json").write_text("{}")
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(documents, DOCUMENTS), "bulk/part.parquet")
    status, output, _ = nerlink(f"kb gaps l.jsonl bulk --kb {towns} --out gaps.csv")
    assert (status, output) == (0, "unlinked mentions: 10; names: 2; wrote 2 to gaps.csv\n")
    acme, slip = rows_of("gaps.csv")
    assert [acme[heading] for heading in ("text", "entity", "count", "spellings", "example")] == [
        *("Acme", "?", "8", "ACME Ltd.|Ácme", "See Acme now")
    ]
    assert (slip["text"], slip["nearest_id"], slip["nearest_name"]) == ("Tarnwik", "0073", "Tarnwick")


def test_without_a_kb_the_nearest_entity_is_the_output_s_best_candidate(nerlink):
    best = {"entity": "7", "name": "Acne", "confidence": 0.25}
    Path("l.jsonl").write_text(json.dumps(linked("Acme", candidates=[best], ner_class="ORG")))
    assert [nerlink(f"kb gaps l.jsonl --classes {each}")[1][-2] for each in ("loc,org", "LOC")] == ["1", "0"]
    assert nerlink("kb gaps l.jsonl")[1].splitlines()[1].split()[:5] == ["1", "Acme", "7", "Acne", "(0.25)"]
    Path("l.jsonl").write_text('\n{"text": "Acme"}')
    assert 'l.jsonl:2: "mentions" is missing' in nerlink("kb gaps l.jsonl")[2]
    assert "with --column" in nerlink("kb gaps products.csv")[2]


def test_a_new_row_from_gaps_does_not_replace_an_entity(nerlink, towns):
    shutil.copytree(towns, "kb")
    header = "text,entity,new_id,count,spellings,Description\n"
    Path("gaps.csv").write_text(header + "Elm,?,,9,,\nOakby,?,0073,2,Oakbee,A town\n")
    assert "gaps.csv:3: '0073' is the id of 'Tarnwick'" in nerlink("kb update kb --upsert gaps.csv")[2]
    Path("gaps.csv").write_text(header + "Elm,?,,9,,\nOakby,,0074,2,Oakbee,A town\n")
    assert nerlink("kb correct kb gaps.csv")[1].startswith("added 0,")
    assert nerlink("kb update kb --upsert gaps.csv")[1].startswith("added 1, changed 0")
    found = json.loads(nerlink("kb lookup kb Oakbee --format jsonl")[1])
    assert (found["id"], found["description"], "attributes" in found) == ("0074", "A town", False)
