"""Refuses an export that would take much from a KB, and says what has probably gone wrong with it."""

import itertools
import re
from collections import Counter
from collections.abc import Collection
from typing import Literal

import numpy as np

from nerlink.formats.columns import SHOW, Columns
from nerlink.formats.files import field_name, listed
from nerlink.kb.build.changes import Changes
from nerlink.kb.filled import Filled

ALSO = ". It would also "
Allowance = int | Literal["all"] | None
"""How many entities, or values of an emptied column, may go. None allows what an ordinary day brings."""

_MOST_SHARE, _ALWAYS_FEW, _FEW_STRANGERS = 0.1, 5, 2
_SAMPLED, _SEARCHED = 200, 200_000


def refusals(
    changes: Changes, before: Filled, allowed: Allowance = None, given_up: Collection[str] = ()
) -> list[str]:
    """Each way in which these changes look like an accident. `given_up` columns may be emptied."""
    if allowed == "all":
        return []
    deleted, total, reasons = changes.deleted, len(changes.old), []
    ordinary = min(max(_MOST_SHARE * total, _ALWAYS_FEW), total - 1)
    if deleted > (ordinary if allowed is None else allowed):
        count = f"all {total:,}" if deleted == total else f"{deleted:,} of the {total:,}"
        reasons.append(f"delete {count} entities; {_why_deleted(changes)}")
    if len(changes.strangers) > max(ordinary, _FEW_STRANGERS, allowed or 0):
        reasons.append(_of_strangers(changes))
    # What is allowed for deletions does not also pay for a column.
    spare = max((allowed or 0) - deleted, 0)
    return [*reasons, *filter(None, [_of_emptied_columns(changes, before, spare, given_up)])]


def _of_strangers(changes: Changes) -> str:
    first = int(changes.strangers[0])
    new, old = changes.fresh[first], changes.old[int(changes.replaced[first])]
    return (
        f"give {len(changes.strangers):,} of the {len(changes.old):,} ids to other names; it seems to be "
        f"another list, or numbered anew: {new.id!r} was {old.name!r}, and is now {new.name!r}"
    )


def _of_emptied_columns(changes: Changes, before: Filled, spare: int, given_up: Collection[str]) -> str:
    after = changes.filled(before)
    # A column that goes with its only entities is no accident, so only those that stay are counted.
    lost, left = _by_name(changes.overwritten), _by_name(after)
    emptied = [
        heading
        for heading in (*+changes.overwritten.fields, *changes.overwritten.attributes)
        if not left[name := field_name(heading)] and lost[name] > spare and name not in given_up
    ]
    if not emptied:
        return ""
    new = sorted(after.attributes.keys() - before.attributes.keys())
    cause = f"it may have been renamed to {listed(new, 5)}" if new else "the export seems to lack it"
    return (
        f"empty the column{'s' * (len(emptied) > 1)} {listed(emptied, 5)}, "
        f"which {max(lost[field_name(heading)] for heading in emptied):,} of the entities have; {cause}"
    )


def given_up_columns(before: Columns, after: Columns) -> set[str]:
    """The headings that the user has put to another use, or none."""

    def named(columns: Columns) -> set[tuple[str, str]]:
        return {(use, field_name(heading)) for use, headings in columns.items() for heading in headings}

    taken = {name for use, name in named(after) - named(before) if use not in (SHOW, name)}
    return taken | {name for use, name in named(before) - named(after) if use == SHOW}


def _by_name(filled: Filled) -> Counter[str]:
    counts: Counter[str] = Counter()
    for heading, count in itertools.chain(filled.fields.items(), filled.attributes.items()):
        counts[field_name(heading)] += count
    return counts


def _why_deleted(changes: Changes) -> str:
    rows = changes.deleted_rows
    is_nothing_left = len(rows) == len(changes.old)
    if 2 * changes.added < len(rows) and not (is_nothing_left and changes.added):
        if rows[0] == len(changes.old) - len(rows):
            return f"the export seems to be cut off before the id {changes.old[int(rows[0])].id!r}"
        return "the export seems to be cut off or filtered"
    gone = [changes.old[row] for row in rows[:_SAMPLED].tolist()]
    added = [changes.fresh[row] for row in np.flatnonzero(changes.replaced < 0)[:_SEARCHED].tolist()]
    by_bare_id, by_name = {_bare(e.id): e.id for e in added}, {e.name: e.id for e in added}
    for pairs in (
        [(e.id, by_bare_id[_bare(e.id)]) for e in gone if _bare(e.id) in by_bare_id],
        [(e.id, by_name[e.name]) for e in gone if e.name in by_name],
    ):
        if 2 * len(pairs) > min(len(gone), len(added)):
            old, new = pairs[0]
            change = "lost their leading zeros" if new == (old.lstrip("0") or "0") else "changed"
            return f"the ids seem to have {change}: {old!r} is now {new!r}"
    return f"it seems to be another list, with {changes.added:,} new ids such as {added[0].id!r}"


def _bare(entity_id: str) -> str:
    """Without what spreadsheets add and take."""
    return re.sub(r"^0+|\.0$", "", entity_id.casefold())
