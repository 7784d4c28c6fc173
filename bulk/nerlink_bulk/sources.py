"""Finds the input files, and cuts each into parts of numbered rows."""

import gzip
import hashlib
import json
import os
import zlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow
import pyarrow.parquet

from nerlink.errors import InputError
from nerlink.formats.files import JSON_KINDS, decoded, field_name, file_kind, is_gzip, why_not_text
from nerlink.limits import MAX_LINE_CHARS
from nerlink.storage.folders import checksum
from nerlink.storage.urls import Place, Url, for_each, resolved

_COLUMNS = ("id", "text", "context", "mentions")
# Bounds a worker's memory, and the work that is lost with it, where texts are long.
_PART_CHARS = 4_000_000
_PARQUET_ROWS_AT_ONCE = 64
_NAME_CHARS = 40


class Row(NamedTuple):
    number: int
    """The line, or the row of a Parquet file, from 1."""
    line: str | None
    """As JSON Lines has it. None if it could not be read."""
    problem: str | None = None


@dataclass(frozen=True)
class Source:
    path: Place
    key: str
    """Starts the names of its parts, and changes with its path, its content and its encoding."""
    encoding: str | None = None


def find_sources(inputs: Sequence[Place], out: Place, encoding: str | None = None) -> list[Source]:
    """The files among `inputs` and below its folders, each once. Raises if one is of no known kind."""
    paths = {str(path): path for given in inputs for path in _files_at(given, out)}.values()
    for path in paths:
        if _is_parquet(path):
            _check_parquet(path)
        elif file_kind(Path(path.name)) not in JSON_KINDS:
            raise InputError(f"{path}: expected .jsonl, .ndjson or .json (gzip too), or .parquet")
    return for_each(lambda path: _source(path, encoding), paths)


def read_parts(source: Source, part_rows: int) -> Iterator[tuple[str, list[Row]]]:
    """Named parts, which are the same on every reading. Their names sort in the file's order."""
    for number, rows in enumerate(_cut(_rows(source.path, source.encoding), part_rows)):
        yield f"{source.key}-{number:08}", rows


def _files_at(given: Place, out: Place) -> list[Place]:
    if given.is_file():
        return [resolved(given)]
    if not given.is_dir():
        raise InputError(f"{given}: there is no such file or folder")
    if isinstance(given, Url):
        names = list(given.files())
    else:
        names = [str(path.relative_to(given)) for path in sorted(given.rglob("*")) if path.is_file()]
    # Data tools keep their markers and checksums under names that start with . or _
    shown = [name for name in names if not any(part.startswith((".", "_")) for part in name.split("/"))]
    paths = (resolved(given / name) for name in shown)
    if not (found := [path for path in paths if not str(path).startswith(f"{out}/")]):
        raise InputError(f"{given}: there are no input files in it")
    return found


def _source(path: Place, encoding: str | None) -> Source:
    # A store's own tag saves a download of all the input.
    content = (isinstance(path, Url) and path.etag()) or checksum(path)
    digest = hashlib.sha256(os.fsencode(str(path)) + (content + (encoding or "")).encode()).hexdigest()
    name = path.name.lstrip("._").partition(".")[0][:_NAME_CHARS]
    return Source(path, f"{name}-{digest[:12]}", encoding)


def _cut(rows: Iterable[Row], part_rows: int) -> Iterator[list[Row]]:
    part: list[Row] = []
    length = 0
    for row in rows:
        part.append(row)
        length += len(row.line or "")
        if len(part) == part_rows or length >= _PART_CHARS:
            yield part
            part, length = [], 0
    if part:
        yield part


def _rows(path: Place, encoding: str | None) -> Iterator[Row]:
    """Damage to a file becomes its last row. A fault of the disk is raised, since it may pass."""
    number = 0
    try:
        for row in _parquet_rows(path) if _is_parquet(path) else _line_rows(path, encoding):
            number = row.number
            yield row
    except (OSError, EOFError, zlib.error, pyarrow.ArrowInvalid) as error:
        if getattr(error, "errno", None):
            raise
        yield Row(number + 1, None, f"the file is damaged, and unreadable from here on ({error})")


def _line_rows(path: Place, encoding: str | None) -> Iterator[Row]:
    with (
        path.open("rb") as raw,
        decoded(gzip.open(raw) if is_gzip(Path(path.name)) else raw, encoding) as file,
    ):
        number, line = 0, ""
        while True:
            before, line = line, file.readline(MAX_LINE_CHARS + 1)
            if not line:
                return
            if line == "\n" and before.endswith("\r"):
                continue  # the limit fell inside a line's ending
            number += 1
            if len(line) > MAX_LINE_CHARS:
                while line and not line.endswith(("\n", "\r")):
                    line = file.readline(MAX_LINE_CHARS)
                yield Row(number, None, f"the line is over {MAX_LINE_CHARS:,} characters")
            elif line.strip():
                yield Row(number, line.rstrip("\r\n"), why_not_text(line, file.encoding))


def _is_parquet(path: Place) -> bool:
    return path.name.lower().endswith(".parquet")


def _check_parquet(path: Place) -> None:
    try:
        with path.open("rb") as file:
            names = pyarrow.parquet.read_schema(file).names
    except (OSError, pyarrow.ArrowInvalid) as error:
        raise InputError(f"{path}: this is no whole Parquet file ({error})") from error
    if [field_name(name) for name in names].count("text") != 1:
        raise InputError(f'{path}: it needs one column "text", and has {", ".join(names) or "none"}')


def _parquet_rows(path: Place) -> Iterator[Row]:
    # Unless it is buffered, a whole row group is read at once.
    with (
        path.open("rb") as opened,
        pyarrow.parquet.ParquetFile(opened, buffer_size=2**20, pre_buffer=False) as file,
    ):
        columns = [name for name in file.schema_arrow.names if field_name(name) in _COLUMNS]
        batches = file.iter_batches(_PARQUET_ROWS_AT_ONCE, columns=columns, use_threads=False)
        singles = (batch.slice(row, 1) for batch in batches for row in range(len(batch)))
        for number, single in enumerate(singles, 1):
            try:
                yield Row(number, json.dumps(single.to_pylist()[0], ensure_ascii=False, default=_as_text))
            except UnicodeDecodeError:
                yield Row(number, None, "this is not UTF-8 text")


def _as_text(value: Any) -> str:
    """For the types that JSON lacks: texts stored as bytes, and ids that are decimals, dates or UUIDs."""
    return value.decode() if isinstance(value, bytes) else str(value)
