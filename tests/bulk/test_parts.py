"""Reading, linking and writing parts, without Ray."""

import gzip
import json
import random
from contextlib import ExitStack
from dataclasses import replace
from decimal import Decimal

import pyarrow
import pyarrow.parquet
import pytest

from nerlink.entities import Entity
from nerlink.errors import InputError, NerlinkError
from nerlink.kb.build.whole import build_kb
from nerlink.linker import Linker
from nerlink.options import LinkOptions
from nerlink_bulk import sources
from nerlink_bulk.output import Output
from nerlink_bulk.parts import Task, link_part
from nerlink_bulk.sources import find_sources, read_parts
from nerlink_cli.main import main

TEXTS = ["Angela Merkel flew to Paris.", "", "🙂 Lisbon is in Portugal.", "Google opened in London."]


@pytest.fixture
def task(tmp_path):
    return Task(Output(tmp_path / "out"), part_rows=3)


@pytest.fixture
def documents(tmp_path):
    path = tmp_path / "documents.jsonl"
    path.write_text("".join(json.dumps({"text": text}) + "\n" for text in TEXTS))
    return path


def run(task, linker, *inputs):
    found = find_sources(inputs, task.output.folder)
    task.output.begin(task.settings(linker), found)
    for source in found:
        for name, rows in read_parts(source, task.part_rows):
            link_part(task, linker, name, source.path, rows)
    parts = sorted(task.output.folder.glob("*.jsonl"))
    return [json.loads(line) for path in parts for line in path.read_bytes().splitlines()]


def test_an_encoding_is_read_and_names_other_parts(tmp_path):
    (path := tmp_path / "a.jsonl").write_bytes('{"text": "é"}'.encode("cp1252"))
    plain, named = (find_sources([path], tmp_path / "out", each)[0] for each in (None, "cp1252"))
    assert next(read_parts(named, 1))[1] == [sources.Row(1, '{"text": "é"}')]
    assert plain.key != named.key


def links(records):
    return [(each["id"], [(m["start"], m["end"], m["entity"]) for m in each["mentions"]]) for each in records]


@pytest.mark.parametrize("seed", range(20))
def test_every_line_is_in_one_part_whatever_the_sizes_and_line_ends(tmp_path, monkeypatch, seed):
    chance = random.Random(seed)
    monkeypatch.setattr(sources, "_PART_CHARS", chance.randint(1, 60))
    monkeypatch.setattr(sources, "MAX_LINE_CHARS", 12)
    ending, rows = chance.choice(["\n", "\r\n"]), chance.randint(1, 9)
    lines = ["".join(chance.choices("é🙂\u2028x", k=chance.randint(0, 40))) for _ in range(60)]
    path = tmp_path / "lines.jsonl.gz"
    path.write_bytes(gzip.compress((ending.join(lines) + ending).encode("utf-8-sig")))
    parts = list(read_parts(*find_sources([path], tmp_path / "out"), rows))
    assert [name for name, _ in parts] == sorted({name for name, _ in parts})
    assert all(1 <= len(part) <= rows for _, part in parts)
    assert [(row.number, row.line) for _, part in parts for row in part] == [
        (number, line if len(line + ending) <= 12 else None)
        for number, line in enumerate(lines, 1)
        if line.strip() or len(line + ending) > 12
    ]


def test_bad_rows_are_kept_with_their_lines_and_the_rest_are_linked(task, linker, tmp_path):
    bad = [b"Paris", b'{"text": "caf\xe9"}', b'{"text": 1}', json.dumps({"text": "a" * 500_001}).encode()]
    path = tmp_path / "mixed.jsonl"
    path.write_bytes(b"\n".join([*bad, b"", b'{"text": "Paris"}']))
    assert [each["id"] for each in run(replace(task, batch_size=2), linker, path)] == ["6"]
    rejected = list(task.output.rejected())
    assert [each["line"] for each in rejected] == [1, 2, 3, 4]
    assert [each["row"].encode(errors="surrogateescape") for each in rejected] == bad
    for each, cause in zip(rejected, ("JSON object", "UTF-8", '"text"', "limit"), strict=True):
        assert cause in each["error"]


def test_a_cut_gzip_file_is_linked_as_far_as_it_goes_and_reported(task, linker, documents):
    path = documents.with_suffix(".jsonl.gz")
    path.write_bytes(gzip.compress(documents.read_bytes())[:-6])
    assert len(run(task, linker, path)) == 4
    (rejected,) = task.output.rejected()
    assert rejected["line"] == 5
    assert "unreadable from here on" in rejected["error"]


def test_batches_give_the_same_links_and_a_row_that_breaks_the_model_fails_alone(task, gated, documents):
    expected = links(run(task, gated, documents))
    assert links(run(replace(task, batch_size=3), gated, documents)) == expected
    gated.poison = TEXTS[2]
    assert links(run(replace(task, batch_size=3), gated, documents)) == [expected[n] for n in (0, 1, 3)]
    assert [each["line"] for each in task.output.rejected()] == [3]


