import gzip
import json
import subprocess
import sys

import pytest

from nerlink import Linker, LinkOptions
from nerlink_cli.main import main
from nerlink_server.background import BackgroundServer

TEXT = "Ministers from Kenya met in Lisbon."
DOCUMENT = {"id": "a", "text": TEXT, "mentions": [{"start": 28, "end": 34}]}


@pytest.fixture(autouse=True)
def load_the_model_once(monkeypatch, linker):
    monkeypatch.setattr(Linker, "load", lambda *_, **__: Linker(linker.model, linker.kb))


@pytest.fixture(params=["in process", "with a target"])
def link(request, server, capsys):
    """Runs `nerlink link`, and gives its exit status, its output and its errors."""

    def run(*arguments):
        target = ["--target", server.target] if request.param == "with a target" else []
        return main(["link", *map(str, arguments), *target]), *capsys.readouterr()

    return run


def records(output: str) -> list[dict]:
    return [json.loads(line) for line in output.splitlines()]


def test_a_text_is_printed_as_a_table(link):
    status, output, errors = link(TEXT, "--min-confidence", 0, "--top-k", 1)
    heading, *rows = (line.split() for line in output.splitlines())
    assert (status, errors) == (0, "")
    assert heading == ["start", "end", "text", "class", "entity", "confidence"]
    assert rows[-2][:5] == ["28", "34", "Lisbon", "LOC", "Lisbon"]
    assert rows[-1][:3] == ["LOC", "1.", "Lisbon"]


def test_a_documents_context_comes_before_the_flags(link, tmp_path):
    lines = [{"context": "Hillary Clinton spoke first."}, {}, {"context": ["a turn"]}]
    path = tmp_path / "chat.jsonl"
    path.write_text("".join(json.dumps({"text": "Clinton said so later."} | each) + "\n" for each in lines))
    status, output, errors = link(
        "--input", path, "--format", "jsonl", "--context", "Bill Clinton spoke first."
    )
    assert [each["mentions"][0]["entity"] for each in records(output)] == ["Hillary Clinton", "Bill Clinton"]
    assert status == 1 and 'chat.jsonl:3: "context" must be a string' in errors


def test_json_lines_have_the_engines_answer_in_the_document_form(link, linker, tmp_path):
    path = tmp_path / "documents.jsonl.gz"
    path.write_bytes(gzip.compress(json.dumps(DOCUMENT).encode()))
    status, output, _ = link("--input", path, "--format=jsonl", "--given-mentions", "--min-confidence=0")
    (expected,) = linker.link(TEXT, [(28, 34)], LinkOptions(min_confidence=0))
    mention = {
        "start": 28,
        "end": 34,
        "text": "Lisbon",
        "entity": "Lisbon",
        "name": "Lisbon",
        "url": expected.entity.url,
        "qid": None,
        "ner_class": "LOC",
        "predicted_class": expected.predicted_class,
        "confidence": pytest.approx(expected.confidence, abs=1e-3),
    }
    assert (status, records(output)) == (0, [{"id": "a", "text": TEXT, "mentions": [mention]}])


def test_an_unlinked_name_has_a_null_entity(link):
    _, output, _ = link(TEXT, "--format=jsonl", "--classes=dis", "--min-confidence=0.9", "--top-k=2")
    mention = records(output)[0]["mentions"][-1]
    assert (mention["text"], mention["entity"]) == ("Lisbon", None)
    assert "candidates" in mention


def test_a_txt_file_is_one_document_with_its_line_ends_kept(link, tmp_path):
    text = f"{TEXT}\r\n\r\nThey flew on to Norway.\r\n"
    (tmp_path / "news.txt").write_bytes(text.encode())
    (record,) = records(link("--input", tmp_path / "news.txt", "--format=jsonl")[1])
    assert record["text"] == text
    assert record["mentions"][-1]["start"] == text.index("Norway")


def test_failed_documents_are_reported_by_line_and_the_rest_go_on(link, tmp_path):
    path = tmp_path / "documents.jsonl"
    bad = [{"id": 1}, {"text": "x" * 500_001}, {"text": "half \ud83c"}, {**DOCUMENT, "text": "short"}]
    path.write_text("\n".join([json.dumps(DOCUMENT), "{oops", *map(json.dumps, bad), "", '{"text": ""}']))
    status, output, errors = link("--input", path, "--format=jsonl", "--given-mentions")
    assert status == 1
    assert [record["id"] for record in records(output)] == ["a", "8"]
    assert [line.split(": ")[1] for line in errors.splitlines()] == [f"{path}:{n}" for n in range(2, 7)]


