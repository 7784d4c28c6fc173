"""Outside sources of candidates, for measuring what a linker owes to them."""

import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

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


CandidateSetMaker = Callable[[KnowledgeBase], CandidateSet]


def vocabulary_of(rows: Array, kb: KnowledgeBase) -> CandidateSet:
    allowed = np.zeros(len(kb), bool)
    allowed[rows] = True
    return CandidateSet(allowed=allowed, index=VectorIndex.of(kb.vectors, np.flatnonzero(allowed)))


def read_vocabulary(path: TablePath, redirects: Mapping[str, str] | None = None) -> CandidateSetMaker:
    """Only these entities may be linked: one id a line. Ids that the KB lacks are passed over."""
    return partial(_vocabulary, _Ids(str(path), list(read_column(path)), redirects))


def read_candidate_table(path: TablePath, redirects: Mapping[str, str] | None = None) -> CandidateSetMaker:
    """Columns: `mention`, `entity` or `title`, and optionally `count` or `rank`."""
    names, ids, counts = [], [], []
    for mention, entity_id, count in read_candidate_rows(path):
        names.append(mention)
        ids.append(entity_id)
        counts.append(count)
    return partial(_table, _Ids(str(path), ids, redirects), keys_of(names), np.array(counts))


@dataclass(frozen=True)
class _Ids:
    """Those of a file, which is read once: it may have changed when a new worker or version needs them."""

    file: str
    ids: Sequence[str]
    redirects: Mapping[str, str] | None

    def rows_in(self, kb: KnowledgeBase) -> Array:
        records, redirects = kb.tables.records, self.redirects
        rows = records.rows_of(self.ids)
        if redirects:
            rows = np.where(rows >= 0, rows, records.rows_of([redirects.get(id_, id_) for id_ in self.ids]))
        if not (rows >= 0).any():
            raise InputError(f"{self.file}: none of its entities is an id in the knowledge base")
        if unknown := int((rows < 0).sum()):
            message = "%s: passing over %d of %d entries, whose ids the KB lacks"
            log.warning(message, self.file, unknown, len(rows))
        return rows


def _vocabulary(ids: _Ids, kb: KnowledgeBase) -> CandidateSet:
    rows = ids.rows_in(kb)
    return vocabulary_of(rows[rows >= 0], kb)


def _table(ids: _Ids, keys: Array, counts: Array, kb: KnowledgeBase) -> CandidateSet:
    known = (rows := ids.rows_in(kb)) >= 0
    return CandidateSet(table=Postings.of(keys[known], rows[known], counts[known]))
