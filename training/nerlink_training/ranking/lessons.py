"""Builds a lesson's KB and turns its corpora into cases, in worker processes. Both are kept on disk."""

import functools
import itertools
import pickle
import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from nerlink.corpora import read_corpus
from nerlink.entities import read_entities
from nerlink.formats.documents import Document
from nerlink.kb.build.whole import build_kb
from nerlink.kb.folder import open_kb
from nerlink.kb.labels import count_labels
from nerlink.kb.store import KnowledgeBase
from nerlink.model.folder import load_model
from nerlink.model.model import Model
from nerlink.model.settings import RankerColumns
from nerlink.storage.folders import MANIFEST, checksum, version_of
from nerlink_training.config import Source
from nerlink_training.corpus import Labeller
from nerlink_training.examples import NIL, UNLINKED, Example
from nerlink_training.knowledge import with_counts, without_descriptions
from nerlink_training.ranking.cases import Case, cases_of, varied_examples
from nerlink_training.ranking.recipe import Corpus, Lesson

_LABEL_FOLDS = 4
_DROPPED_DESCRIPTIONS = 0.12
# The KB may hold the entity of a bare Wikidata id, under its title.
_WIKIDATA_ID = re.compile(r"Q\d+")


@functools.cache
def _model(folder: Path | None, *, small: bool = False) -> Model:
    """With a ranker that names no columns, so that cases get all there are."""
    model = load_model(folder, device="cpu", threads=1, int8=True, small=small)
    blank = RankerColumns(of_mentions=(), of_pairs=(), of_context=())
    return replace(model, settings=model.settings.model_copy(update={"ranker": blank}))


@functools.lru_cache(1)
def _labelled(paths: tuple[Path, ...]) -> list[Document]:
    return [document for path in paths for document in read_corpus(path)]


def lesson_kb(lesson: Lesson, model_folder: Path | None, work: Path) -> Path:
    model = _model(model_folder)
    folder = (
        work / f"kb-{version_of([checksum(lesson.entities), model.vectors_version, str(lesson.meanings)])}"
    )
    if not (folder / MANIFEST).exists():
        build_kb(read_entities(lesson.entities, check_ids=False), folder, model, meanings=lesson.meanings)
    return folder


def corpus_cases(lesson: Lesson, corpus: Corpus, model_folder: Path | None, work: Path, seed: int) -> Path:
    """A file of cases without their KB."""
    kb_folder = lesson_kb(lesson, model_folder, work)
    shown = corpus.model_dump_json(exclude={"path", "weight", "nil_weight", "is_dev"})
    origin = version_of([kb_folder.name, *map(checksum, [corpus.path, *lesson.labelled]), shown, str(seed)])
    if not (path := work / f"cases-{origin}.pickle").exists():
        generator = np.random.default_rng([seed, int(checksum(corpus.path)[:8], 16)])
        cases = _cases(lesson, corpus, model_folder, open_kb(kb_folder, _model(model_folder)), generator)
        partial = path.with_suffix(".partial")
        partial.write_bytes(pickle.dumps([replace(case, kb=None) for case in cases], pickle.HIGHEST_PROTOCOL))
        partial.rename(path)
    return path


def _cases(
    lesson: Lesson,
    corpus: Corpus,
    model_folder: Path | None,
    kb: KnowledgeBase,
    generator: np.random.Generator,
) -> list[Case]:
    documents = [document for document in read_corpus(corpus.path) if document.text.strip()]
    documents = documents[slice(*(round(share * len(documents)) for share in corpus.part))]
    labelled = _labelled(lesson.labelled)
    tables, cases = kb.tables, list[Case]()
    if tables.is_counted:
        tables = without_descriptions(tables, _DROPPED_DESCRIPTIONS, generator)
    folds = _LABEL_FOLDS if corpus.counts == "labelled" else 1
    for first, stop in itertools.pairwise(np.linspace(0, len(documents), folds + 1).astype(int)):
        own = documents[first:stop]
        unseen = {document.text for document in own}
        others = count_labels(document for document in labelled if document.text not in unseen)
        seen = replace(kb, tables=with_counts(tables, others, own if corpus.counts == "in_kb" else []))
        examples = varied_examples(
            _examples(own, corpus, kb), _model(model_folder), corpus, corpus, generator
        )
        is_small = generator.random(len(examples)) < corpus.small
        for small in (False, True):
            if some := list(itertools.compress(examples, is_small == small)):
                cases += cases_of(_model(model_folder, small=small), seen, some, corpus, generator)
    return cases


def _examples(documents: list[Document], corpus: Corpus, kb: KnowledgeBase) -> list[Example]:
    """A label whose entity the KB lacks is a NIL."""
    labeller = Labeller(kb.tables, kb.class_names, kb.classes)
    examples = labeller.examples(documents, Source(path=corpus.path, spans=corpus.spans))
    for document, example in zip(documents, examples, strict=True):
        labels = sorted(document.mentions, key=lambda mention: (mention.start, mention.end))
        is_titled = np.array(
            [bool(each.entity) and not _WIKIDATA_ID.fullmatch(each.entity or "") for each in labels], bool
        )
        example.rows[is_titled & (example.rows == UNLINKED)] = NIL
    return examples
