"""Where local copies of what a store holds are kept."""

import fcntl
import hashlib
import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from nerlink.errors import NerlinkError
from nerlink.storage.urls import Url

# With other values of these, the same URL names another store.
_STORE_VARIABLES = re.compile(
    "ENDPOINT_URL|EMULATOR_HOST|AWS_PROFILE|ACCOUNT_NAME|CONNECTION_STRING|^FSSPEC_"
)

OnStoreError = Callable[[NerlinkError], None]
"""Given one, a store's failure is told to it, and the last local copy is used if there is any."""


def copy_folder(url: Url) -> Path:
    settings = sorted(item for item in os.environ.items() if _STORE_VARIABLES.search(item[0]))
    key = hashlib.sha256(ascii((url.written.rstrip("/"), url.below, settings)).encode()).hexdigest()
    return cache_folder() / "copies" / f"{re.sub('[^A-Za-z0-9]+', '-', url.name)[:40]}-{key[:16]}"


def cache_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")).absolute() / "nerlink"


@contextmanager
def in_turn(folder: Path) -> Iterator[None]:
    """Waits for any other process that is filling this copy."""
    try:
        # Private, as a KB's files hold its hidden columns.
        folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        lock = folder.with_name(f"{folder.name}.lock").open("ab")
    except OSError as error:
        raise NerlinkError(
            f"cannot keep a local copy in {folder.parent}: {error.strerror}; set XDG_CACHE_HOME"
        ) from None
    with lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield
