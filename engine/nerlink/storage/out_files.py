"""Writes the file that `--out` names, without losing one that is there."""

import contextlib
import hashlib
import os
import shutil
import uuid
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import BinaryIO

from nerlink.errors import InputError
from nerlink.storage.cache import cache_folder
from nerlink.storage.durable import replacing
from nerlink.storage.folders import checksum


@contextlib.contextmanager
def new_file(path: Path, replace: bool, sources: Sequence[Path] = (), part: str = "") -> Iterator[BinaryIO]:
    """The file appears whole or not at all. Enter this before long work, to learn early that it cannot.

    One that was made of the same `part` of the same `sources`, and not changed since, needs no `replace`.
    """
    target, sources = path.resolve(), [each.resolve() for each in sources]
    key = hashlib.sha256(ascii((target, sources, part)).encode()).hexdigest()
    receipt = cache_folder() / "written" / key[:32]
    _check_free(path, replace, receipt)
    aside = target.with_name(f".nerlink-{uuid.uuid4().hex}")
    with contextlib.ExitStack() as stack:
        try:
            file = stack.enter_context(replacing(target, aside))
        except OSError as error:
            raise InputError(f"{path}: {error.strerror}") from error
        if target.exists():
            shutil.copymode(target, aside)
        yield file
        _check_free(path, replace, receipt)
    if sources and target not in sources:
        with contextlib.suppress(OSError):  # then the next run needs `replace`
            receipt.parent.mkdir(parents=True, exist_ok=True)
            receipt.write_text(checksum(target))


def _check_free(path: Path, replace: bool, receipt: Path) -> None:
    if not path.exists() or (replace and path.is_file()):
        return
    if not (path.is_file() and os.path.isfile(receipt)):
        fix = ", or add --replace" if path.is_file() else ""
        raise InputError(f"{path} exists already; choose another --out{fix}")
    if receipt.read_text() != checksum(path):
        raise InputError(f"{path} was changed after it was written; choose another --out, or add --replace")
