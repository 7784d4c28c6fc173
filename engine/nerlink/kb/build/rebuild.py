"""What a build takes over from the KB that is in its folder already, and what it may not take from it."""

import contextlib
import logging
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from nerlink.entities import Entity
from nerlink.errors import InputError, LossError
from nerlink.formats.columns import ALL, SHOW
from nerlink.formats.files import listed
from nerlink.kb.build.changes import Changes, changes_to_match
from nerlink.kb.build.classing import KnownClasses
from nerlink.kb.build.losses import ALSO, given_up_columns, refusals
from nerlink.kb.corrections import Correction
from nerlink.kb.folder import StoredVersion, map_records
from nerlink.kb.labels import LabelCounts
from nerlink.kb.records import Records
from nerlink.kb.settings import KbSettings
from nerlink.kb.versions.history import History
from nerlink.kb.versions.writer import Writer

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Inheritance:
    settings: KbSettings = field(default_factory=KbSettings)
    labels: LabelCounts = field(default_factory=dict)
    headings: Iterable[str] | None = None
    """Of the KB's attributes. None if there is no KB, or they cannot be read."""


def inheritance(kb: Path, history: History, *, replace: bool) -> Inheritance:
    """Another list gets no labels and no URLs of this one's, and shows no column that this one did not."""
    for stored in readable_versions(kb, history, verify=False):
        labels, headings = {}, None
        with contextlib.suppress(OSError, ValueError, KeyError):  # a build is how damage is mended
            headings, labels = sorted(stored.filled().attributes), stored.labels()
        if not replace:
            return Inheritance(stored.settings, labels, headings)
        columns = stored.settings.columns
        if ALL in columns.get(SHOW, ()):
            columns = columns | {SHOW: headings or []}
        return Inheritance(KbSettings({use: each for use, each in columns.items() if each}), {}, headings)
    return Inheritance()


def inherited_corrections(writer: Writer, records: Records, *, replace: bool) -> list[Correction]:
    """For a version of these `records`. In another list, an id may stand for another entity."""
    for stored in readable_versions(writer.kb, writer.history, verify=False):
        try:
            corrections = stored.corrections()
            return _of_same_names(corrections, map_records(stored.files), records) if replace else corrections
        except (OSError, ValueError) as error:
            log.warning("taking the corrections of an earlier version, if there is one: %s", error)
    return []


def _of_same_names(corrections: list[Correction], old: Records, new: Records) -> list[Correction]:
    ids = [each.entity for each in corrections]
    rows = zip(corrections, old.rows_of(ids).tolist(), new.rows_of(ids).tolist(), strict=True)
    dropped = [each for each, was, now in rows if now >= 0 and (was < 0 or old[was].name != new[now].name)]
    if dropped:
        texts = listed([each.text for each in dropped], 5)
        log.warning(
            "these corrections stay with the old version, as their ids name other entities now: %s", texts
        )
    return sorted(set(corrections) - set(dropped), key=lambda each: each.text)


def guarded(
    writer: Writer, entities: Iterable[Entity], settings: KbSettings, classes: KnownClasses
) -> Iterable[Entity]:
    """The same entities, read to their end first, so that a refusal comes before the slow work."""
    old = next(readable_versions(writer.kb, writer.history, verify=True), None)
    if old is None:
        return entities
    scratch = writer.new_folder() / "scratch"
    scratch.mkdir()
    changes, reason = weigh_replacing(old, entities, settings, classes, scratch)
    if reason:
        raise LossError(
            f"{writer.kb} holds a KB, and this build would {reason}. Nothing was changed; "
            "choose another folder or, if this is meant, add --replace"
        )
    return (entity for batch in changes.batches() for entity in batch.entities())


def weigh_replacing(
    old: StoredVersion, entities: Iterable[Entity], settings: KbSettings, classes: KnownClasses, scratch: Path
) -> tuple[Changes, str]:
    """What these entities would change, and why that looks like an accident, if it does."""
    changes = changes_to_match(map_records(old.files), entities, classes, scratch)
    given_up = given_up_columns(old.settings.columns, settings.columns)
    reasons = refusals(changes, old.filled(), given_up=given_up) if len(changes.sources) else []
    return changes, ALSO.join(reasons)


def readable_versions(kb: Path, history: History, *, verify: bool) -> Iterator[StoredVersion]:
    for version in history.best_first:
        try:
            yield StoredVersion.of(kb, version, verify=verify)
        except InputError:
            continue
