"""Mentions as a table for people."""

import re
import unicodedata
from collections.abc import Sequence

from nerlink_client.document_form import MentionLike

_HEADINGS = ("start", "end", "text", "class", "entity", "confidence")
_RIGHT_ALIGNED = ("start", "end", "confidence")
# Line breaks would break the table, and escape codes would reach the terminal.
_UNPRINTABLE = re.compile(r"[\s\x00-\x1f\x7f-\x9f]+")


def mention_table(mentions: Sequence[MentionLike]) -> str:
    if not mentions:
        return "no names found"
    rows: list[Sequence[object]] = [_HEADINGS]
    for m in mentions:
        rows.append(
            (m.start, m.end, m.text, m.ner_class, m.entity.id if m.entity else "-", f"{m.confidence:.2f}")
        )
        rows += [
            ("", "", "", c.entity.ner_class, f"{rank}. {c.entity.id}", f"{c.confidence:.2f}")
            for rank, c in enumerate(m.candidates, 1)
        ]
    cells = [[one_line(str(value)) for value in row] for row in rows]
    widths = [max(map(_width, column)) for column in zip(*cells, strict=True)]
    return "\n".join("  ".join(map(_padded, row, widths, _HEADINGS)) for row in cells)


def one_line(text: str) -> str:
    return _UNPRINTABLE.sub(" ", text)


def _padded(cell: str, width: int, heading: str) -> str:
    padding = " " * (width - _width(cell))
    return padding + cell if heading in _RIGHT_ALIGNED else cell + padding


def _width(cell: str) -> int:
    return sum(1 + (unicodedata.east_asian_width(c) in "WF") for c in cell if not unicodedata.combining(c))
