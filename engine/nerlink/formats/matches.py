"""The columns that matching adds to a table."""

import itertools
import re
from collections.abc import Mapping, Sequence

from nerlink.formats.files import field_name
from nerlink.formats.table_files import AddedColumns, Value
from nerlink.results import Mention

_MATCHED_IDS = re.compile(r"entity_id(_\d+)?")
# Beside a cell with no match, a candidate is worth a look only from here on.
_NEAR_MISS = 0.1


def match_columns(taken: Sequence[str], mentions: Mapping[int, Mention], with_kb: bool) -> AddedColumns:
    """For a table with the headings `taken`, from the answers by row."""
    headings = _headings(taken, with_kb)
    rows = {number: _values(mention, with_kb) for number, mention in mentions.items()}
    return AddedColumns(headings, rows, [heading for heading in headings if "confidence" in heading])


def matched_ids(headings: Sequence[str]) -> list[str]:
    """The headings of each match's ids. A table's own `entity_id` has no runner-up beside it."""
    names = set(map(field_name, headings))
    found = [each for each in headings if _MATCHED_IDS.fullmatch(field_name(each))]
    return [each for each in found if field_name(each).replace("entity", "runner_up") in names] or found


def _headings(taken: Sequence[str], with_kb: bool) -> list[str]:
    """If the table has one of them, all end in a number: its own columns are never written over."""
    headings = [
        "entity_id",
        "entity_name",
        "confidence",
        "runner_up_id",
        "runner_up_name",
        "runner_up_confidence",
    ]
    headings += ["entity_kb", "runner_up_kb"] * with_kb
    names = set(map(field_name, taken))
    endings = itertools.chain([""], (f"_{number}" for number in itertools.count(2)))
    ending = next(each for each in endings if names.isdisjoint(heading + each for heading in headings))
    return [heading + ending for heading in headings]


def _values(mention: Mention, with_kb: bool) -> list[Value]:
    """The runner-up is the best candidate that was not chosen."""
    chosen = mention.entity
    others = (
        each
        for each in mention.candidates
        if each.entity != chosen and (chosen or each.confidence >= _NEAR_MISS)
    )
    other = next(others, None)
    values: list[Value] = [chosen.id, chosen.name, round(mention.confidence, 2)] if chosen else [None] * 3
    values += [other.entity.id, other.entity.name, round(other.confidence, 2)] if other else [None] * 3
    if with_kb:
        values += [chosen.kb if chosen else None, other.entity.kb if other else None]
    return values