def test_given_mentions_under_another_key_are_not_taken_for_none(link, tmp_path):
    path = tmp_path / "documents.jsonl"
    path.write_text(json.dumps({"text": TEXT, "spans": [[28, 34]]}))
    status, _, errors = link("--input", path, "--given-mentions")
    assert status == 1
    assert f'{path}:1: --given-mentions needs "mentions"' in errors


def test_a_files_name_is_not_linked_in_place_of_its_text(link, tmp_path):
    (tmp_path / "news.txt").write_text(TEXT)
    status, output, errors = link(tmp_path / "news.txt")
    assert (status, output) == (1, "")
    assert "use --input" in errors


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--input", "missing.jsonl"], "missing.jsonl: No such file"),
        ([TEXT, "--top-k=-1"], "top_k is -1"),
        ([TEXT, "--classes=CITY"], "nerlink: classes must be among"),
        ([TEXT, "--given-mentions"], "needs JSON Lines"),
        (["caf\udce9"], "not UTF-8"),
    ],
)
def test_bad_arguments_get_one_clear_line(link, arguments, words):
    status, output, errors = link(*arguments)
    assert (status, output, errors.count("\n")) == (1, "", 1)
    assert words in errors


def test_candidate_sets_are_loaded_by_name(tmp_path, capsys):
    (tmp_path / "ids.txt").write_text("Norway\n")
    (tmp_path / "table.tsv").write_text("mention\tentity\nLisbon\tPortugal\n")
    sets = [f"--vocabulary=few={tmp_path / 'ids.txt'}", f"--candidate-table=odd={tmp_path / 'table.tsv'}"]
    for name, entity in (("few", "Norway"), ("odd", "Portugal")):
        assert (
            main(["link", TEXT, *sets, "--candidate-set", name, "--min-confidence=0", "--format=jsonl"]) == 0
        )
        assert records(capsys.readouterr().out)[0]["mentions"][-1]["entity"] == entity


def test_a_vocabulary_says_how_many_of_its_ids_the_kb_lacks(tmp_path, caplog):
    (tmp_path / "ids.txt").write_text("Norway\nNorwya\n")
    assert main(["link", TEXT, f"--vocabulary=few={tmp_path / 'ids.txt'}"]) == 0
    assert "ids.txt: passing over 1 of 2 entries" in caplog.text


def test_a_target_excludes_a_local_kb(server, capsys):
    assert main(["link", TEXT, "--target", server.target, "--kb", "kb"]) == 1
    assert "--kb has no effect with --target" in capsys.readouterr().err


def test_a_stopped_target_is_a_clear_error(linker, capsys):
    with BackgroundServer(linker) as stopped:
        pass
    assert main(["link", TEXT, "--target", stopped.target]) == 1
    assert f"nerlink: cannot reach {stopped.target}" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("piped", "texts"),
    [(f"{TEXT}\n{TEXT}", [f"{TEXT}\n{TEXT}"]), (f"\n{json.dumps(DOCUMENT)}" * 2, [TEXT, TEXT]), ("", [])],
    ids=["plain text", "documents", "nothing"],
)
def test_standard_input_goes_to_a_target_without_the_engines_libraries(server, piped, texts):
    code = (
        "import sys; sys.modules.update(dict.fromkeys(['numpy', 'pydantic', 'onnxruntime', 'aiohttp']));"
        "from nerlink_cli.main import main; sys.exit(main())"
    )
    command = [sys.executable, "-c", code, "link", "--target", server.target, "--format=jsonl"]
    done = subprocess.run(command, input=piped, capture_output=True, text=True, timeout=60)
    assert (done.returncode, done.stderr) == (0, "")
    assert [record["text"] for record in records(done.stdout)] == texts


def test_the_markup_flag_is_obeyed(link):
    _, output, _ = link("Ministers met in Lis**bon**.", "--markup=markdown", "--format=jsonl")
    assert [(m["start"], m["end"], m["entity"]) for m in records(output)[0]["mentions"]] == [
        (17, 25, "Lisbon")
    ]
