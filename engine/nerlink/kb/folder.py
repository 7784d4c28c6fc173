"""Opens the current version of a KB folder: one NumPy file for each array, all memory-mapped."""

import shlex
import shutil
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar, get_type_hints

from nerlink.entities import Entity
from nerlink.errors import InputError
from nerlink.formats.files import read_json_lines
from nerlink.kb.corrections import CORRECTIONS, Correction, CorrectionTable, read_corrections
from nerlink.kb.directory import PREFIXES, VALUES, Directory
from nerlink.kb.filled import Filled
from nerlink.kb.index.vectors import ENTITY_INDEX, MEANING_INDEX, Vectors, open_index
from nerlink.kb.records import Records, open_lines
from nerlink.kb.settings import KbSettings
from nerlink.kb.store import EntityClasses, EntityTables, KnowledgeBase
from nerlink.kb.versions.history import Version, read_history
from nerlink.kb.versions.manifest import check_file, read_version_manifest, write_version_manifest
from nerlink.model.model import Model
from nerlink.storage.array_files import ArrayFiles
from nerlink.storage.folders import OlderFormatError
from nerlink.storage.postings import Postings
from nerlink.storage.sparse_rows import SparseRows

RECORDS = "entities.jsonl"
LABELS = "labels.jsonl"
SPARSE_TOKENS = "tables.sparse_tokens"
OFFSETS = "tables.records.offsets"

_T = TypeVar("_T")


@dataclass(frozen=True)
class StoredVersion:
    kb: Path
    files: ArrayFiles
    version: str
    manifest: dict[str, Any]

    @classmethod
    def of(cls, kb: Path, version: Version, *, verify: bool = True) -> "StoredVersion":
        folder = version.path(kb)
        manifest = read_version_manifest(folder, version.version, verify=verify)
        return cls(kb, ArrayFiles(folder), version.version, manifest)

    @property
    def settings(self) -> KbSettings:
        return KbSettings(**self.manifest.get("settings", {}))

    def labels(self) -> dict[tuple[str, str], float]:
        return read_labels(self.files.folder)

    def corrections(self) -> list[Correction]:
        if CORRECTIONS not in self.manifest["files"]:
            return []
        check_file(self.files.folder / CORRECTIONS, self.manifest)
        return read_corrections(self.files.folder)

    def copy_files(self, folder: Path, but: str | tuple[str, ...]) -> None:
        """For a version that differs only in the files whose names start so."""
        for name in self.manifest["files"]:
            if not name.startswith(but):
                shutil.copyfile(self.files.folder / name, folder / name)

    def seal_copy(self, folder: Path) -> str:
        """Returns the copy's version."""
        own = ("kind", "format_version", "files")
        return write_version_manifest(
            folder, **{key: v for key, v in self.manifest.items() if key not in own}
        )

    def filled(self) -> Filled:
        return Filled.read(self.files.folder)

    def check_model(self, model: Model) -> None:
        if (maker := self.manifest.get("model")) != model.vectors_version:
            raise InputError(
                f"{self.kb} was made by model {maker}, and this is model {model.vectors_version}; "
                "give the --model that made it, or rebuild it for this one with: "
                f"nerlink kb reembed {shlex.quote(str(self.kb))}{model_flag(model)}"
            )

    def tables(self) -> EntityTables:
        return map_tables(self.files, sparse=f"{SPARSE_TOKENS}.values.npy" in self.manifest["files"])

    def directory(self) -> Directory:
        shown = tuple(filter(self.settings.shows, sorted(self.filled().attributes)))
        return Directory(shown, self.files.map(VALUES, Postings), self.files.map(PREFIXES, Postings))

    def open(self, model: Model) -> KnowledgeBase:
        self.check_model(model)
        return KnowledgeBase(
            tables := self.tables(),
            model.settings.classes,
            self.files.map("classes", EntityClasses),
            self.files.map(ENTITY_INDEX.vectors, Vectors),
            open_index(self.files, ENTITY_INDEX, model.device),
            open_index(self.files, MEANING_INDEX, model.device),
            self.version,
            self.settings,
            self.directory(),
            CorrectionTable.of(self.corrections(), tables.records),
        )


def open_kb(folder: Path, model: Model) -> KnowledgeBase:
    try:
        return with_current(folder, lambda stored: stored.open(model))
    except OlderFormatError as error:
        raise OlderFormatError(f"{error}{model_flag(model)}") from None


def model_flag(model: Model) -> str:
    """For the end of a command in a message."""
    return f" --model {shlex.quote(str(model.folder))}" if model.folder else ""


def read_labels(version_folder: Path) -> dict[tuple[str, str], float]:
    rows = read_json_lines(version_folder / LABELS)
    return {(row["text"], row["entity"]): row["count"] for _, row in rows}


def stored_version(folder: Path) -> str:
    """The version that `open_kb` would give now. Cheap enough to ask several times a second."""
    try:
        return read_history(folder).current
    except OSError as error:
        raise InputError(f"{folder} cannot be read: {error.strerror}") from error


def read_entities_of(folder: Path) -> Iterator[Entity]:
    """A KB's entities as they were given, whichever model made it."""
    return iter(with_current(folder, lambda stored: map_records(stored.files)))


def with_current(folder: Path, read: Callable[[StoredVersion], _T], *, verify: bool = True) -> _T:
    """`read` the current version. If a writer clears it away meanwhile, read the one that replaced it.

    Without `verify`, the files are checked only if reading them fails.
    """
    while True:
        current = read_history(folder).served
        try:
            result = read(_checked(folder, current)) if verify else _read_unchecked(folder, current, read)
        except (InputError, OSError, RuntimeError) as error:  # FAISS raises RuntimeError
            if read_history(folder).served != current:
                continue
            if isinstance(error, InputError):
                raise
            raise InputError(f"{folder} cannot be read: {error}") from error
        return result


def _read_unchecked(folder: Path, version: Version, read: Callable[[StoredVersion], _T]) -> _T:
    try:
        return read(StoredVersion.of(folder, version, verify=False))
    except Exception:  # damaged bytes can fail in any way
        _checked(folder, version)
        raise


def _checked(folder: Path, version: Version) -> StoredVersion:
    try:
        return StoredVersion.of(folder, version)
    except InputError as error:
        fix = "build it again"
        if len(read_history(folder).versions) > 1:
            fix += f", or go back with: nerlink kb rollback {shlex.quote(str(folder))}"
        raise InputError(f"{error}; {fix}") from error


def map_records(files: ArrayFiles) -> Records:
    ids = files.map("tables.records.ids", Postings)
    return Records(open_lines(files.folder / RECORDS), files.map(OFFSETS), ids)


def map_tables(files: ArrayFiles, *, sparse: bool = False) -> EntityTables:
    """`sparse` tokens can only be indexed by an array of rows."""
    fields: dict[str, Any] = {"records": map_records(files)}
    if sparse:
        fields["tokens"] = files.map(SPARSE_TOKENS, SparseRows)
    for name, kind in get_type_hints(EntityTables).items():
        if name not in fields:
            fields[name] = files.map(f"tables.{name}", kind)
    return EntityTables(**fields)
