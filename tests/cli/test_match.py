import csv
import json
import shutil
from pathlib import Path

import pyarrow.parquet
import pytest

from nerlink import cells
from nerlink.entities import Entity
from nerlink.kb.build.whole import build_kb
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
    sure = sum(float(row["confidence"] or 0) >= 0.9 for row in rows)
    assert (
        output
        == f"wrote 7 rows to o.csv: {sure} sure, {4 - sure} doubtful (below 0.9), 2 unmatched, 1 empty\n"
    )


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
