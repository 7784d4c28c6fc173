"""Files in object stores, through fsspec. No message or `repr` shows the credentials that a URL holds."""

import errno
import io
import os
import re
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any, Literal, TypeVar
from urllib.parse import unquote

from nerlink.errors import NerlinkError

_SCHEME = re.compile(r"(?:\w+::)*[A-Za-z][\w+.-]*://")
# A secret key often has a slash, and is seldom escaped.
_USER = re.compile(r"(?<=://)(?:[^/:@]*:.*|[^/]*)(?=@)", re.DOTALL)
_QUERY = re.compile(r"\?.*", re.DOTALL)
_BLOCK_BYTES = 8 * 2**20
_TRANSFERS = 8
_PATIENCE_SECONDS = 20

_T = TypeVar("_T")
_R = TypeVar("_R")


class StoreError(NerlinkError):
    """A store is away, or refuses. Not an OSError, which readers take for a damaged file."""


@dataclass(frozen=True, repr=False)
class Url:
    """A file or folder in a store, with the few methods of `Path` that nerlink needs."""

    written: str
    """As it was given, with any credentials."""
    below: tuple[str, ...] = ()

    def __str__(self) -> str:
        # An @ in a query makes all before it look like credentials, and the rest is still the query's.
        shown = _USER.sub(lambda user: "***?" if "?" in user[0] else "***", self.written)
        return "/".join((_QUERY.sub("", shown).rstrip("/"), *self.below))

    def __repr__(self) -> str:
        return f"Url({str(self)!r})"

    def __truediv__(self, name: str) -> "Url":
        return Url(self.written, (*self.below, name))

    @property
    def name(self) -> str:
        return PurePosixPath(str(self)).name

    def exists(self) -> bool:
        return bool(self._details())

    def is_file(self) -> bool:
        return self._details().get("type") == "file"

    def is_dir(self) -> bool:
        return self._details().get("type") == "directory"

    def etag(self) -> str | None:
        """Changes with the content, where the store has one."""
        details = self._details()
        return details.get("ETag") or details.get("etag")

    def files(self) -> dict[str, int]:
        """The sizes of all files below this folder, by their paths from it."""
        with suppress(FileNotFoundError), self._reached() as (store, path):
            found, start = store.find(path, detail=True), path.rstrip("/") + "/"
            return {
                name.removeprefix(start): details["size"]
                for name, details in sorted(found.items())
                if name.startswith(start) and details["type"] == "file" and not name.endswith("/")
            }
        return {}

    def read_bytes(self) -> bytes:
        """For a small file. A library's own retries would wait minutes for a store that has frozen."""
        with self._reached() as (store, path):
            patience = {"timeout": _PATIENCE_SECONDS} if store.async_impl else {}
            return bytes(store.cat_file(path, **patience))

    def open(self, mode: Literal["rb"] = "rb") -> io.BufferedReader:
        with self._reached() as (store, path):
            return io.BufferedReader(_Reader(self, store.open(path, mode, block_size=_BLOCK_BYTES)), 2**20)

    def download(self, file: Path) -> None:
        with self._reached() as (store, path):
            store.get_file(path, str(file))

    def upload(self, file: Path) -> None:
        with self._reached(to_write=True) as (store, path):
            store.put_file(str(file), path)

    def write_bytes(self, content: bytes) -> None:
        """Readers get the old content or the new, and never a part."""
        with self._reached(to_write=True) as (store, path), store.transaction, store.open(path, "wb") as file:
            file.write(content)

    def unlink(self, missing_ok: Literal[True] = True) -> None:
        with suppress(FileNotFoundError), self._reached() as (store, path):
            store.rm_file(path)

    def _details(self) -> dict[str, Any]:
        """fsspec's own `exists` takes a store that is away for a missing file."""
        with suppress(FileNotFoundError), self._reached() as (store, path):
            return dict(store.info(path))
        return {}

    @contextmanager
    def _reached(self, to_write: bool = False) -> Iterator[tuple[Any, str]]:
        with self._told():
            from fsspec.core import url_to_fs

            url, options = self.written, {}
            if url.startswith(("s3://", "s3a://")) and (user := _USER.search(url)):
                # s3fs would take them for the bucket's name.
                key, _, secret = user[0].partition(":")
                url, options = (
                    url.replace(f"{user[0]}@", "", 1),
                    {"key": unquote(key), "secret": unquote(secret)},
                )
            store, root = url_to_fs(url, use_listings_cache=False, **options)
            folder, mark, query = root.partition("?")
            path = "/".join((folder.rstrip("/"), *self.below)) + mark + query
            # Object stores, which are the asynchronous ones, have no folders, and would make a bucket.
            if to_write and not store.async_impl:
                store.makedirs(path.rpartition("/")[0], exist_ok=True)
            yield store, path

    @contextmanager
    def _told(self) -> Iterator[None]:
        """Each store's library has errors of its own, which may quote the URL."""
        try:
            yield
        except FileNotFoundError as error:
            cause = "no such bucket" if "bucket does not exist" in str(error) else os.strerror(errno.ENOENT)
            raise FileNotFoundError(errno.ENOENT, cause, str(self)) from None
        except TimeoutError:
            raise StoreError(f"{self}: the store did not answer in time") from None
        except ImportError as error:
            raise StoreError(f"{self}: {error}; nerlink's extra [s3] has fsspec and s3fs") from None
        except Exception as error:
            raise StoreError(f"{self}: {self._without_secrets(str(error) or type(error).__name__)}") from None

    def _without_secrets(self, message: str) -> str:
        pieces = {
            piece
            for secret in (*_USER.findall(self.written), *_QUERY.findall(self.written))
            for form in (secret, unquote(secret))
            for piece in re.findall(r"[^\W_]+", form)
        }
        return re.sub(r"[^\W_]+", lambda word: "***" if word[0] in pieces else word[0], message)


Place = Path | Url


def is_url(written: str) -> bool:
    return bool(_SCHEME.match(written))


def place_of(given: str | Place) -> Place:
    if not isinstance(given, str):
        return given
    if given.startswith("file://"):
        return Path(unquote(given.removeprefix("file://").removeprefix("localhost")))
    return Url(given) if is_url(given) else Path(given)


def resolved(place: Place) -> Place:
    """The same from any working folder."""
    return place.resolve() if isinstance(place, Path) else place


def for_each(transfer: Callable[[_T], _R], items: Iterable[_T]) -> list[_R]:
    """Several at once, since each waits for the store."""
    with ThreadPoolExecutor(_TRANSFERS) as pool:
        return list(pool.map(transfer, items))


class _Reader(io.RawIOBase):
    def __init__(self, url: Url, file: Any) -> None:
        self._url, self._file = url, file

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        with self._url._told():
            content = self._file.read(len(buffer))
        buffer[: len(content)] = content
        return len(content)

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        with self._url._told():
            self._file.seek(offset, whence)
            return int(self._file.tell())

    def close(self) -> None:
        self._file.close()
        super().close()
