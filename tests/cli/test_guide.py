"""Follows docs/catalogues.md, command by command."""

import json
import re
import shlex
import subprocess
import sys
from pathlib import Path

import openpyxl
from tests.manual import ROOT, snippets

from nerlink.formats.tables import read_table
from nerlink_evaluation.server_process import running_server

GUIDE = (ROOT / "docs/catalogues.md").read_text(encoding="utf-8")


def shown_table(first_heading: str) -> list[dict]:
    lines = re.search(rf"^\| {first_heading} \|.*?\n\n", GUIDE, re.MULTILINE | re.DOTALL)[0].splitlines()
    headings, _, *rows = ([cell.strip() for cell in line.split("|")[1:-1]] for line in lines if line)
    return [dict(zip(headings, row, strict=True)) for row in rows]


def matches() -> dict[str, str]:
    return {row["item"]: row.get("entity_id", "") for _, row in read_table(Path("matched.xlsx"), [("item",)])}


def edit_the_gaps_as_shown() -> None:
    book, shown = openpyxl.load_workbook("gaps.xlsx"), shown_table("text")
    for (text, entity, new_id, *_), row in zip(book.active.iter_rows(min_row=2), shown, strict=True):
        assert text.value == row["text"]
        entity.value, new_id.value = row["entity"] or None, row["new_id"] or None
    book.save("gaps.xlsx")


def test_the_guide_s_commands_lead_from_a_workbook_to_a_server_with_two_kbs(nerlink):
    Path("examples").symlink_to(ROOT / "examples")
    *commands, serve, curl = "".join(snippets("docs/catalogues.md", "sh")).splitlines()
    for command in commands:
        status, _, errors = nerlink(command.removeprefix("nerlink "))
        assert status == 0, errors
        if command.startswith("nerlink kb gaps"):
            assert {row["Item"]: row["entity_id"] for row in shown_table("Item")}.items() <= matches().items()
            edit_the_gaps_as_shown()
    assert [item for item, entity in matches().items() if not entity] == ["Gift voucher"]
    assert (matches()["mother in laws tongue"], matches()["wisteria"]) == ("0077", "0083")
    assert nerlink("kb gaps matched.xlsx --column Item --kb plants")[1] == "unlinked mentions: 0; names: 0\n"

    with running_server([sys.executable, "-m", "nerlink_cli", *shlex.split(serve)[1:]]) as server:
        to_its_free_port = ["--noproxy", "*", "--connect-to", f"::{server.http_url.split('/')[2]}"]
        answer = subprocess.run([*shlex.split(curl), *to_its_free_port], capture_output=True, check=True)
    links = [(each["kb"], each["entity"]) for each in json.loads(answer.stdout)["mentions"]]
    assert links == [("pests", "P1"), ("plants", "0083")]
