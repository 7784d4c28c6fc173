"""Mentions as a table for people."""

from __future__ import annotations

import re
import textwrap
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from nerlink_client.document_form import EntityLike, ExplanationLike, MentionLike

_HEADINGS = ("start", "end", "text", "class", "entity", "name", "kb", "confidence")
_ONLY_IF_FILLED = ("name", "kb")
_RIGHT_ALIGNED = ("start", "end", "confidence")
_GAP = "  "
_DESCRIPTION_WIDTH = 100
# Line breaks would break the table, and escape codes would reach the terminal.
_UNPRINTABLE = re.compile(r"[\s\x00-\x1f\x7f-\x9f]+")


class _Row(NamedTuple):
    cells: Mapping[str, object]
    """By heading."""
    notes: Sequence[str] = ()
    """Lines under the row, which do not widen its columns."""


def mention_table(mentions: Sequence[MentionLike]) -> str:
    if not mentions:
        return "no names found"
    rows = [row for mention in mentions for row in _rows(mention)]
    headings = [h for h in _HEADINGS if h not in _ONLY_IF_FILLED or any(row.cells.get(h) for row in rows)]
    rows.insert(0, _Row({heading: heading for heading in headings}))
    cells = [[one_line(str(row.cells.get(heading, ""))) for heading in headings] for row in rows]
    widths = [max(map(_width, column)) for column in zip(*cells, strict=True)]
    indent = " " * sum(width + len(_GAP) for width in widths[: headings.index("entity")])
    lines = []
    for row, its_cells in zip(rows, cells, strict=True):
        lines.append(_GAP.join(map(_padded, its_cells, widths, headings)))
        lines += [f"{indent}   {one_line(note)}" for note in row.notes]
    return "\n".join(lines)


def one_line(text: str) -> str:
    return _UNPRINTABLE.sub(" ", text)


def _rows(mention: MentionLike) -> Iterator[_Row]:
    cells = {"start": mention.start, "end": mention.end, "text": mention.text, "class": mention.ner_class}
    notes = [f"found by: {', '.join(mention.found_by)}"] if mention.found_by else []
    if mention.entity and mention.entity.description:
        notes.append(textwrap.shorten(mention.entity.description, _DESCRIPTION_WIDTH, placeholder="…"))
    yield _Row(cells | _link_cells(mention.entity, mention.confidence), notes)
    for rank, candidate in enumerate(mention.candidates, 1):
        cells = _link_cells(candidate.entity, candidate.confidence)
        cells |= {"class": candidate.entity.ner_class, "entity": f"{rank}. {candidate.entity.id}"}
        yield _Row(cells, _explained(candidate.explanation) if candidate.explanation else ())


def _link_cells(entity: EntityLike | None, confidence: float) -> dict[str, object]:
    name = entity.name if entity and entity.name not in (entity.id, entity.id.replace("_", " ")) else ""
    cells: dict[str, object] = (
        {"entity": entity.id, "name": name, "kb": entity.kb} if entity else {"entity": "-"}
    )
    return cells | {"confidence": f"{confidence:.2f}"}


def _explained(explanation: ExplanationLike) -> list[str]:
    """The weightiest evidence comes first, and what rounds to nothing is left out."""
    parts = sorted(explanation.parts.items(), key=lambda item: (-round(abs(item[1]), 1), item[0]))
    evidence = ", ".join(f"{name} {part:+.1f}" for name, part in parts if round(part, 1))
    matched = f'; closest name: "{explanation.matched_name}"' if explanation.matched_name else ""
    return [
        f"from: {', '.join(explanation.sources)}{matched}",
        f"score {explanation.score:+.1f}{': ' if evidence else ''}{evidence}",
    ]


def _padded(cell: str, width: int, heading: str) -> str:
    padding = " " * (width - _width(cell))
    return padding + cell if heading in _RIGHT_ALIGNED else cell + padding


def _width(cell: str) -> int:
    return sum(1 + (unicodedata.east_asian_width(c) in "WF") for c in cell if not unicodedata.combining(c))
