"""Notices a missing part of a dump by its files' names, and by the age of its last pages.

Wikimedia's are like `enwiki-20250101-pages-articles2.xml-p41243p151573.bz2`.
"""

import re
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from itertools import groupby
from pathlib import Path

from nerlink.errors import InputError
from nerlink.wikipedia.slices import DumpFile

_PART = re.compile(
    r"(?P<dump>[a-z0-9_]+-(?:[0-9]{8}|latest)-pages-(?:articles(?:-multistream)?|meta-current))"
    r"(?P<number>[0-9]{1,4})\.xml(?:-p(?P<first>[0-9]{1,12})p(?P<last>[0-9]{1,12}))?"
)
_LISTS = ("dumpstatus.json", "*sha1sums.txt", "*md5sums.txt")
_NAMED_GAPS = 5
_ADVICE = "give all its parts, or import only these with --partial"
_EDITED = re.compile(r"<timestamp>([0-9]{4}-[0-9]{2}-[0-9]{2})")
_TAIL_BYTES, _TAIL_PAGES, _MOST_DAYS = 1_000_000, 100, 30


@dataclass(frozen=True, order=True)
class _Part:
    dump: str
    number: int
    first: int
    """The id of its first page, and 0 where the name has none."""
    last: int

    @classmethod
    def of(cls, name: re.Match[str]) -> "_Part":
        return cls(name["dump"], int(name["number"]), int(name["first"] or 0), int(name["last"] or 0))


def check_no_part_is_missing(paths: Iterable[Path]) -> None:
    """Files that are not named as parts are taken for whole."""
    named = {path: _Part.of(name) for path in paths if (name := _PART.match(path.name))}
    parts_of_dump: dict[str, list[_Part]] = defaultdict(list)
    for part in sorted(set(named.values())):
        parts_of_dump[part.dump].append(part)
    known = {
        _Part.of(name): name[0] for folder in {path.parent for path in named} for name in _names_in(folder)
    }
    for dump, parts in parts_of_dump.items():
        # The names alone cannot tell whether the last part given is the last there is.
        later = [known[part] for part in sorted(known) if part.dump == dump and part > parts[-1]]
        gaps = [*_gaps(parts), *later] or (["every part after the first"] if len(parts) == 1 else [])
        if gaps:
            more = f" and {len(gaps) - _NAMED_GAPS} more" if len(gaps) > _NAMED_GAPS else ""
            raise InputError(f"the dump {dump} lacks {', '.join(gaps[:_NAMED_GAPS])}{more}; {_ADVICE}")


def check_last_part(files: Iterable[DumpFile]) -> None:
    """Pages are in the order in which they were made, and a wiki that needs parts gains some every hour.

    So a whole dump ends with pages of its last days.
    """
    named = {_Part.of(name): file for file in files if (name := _PART.match(file.path.name))}
    for dump, part in {part.dump: part for part in sorted(named)}.items():
        file, dumped = named[part], _day(dump.split("-")[1])
        if dumped and (edited := _usual_edit_at_end_of(file)) and (dumped - edited).days > _MOST_DAYS:
            raise InputError(
                f"the dump {dump} seems to lack the parts after {file.path.name}, whose last pages were "
                f"made by {edited}, long before the dump; {_ADVICE}"
            )


def describe_parts(paths: Iterable[Path]) -> Iterator[str]:
    """A line for each dump that is in parts."""
    parts = sorted({_Part.of(name) for path in paths if (name := _PART.match(path.name))})
    for dump, group in groupby(parts, lambda part: part.dump):
        first, last = (own := list(group))[0], own[-1]
        pages = f", with the pages {first.first} to {last.last}" if last.last else ""
        yield f"reading parts {first.number} to {last.number} of {dump}{pages}"


def _usual_edit_at_end_of(file: DumpFile) -> date | None:
    """The median, as a page that was restored or imported can have a new place and an old date."""
    pages = deque((record for _, record in file.records(max(0, file.size - _TAIL_BYTES))), _TAIL_PAGES)
    found = (_EDITED.search(page.data.decode(file.encoding, "replace")) for page in pages)
    days = [each[1] for each in found if each]
    return _day(sorted(days)[len(days) // 2]) if days else None


def _day(written: str) -> date | None:
    try:
        return date.fromisoformat(written)
    except ValueError:  # such as `latest`
        return None


def _gaps(parts: list[_Part]) -> Iterator[str]:
    number = page = 0
    for part in parts:
        pages = f"pages {page + 1} to {part.first - 1}" if part.first > page + 1 else ""
        if part.number > number + 1:
            one = part.number == number + 2
            numbers = f"part {number + 1}" if one else f"parts {number + 1} to {part.number - 1}"
            yield f"{numbers} ({pages})" if pages else numbers
        elif pages:
            yield pages
        number, page = part.number, max(page, part.last)


def _names_in(folder: Path) -> Iterator[re.Match[str]]:
    """Of the files in it, and in the lists that Wikimedia publishes with a dump."""
    with suppress(OSError):
        yield from filter(None, (_PART.match(path.name) for path in folder.iterdir()))
        for listing in (path for pattern in _LISTS for path in folder.glob(pattern)):
            yield from _PART.finditer(listing.read_text(errors="replace"))
