"""Imports a wiki: downloads or opens its dump, reads it into the work folder, and gives what was found."""

import gzip
import os
import sqlite3
import sys
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import BinaryIO

from nerlink.cores import usable_cores
from nerlink.entities import Entity
from nerlink.errors import InputError
from nerlink.storage.durable import replacing
from nerlink.wikipedia import database
from nerlink.wikipedia.download import WIKI_NAME, Mirror
from nerlink.wikipedia.dump_parts import check_last_part, check_no_part_is_missing, describe_parts
from nerlink.wikipedia.linked_text import write_linked_text
from nerlink.wikipedia.pages import MAX_PAGE_SECONDS, PageReader, PageRows, open_dump
from nerlink.wikipedia.progress import progress_bar
from nerlink.wikipedia.resolving import Summary, kept_entities, resolve
from nerlink.wikipedia.site import Site
from nerlink.wikipedia.slices import SLICE_BYTES, DumpFile, Slice
from nerlink.wikipedia.wikidata import ItemReader, ItemRows, open_wikidata
from nerlink.wikipedia.work_folder import CHOSEN_RUN, DOWNLOADS, held_work_folder
from nerlink.wikipedia.workers import Guard, Workers


@dataclass(frozen=True, kw_only=True)
class ImportOptions:
    wikidata: Path | None = None
    top: int | None = None
    """Keep only this many entities, the most linked."""
    partial: bool = False
    """Import the parts that are given, though others are missing."""
    entities: Path | None = None
    linked_text: Path | None = None
    workers: int | None = None
    mirror: str | None = None
    contact: str | None = None
    date: str | None = None
    downloads: Path | None = None
    """Keep downloads here, and not in the work folder."""
    progress: bool = False
    slice_bytes: int = SLICE_BYTES
    page_seconds: float = MAX_PAGE_SECONDS


@dataclass(frozen=True)
class Imported:
    site: Site
    summary: Summary
    paragraphs: int
    """How many were written as linked text."""
    entities: Iterator[Entity]


@contextmanager
def import_wikipedia(dumps: Sequence[str | Path], work: Path, options: ImportOptions) -> Iterator[Imported]:
    """Read `dumps`, which are files or one wiki's name, and write the files that `options` name.

    The entities can be read inside the `with` block. If that ends well, `work` is removed; if anything fails,
    the same call resumes.
    """
    wikidata = open_wikidata(options.wikidata) if options.wikidata else None
    _check_outputs([*map(Path, dumps), *filter(None, [options.wikidata])], options)
    with held_work_folder(work):
        parts, site = _open_parts(_local_paths(dumps, work, options))
        if not options.partial:
            check_last_part(parts)
            for line in describe_parts(part.path for part in parts):
                _tell(line, options)
        with database.open_database(work) as db:
            with Workers(options.workers or usable_cores()) as workers:
                _read_dumps(db, parts, wikidata, site, workers, options)
                summary = resolve(db, options.top, progress=options.progress)
                if not summary.entities:
                    raise InputError(f"{parts[0].path}: there are no articles in the dump")
                paragraphs = 0
                if options.linked_text:
                    with _replacing(options.linked_text) as file:
                        gzipped = _is_gzip(options.linked_text)
                        paragraphs = write_linked_text(
                            db, work, file, workers, gzipped=gzipped, progress=options.progress
                        )
            if options.entities:
                _write_entities(kept_entities(db, site), summary.entities, options.entities, options.progress)
            yield Imported(site, summary, paragraphs, kept_entities(db, site))


def _check_outputs(inputs: list[Path], options: ImportOptions) -> None:
    """Fails now, and not after hours of reading."""
    taken = {path.resolve() for path in inputs}
    for path in filter(None, (options.entities, options.linked_text)):
        if path.resolve() in taken or (path.exists() and not path.is_file()):
            raise InputError(f"{path} is a folder, an input or another output; name a file of its own")
        if not path.name.lower().removesuffix(".gz").endswith((".jsonl", ".json", ".ndjson")):
            raise InputError(f"{path} will hold JSON Lines; end its name with .jsonl or .jsonl.gz")
        taken.add(path.resolve())
        path.parent.mkdir(parents=True, exist_ok=True)
        if not os.access(path.parent, os.W_OK):
            raise InputError(f"{path} cannot be written: permission denied")


