"""Which flags take the URL of an object store, and how."""

import argparse
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from nerlink.errors import InputError, NerlinkError
from nerlink.storage.urls import Url, place_of


class Parser(argparse.ArgumentParser):
    """Its flags of `type=Path` refuse a URL, of which Path would make a local folder named `s3:`."""

    def __init__(self, *arguments: Any, **settings: Any) -> None:
        super().__init__(*arguments, **settings)
        self.register("type", Path, _local_path)


def fetched_model(written: str) -> Path:
    """The type of a `--model` that is only read."""
    from nerlink.model.fetching import local_model

    with _past_argparse():
        return local_model(place_of(written))


def fetched_kb(written: str) -> Path:
    """The type of a `--kb` that is only read."""
    if isinstance(place := place_of(written), Path):
        return place
    from nerlink.kb.mirror import KbMirror

    with _past_argparse():
        return KbMirror(place).fetch()


def _local_path(written: str) -> Path:
    if isinstance(place := place_of(written), Url):
        raise argparse.ArgumentTypeError(
            "it takes a local path, not a URL; a KB goes to and from a store with: nerlink kb copy"
        )
    return place


@contextmanager
def _past_argparse() -> Iterator[None]:
    """For a ValueError, it would drop the cause and print the URL with its credentials."""
    try:
        yield
    except InputError as error:
        raise NerlinkError(str(error)) from None
