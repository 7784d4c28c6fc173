"""Works out how the next version of a KB differs from the current one."""

import itertools
from array import array
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
from rapidfuzz import fuzz, utils

from nerlink.arrays import Array
from nerlink.entities import Entity
from nerlink.errors import InputError
from nerlink.kb.build import intake
from nerlink.kb.build.classing import KnownClasses
from nerlink.kb.build.names import column_text
from nerlink.kb.build.parts import Batch
from nerlink.kb.filled import Filled
from nerlink.kb.records import Records, entity_of, open_lines, record_of
from nerlink.storage.postings import Postings

_LEAST_LIKENESS = 60  # of two names of one entity, in percent


@dataclass(frozen=True)
class Changes:
    old: Records
    fresh: Records
    """The records that were added or changed."""
    sources: Array
    """For each row of the next version, its position among the old records followed by the fresh ones."""
    twins: Array
    """For each fresh record, the old row that differs only in what no vector or key comes from, or -1."""
    replaced: Array
    """For each fresh record, the old row of its id, or -1."""
    written: Filled
    """The columns of the fresh records."""
    overwritten: Filled
    """Those of the records that they replace."""
    strangers: Array
    """The fresh records whose name has nothing to do with the one that their id had."""
    unknown_ids: Sequence[str] = ()
    """Those to delete that the KB lacks."""

    @property
    def changed(self) -> int:
        return int(np.count_nonzero(self.replaced >= 0))

    @property
    def added(self) -> int:
        return len(self.fresh) - self.changed

    @property
    def deleted(self) -> int:
        return len(self.old) + self.added - len(self.sources)

    @cached_property
    def deleted_rows(self) -> Array:
        is_gone = np.ones(len(self.old), bool)
        is_gone[self.sources[self.sources < len(self.old)]] = False
        is_gone[self.replaced[self.replaced >= 0]] = False
        return np.flatnonzero(is_gone)

    def filled(self, before: Filled) -> Filled:
        """The columns of the next version."""
        return before + self.written - self.overwritten - self._deleted_columns

    @cached_property
    def _deleted_columns(self) -> Filled:
        filled, rows = Filled(), self.deleted_rows
        for start in range(0, len(rows), intake.BATCH_ENTITIES):
            lines = self.old.stored_each(rows[start : start + intake.BATCH_ENTITIES])
            filled.add(list(map(entity_of, lines)))
        return filled

    def __bool__(self) -> bool:
        return not np.array_equal(self.sources, np.arange(len(self.old)))

    @cached_property
    def rows_to_embed(self) -> Array:
        return np.flatnonzero(self.old_rows < 0)

    @cached_property
    def old_rows(self) -> Array:
        """For each row of the next version, the old row whose vector and keys it takes over, or -1."""
        return np.concatenate([np.arange(len(self.old)), self.twins])[self.sources]

    def new_rows(self) -> Array:
        """The reverse of `old_rows`."""
        rows, kept = np.full(len(self.old), -1, np.int32), np.flatnonzero(self.old_rows >= 0)
        rows[self.old_rows[kept]] = kept
        return rows

    def batches(self, rows: Array | None = None) -> Iterator[Batch]:
        """The records of these rows of the next version, or of all."""
        rows = np.arange(len(self.sources)) if rows is None else rows
        for start in range(0, len(rows), intake.BATCH_ENTITIES):
            some = rows[start : start + intake.BATCH_ENTITIES]
            sources = self.sources[some]
            breaks = np.flatnonzero((np.diff(sources) != 1) | (sources[1:] == len(self.old))) + 1
            stretches = itertools.pairwise([0, *breaks.tolist(), len(sources)])
            records = b"".join(self._stored(int(sources[first]), stop - first) for first, stop in stretches)
            yield Batch(records, some)

    def _stored(self, source: int, count: int) -> bytes:
        records, row = (self.old, source) if source < len(self.old) else (self.fresh, source - len(self.old))
        return records.stored(row, row + count)


def changes_to_match(
    old: Records, entities: Iterable[Entity], classes: KnownClasses, scratch: Path
) -> Changes:
    """The next version holds exactly these entities, in their order."""
    return _compare(old, entities, classes, scratch)[0]


def changes_of(
    old: Records, upsert: Iterable[Entity], delete: Iterable[str], classes: KnownClasses, scratch: Path
) -> Changes:
    """A changed entity keeps its place, and new ones go to the end."""
    deleted_ids = list(dict.fromkeys(delete))
    given, old_rows = _compare(old, _none_of(set(deleted_ids), upsert), classes, scratch)
    is_known, deleted_rows = old_rows >= 0, old.rows_of(deleted_ids)
    sources = np.arange(len(old))
    sources[old_rows[is_known]] = given.sources[is_known]
    sources = np.concatenate([np.delete(sources, deleted_rows[deleted_rows >= 0]), given.sources[~is_known]])
    unknown_ids = list(itertools.compress(deleted_ids, deleted_rows < 0))
    return replace(given, sources=sources, unknown_ids=unknown_ids)


def _none_of(deleted_ids: set[str], entities: Iterable[Entity]) -> Iterator[Entity]:
    for entity in entities:
        if entity.id in deleted_ids:
            place = f"{entity.source}: " if entity.source else ""
            raise InputError(f"{place}the id {entity.id!r} is also among those to delete")
        yield entity


def _compare(
    old: Records, entities: Iterable[Entity], classes: KnownClasses, scratch: Path
) -> tuple[Changes, Array]:
    """The changes that leave only these entities; and for each entity, the old row of its id or -1."""
    path, ends = scratch / "fresh.jsonl", array("q", [0])
    twins, old_rows, sources, strangers = array("q"), array("q"), array("q"), array("q")
    written, overwritten = Filled(), Filled()
    with path.open("wb") as file:
        for batch in intake.checked_batches(entities, classes, scratch):
            rows, fresh, stale = old.rows_of([entity.id for entity in batch]), [], []
            old_rows.extend(rows.tolist())
            for entity, row, was in zip(batch, rows.tolist(), old.stored_each(rows), strict=True):
                if (record := record_of(entity)) == was:
                    sources.append(row)
                    continue
                fresh.append(entity)
                if was:
                    stale.append(entity_of(was))
                    if _is_stranger(entity, stale[-1]):
                        strangers.append(len(twins))
                sources.append(len(old) + len(twins))
                twins.append(row if was and _links_alike(entity, stale[-1]) else -1)
                ends.append(ends[-1] + file.write(record))
            written.add(fresh)
            overwritten.add(stale)
    records = Records(open_lines(path), np.asarray(ends), Postings.empty())
    known, places = np.asarray(old_rows), np.asarray(sources)
    replaced = known[places >= len(old)]
    changes = Changes(
        old, records, places, np.asarray(twins), replaced, written, overwritten, np.asarray(strangers)
    )
    return changes, known


def _is_stranger(new: Entity, old: Entity) -> bool:
    if new.name in (old.name, *old.aliases) or old.name in new.aliases:
        return False
    return fuzz.token_set_ratio(new.name, old.name, processor=utils.default_process) < _LEAST_LIKENESS


def _links_alike(new: Entity, old: Entity) -> bool:
    """A price or a stock count may change on every row, every day."""
    return (
        column_text(new) == column_text(old)
        and list(new.aliases) == list(old.aliases)  # only the first few get vectors
        and replace(new, attributes=old.attributes, url=old.url, qid=old.qid) == old
    )
