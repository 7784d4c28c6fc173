"""Loads what a system is scored against."""

from collections.abc import Mapping
from pathlib import Path

from nerlink.corpora import read_corpus
from nerlink.errors import InputError
from nerlink.formats.documents import Document
from nerlink.formats.table_files import TableFile, TablePath
from nerlink.formats.tables import read_table

Redirects = Mapping[str, str]
"""Another name of an entity, to the id that it is scored under."""


def read_gold(path: Path, form: str | None = None) -> list[Document]:
    """A whole corpus, whose ids must be unique."""
    documents: dict[str, Document] = {}
    for document in read_corpus(path, form):
        first = documents.setdefault(document.id, document)
        if first is not document:
            raise InputError(f"{path}:{document.line}: the id {document.id!r} is also on line {first.line}")
    if not any(document.mentions for document in documents.values()):
        raise InputError(f"{path}: it has no labelled mentions to score against")
    return list(documents.values())


def corpus_name(path: Path) -> str:
    """The file's name up to its first dot."""
    return path.name.partition(".")[0]


def read_redirects(*paths: TablePath) -> dict[str, str]:
    """Tables with the columns `from` and `to`, or `qid` and `title`. Each is one hop, taken in this order."""
    redirects: dict[str, str] = {}
    for path in paths:
        hop = _read_hop(TableFile.of(path))
        redirects = hop | {source: hop.get(target, target) for source, target in redirects.items()}
    return redirects


def _read_hop(path: TableFile) -> dict[str, str]:
    hop: dict[str, str] = {}
    # Published tables are TSV with no quoting, and some titles start with a quote.
    for line, row in read_table(path, [("from", "qid"), ("to", "title")], quoted=path.kind == ".csv"):
        if "from" not in row and not row.get("qid"):
            continue
        source, target = row.get("from") or row.get("qid"), row.get("to") or row.get("title")
        if not source or not target:
            raise InputError(f"{path}:{line}: a redirect needs both of its ends")
        hop.setdefault(source, target)
    return hop
