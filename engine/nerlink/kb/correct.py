"""Adds and removes a KB's corrections, as a new version. It needs no model."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from nerlink.errors import InputError, LimitError
from nerlink.formats.documents import parse_id
from nerlink.formats.files import JSON_KINDS, read_json_lines, with_field_names
from nerlink.formats.gap_tables import is_undecided
from nerlink.formats.items import SURROGATE
from nerlink.formats.separated_output import unguarded
from nerlink.formats.table_files import TableFile, TablePath
from nerlink.formats.tables import read_table
from nerlink.kb.corrections import CORRECTIONS, Correction, subjects_of, write_corrections
from nerlink.kb.folder import map_records, with_current
from nerlink.kb.records import Records
from nerlink.kb.versions.writer import writing
from nerlink.limits import MAX_CORRECTIONS, MAX_SPAN_CHARS
from nerlink.text.english import is_ordinary
from nerlink.text.visible import read_visible

Placed = tuple[str, Correction]
"""With its file and line, for messages."""


@dataclass(frozen=True)
class CorrectionReport:
    version: str
    corrections: Sequence[Correction]
    """All that the KB has now."""
    added: int
    changed: int
    removed: int


def read_corrections_file(path: TablePath) -> Iterator[Placed]:
    """A table or JSON Lines of `text` and `entity`. `spellings` may list more texts, with | between."""
    file = TableFile.of(path)
    if is_json := file.kind in JSON_KINDS:
        rows = ((line, with_field_names(row)) for line, row in read_json_lines(file.path, file.encoding))
    else:
        rows = (each for each in read_table(file, [("text",), ("entity",)], quoted=False))
    for line, row in rows:
        place = f"{file}:{line}"
        if is_json and "entity" not in row:
            raise InputError(f'{place}: the line has no "entity"; write null to never link its text')
        try:
            text, entity, more = (
                unguarded(parse_id(row.get(key), key) or "") for key in ("text", "entity", "spellings")
            )
        except InputError as error:
            raise InputError(f"{place}: {error}") from None
        if entity and not text:
            raise InputError(f"{place}: the row has an entity and no text")
        if text and not is_undecided(row):
            texts = dict.fromkeys([text, *map(str.strip, more.split("|") if "|" not in text else ())])
            yield from ((place, Correction(each, entity)) for each in texts if each)


def correct_kb(
    folder: Path,
    add: Iterable[Correction | Placed] = (),
    remove: Iterable[str] = (),
    *,
    replace: bool = False,
) -> CorrectionReport:
    """A text's new correction takes the place of its old one. `replace` removes all that are not in `add`.

    If nothing differs, or anything is wrong, no version is written.
    """
    with writing(folder) as writer:
        stored = with_current(folder, lambda stored: stored)
        old = stored.corrections()
        was = dict(zip(subjects_of([each.text for each in old]), old, strict=True))
        now = {} if replace else dict(was)
        texts = [_as_read(text, "a correction to remove") for text in remove]
        for text, subject in zip(texts, subjects_of(texts), strict=True):
            if subject not in was:
                raise InputError(f"{folder} has no correction of {text!r}; nothing was changed")
            now.pop(subject, None)
        now |= _checked(add, map_records(stored.files), set(old))
        if len(now) > MAX_CORRECTIONS:
            raise LimitError(
                f"{folder} would have {len(now):,} corrections; the limit is {MAX_CORRECTIONS:,}"
            )
        version, corrections = stored.version, sorted(now.values(), key=lambda each: each.text)
        if now != was:
            draft = writer.new_folder()
            stored.copy_files(draft, but=CORRECTIONS)
            write_corrections(draft, corrections)
            writer.publish(draft, version := stored.seal_copy(draft))
    changed = sum(now[subject] != was[subject] for subject in now.keys() & was.keys())
    return CorrectionReport(version, corrections, len(now.keys() - was), changed, len(was.keys() - now))


def _checked(
    given: Iterable[Correction | Placed], records: Records, old: set[Correction]
) -> dict[tuple[int, bool], Correction]:
    places, texts, ids = [], [], []
    for number, each in enumerate(given, 1):
        place, correction = (f"correction {number}", each) if isinstance(each, Correction) else each
        if number > 2 * MAX_CORRECTIONS:
            raise LimitError(f"{place}: a KB may have at most {MAX_CORRECTIONS:,} corrections")
        places.append(place)
        texts.append(_as_read(correction.text, place))
        ids.append(correction.entity)
    # A data frame writes 7 as 7.0 in a column that has empty cells.
    whole = [each.removesuffix(".0") for each in ids]
    are_whole = (records.rows_of(ids) < 0) & (records.rows_of(whole) >= 0)
    ids = [pair[is_whole] for *pair, is_whole in zip(ids, whole, are_whole.tolist(), strict=True)]

    checked: dict[tuple[int, bool], Placed] = {}
    facts = zip(places, map(Correction, texts, ids), subjects_of(texts), records.rows_of(ids), strict=True)
    for place, correction, subject, row in facts:
        if correction.entity and row < 0 and correction not in old:
            raise InputError(
                f"{place}: the KB has no entity with the id {correction.entity[:80]!r}; nothing was changed"
            )
        first_place, first = checked.setdefault(subject, (place, correction))
        if first.entity != correction.entity:
            raise InputError(
                f"{place}: {correction.text!r} has another entity at {first_place}; keep one of the two"
            )
    return {subject: correction for subject, (_, correction) in checked.items()}


def _as_read(text: str, place: str) -> str:
    """A mention's text is as it was sent, so it may hold an escape, a tag or a line break."""
    if len(text) > MAX_SPAN_CHARS:
        raise LimitError(f"{place}: the text is over the limit of {MAX_SPAN_CHARS:,} characters")
    if SURROGATE.search(text):
        raise InputError(f"{place}: the text is not UTF-8")
    if not text.strip():
        raise InputError(f"{place}: the text is empty")
    return " ".join(read_visible(text, None, "auto", is_ordinary).text.split() or text.split())
