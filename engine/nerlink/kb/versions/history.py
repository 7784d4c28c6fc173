"""A KB folder is a history of versions that never change, and one small file that names the current one."""

import contextlib
import json
import re
import shlex
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import TypeVar, cast

from pydantic import BaseModel, Field, ValidationError

from nerlink.errors import InputError
from nerlink.kb.versions.manifest import KB_FORMAT, KB_KIND, stated_version
from nerlink.storage.durable import replace_file
from nerlink.storage.folders import MANIFEST, OlderFormatError, load_manifest, manifest_of
from nerlink.storage.urls import Place, Url

KEPT_VERSIONS = 3
VERSIONS = "versions"
VERSION_NAME = "[0-9a-f]{12}"
NUMBERED = "[0-9]{6,11}"
"""The folder of a version in the format that `nerlink migrate` upgrades."""

_Place = TypeVar("_Place", bound=Place)


class Version(BaseModel):
    version: str = Field(pattern=f"^{VERSION_NAME}$")
    """Also the name of its folder, so that no version ever lands on another's files."""
    created: str
    withdrawn: bool = False
    """Left by a rollback. A later rollback passes over it."""
    lineage: str = ""
    """A name that it shares with the versions that it was made from, in any copy. Empty if none is known."""

    def is_of_one_kb_with(self, other: "Version") -> bool:
        return bool(({self.version, self.lineage} & {other.version, other.lineage}) - {""})

    def path(self, kb: _Place) -> _Place:
        return cast(_Place, kb / VERSIONS / self.folder_name)

    @property
    def folder_name(self) -> str:
        return self.version


class History(BaseModel):
    current: str = ""
    versions: list[Version] = []
    """Oldest first."""
    keep: int = KEPT_VERSIONS

    def find(self, version: str) -> Version | None:
        return next((each for each in self.versions if each.version == version), None)

    @property
    def served(self) -> Version:
        return next(each for each in self.versions if each.version == self.current)

    @property
    def best_first(self) -> list[Version]:
        """The current one, and then the others from the newest."""
        return sorted(self.versions, key=lambda each: each.version == self.current)[::-1]

    def over(self, own: "History") -> "History":
        """For a copy whose history was `own`, so that folders in the wrong order lose no current version."""
        is_news = own.current and own.current != self.current
        kept = [each for each in ([own.served] if is_news else own.versions) if not self.find(each.version)]
        place = self.versions.index(self.served)
        return self.model_copy(update={"versions": [*self.versions[:place], *kept, *self.versions[place:]]})


def read_history(kb: Place) -> History:
    fix = f"mend it with: nerlink kb rollback {shlex.quote(str(kb))}"
    if isinstance(kb, Url):
        fix = "delete it, and copy the KB there again"
    damaged = f"{kb / MANIFEST} is missing or damaged; {fix}"
    if isinstance(kb, Path) and load_manifest(kb) is None:
        if any(whole_versions(kb, NUMBERED)):
            raise OlderFormatError.of(kb, KB_KIND)
        if any(whole_versions(kb)):
            raise InputError(damaged)
    manifest = manifest_of(kb, KB_KIND, KB_FORMAT)
    if "entities" in manifest:
        raise not_a_whole_kb(kb)
    with contextlib.suppress(ValidationError):
        history = History.model_validate(manifest)
        if history.find(history.current):
            return history
    raise InputError(damaged)


def not_a_whole_kb(folder: Place) -> InputError:
    return InputError(f"{folder} is one version of a {KB_KIND}; give the folder that holds `{VERSIONS}`")


def write_history(kb: Path, history: History) -> None:
    replace_file(kb / MANIFEST, history_bytes(history))


def history_bytes(history: History) -> bytes:
    content = {"kind": KB_KIND, "format_version": KB_FORMAT, **history.model_dump(), "files": {}}
    return json.dumps(content, indent=2).encode() + b"\n"


def whole_versions(kb: Path, names: str = VERSION_NAME) -> Iterator[tuple[Path, Version]]:
    """What the folders themselves tell. A version's manifest is written last."""
    for folder in version_folders(kb, names):
        if (manifest := load_manifest(folder)) and manifest["kind"] == KB_KIND:
            yield folder, Version(version=stated_version(manifest), created=written_at(folder))


def version_folders(kb: Path, names: str) -> list[Path]:
    paths = (kb / VERSIONS).glob("*")
    return sorted(p for p in paths if re.fullmatch(names, p.name) and p.is_dir() and not p.is_symlink())


def written_at(folder: Path) -> str:
    return datetime.fromtimestamp((folder / MANIFEST).stat().st_mtime, UTC).isoformat(timespec="seconds")
