"""Reads a user's labels, and sets some aside to judge by."""

import itertools
import math
import random
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from nerlink.corpora import read_corpus, scan_corpus
from nerlink.errors import InputError
from nerlink.formats.documents import Document
from nerlink.formats.table_files import TABLE_KINDS, TableFile, TablePath
from nerlink.kb.corrections import Correction, subjects_of
from nerlink.kb.records import Records
from nerlink_training.examples import is_one_mention
from nerlink_training.tuning.pair_tables import pair_of, read_pairs

FEWEST_LINKS = 10
# Dev takes the share of the documents that gives it this many links, within these bounds.
_DEV_LINKS, _LEAST_DEV_SHARE, _MOST_DEV_SHARE = 200, 0.1, 0.25
_SENTENCE_END = re.compile(r"[.!?]\s+|\n\s*")


@dataclass(frozen=True)
class Labels:
    training: list[Document]
    """In random order, with those that have links evenly spread, and the last among them."""
    dev: list[Document]
    is_dev_given: bool
    is_partial: bool
    """Whether the texts may hold names that are not marked."""
    unknown_ids: list[str]
    """One for each link to an id that the KB lacks. Such links still teach where names are."""


def read_labels(
    paths: Sequence[TablePath],
    dev: TablePath | None,
    records: Records,
    *,
    corrections: Sequence[Correction] = (),
    is_partial: bool = False,
    seed: int = 0,
) -> Labels:
    documents = [document for path in paths for document in _read(path, records)]
    given_dev = _read(dev, records) if dev else []
    documents += _as_pairs(corrections, documents + given_dev)
    ids = _ids(documents)
    unknown = list(itertools.compress(ids, records.rows_of(ids) < 0))
    sources = [*map(str, paths), *["the KB's corrections"] * bool(corrections)]
    where, links = ", ".join(sources), len(ids) - len(unknown)
    if not links:
        example = f", such as {ids[0]!r}," if ids else ""
        raise InputError(f"{where}: no mention has an `entity`{example} that is an id in the KB")
    linked = len(with_links(documents, records))
    if links < FEWEST_LINKS:
        raise InputError(
            f"{where}: {linked} documents have links, {links} in all; fine-tuning needs {FEWEST_LINKS}"
        )
    if linked < FEWEST_LINKS:
        documents = [part for each in documents for part in _parts(each, links // FEWEST_LINKS)]
    documents = _spread(documents, records, seed)
    if dev:
        training, dev_documents = documents, given_dev
    else:
        share = min(max(_DEV_LINKS / links, _LEAST_DEV_SHARE), _MOST_DEV_SHARE)
        cut = len(documents) - math.ceil(share * len(documents))
        training, dev_documents = _spread(documents[:cut], records, seed), documents[cut:]
    if not with_links(dev_documents, records):
        raise InputError(f"{dev}: the dev documents have no links to the KB's entities")
    if not with_links(training, records):
        raise InputError(f"{where}: all the links overlap, so none can be set aside; give others with --dev")
    return Labels(training, dev_documents, dev is not None, is_partial, unknown)


def with_links(documents: Iterable[Document], records: Records) -> list[Document]:
    return [document for document in documents if (records.rows_of(_ids([document])) >= 0).any()]


def running_text(documents: Iterable[Document]) -> list[Document]:
    return [document for document in documents if not is_one_mention(document.text, document.spans)]


def pairs(documents: Iterable[Document]) -> list[Document]:
    return [document for document in documents if is_one_mention(document.text, document.spans)]


def _ids(documents: Iterable[Document]) -> list[str]:
    return [mention.entity for document in documents for mention in document.mentions if mention.entity]


def _read(path: TablePath, records: Records) -> list[Document]:
    if not _is_table(file := TableFile.of(path)):
        return [document for document in read_corpus(file.path) if document.text.strip()]
    return [_with_whole_number(document, records) for document in read_pairs(path)]


def _as_pairs(corrections: Sequence[Correction], documents: Iterable[Document]) -> list[Document]:
    """But for those that the files have too, which would otherwise be both learned from and judged by."""
    known = set(subjects_of([each.text for each in pairs(documents)]))
    subjects = subjects_of([each.text for each in corrections])
    return [
        pair_of(each.text, each.entity, f"correction {number}")
        for number, (each, subject) in enumerate(zip(corrections, subjects, strict=True), 1)
        if subject not in known
    ]


def _is_table(file: TableFile) -> bool:
    if file.kind not in (".tsv", ".tab", ".txt"):
        return file.kind in TABLE_KINDS
    try:  # AIDA and CoNLL files have these suffixes too
        scan_corpus(file.path)
    except InputError:
        return True
    return False


def _with_whole_number(pair: Document, records: Records) -> Document:
    """A data frame writes 7 as 7.0 in a column that has empty cells."""
    (label,) = pair.mentions
    if label.entity and label.entity.endswith(".0"):
        written, whole = records.rows_of([label.entity, label.entity[:-2]])
        if written < 0 <= whole:
            return replace(pair, mentions=(replace(label, entity=label.entity[:-2]),))
    return pair


def _spread(documents: list[Document], records: Records, seed: int) -> list[Document]:
    """So that any stretch at the end has its share of the links, of the pairs and of the running text."""
    linked, places = set(map(id, with_links(documents, records))), []
    for kind in (running_text(documents), pairs(documents)):
        for has_links in (False, True):
            alike = [document for document in kind if (id(document) in linked) == has_links]
            random.Random(seed).shuffle(alike)
            places += [((n + 0.5 + has_links / 2) / len(alike), each) for n, each in enumerate(alike)]
    return [document for _, document in sorted(places, key=lambda place: place[0])]


def _parts(document: Document, links_each: int) -> Iterator[Document]:
    """A few long documents must serve both to learn from and to judge by. Cuts prefer a sentence's end."""
    text, cuts, reached, links = document.text, [0], 0, 0
    for mention in sorted(document.mentions, key=lambda each: each.start):
        if links >= links_each and mention.entity and mention.start >= reached:
            ends = [end.end() for end in _SENTENCE_END.finditer(text, reached, mention.start)]
            cuts.append(ends[-1] if ends else (reached + mention.start + 1) // 2)
            links = 0
        reached, links = max(reached, mention.end), links + bool(mention.entity)
    for start, end in itertools.pairwise([*cuts, len(text)]):
        mentions = tuple(
            replace(each, start=each.start - start, end=each.end - start)
            for each in document.mentions
            if start <= each.start < end
        )
        part = document.evaluation_span
        part = part and (min(max(part[0], start), end) - start, min(max(part[1], start), end) - start)
        yield Document(f"{document.id}@{start}", text[start:end], mentions, part, document.line)
