"""The output folder. A part's file appears whole or not at all, so it is also the mark that it is done."""

import io
import itertools
import json
import uuid
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any, BinaryIO, Literal

import pyarrow
import pyarrow.parquet

from nerlink.errors import InputError
from nerlink.storage.durable import replacing
from nerlink.storage.urls import Place, Url
from nerlink_bulk.schema import DOCUMENTS
from nerlink_bulk.sources import Source

# Readers of Parquet folders pass over names that start with _ or .
_SETTINGS, _SUCCESS, _REJECTED, _UNFINISHED = "_settings.json", "_SUCCESS", "_rejected", ".unfinished-"

Record = dict[str, Any]


@dataclass(frozen=True)
class Output:
    folder: Place
    format: Literal["jsonl", "parquet"] = "jsonl"

    @property
    def rejected_folder(self) -> Place:
        return self.folder / _REJECTED

    def begin(self, settings: Mapping[str, Any], sources: Sequence[Source]) -> None:
        """Raises unless the folder is new, or holds only parts that this run would write the same."""
        if self.folder.is_file():
            raise InputError(f"{self.folder} is a file; choose a new or empty folder")
        wanted = json.loads(json.dumps({**settings, "format": self.format}))
        if (self.folder / _SETTINGS).exists():
            self._check_settings(wanted)
            self._check_parts(sources)
        elif any(not name.startswith(".") for name in _names_in(self.folder, "*")):
            raise InputError(f"{self.folder} holds other files; choose a new or empty folder")
        else:
            with self._written(self.folder / _SETTINGS) as file:
                file.write(json.dumps(wanted, indent=2).encode() + b"\n")

    def clear_marks(self) -> None:
        """Those of success, and those that killed workers left."""
        for name in [_SUCCESS, *_names_in(self.folder, f"{_UNFINISHED}*")]:
            (self.folder / name).unlink(missing_ok=True)

    @contextmanager
    def attempt(self, part: str) -> Iterator[int]:
        """Gives how many workers of this run have died with `part`: their marks outlive them."""
        marks = (self.folder / f"{_UNFINISHED}{part}.{number}" for number in itertools.count())
        deaths, mark = next((number, mark) for number, mark in enumerate(marks) if not mark.exists())
        mark.write_bytes(b"")
        try:
            yield deaths
        finally:
            mark.unlink(missing_ok=True)

    def has(self, part: str) -> bool:
        return self._path(part).exists()

    def write(self, part: str, documents: Sequence[Record], rejected: Sequence[Record]) -> None:
        rejected_path = self.rejected_folder / f"{part}.jsonl"
        if rejected:
            with self._written(rejected_path) as file:
                # Escaped, since a rejected row may hold what UTF-8 cannot.
                file.writelines(json.dumps(record).encode() + b"\n" for record in rejected)
        else:
            rejected_path.unlink(missing_ok=True)
        with self._written(self._path(part)) as file:
            if self.format == "parquet":
                pyarrow.parquet.write_table(pyarrow.Table.from_pylist(documents, DOCUMENTS), file)
            else:
                file.writelines(json.dumps(each, ensure_ascii=False).encode() + b"\n" for each in documents)

    def finish(self) -> None:
        self.clear_marks()
        (self.folder / _SUCCESS).write_bytes(b"")

    def rejected(self) -> Iterator[Record]:
        """Of this run and of earlier ones."""
        for name in _names_in(self.rejected_folder, "*.jsonl"):
            with (self.rejected_folder / name).open("rb") as file:
                yield from map(json.loads, file)

    def _path(self, part: str) -> Place:
        return self.folder / f"{part}.{self.format}"

    def _check_settings(self, wanted: Record) -> None:
        try:
            stored = dict(json.loads((self.folder / _SETTINGS).read_bytes()))
        except (ValueError, TypeError) as error:
            raise InputError(f"{self.folder / _SETTINGS} is damaged; choose a new or empty folder") from error
        for name, value in wanted.items():
            if stored.get(name) != value:
                raise InputError(
                    f"{self.folder} was begun with {name} {json.dumps(stored.get(name))}, "
                    f"not {json.dumps(value)}; use the same, or choose a new folder"
                )

    def _check_parts(self, sources: Sequence[Source]) -> None:
        parts = [
            *_names_in(self.folder, f"[!._]*.{self.format}"),
            *_names_in(self.rejected_folder, "*.jsonl"),
        ]
        keys = {name.rpartition("-")[0] for name in parts}
        if stale := sorted(keys - {source.key for source in sources}):
            raise InputError(
                f"{self.folder} holds parts of an input that has changed, has moved or was not given; "
                f"delete {stale[0]}-* there and in {_REJECTED}, or choose a new folder"
            )

    @contextmanager
    def _written(self, path: Place) -> Iterator[BinaryIO]:
        if isinstance(path, Url):
            yield (content := io.BytesIO())
            path.write_bytes(content.getvalue())
            return
        path.parent.mkdir(parents=True, exist_ok=True)
        with replacing(path, Path(str(self.folder), f"{_UNFINISHED}{uuid.uuid4().hex}")) as file:
            yield file


def _names_in(folder: Place, pattern: str) -> list[str]:
    if isinstance(folder, Url):
        names = {path.partition("/")[0] for path in folder.files()}
    else:
        names = {path.name for path in folder.glob("*")}
    return sorted(name for name in names if fnmatchcase(name, pattern))