def test_a_broken_worker_rejects_nothing_and_leaves_its_part_undone(task, gated, documents, monkeypatch):
    monkeypatch.setattr(gated, "encode", lambda _: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        run(task, gated, documents)
    assert [path.name for path in task.output.folder.iterdir()] == ["_settings.json"]


def test_a_part_that_keeps_killing_its_workers_stops_the_run_but_not_the_next(task, linker, documents):
    name, _ = next(read_parts(*find_sources([documents], task.output.folder), task.part_rows))
    task.output.folder.mkdir()
    with ExitStack() as never_ended:
        assert [never_ended.enter_context(task.output.attempt(name)) for _ in range(4)] == [0, 1, 2, 3]
        with pytest.raises(NerlinkError, match=r"documents\.jsonl:1-3: 4 workers died"):
            run(task, linker, documents)
        task.output.clear_marks()
        assert len(run(task, linker, documents)) == 4


def test_parquet_takes_other_spellings_and_types_and_given_mentions(task, linker, tmp_path):
    table = {
        "ID": [Decimal(7), None, Decimal(9)],
        "Text": ["🙂 Lisbon and Paris".encode(), b"Paris", b"caf\xe9"],
        "mentions": [[{"start": 13, "end": 18}], [], []],
        "unused": [1.5, 2.5, 3.5],
    }
    pyarrow.parquet.write_table(pyarrow.table(table), tmp_path / "in.parquet", row_group_size=2)
    task = replace(task, given_mentions=True)
    assert links(run(task, linker, tmp_path / "in.parquet")) == [("7", [(13, 18, "Paris")]), ("2", [])]
    assert [(each["line"], each["error"]) for each in task.output.rejected()] == [
        (3, "this is not UTF-8 text")
    ]


def test_parquet_output_holds_all_that_json_lines_does(task, linker, documents, tmp_path):
    def without_nulls(value):
        if isinstance(value, dict):
            return {key: without_nulls(each) for key, each in value.items() if each is not None}
        return [without_nulls(each) for each in value] if isinstance(value, list) else value

    task = replace(task, options=LinkOptions(top_k=2, explain=True), part_rows=1)
    expected = run(task, linker, documents)
    run(replace(task, output=Output(tmp_path / "table", "parquet")), linker, documents)
    found = pyarrow.parquet.read_table(tmp_path / "table").to_pylist(maps_as_pydicts="strict")
    assert without_nulls(found) == without_nulls(expected)


def test_a_row_has_its_own_context_and_parquet_holds_each_field_of_an_entity(task, linker, tmp_path):
    entities = [Entity(name, name, description="A singer", qid="Q1") for name in ("Ana Moura", "Rui Moura")]
    kb = build_kb(iter(entities), tmp_path / "kb", linker.model)
    rows = [
        {
            "text": "Moura sang.",
            "context": f"{each.name} came on stage.",
            "mentions": [{"start": 0, "end": 5}],
        }
        for each in entities
    ]
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(rows), tmp_path / "in.parquet")
    options = LinkOptions(descriptions=True, min_confidence=0)
    task = replace(task, output=Output(tmp_path / "table", "parquet"), options=options, given_mentions=True)
    run(task, Linker(linker.model, {"fado": kb}), tmp_path / "in.parquet")
    found = [each["mentions"][0] for each in pyarrow.parquet.read_table(tmp_path / "table").to_pylist()]
    assert [(m["entity"], m["qid"], m["kb"], m["description"]) for m in found] == [
        (each.id, "Q1", "fado", "A singer") for each in entities
    ]


def test_a_folder_is_resumed_only_with_the_same_settings_and_inputs(task, linker, documents, tmp_path):
    run(task, linker, documents)
    with pytest.raises(InputError, match="was begun with top_k 0, not 3"):
        run(replace(task, options=LinkOptions(top_k=3)), linker, documents)
    more = tmp_path / "more.jsonl"
    more.write_text('{"text": "Paris"}')
    assert len(run(task, linker, documents, more)) == 5
    more.write_text('{"text": "Porto"}')
    with pytest.raises(InputError, match=r"has changed.*delete more-\w{12}-\*"):
        run(task, linker, documents, more)


def test_a_folder_gives_each_file_once_without_markers_or_the_output(task, linker, documents, tmp_path):
    (tmp_path / "_SUCCESS").touch()
    (tmp_path / ".documents.crc").touch()
    for _ in range(2):
        assert len(run(task, linker, tmp_path, documents)) == 4


@pytest.mark.parametrize(
    ("name", "flags", "message"),
    [
        ("missing.jsonl", [], "there is no such file or folder"),
        ("notes.txt", [], "expected .jsonl"),
        ("cut.parquet", [], "no whole Parquet file"),
        ("body.parquet", [], 'needs one column "text", and has body'),
        ("body.parquet", ["--workers", "0"], "--workers must be at least 1"),
    ],
)
def test_a_bad_command_is_refused_before_anything_is_written(tmp_path, capsys, name, flags, message):
    (tmp_path / "notes.txt").write_text("Paris")
    (tmp_path / "cut.parquet").write_text("PAR1")
    pyarrow.parquet.write_table(pyarrow.table({"body": ["Paris"]}), tmp_path / "body.parquet")
    assert main(["bulk", str(tmp_path / name), "--out", str(tmp_path / "out"), *flags]) == 1
    assert message in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


def test_a_folder_of_other_files_is_left_alone(documents, tmp_path):
    with pytest.raises(InputError, match="holds other files"):
        Output(tmp_path).begin({}, [])
    assert list(tmp_path.iterdir()) == [documents]
