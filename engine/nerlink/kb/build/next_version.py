"""Writes a version from the one before it and its changes, indexing only what changed."""

from collections.abc import Iterable

import numpy as np

from nerlink.arrays import Array, bounds_of
from nerlink.formats.columns import SHOW
from nerlink.kb.build import layout
from nerlink.kb.build.changes import Changes
from nerlink.kb.build.directory import write_values
from nerlink.kb.build.indexing import train_index, vector_count, write_codes
from nerlink.kb.build.tables import TableWriter
from nerlink.kb.build.whole import seal_version
from nerlink.kb.corrections import write_corrections
from nerlink.kb.directory import VALUES
from nerlink.kb.folder import StoredVersion
from nerlink.kb.index.compressed import Codebook
from nerlink.kb.index.vectors import ENTITY_INDEX, MEANING_INDEX, needs_lists, write_lists
from nerlink.kb.settings import KbSettings
from nerlink.model.model import Model
from nerlink.storage import array_files
from nerlink.storage.array_files import ArrayFiles
from nerlink.storage.postings import Postings

# An index is trained again once this share of its entities has been added, changed or deleted.
_MOST_DRIFT = 0.25


def write_next_version(
    tables: TableWriter, old: StoredVersion, changes: Changes, model: Model, settings: KbSettings
) -> str:
    files, labels, fresh = tables.files, old.labels(), ArrayFiles(tables.scratch)
    splice = _Splicer(old.files, fresh, changes.old_rows, files)
    for batch in changes.batches():
        tables.add_records(batch.records)
    tables.add_parts(changes.batches(changes.rows_to_embed), fresh)
    splice((*layout.ENTITY_ARRAYS, *layout.RAGGED_ARRAYS))
    for counts, names in layout.RAGGED_ARRAYS.items():
        splice(names, counts)
    new_rows = changes.new_rows()
    for name, sorter in tables.sorters.items():
        sorter.keep(old.files.map(name, sorter.kind), new_rows)

    depth = tables.sort_tables(labels)
    _write_values(files, old, changes, settings)
    keeps_meanings = depth == old.manifest["meanings"] != "none"
    if keeps_meanings:
        tables.add_meanings(depth, changes.rows_to_embed, fresh)
        splice([layout.MEANING_COUNTS])
        splice(layout.MEANING_ARRAYS, layout.MEANING_COUNTS)
    else:
        tables.add_meanings(depth, np.arange(len(tables)), files)

    trained_for = old.manifest["index_trained_for"]
    drift = old.manifest["index_drift"] + len(changes.rows_to_embed) + changes.deleted
    is_stable = drift < _MOST_DRIFT * trained_for
    for index, counts_name, is_spliced in (
        (ENTITY_INDEX, None, True),
        (MEANING_INDEX, layout.MEANING_COUNTS, keeps_meanings),
    ):
        if is_stable and is_spliced and all(needs_lists(vector_count(f, index)) for f in (old.files, files)):
            codebook = old.files.map(index.codebook, Codebook)
            if len(changes.rows_to_embed):
                write_codes(fresh, index, codebook)
            splice((f"{index.codes}.lists", f"{index.codes}.codes"), counts_name)
            write_lists(files, index, codebook)
        else:
            train_index(files, index)
    tables.finish(changes.filled(old.filled()))
    write_corrections(files.folder, old.corrections())
    return seal_version(files, model, labels, settings, depth, *((trained_for, drift) if is_stable else ()))


def _write_values(files: ArrayFiles, old: StoredVersion, changes: Changes, settings: KbSettings) -> None:
    """Unlike a vector, a record's values change with any of its bytes."""
    shows_the_same = settings.columns.get(SHOW) == old.settings.columns.get(SHOW)
    is_kept = (changes.sources < len(changes.old)) & shows_the_same
    new_rows = np.full(len(changes.old), -1, np.int32)
    new_rows[changes.sources[is_kept]] = np.flatnonzero(is_kept)
    write_values(files, settings, np.flatnonzero(~is_kept), (old.files.map(VALUES, Postings), new_rows))


class _Splicer:
    """Takes each entity's rows from the old version or, where it has no old row, the next fresh ones."""

    def __init__(self, old: ArrayFiles, fresh: ArrayFiles, old_rows: Array, out: ArrayFiles) -> None:
        self._old, self._fresh, self._old_rows, self._out = old, fresh, old_rows, out

    def __call__(self, names: Iterable[str], counts: str | None = None) -> None:
        """`counts` names the array, already spliced, of how many rows each entity has, if not one."""
        names, taken = list(names), 0
        old_bounds = bounds_of(self._old.read(counts)) if counts else None
        for start in range(0, len(self._old_rows), array_files.BLOCK_ROWS):
            sources = self._old_rows[start : start + array_files.BLOCK_ROWS]
            is_fresh = sources < 0
            # Most entities follow the one that they followed before, so whole stretches are copied.
            follows = np.where(is_fresh[1:], is_fresh[:-1], ~is_fresh[:-1] & (np.diff(sources) == 1))
            edges = np.flatnonzero(np.concatenate([[True], ~follows, [True]]))
            firsts, is_fresh, sizes = sources[edges[:-1]], is_fresh[edges[:-1]], np.diff(edges)
            if counts and old_bounds is not None:
                sizes = np.diff(bounds_of(self._out.read(counts, start, start + len(sources)))[edges])
                firsts = old_bounds[firsts]
            fresh_bounds = bounds_of(sizes * is_fresh)
            firsts = np.where(is_fresh, fresh_bounds[:-1], firsts)
            stretches = list(zip(is_fresh.tolist(), firsts.tolist(), (firsts + sizes).tolist(), strict=True))
            fresh_count = int(fresh_bounds[-1])
            for name in names:
                # Mapped anew for each block, so that the pages read do not add up in the process's memory.
                old = self._old.map(name)
                fresh = self._fresh.read(name, taken, taken + fresh_count) if fresh_count else old[:0]
                pieces = [(fresh if is_new else old)[first:stop] for is_new, first, stop in stretches]
                self._out.append(name, np.concatenate(pieces))
            taken += fresh_count
