"""The manual's links resolve, and its snippets run as written."""

import json
import re
import shlex
import subprocess
from pathlib import Path

import openpyxl
import pytest

from nerlink_client.protocol import DEFAULT_TARGET

ROOT = Path(__file__).parents[2]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```", re.DOTALL | re.MULTILINE)


def prose(page: Path) -> str:
    return BLOCK.sub("", page.read_text(encoding="utf-8"))


def anchors(page: Path) -> set[str]:
    """As GitHub makes them."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def blocks(page: str, *languages: str) -> list[tuple[str, str]]:
    return [each for each in BLOCK.findall((ROOT / page).read_text(encoding="utf-8")) if each[0] in languages]


def run_shell(code: str, nerlink) -> str:
    """nerlink's commands run in this process, and the lines between them in a shell. Gives their output."""
    printed = ""
    for piece in re.split(r"^(nerlink .*)\n", code, flags=re.MULTILINE):
        if not piece.startswith("nerlink "):
            subprocess.run(piece, shell=True, check=True)
        elif not piece.startswith("nerlink serve"):
            status, output, errors = nerlink(shlex.join(shlex.split(piece, comments=True)[1:]))
            assert status == 0, errors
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
    run_shell(next(code for _, code in blocks("README.md", "sh") if code.startswith("nerlink kb")), nerlink)
    assert openpyxl.load_workbook("matched.xlsx").active["B1"].value == "entity_id"
    exec(blocks("README.md", "python")[0][1].replace(DEFAULT_TARGET, server.target), {})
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
    program = "".join(code for _, code in blocks("docs/evaluation.md", "python"))
    exec(program.replace("port=8090).serve_forever()", "port=0).server_close()"), {})
    ours, adapted = capsys.readouterr().out.splitlines()
    assert "value=100.0" in ours
    assert float(adapted) == pytest.approx(200 / 3)  # it links "We" too
