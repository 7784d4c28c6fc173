"""Makes the next version of a KB from the current one, embedding only what changed."""

import itertools
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from nerlink.arrays import Array
from nerlink.entities import Entity, with_urls
from nerlink.errors import InputError, LossError
from nerlink.formats.columns import ALL, SHOW
from nerlink.formats.files import field_name, listed
from nerlink.kb.build.changes import Changes, changes_of, changes_to_match
from nerlink.kb.build.classing import KnownClasses
from nerlink.kb.build.losses import ALSO, Allowance, given_up_columns, refusals
from nerlink.kb.build.next_version import write_next_version
from nerlink.kb.build.tables import TableWriter
from nerlink.kb.build.workers import Workers
from nerlink.kb.corrections import Correction
from nerlink.kb.folder import StoredVersion, map_records, with_current
from nerlink.kb.records import Records
from nerlink.kb.settings import KbSettings, settings_of
from nerlink.kb.versions.writer import writing
from nerlink.model.model import Model

_EXAMPLES = 5


@dataclass(frozen=True)
class UpdateReport:
    version: str
    entities: int
    added: int
    changed: int
    deleted: int
    unknown_ids: Sequence[str]
    """Those to delete that the KB lacked."""
    examples: Mapping[str, Sequence[Entity]]
    """The first few that are `added`, `changed` and `deleted`."""
    settings: KbSettings
    headings: Sequence[str]
    """Of all attributes after the update, shown or not."""
    refusal: str
    """Why the update of a dry run would be refused, if it would."""
    stranded: Sequence[Correction]
    """The corrections whose entity it deletes. They are kept."""


def update_kb(
    folder: Path,
    model: Model,
    *,
    upsert: Iterable[Entity] | None = None,
    delete: Iterable[str] | None = None,
    sync: Iterable[Entity] | None = None,
    columns: Mapping[str, Sequence[str]] | None = None,
    allow_deletes: Allowance = None,
    dry_run: bool = False,
    progress: bool = False,
    workers: int = 1,
    keep: int | None = None,
) -> UpdateReport:
    """Add or replace the entities of `upsert` and delete ids; or with `sync`, hold exactly those entities.

    A sync that would delete much or empty a column raises LossError, unless `allow_deletes` covers it.
    `columns` replaces what the KB remembers. If nothing differs, no version is written.
    """
    if sync is not None and (upsert is not None or delete is not None):
        raise InputError("sync gives the whole KB, so it cannot go with upsert or delete")
    if allow_deletes not in (None, "all") and (type(allow_deletes) is not int or allow_deletes < 0):
        raise InputError('allow_deletes must be a number of at least 0, or "all"')

    def plan(scratch: Path) -> tuple[StoredVersion, Changes, UpdateReport]:
        old = with_current(folder, lambda stored: stored)
        old.check_model(model)
        was, filled = old.settings, old.filled()
        settings = settings_of(was.columns if columns is None else columns, was.url_prefix)
        changes = _changes(old, model, sync, upsert, delete, scratch)
        if not len(changes.sources):
            raise InputError(f"this would delete every entity of {folder}")
        reasons = []
        if sync is not None:
            forgotten = was.columns.keys() - settings.columns.keys()
            given_up = given_up_columns(was.columns, settings.columns) | forgotten
            reasons = refusals(changes, filled, allow_deletes, given_up)
        report = _report(old, changes, settings, sorted(changes.filled(filled).attributes), reasons)
        if sync is None and upsert is None:
            _check_shown(folder, was, report)
        return old, changes, report

    if dry_run:
        with tempfile.TemporaryDirectory(prefix="nerlink-", ignore_cleanup_errors=True) as scratch:
            return plan(Path(scratch))[2]
    with writing(folder) as writer, closing(Workers(model, workers)) as pool:
        tables = TableWriter(writer.new_folder(), pool, progress=progress)
        old, changes, report = plan(tables.scratch)
        if report.refusal:
            raise LossError(f"{folder} was not changed: {report.refusal}")
        if changes or report.settings != old.settings:
            report = replace(report, version=write_next_version(tables, old, changes, model, report.settings))
            writer.publish(tables.files.folder, report.version, keep)
        elif keep:
            writer.keep(keep)
    return report


def _changes(
    old: StoredVersion,
    model: Model,
    sync: Iterable[Entity] | None,
    upsert: Iterable[Entity] | None,
    delete: Iterable[str] | None,
    scratch: Path,
) -> Changes:
    entities = iter((upsert or ()) if sync is None else sync)
    if prefix := old.settings.url_prefix:
        entities = with_urls(entities, prefix)
    records, classes = map_records(old.files), KnownClasses(model.settings.classes)
    if sync is None:
        return changes_of(records, entities, delete or (), classes, scratch)
    return changes_to_match(records, entities, classes, scratch)


def _report(
    old: StoredVersion, changes: Changes, settings: KbSettings, headings: Sequence[str], reasons: list[str]
) -> UpdateReport:
    def first(records: Records, rows: Array) -> list[Entity]:
        return [records[row] for row in rows[:_EXAMPLES].tolist()]

    examples = {
        "added": first(changes.fresh, np.flatnonzero(changes.replaced < 0)),
        "changed": first(changes.fresh, np.flatnonzero(changes.replaced >= 0)),
        "deleted": first(changes.old, changes.deleted_rows),
    }
    counts = len(changes.sources), changes.added, changes.changed, changes.deleted
    if reason := ALSO.join(reasons):
        enough = changes.deleted if reasons[-1].startswith("delete") else "all"
        reason = f"this sync would {reason}. If this is meant, add --allow-deletes {enough}"
    corrections = old.corrections()
    is_deleted = np.isin(changes.old.rows_of([each.entity for each in corrections]), changes.deleted_rows)
    stranded = list(itertools.compress(corrections, is_deleted))
    return UpdateReport(
        old.version, *counts, changes.unknown_ids, examples, settings, headings, reason, stranded
    )


def _check_shown(folder: Path, was: KbSettings, report: UpdateReport) -> None:
    known = set(map(field_name, (ALL, *report.headings, *was.columns.get(SHOW, ()))))
    if unknown := [each for each in report.settings.columns.get(SHOW, ()) if field_name(each) not in known]:
        raise InputError(
            f"{folder} has no column {unknown[0]!r} to show; it has {listed(report.headings) or 'none'}. "
            "To show one that feeds a field or was ignored, give the export with --sync"
        )
