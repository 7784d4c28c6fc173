"""Changes to files that survive a crash, and happen wholly or not at all."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO


def sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def sync_folder(folder: Path) -> None:
    for path in (*folder.iterdir(), folder):
        sync(path)


def pending(path: Path) -> Path:
    """Where `replace_file` writes first, and what it leaves if it is stopped."""
    return path.with_name(f".{path.name}.new")


def replace_file(path: Path, content: bytes) -> None:
    new = pending(path)
    new.write_bytes(content)
    sync(new)
    sync(path.parent)
    new.replace(path)
    sync(path.parent)


@contextmanager
def replacing(path: Path, aside: Path) -> Iterator[BinaryIO]:
    """A file that is written at `aside`, and takes the place of `path` only when it is whole."""
    try:
        with aside.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        aside.replace(path)
    finally:
        aside.unlink(missing_ok=True)
