"""Outside sources of candidates, for measuring what a linker owes to them."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from nerlink.arrays import Array
from nerlink.errors import InputError
from nerlink.formats.candidate_tables import read_candidate_rows
from nerlink.formats.table_files import TablePath
from nerlink.formats.tables import read_column
from nerlink.kb.index.vectors import VectorIndex
from nerlink.kb.store import KnowledgeBase
from nerlink.storage.postings import Postings
from nerlink.text.names import keys_of

log = logging.getLogger(__name__)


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
    path: TablePath, kb: KnowledgeBase, redirects: Mapping[str, str] | None = None
) -> CandidateSet:
    """Only these entities may be linked: one id a line. Ids that the KB lacks are passed over."""
    rows = _rows_of(list(read_column(path)), path, kb, redirects)
    return vocabulary_of(rows[rows >= 0], kb)


def read_candidate_table(
    path: TablePath, kb: KnowledgeBase, redirects: Mapping[str, str] | None = None
) -> CandidateSet:
    """Columns: `mention`, `entity` or `title`, and optionally `count` or `rank`."""
    names, ids, counts = [], [], []
    for mention, entity_id, count in read_candidate_rows(path):
        names.append(mention)
        ids.append(entity_id)
        counts.append(count)
    rows = _rows_of(ids, path, kb, redirects)
    known = rows >= 0
    return CandidateSet(table=Postings.of(keys_of(names)[known], rows[known], np.array(counts)[known]))


def _rows_of(
    ids: Sequence[str], path: TablePath, kb: KnowledgeBase, redirects: Mapping[str, str] | None
) -> Array:
    records = kb.tables.records
    rows = records.rows_of(ids)
    if redirects:
        rows = np.where(rows >= 0, rows, records.rows_of([redirects.get(id_, id_) for id_ in ids]))
    if not (rows >= 0).any():
        raise InputError(f"{path}: none of its entities is an id in the knowledge base")
    if unknown := int((rows < 0).sum()):
        log.warning("%s: passing over %d of %d entries, whose ids the KB lacks", path, unknown, len(rows))
    return rows
