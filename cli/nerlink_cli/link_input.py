"""Reads what `nerlink link` is to link."""

import itertools
import json
import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from nerlink.documents import parse_document
from nerlink.errors import InputError, LimitError
from nerlink.files import file_kind, read_lines, with_field_names
from nerlink.limits import MAX_TEXT_CHARS

STANDARD_INPUT = Path("-")

_JSON_OBJECT_START = re.compile(r'\s*\{\s*"')
_SURROGATE = re.compile("[\ud800-\udfff]")
_NEEDS_DOCUMENTS = "--given-mentions needs JSON Lines with mentions, not plain text"


@dataclass(frozen=True, slots=True)
class Item:
    place: str
    """The file and line, for messages."""
    id: str = "1"
    text: str = ""
    spans: list[tuple[int, int]] | None = None
    is_one_of_many: bool = False
    problem: str | None = None
    """Why the line could not be read."""


def items_of_argument(text: str, given_mentions: bool) -> list[Item]:
    if given_mentions:
        raise InputError(_NEEDS_DOCUMENTS)
    if _SURROGATE.search(text):
        raise InputError("TEXT is not UTF-8")
    if file_kind(Path(text)) in (".jsonl", ".txt") and os.path.isfile(text):
        raise InputError("TEXT is the name of a file; to link what is in it, use --input")
    return [Item("TEXT", text=text)]


def items_of_file(path: Path, given_mentions: bool) -> Iterator[Item]:
    """A `.txt` file is one text, and any other is JSON Lines. Standard input is told by how it starts."""
    name = "<stdin>" if path == STANDARD_INPUT else str(path)
    lines: Iterable[tuple[int, str]] = read_lines(path)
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
            yield _item_of_line(line, number, name, given_mentions)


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


def _item_of_line(line: str, number: int, name: str, given_mentions: bool) -> Item:
    place = f"{name}:{number}"
    try:
        record = json.loads(line)
    except (ValueError, RecursionError):
        record = None
    if not isinstance(record, dict):
        return Item(place, problem="expected one JSON object a line (plain text goes in a .txt file)")
    # Labels that will not be used cannot be wrong.
    used = ("id", "text", "mentions") if given_mentions else ("id", "text")
    record = with_field_names(record)
    try:
        document = parse_document({key: record[key] for key in used if key in record}, number)
    except InputError as error:
        return Item(place, problem=str(error))
    if given_mentions and document.text and "mentions" not in record:
        return Item(place, problem='--given-mentions needs "mentions"; write [] where there are none')
    if _SURROGATE.search(document.text + document.id):
        return Item(place, problem="a string holds half of a surrogate pair")
    return Item(
        place, document.id, document.text, document.spans if given_mentions else None, is_one_of_many=True
    )
