"""Counts the names that were left unlinked, with their spellings grouped."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from nerlink.errors import InputError
from nerlink.formats.documents import parse_document
from nerlink.formats.files import JSON_KINDS, field_name, file_kind, listed, read_json_lines
from nerlink.formats.matches import matched_ids
from nerlink.formats.table_files import PARQUET, TableFile
from nerlink.formats.tables import cells_under, open_table
from nerlink.kb.corrections import subjects_of
from nerlink.limits import MAX_NAME_CHARS
from nerlink.text.english import is_ordinary
from nerlink.text.visible import read_visible
from nerlink.text.words import Words

_AROUND_NAME = 60
_NAMES_AT_ONCE = 10_000


class Nearest(NamedTuple):
    id: str
    name: str
    confidence: float


class Unlinked(NamedTuple):
    text: str
    example: str
    nearest: Nearest | None = None


@dataclass
class Gap:
    example: str
    nearest: Nearest | None
    spellings: Counter[str] = field(default_factory=Counter)

    @property
    def text(self) -> str:
        """The commonest spelling."""
        return self.spellings.most_common(1)[0][0]


def gaps_of(names: Iterable[Unlinked], corrected: Sequence[str] = ()) -> list[Gap]:
    """The commonest first, without the texts that were `corrected`.

    Markup, case, accents, punctuation, plurals, an article and a legal form make no other name.
    """
    counts: Counter[str] = Counter()
    firsts: dict[str, Unlinked] = {}
    for name in names:
        shown = read_visible(name.text[:MAX_NAME_CHARS], None, "auto", is_ordinary).text
        if text := " ".join(shown.split()):
            counts[text] += 1
            firsts.setdefault(text, name)
    texts, gaps = [text for text, _ in counts.most_common()], dict[int, Gap]()
    settled = set(subjects_of(corrected)) if corrected else set()
    for start in range(0, len(texts), _NAMES_AT_ONCE):
        words = Words.of(some := texts[start : start + _NAMES_AT_ONCE], as_names=True)
        keys = words.loose_keys(*words.cores(*words.whole))[0].tolist()
        for text, key, subject in zip(some, keys, subjects_of(some), strict=True):
            if subject not in settled:
                gap = gaps.setdefault(key, Gap(firsts[text].example, firsts[text].nearest))
                gap.spellings[text] = counts[text]
    return sorted(gaps.values(), key=lambda gap: -gap.spellings.total())


def unlinked_in_documents(path: Path, classes: Collection[str] = ()) -> Iterator[Unlinked]:
    """From the output of `link` or `bulk`: a file, or the folder of its parts. `classes` keeps only those."""
    for file in _parts_in(path) if path.is_dir() else [path]:
        for line, record in _records(file):
            try:
                yield from _unlinked(record, classes)
            except InputError as error:
                raise InputError(f"{file}:{line}: {error}") from error


def unlinked_in_table(file: TableFile, column: str, ids: str | None = None) -> Iterator[Unlinked]:
    """From the output of `match`. `ids` is the heading of that column's matches, if the table has several."""
    table = open_table(file, [(field_name(each),) for each in (column, ids) if each])
    matches = [ids] if ids else matched_ids(table.headings)
    if not matches:
        raise InputError(f"{file} has no column 'entity_id'; give a table that `match` wrote")
    if len(matches) > 1:
        raise InputError(f"{file} has {listed(matches)}; name the matches of {column!r} with --ids HEADING")
    for line, (text, entity) in cells_under(file, table, [column, *matches]):
        if not entity:
            yield Unlinked(text, f"{file.path.name}, row {line}")


def _parts_in(folder: Path) -> list[Path]:
    # `bulk` keeps its settings and its rejected rows under names that start with _ or .
    parts = sorted(path for path in folder.glob("[!._]*") if file_kind(path) in (*JSON_KINDS, PARQUET))
    if not parts:
        raise InputError(f"{folder}: there is no output of `link` or `bulk` in it")
    return parts


def _records(path: Path) -> Iterator[tuple[int, dict[str, Any]]]:
    if file_kind(path) != PARQUET:
        return read_json_lines(path)
    from nerlink.formats.parquet import read_batches

    return enumerate((record for batch in read_batches(path) for record in batch.to_pylist()), 1)


def _unlinked(record: dict[str, Any], classes: Collection[str]) -> Iterator[Unlinked]:
    if "mentions" not in record:
        raise InputError(
            '"mentions" is missing; give the output of `link` or `bulk`, or a table with --column'
        )
    document = parse_document(record)
    for mention, written in zip(document.mentions, record["mentions"] or (), strict=True):
        if mention.entity is None and (not classes or mention.ner_class in classes):
            start, end = mention.start, mention.end
            yield Unlinked(document.text[start:end], _around(document.text, start, end), _best_of(written))


def _around(text: str, start: int, end: int) -> str:
    before, after = text[max(start - _AROUND_NAME, 0) : start], text[end : end + _AROUND_NAME]
    if start > _AROUND_NAME:
        before = "…" + before.partition(" ")[2]
    if end + _AROUND_NAME < len(text):
        after = after.rpartition(" ")[0] + "…"
    return " ".join((before + text[start:end][:MAX_NAME_CHARS] + after).split())


def _best_of(mention: dict[str, Any]) -> Nearest | None:
    match mention.get("candidates"):
        case [{"entity": str(id_), "name": str(name), "confidence": float(confidence)}, *_]:
            return Nearest(id_, name, confidence)
    return None
