import json
from pathlib import Path

import pytest
from tests.manual import command

from nerlink_cli.main import main

TEXT = "🙂 Lisbon is the capital of Portugal."
MENTIONS = [{"start": 2, "end": 8, "entity": "Lisbon"}, {"start": 27, "end": 35, "entity": "Portugal"}]


def write(name, *records):
    Path(name).write_text("".join(json.dumps(record) + "\n" for record in records))


@pytest.fixture(autouse=True)
def corpus(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write("news.jsonl", *({"id": key, "text": TEXT, "mentions": MENTIONS} for key in "ab"))
    write("half.jsonl", {"id": "a", "mentions": MENTIONS})


@pytest.fixture
def nerlink(capsys):
    def run(command, status=0):
        returned = main(command.split())
        output = capsys.readouterr()
        assert returned == status, output.err
        return output

    return run


@pytest.fixture
def evaluate(nerlink):
    return lambda flags: json.loads(nerlink(f"evaluate --gold news.jsonl --format json {flags}").out)


def test_stored_predictions(evaluate):
    summary = evaluate("--predictions half.jsonl --compare news.jsonl")
    assert (summary["precision"], summary["recall"], summary["f1"]) == pytest.approx((100, 50, 200 / 3))
    assert [summary[f"{kind}_generated"] for kind in ("over", "under")] == [0, 0]
    assert [summary[f"incorrect_{kind}"] for kind in ("entity", "mention")] == [0, 0]
    assert summary["difference"]["value"] == pytest.approx(-100 / 3)
    assert list(summary["failed_documents"]) == ["b"]


def test_a_corpus_without_links_is_pointed_out(nerlink):
    write("names.jsonl", {"id": "a", "text": TEXT, "mentions": [{"start": 2, "end": 8, "entity": None}]})
    assert "has no links" in nerlink("evaluate --gold names.jsonl --predictions half.jsonl").err


def test_text_output_and_a_page(nerlink):
    output = nerlink("evaluate --gold news.jsonl --predictions half.jsonl --report out/page.html")
    assert "66.67   95% interval" in output.out
    assert "document 'b' counts as missed" in output.err
    assert "capital of Portugal" in Path("out/page.html").read_text("utf-8")


@pytest.mark.parametrize(
    ("records", "message"),
    [
        ([{"id": "a", "mentions": [{"start": 2, "end": 99}]}], "bad.jsonl:1: mention 1 is"),
        ([{"id": "a", "mentions": []}] * 2, "bad.jsonl:2: the id 'a' is also on line 1"),
        ([{"id": "a", "text": "Another.", "mentions": []}], "bad.jsonl:1: its text differs"),
        ([{"id": "a", "entities": []}], 'bad.jsonl:1: "mentions" is missing'),
        ([{"id": "z", "mentions": []}], "none of its ids"),
    ],
)
def test_bad_predictions(nerlink, records, message):
    write("bad.jsonl", *records)
    assert message in nerlink("evaluate --gold news.jsonl --predictions bad.jsonl", status=1).err


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("evaluate --gold absent.jsonl --predictions half.jsonl", "absent.jsonl: No such file"),
        ("evaluate --gold news.jsonl --predictions half.jsonl --candidates none", "has no effect"),
        ("evaluate --gold news.jsonl --save-predictions news.jsonl", "is one of the inputs"),
        ("ablate --gold news.jsonl --out runs --vocabulary few:other=half.jsonl", "the corpora are news"),
        ("ablate --gold news.jsonl --out runs --leaks typo", "not being run"),
        ("report --gold news.jsonl --predictions . --out page.html", "found no predictions"),
    ],
)
def test_mistaken_commands(nerlink, command, message):
    assert message in nerlink(command, status=1).err


@pytest.mark.parametrize("mode", ["", "--given-mentions"])
def test_every_way_to_the_linker_gives_the_same_score(evaluate, server, mode):
    here = evaluate(f"--save-predictions saved.jsonl.gz --min-confidence 0 --top-k 5 {mode}")
    for system in (f"--target {server.target} --min-confidence 0 --top-k 5", "--predictions saved.jsonl.gz"):
        there = evaluate(f"{system} {mode}")
        assert {**there, "by_class": None} == {**here, "by_class": None}
    assert evaluate(f"--nif {server.http_url}/nif {mode}")["spans"] == here["spans"]
    assert here["correct"] > 0
    assert here["accuracy"] == (here["recall"] if mode else None)


def test_check_reports_everything_by_line(nerlink):
    write("entities.jsonl", {"id": "Lisbon", "name": "Lisbon"}, {"id": "Portugal", "name": "Portugal"})
    assert "errors: 0, warnings: 0" in nerlink("check news.jsonl --kb entities.jsonl").out
    write(
        "test.jsonl",
        {"id": "1", "text": "Oslo", "mentions": [{"start": 0, "end": 5}]},
        {"id": "2", "text": "Oslo", "mentions": [{"start": 1, "end": 4, "entity": "Oslo"}]},
        {"id": "2", "text": TEXT.upper().replace(".", " .")},
        [],
    )
    assert nerlink("check news.jsonl test.jsonl --kb entities.jsonl", status=1).out.splitlines() == [
        "test.jsonl:1: mention 1 is [0, 5); it needs 0 <= start < end <= 4, the text's end",
        "test.jsonl:2: the mention 'slo' at [1, 4) starts or ends inside a word (warning)",
        "test.jsonl:2: the knowledge base has no entity 'Oslo'",
        "test.jsonl:3: the id '2' is also on line 2",
        "test.jsonl:3: the text of '2' is also at news.jsonl:1",
        "test.jsonl:4: expected one JSON object a line; the rest of the file was not read",
        "documents: 4, errors: 5, warnings: 1",
    ]


def test_the_manuals_ablation_and_its_report(nerlink):
    Path("news.jsonl").rename("test.jsonl")
    Path("other-systems").mkdir()
    Path("half.jsonl").rename("other-systems/rival.candidates.test.jsonl")
    write("places.jsonl", *({"id": name, "name": name} for name in ("Lisbon", "Portugal", "Spain")))
    nerlink("kb build places.jsonl --out my-kb")
    Path("ids.txt").write_text("Lisbon\nSpain\n")
    Path("table.tsv").write_text("mention\tentity\nLisbon\tSpain\n")
    assert main([*command("docs/evaluation.md", "nerlink ablate")[1:], "--threads", "1"]) == 0
    measured = {m["name"][1]: m for m in json.loads(Path("runs/ablation.json").read_text())}
    assert {setting: m["candidate_recall"] for setting, m in measured.items()} == {
        "candidates": 100,
        "aliases-only": 100,
        "no-candidates": 100,
        "small-vocabulary": 50,
        "outside": 0,
    }
    assert main(command("docs/evaluation.md", "nerlink report")[1:]) == 0
    tables = Path("tables.md").read_text("utf-8")
    assert "| nerlink | small-vocabulary † |" in tables and "| rival |" in tables
    assert len(list(Path("plots").iterdir())) == 2
