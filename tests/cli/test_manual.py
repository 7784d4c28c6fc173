"""The manual's links resolve, and its snippets run as written."""

import gzip
import json
import re
import shlex
import subprocess
import tarfile
from pathlib import Path

import openpyxl
import pytest
from tests.manual import BLOCK, ROOT, blocks, snippets

from nerlink.model.files import DEFAULT_MODEL
from nerlink_cli.main import build_parser
from nerlink_client.protocol import DEFAULT_TARGET

PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])


def prose(page: Path) -> str:
    return BLOCK.sub("", page.read_text(encoding="utf-8"))


def anchors(page: Path) -> set[str]:
    """As GitHub makes them."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def run_shell(code: str, nerlink) -> str:
    """nerlink's commands run in this process, and the lines between them in a shell. Gives their output.

    A server's flags are only parsed.
    """
    printed = ""
    for piece in re.split(r"^(nerlink .*)\n", code, flags=re.MULTILINE):
        if not piece.startswith("nerlink "):
            subprocess.run(piece, shell=True, check=True)
            continue
        line, _, file = piece.partition(" > ")
        words = shlex.split(line, comments=True)[1:]
        if words[0] == "serve":
            build_parser(["serve"]).parse_args(words)
            continue
        status, output, errors = nerlink(shlex.join(words))
        assert status == 0, errors
        if file:
            Path(file).write_text(output, encoding="utf-8")
        else:
            printed += output
    return printed


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_and_anchors_resolve(page):
    broken = []
    for link in re.findall(r"\]\((?!https?:)([^)]+)\)", prose(page)):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(link)
    assert broken == []


def test_the_readme_s_snippets(nerlink, server, capsys):
    orders = openpyxl.Workbook()
    for row in (["Item"], ["heron kettle"]):
        orders.active.append(row)
    orders.save("orders.xlsx")
    run_shell(next(code for code in snippets("README.md", "sh") if code.startswith("nerlink kb")), nerlink)
    assert openpyxl.load_workbook("matched.xlsx").active["B1"].value == "entity_id"
    exec(snippets("README.md", "python")[0].replace(DEFAULT_TARGET, server.target), {})
    assert "Oslo LOC" in capsys.readouterr().out


def test_the_snippets_on_knowledge_bases(nerlink, capsys):
    printed = ""
    for language, code in blocks("docs/knowledge-bases.md", "sh", "python"):
        if language == "sh":
            printed += run_shell(code, nerlink)
        else:
            exec(code, {})
            printed += capsys.readouterr().out
    assert "wall brick" in printed
    assert "[('shop', '0071'), ('world', 'Oslo')]" in printed


def test_the_snippets_on_serving(nerlink, server, capsys):
    (_, calls), (_, program) = blocks("docs/serving.md", "sh", "python")
    for call in calls.replace("http://127.0.0.1:8080", server.http_url).splitlines():
        answer = subprocess.run(
            [*shlex.split(call), "--fail", "--noproxy", "*"], capture_output=True, check=True
        )
        assert json.loads(answer.stdout)
    exec(program, {})
    assert "Lisbon" in capsys.readouterr().out


def test_the_snippets_on_evaluation(nerlink, capsys):
    gold = {"text": "We flew to Lisbon.", "mentions": [{"start": 11, "end": 17, "entity": "Lisbon"}]}
    Path("test.jsonl").write_text(json.dumps(gold))
    program = "".join(snippets("docs/evaluation.md", "python"))
    exec(program.replace("port=8090).serve_forever()", "port=0).server_close()"), {})
    ours, adapted = capsys.readouterr().out.splitlines()
    assert "value=100.0" in ours
    assert float(adapted) == pytest.approx(200 / 3)  # it links "We" too


def test_the_commands_that_check_and_score_a_corpus(nerlink):
    for name, text in (("train", "A steel Heron"), ("test", "Heron, the steel kettle")):
        mention = {"start": text.index("Heron"), "end": text.index("Heron") + 5, "entity": "k 1"}
        Path(f"{name}.jsonl").write_text(json.dumps({"text": text, "mentions": [mention]}))
    nerlink("kb build products.csv --out my-kb")
    printed = run_shell(snippets("docs/evaluation.md", "sh")[0], nerlink)
    assert "documents: 2, errors: 0" in printed and "1 gold links" in printed
    assert "the steel kettle" in Path("errors.html").read_text(encoding="utf-8")


def test_the_commands_on_clients(nerlink, server):
    (shown,) = map(json.loads, snippets("docs/clients.md", "json"))
    Path("news.jsonl.gz").write_bytes(gzip.compress(json.dumps({"text": shown["text"]}).encode()))
    code = "".join(code for code in snippets("docs/clients.md", "sh") if code.startswith("nerlink"))
    assert "Oslo" in run_shell(code.replace(DEFAULT_TARGET, server.target), nerlink)
    shown["mentions"][0]["confidence"] = pytest.approx(1, abs=0.5)
    assert json.loads(Path("linked.jsonl").read_bytes()) == shown


def test_the_commands_on_operating(nerlink):
    Path("new-model").symlink_to(DEFAULT_MODEL)
    nerlink("kb build products.csv --out kb")
    with open("products.csv", "a") as export:
        export.write("c3;Kestrel;A tent;inst\n")
    run_shell("".join(snippets("docs/operating.md", "sh")), nerlink)
    assert all("c3" in nerlink(f"kb lookup {kb} Kestrel")[1] for kb in ("kb", "kb-new"))


def test_the_commands_on_upgrading(nerlink, contents):
    with tarfile.open(Path(__file__).with_name("format-2.tar.xz")) as archive:
        archive.extractall("tuned", filter="data")
    Path("tuned/kb").rename("my-kb")
    Path("tuned/model-kb").rename("tuned/kb")
    before = contents(Path("my-kb/versions"))
    upgrade, go_back = snippets("docs/upgrading.md", "sh")
    run_shell(upgrade, nerlink)
    assert all(Path(f"tuned/{name}/format-2").is_dir() for name in ("model", "kb", "checkpoint"))
    assert nerlink("kb info my-kb")[0] == 0
    run_shell(go_back, nerlink)
    assert contents(Path("my-kb/versions")) == before
    assert "nerlink migrate --kb my-kb" in nerlink("kb info my-kb")[2]