def _local_paths(dumps: Sequence[str | Path], work: Path, options: ImportOptions) -> list[Path]:
    wiki = str(dumps[0])
    if len(dumps) > 1 or not WIKI_NAME.fullmatch(wiki) or Path(wiki).is_file():
        if not options.partial:
            check_no_part_is_missing(map(Path, dumps))
        return [Path(dump) for dump in dumps]
    mirror = Mirror(options.mirror, options.contact)
    # An import that resumes stays with its run, though a newer one may have come out.
    chosen = work / CHOSEN_RUN
    date, files = mirror.find_run(wiki, options.date, chosen.read_text() if chosen.exists() else None)
    if not options.partial:
        check_no_part_is_missing((options.downloads or work / DOWNLOADS) / file.name for file in files)
    chosen.write_text(date)
    _tell(f"using the {wiki} dump of {date}, {sum(file.size for file in files) / 1e6:,.0f} MB", options)
    return mirror.download(files, options.downloads or work / DOWNLOADS, progress=options.progress)


def _open_parts(paths: list[Path]) -> tuple[list[DumpFile], Site]:
    distinct = {path.resolve(): path for path in paths}
    opened = [open_dump(path) for _, path in sorted(distinct.items())]
    # A part with no <siteinfo> takes another's.
    first, site = max(opened, key=lambda each: bool(each[1].namespaces))
    for part, other in opened:
        if other.language != site.language or (other.namespaces and other.name != site.name):
            raise InputError(
                f"{part.path} is from {other.name}, and {first.path} from {site.name}; "
                "import one wiki at a time"
            )
    return [part for part, _ in opened], site


def _read_dumps(
    db: sqlite3.Connection,
    parts: list[DumpFile],
    wikidata: DumpFile | None,
    site: Site,
    workers: Workers,
    options: ImportOptions,
) -> None:
    def fingerprint(file: DumpFile, *settings: object) -> str:
        identity = (str(file.path.resolve()), file.size, file.path.stat().st_mtime_ns)
        return repr((*identity, version("nerlink"), site.name, options.slice_bytes, *settings))

    numbered, with_text = dict(enumerate(parts, 1)), options.linked_text is not None
    fingerprints = {number: fingerprint(part, with_text) for number, part in numbered.items()}
    if wikidata:
        fingerprints[database.WIKIDATA_FILE] = fingerprint(wikidata)
    if forgotten := database.tie_to_files(db, fingerprints):
        _tell(f"the inputs have changed, so what was read from {forgotten:,} of them is dropped", options)
    if db.execute("SELECT 1 FROM slices").fetchone():
        _tell("resuming an earlier import", options)
    _read(db, "pages", numbered, PageReader(site, with_text, options.page_seconds), workers, options)
    if wikidata:
        _read(db, "Wikidata", {database.WIKIDATA_FILE: wikidata}, ItemReader(site), workers, options)


def _read(
    db: sqlite3.Connection,
    what: str,
    files: dict[int, DumpFile],
    reader: Callable[[Slice, Guard], PageRows | ItemRows],
    workers: Workers,
    options: ImportOptions,
) -> None:
    numbers = {file: number for number, file in files.items()}
    unfinished: Counter[DumpFile] = Counter()  # slices under way, and 1 while more may come

    def release(file: DumpFile) -> None:
        unfinished[file] -= 1
        if not unfinished[file]:
            database.finish_file(db, numbers[file])

    def unread_slices() -> Iterator[Slice]:
        for file, number in numbers.items():
            if database.has_file(db, number):
                bar.update(file.size)
                continue
            unfinished[file] += 1
            for part in file.slices(options.slice_bytes):
                if database.has_slice(db, database.slice_key(number, part.number)):
                    bar.update(part.end - part.start)
                else:
                    unfinished[file] += 1
                    yield part
            release(file)

    with progress_bar(f"reading {what}", sum(file.size for file in numbers), "B", options.progress) as bar:
        for part, rows in workers.run(reader, unread_slices()):
            database.add_slice(db, database.slice_key(numbers[part.file], part.number), rows)
            release(part.file)
            bar.update(part.end - part.start)


def _write_entities(entities: Iterator[Entity], count: int, path: Path, progress: bool) -> None:
    with (
        _replacing(path) as file,
        gzip.GzipFile("", "wb", 4, file, mtime=0) if _is_gzip(path) else nullcontext(file) as out,
        progress_bar("writing entities", count, " entities", progress) as bar,
    ):
        for entity in entities:
            out.write(f"{entity.to_json()}\n".encode())
            bar.update()


def _replacing(path: Path) -> AbstractContextManager[BinaryIO]:
    return replacing(path, path.with_name(f".{path.name}.part"))


def _is_gzip(path: Path) -> bool:
    return path.suffix.lower() == ".gz"


def _tell(message: str, options: ImportOptions) -> None:
    if options.progress:
        print(f"nerlink: {message}", file=sys.stderr)
