"""One line of JSON Lines as a text to link, or as the reason why it is none."""

import json
import re
from dataclasses import dataclass

from nerlink.errors import InputError
from nerlink.formats.documents import parse_document
from nerlink.formats.files import with_field_names

SURROGATE = re.compile("[\ud800-\udfff]")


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
    context: str = ""


def item_of_line(line: str, number: int, name: str, given_mentions: bool) -> Item:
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
    if not isinstance(context := record.get("context") or "", str):
        return Item(place, problem='"context" must be a string')
    if SURROGATE.search(document.text + document.id + context):
        return Item(place, problem="a string holds half of a surrogate pair")
    spans = document.spans if given_mentions else None
    return Item(place, document.id, document.text, spans, is_one_of_many=True, context=context)
