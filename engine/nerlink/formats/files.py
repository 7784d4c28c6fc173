"""Reads text files line by line, so that every error can name its file and line."""

import codecs
import functools
import gzip
import io
import json
import re
import sys
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, TextIO

from nerlink.errors import InputError, LimitError
from nerlink.limits import MAX_LINE_CHARS

JSON_KINDS = (".jsonl", ".ndjson", ".json")

# Undecodable bytes become lone surrogates; NUL is how UTF-16 looks when read as UTF-8.
_NOT_TEXT = re.compile("[\0\ud800-\udfff]")
_ESCAPED_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")
_MARKS = {"utf-8-sig": (codecs.BOM_UTF8,), "utf-16": (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)}
_SAVE_AS_UTF_8 = "save the file as plain UTF-8"
_AS_SURROGATES = "nerlink.surrogates"


def _as_surrogates(error: Any) -> tuple[str, int]:
    """Like `surrogateescape`, which gives up on the bytes below 128 that UTF-16 has."""
    return "".join(chr(0xDC00 + byte) for byte in error.object[error.start : error.end]), error.end


codecs.register_error(_AS_SURROGATES, _as_surrogates)


def file_kind(path: Path) -> str:
    """The lower-case suffix under any `.gz`, such as `.jsonl`."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def known_encoding(name: str) -> str:
    try:
        "a".encode(name)
    except (LookupError, ValueError):
        raise InputError(f"{name!r} is no known encoding; a western Windows saves CSV as cp1252") from None
    return name


def open_text(path: Path, encoding: str | None = None) -> TextIO:
    is_stdin = str(path) == "-"
    if is_gzip(path):
        return decoded(gzip.open(path), encoding)
    return decoded(open(sys.stdin.fileno() if is_stdin else path, "rb", closefd=not is_stdin), encoding)


def is_gzip(path: Path) -> bool:
    return path.suffix.lower() == ".gz"


def decoded(file: Any, encoding: str | None = None) -> TextIO:
    """A byte order mark settles the encoding. Without one it is `encoding`, or else UTF-8."""
    try:
        start = file.peek(4)
        marked = (name for name, marks in _MARKS.items() if start.startswith(marks))
        return io.TextIOWrapper(file, next(marked, encoding or "utf-8"), _AS_SURROGATES, newline="")
    except BaseException:
        file.close()
        raise


def why_not_text(line: str, encoding: str = "utf-8", fix: str = _SAVE_AS_UTF_8) -> str | None:
    """What is wrong with a line from `open_text`, if anything."""
    if (not line.isascii() or "\0" in line) and (found := _NOT_TEXT.search(line)):
        name = encoding.removesuffix("-sig").upper()
        return f"the line holds a NUL byte; {fix}" if found[0] == "\0" else f"this is not {name} text; {fix}"
    return None


def read_lines(
    path: Path, encoding: str | None = None, fix: str = _SAVE_AS_UTF_8
) -> Iterator[tuple[int, str]]:
    """Numbered lines, with their endings, of a text file, a gzipped one, or `-` for standard input."""
    name, number = "<stdin>" if str(path) == "-" else str(path), 0
    try:
        with open_text(path, encoding) as file:
            while line := file.readline(MAX_LINE_CHARS + 1):
                number += 1
                if len(line) > MAX_LINE_CHARS:
                    raise LimitError(f"{name}:{number}: the line is over {MAX_LINE_CHARS:,} characters")
                if cause := why_not_text(line, file.encoding, fix):
                    raise InputError(f"{name}:{number}: {cause}")
                yield number, line
    except (OSError, EOFError, UnicodeError, zlib.error) as error:
        place = f"{name}:{number + 1}" if number else name
        raise InputError(f"{place}: {getattr(error, 'strerror', None) or error}") from error


def read_json_lines(path: Path, encoding: str | None = None) -> Iterator[tuple[int, dict[str, Any]]]:
    """Numbered JSON objects, one a line. Blank lines are passed over."""
    for number, line in read_lines(path, encoding):
        if not line.strip():
            continue
        try:
            value = json.loads(line)
            if _ESCAPED_SURROGATE.search(line):
                json.dumps(value, ensure_ascii=False).encode()
        except UnicodeEncodeError as error:
            raise InputError(f"{path}:{number}: a string holds half of a surrogate pair") from error
        except (ValueError, RecursionError) as error:
            reason = getattr(error, "msg", "nested too deeply, or a number too long")
            raise InputError(f"{path}:{number}: expected one JSON object a line ({reason})") from error
        if not isinstance(value, dict):
            raise InputError(f"{path}:{number}: expected one JSON object a line")
        yield number, value


@functools.lru_cache(maxsize=1024)
def field_name(written: str) -> str:
    """A key or a column heading as the code spells it: `NER Class` is `ner_class`."""
    return re.sub(r"[\s-]+", "_", written.strip().lower())


def with_field_names(record: dict[str, Any]) -> dict[str, Any]:
    return {key if key.islower() and key.isidentifier() else field_name(key): v for key, v in record.items()}


def listed(names: Sequence[str], most: int = 30) -> str:
    """Headings or ids, short enough for a message."""
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(repr(name[:60]) for name in names[:most]) + more
