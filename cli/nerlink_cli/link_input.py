"""Reads what `nerlink link` is to link."""

import itertools
import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from nerlink.errors import InputError, LimitError
from nerlink.formats.files import file_kind
from nerlink.formats.items import SURROGATE, Item, item_of_line
from nerlink.formats.table_files import TableFile
from nerlink.limits import MAX_TEXT_CHARS

STANDARD_INPUT = Path("-")

_JSON_OBJECT_START = re.compile(r'\s*\{\s*"')
_NEEDS_DOCUMENTS = "--given-mentions needs JSON Lines with mentions, not plain text"


def items_of_argument(text: str, given_mentions: bool) -> list[Item]:
    if given_mentions:
        raise InputError(_NEEDS_DOCUMENTS)
    if SURROGATE.search(text):
        raise InputError("TEXT is not UTF-8")
    if file_kind(Path(text)) in (".jsonl", ".txt") and os.path.isfile(text):
        raise InputError("TEXT is the name of a file; to link what is in it, use --input")
    return [Item("TEXT", text=text)]


def items_of_file(path: Path, given_mentions: bool, encoding: str | None) -> Iterator[Item]:
    """A `.txt` file is one text, and any other is JSON Lines. Standard input is told by how it starts."""
    name = "<stdin>" if path == STANDARD_INPUT else str(path)
    lines: Iterable[tuple[int, str]] = TableFile(path, encoding=encoding).lines()
    is_plain = file_kind(path) == ".txt"
    if path == STANDARD_INPUT:
        lines, peeked = itertools.tee(lines)
        first = next((line for _, line in peeked if line.strip()), None)
        is_plain = first is not None and not _JSON_OBJECT_START.match(first)
        del peeked  # or tee would keep every line for it
    if is_plain:
        if given_mentions:
            raise InputError(_NEEDS_DOCUMENTS)
        yield Item(name, text=_whole_text(lines, name))
        return
    for number, line in lines:
        if line.strip():
            yield item_of_line(line, number, name, given_mentions)


def _whole_text(lines: Iterable[tuple[int, str]], name: str) -> str:
    parts, length = [], 0
    for _, line in lines:
        parts.append(line)
        length += len(line)
        if length > MAX_TEXT_CHARS:
            raise LimitError(
                f"{name}: the text is over the limit of {MAX_TEXT_CHARS:,} characters; split it up"
            )
    return "".join(parts)
