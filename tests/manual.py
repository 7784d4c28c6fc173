"""Takes snippets from the manual's pages, so that tests run them as they are written."""

import re
import shlex
from pathlib import Path

ROOT = Path(__file__).parents[1]
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```", re.DOTALL | re.MULTILINE)


def _text(page: str) -> str:
    return (ROOT / page).read_text(encoding="utf-8")


def blocks(page: str, *languages: str) -> list[tuple[str, str]]:
    return [each for each in BLOCK.findall(_text(page)) if each[0] in languages]


def snippets(page: str, language: str) -> list[str]:
    return [code for _, code in blocks(page, language)]


def command(page: str, start: str) -> list[str]:
    """The words of the page's first command that starts so, and goes on, in a block or in backticks."""
    found = re.search(rf"(?:^|`)({re.escape(start)} [^`\n]+)", _text(page).replace("\\\n", ""), re.MULTILINE)
    return shlex.split(found[1], comments=True)
