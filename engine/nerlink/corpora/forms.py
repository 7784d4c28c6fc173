"""Chooses the reader for a corpus file."""

from collections.abc import Iterator
from pathlib import Path

from nerlink.corpora.json_lines import JSON_FORMS, scan_json_lines
from nerlink.corpora.token_lines import is_conll_row, scan_aida, scan_conll, scan_mmstart
from nerlink.errors import InputError
from nerlink.formats.documents import Document
from nerlink.formats.files import JSON_KINDS, file_kind, read_lines

_TOKEN_READERS = {"aida": scan_aida, "mmstart": scan_mmstart, "conll": scan_conll}
FORMS = (*JSON_FORMS, "nif", *_TOKEN_READERS)


def read_corpus(path: Path, form: str | None = None) -> Iterator[Document]:
    """The documents of a file in one of FORMS; None tells the form from the file's start.

    The first fault raises an InputError with its file and line.
    """
    for item in scan_corpus(path, form):
        if isinstance(item, InputError):
            raise item
        yield item


def scan_corpus(path: Path, form: str | None = None) -> Iterator[Document | InputError]:
    """Like `read_corpus`, but yields each fault that reading can go on after."""
    if form is not None and form not in FORMS:
        raise InputError(f"the corpus form must be one of {', '.join(FORMS)}")
    form = form or _form_unless_json(path)
    if form == "nif":
        from nerlink.corpora.turtle import scan_turtle  # rdflib is slow to import, and is an extra

        return scan_turtle(path)
    if form in _TOKEN_READERS:
        return _TOKEN_READERS[form](path)
    return scan_json_lines(path, form)


def _form_unless_json(path: Path) -> str | None:
    kind = file_kind(path)
    if kind in (".ttl", ".nt", ".nif"):
        return "nif"
    # A pipe cannot be read twice, so it is JSON Lines unless its form is named.
    if kind in JSON_KINDS or not path.is_file():
        return None
    lines = ((number, line.strip()) for number, line in read_lines(path))
    number, line = next(((n, line) for n, line in lines if line and not line.startswith("#")), (0, "{"))
    if line.startswith("{"):
        return None
    if line.startswith("DOCSTART_"):
        return "mmstart"
    if line.startswith("-DOCSTART-"):
        return "aida" if "(" in line else "conll"
    if is_conll_row(line):
        return "conll"
    if line.lower().startswith(("@prefix", "@base", "prefix ", "base ", "<")):
        return "nif"
    raise InputError(f"{path}:{number}: this is not how a corpus starts; the forms are {', '.join(FORMS)}")
