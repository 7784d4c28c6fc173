"""Outside sources of candidates, for measuring what a linker owes to them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from nerlink.arrays import Array
from nerlink.entities import parse_count
from nerlink.errors import InputError
from nerlink.files import file_kind, read_lines
from nerlink.kb.postings import Postings
from nerlink.kb.store import KnowledgeBase
from nerlink.kb.vectors import VectorIndex
from nerlink.names import text_key
from nerlink.tables import read_table

_ENTITY_COLUMNS = ("entity", "title", "id")
_COUNT_COLUMNS = ("count", "inlinks", "in_links")


@dataclass(frozen=True)
class CandidateSet:
    table: Postings | None = None
    """Replaces the alias table and every other source of candidates."""
    allowed: Array | None = None
    """For each entity, whether it may be a candidate."""
    index: VectorIndex | None = None
    """Over the allowed entities, where they are too few for the KB's own index to find."""


def vocabulary_of(rows: Array, kb: KnowledgeBase) -> CandidateSet:
    allowed = np.zeros(len(kb), bool)
    allowed[rows] = True
    return CandidateSet(allowed=allowed, index=VectorIndex.of(kb.vectors, np.flatnonzero(allowed)))


def read_vocabulary(
    path: Path, kb: KnowledgeBase, redirects: Mapping[str, str] | None = None
) -> CandidateSet:
    """Only these entities may be linked: one id a line. Ids that the KB lacks are passed over."""
    rows = _rows_of([line.strip() for _, line in read_lines(path) if line.strip()], path, kb, redirects)
    return vocabulary_of(rows[rows >= 0], kb)


def read_candidate_table(
    path: Path, kb: KnowledgeBase, redirects: Mapping[str, str] | None = None
) -> CandidateSet:
    """Columns: `mention`, `entity` or `title`, and optionally `count` or `rank`."""
    keys, ids, counts = [], [], []
    # Published tables are TSV with no quoting, and some titles start with a quote.
    quoted = file_kind(path) == ".csv"
    for line, row in read_table(path, [("mention",), _ENTITY_COLUMNS], quoted=quoted, counts=_COUNT_COLUMNS):
        entity_id = next((row[name] for name in _ENTITY_COLUMNS if row.get(name)), None)
        if not row.get("mention") or not entity_id:
            raise InputError(f"{path}:{line}: the row needs a mention and an entity")
        count = parse_count(next((row[n] for n in _COUNT_COLUMNS if n in row), None), f"{path}:{line}: count")
        rank = parse_count(row.get("rank"), f"{path}:{line}: rank")
        if count is None and rank is not None:
            count = 100 / (rank + 1) ** 2
        keys.append(text_key(row["mention"]))
        ids.append(entity_id)
        counts.append(max(count, 0.01) if count is not None else 1)
    rows = _rows_of(ids, path, kb, redirects)
    known = rows >= 0
    return CandidateSet(
        table=Postings.of(np.array(keys, np.uint64)[known], rows[known], np.array(counts)[known])
    )


def _rows_of(ids: Sequence[str], path: Path, kb: KnowledgeBase, redirects: Mapping[str, str] | None) -> Array:
    records = kb.catalogue.records
    rows = records.rows_of(ids)
    if redirects:
        rows = np.where(rows >= 0, rows, records.rows_of([redirects.get(id_, id_) for id_ in ids]))
    if not (rows >= 0).any():
        raise InputError(f"{path}: none of its entities is an id in the knowledge base")
    return rows
