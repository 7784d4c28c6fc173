"""Describes a KB and its versions, and goes back to an earlier one. None of this needs a model."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

from nerlink.errors import InputError
from nerlink.kb.corrections import stranded
from nerlink.kb.folder import StoredVersion, map_records, with_current
from nerlink.kb.versions.history import History, Version, read_history
from nerlink.kb.versions.writer import writing


def describe_kb(folder: Path) -> dict[str, Any]:
    """Checks every file of the current version. Its `versions` come newest first."""

    def describe(stored: StoredVersion) -> dict[str, Any]:
        manifest, history = stored.manifest, read_history(folder)
        settings, headings = stored.settings, sorted(stored.filled().attributes)
        corrections = stored.corrections()
        return {
            "version": stored.version,
            "format": manifest["format_version"],
            "model": manifest["model"],
            "entities": manifest["entities"],
            "bytes": sum((stored.files.folder / name).stat().st_size for name in manifest["files"]),
            "meanings": manifest["meanings"],
            "index": manifest["index"],
            "classes": {name: count for name, count in manifest["classes"].items() if count},
            **asdict(settings),
            "shown": [heading for heading in headings if settings.shows(heading)],
            "hidden": [heading for heading in headings if not settings.shows(heading)],
            "corrections": len(corrections),
            "stranded_corrections": len(stranded(corrections, map_records(stored.files))),
            "keep": history.keep,
            "versions": [_describe_version(folder, each) for each in reversed(history.versions)],
        }

    return with_current(folder, describe)


def _describe_version(folder: Path, version: Version) -> dict[str, Any]:
    try:
        manifest = StoredVersion.of(folder, version, verify=False).manifest
    except InputError:
        manifest = {}
    return {
        **version.model_dump(exclude={"lineage"}),
        "entities": manifest.get("entities"),
        "model": manifest.get("model"),
    }


def rollback_kb(folder: Path, to: str | None = None) -> StoredVersion:
    """Make `to` current: any kept version, or by default the newest whole one before the current."""
    with writing(folder) as writer:
        problems = []
        for target in _targets(folder, writer.history, to):
            try:
                stored = StoredVersion.of(folder, target)
            except InputError as error:
                problems.append(str(error))
                continue
            if target.version != writer.history.current:
                writer.go_to(target)
            return stored
    raise InputError(problems[0] if problems else f"{folder} has no earlier version to go back to")


def _targets(folder: Path, history: History, to: str | None) -> list[Version]:
    if to is None:
        stop = history.versions.index(history.served) if history.current else None
        return [each for each in reversed(history.versions[:stop]) if not each.withdrawn]
    if target := history.find(to):
        return [target]
    kept = ", ".join(each.version for each in reversed(history.versions))
    raise InputError(f"{folder} has no version {to[:40]!r}; it keeps {kept}")
