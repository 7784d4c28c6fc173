"""The starter KB's entity file, and an archive of what would take over a second to build from it."""

import zipfile
from pathlib import Path

from nerlink.storage.folders import checksum

STARTER_ENTITIES = Path(__file__).parent / "entities.tsv"
STARTER_ARCHIVE = Path(__file__).parent / "built.zip"
"""`scripts/pack-starter` writes it. Its comment is the checksum of the entity file."""


def current_archive() -> zipfile.ZipFile | None:
    """None if the entity file has been edited since it was packed."""
    if STARTER_ARCHIVE.exists():
        archive = zipfile.ZipFile(STARTER_ARCHIVE)
        if archive.comment.decode() == checksum(STARTER_ENTITIES):
            return archive
        archive.close()
    return None
