"""Links a corpus's given mentions by every row, through the engine's own stages."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from nerlink.arrays import Array
from nerlink.entities import Entity
from nerlink.formats.documents import Document
from nerlink.kb.store import KnowledgeBase
from nerlink.model.encoded import EncodedText
from nerlink.model.model import Model
from nerlink.options import LinkOptions
from nerlink.pipeline.group import groups_of
from nerlink.pipeline.propose import propose
from nerlink.pipeline.read import Mentions, read, token_spans
from nerlink.pipeline.retrieve import retrieve
from nerlink.pipeline.setting import Setting
from nerlink.pipeline.stages import answer_groups, rank
from nerlink.pipeline.texts import Texts
from nerlink.results import Mention
from nerlink.storage.folders import version_of
from nerlink_training.ablation.rows import BY_FREQUENCY, ROWS, WITH_CLASSES, Row
from nerlink_training.knowledge import embedded, for_negatives
from nerlink_training.run import Run

Answers = dict[str, list[Mention]]
"""By document id."""

_DOCUMENTS_AT_ONCE = 16
_UNCUT = 1000


@dataclass(frozen=True)
class _Links:
    """Some documents' distinct links, in order, before any network has read them."""

    documents: Sequence[Document]
    texts: Texts
    mentions: Mentions
    gold: Array


class Study:
    def __init__(self, runs: Mapping[str, Run]) -> None:
        self._runs, run = runs, runs[WITH_CLASSES]
        self._tables, self._classes = run.tables(with_held_out=True), run.labeller.classes
        self._trusted_classes = replace(self._classes, confidences=np.ones_like(self._classes.confidences))
        self._model = run.checkpoint.model(finds_mentions=False)
        # With no vectors all cosines tie, and the first of each list wins.
        self._unread = for_negatives(self._tables, self._classes, self._model)
        self.version = version_of([repr(ROWS), *(each.checkpoint.fingerprint() for each in runs.values())])

    def answers(self, documents: Sequence[Document], *, as_served: bool) -> dict[str, Answers]:
        """By row. `as_served` computes in float32, as a server's CPU does."""
        linkers = {}
        for name, run in self._runs.items():
            run.checkpoint.network.use_fastest_device()
            run.checkpoint.network.mixed_precision &= not as_served
            model = run.checkpoint.model(finds_mentions=False)
            linkers[name] = model, embedded(self._tables, self._classes, model)
        found: dict[str, Answers] = {label: {} for label in (BY_FREQUENCY, *(row.label for row in ROWS))}
        for links in self._batches(documents):
            with_lists = LinkOptions(top_k=self._model.settings.candidate_limit)
            settled = _answered(_setting(self._model, self._unread, with_lists), links, links.mentions)
            found[BY_FREQUENCY] |= settled
            contested = dict(self._by_row(linkers, self._contested(links)))
            for row in ROWS:
                for id_, mentions in settled.items():
                    own = {(each.start, each.end): each for each in contested.get(row, {}).get(id_, ())}
                    found[row.label][id_] = [
                        own.get((each.start, each.end), replace(each, candidates=())) for each in mentions
                    ]
        return found

    def class_accuracy(self, documents: Sequence[Document]) -> float:
        """In percent of the links whose entity the KB has."""
        hits: list[bool] = []
        for links in self._batches(documents):
            hits += (self._classified(links).argmax(axis=1) == self._classes.numbers[links.gold]).tolist()
        return 100 * sum(hits) / max(len(hits), 1)

    def candidates(self, documents: Sequence[Document], row: Row) -> list[Entity]:
        """Each entity that the row could choose for these links, in the KB's order."""
        places = np.unique(
            np.concatenate([self._uncut_lists(links)[1] for links in self._batches(documents)])
        )
        entities = [self._tables.records[place] for place in places.tolist()]
        if not row.trusts_guesses:
            return entities
        classes = (self._model.settings.classes[number] for number in self._classes.numbers[places])
        return [replace(entity, ner_class=name) for entity, name in zip(entities, classes, strict=True)]

    def save(self, row: Row, folder: Path) -> None:
        """A checkpoint whose defaults are the row's."""
        checkpoint = replace(self._runs[row.linker].checkpoint)
        checkpoint.update(defaults=row.options.over(checkpoint.settings.defaults))
        checkpoint.save(folder)

    def _by_row(
        self, linkers: Mapping[str, tuple[Model, KnowledgeBase]], links: _Links | None
    ) -> Iterator[tuple[Row, Answers]]:
        if not links:
            return
        predicted = self._classified(links)
        gold = np.eye(predicted.shape[1], dtype=np.float32)[self._classes.numbers[links.gold]]
        spans = token_spans(links.texts, links.mentions.starts, links.mentions.ends)
        vectors = {name: model.reader.embed_marked(spans) for name, (model, _) in linkers.items()}
        for row in ROWS:
            classes = gold if row.knows_gold_class else predicted
            mentions = replace(links.mentions, vectors=vectors[row.linker], class_probabilities=classes)
            model, kb = linkers[row.linker]
            kb = replace(kb, classes=self._trusted_classes) if row.trusts_guesses else kb
            yield row, _answered(_setting(model, kb, row.options), links, mentions)

    def _classified(self, links: _Links) -> Array:
        spans = token_spans(links.texts, links.mentions.starts, links.mentions.ends)
        return self._model.reader.classify_marked(spans)

    def _contested(self, links: _Links) -> _Links | None:
        """Only where the right entity has a rival can a network change a score. Most links have none."""
        owners, rows = self._uncut_lists(links)
        is_contested = np.bincount(owners, minlength=len(links.gold)) > 1
        is_contested &= np.isin(np.arange(len(links.gold)), owners[rows == links.gold[owners]])
        flags = iter(is_contested.tolist())
        kept = [{span for span in spans or () if next(flags)} for spans in links.texts.given]
        return self._links(
            [
                replace(document, mentions=tuple(m for m in document.mentions if (m.start, m.end) in spans))
                for document, spans in zip(links.documents, kept, strict=True)
            ]
        )

    def _uncut_lists(self, links: _Links) -> tuple[Array, Array]:
        """Each pair's mention and entity."""
        settings = self._model.settings.model_copy(update={"candidate_limit": _UNCUT})
        setting = _setting(replace(self._model, settings=settings), self._unread, LinkOptions())
        groups = groups_of(links.texts, links.mentions)
        lists = [(group.first, retrieve(setting, group).pairs) for group in groups]
        owners = np.concatenate([first + pairs.owners for first, pairs in lists])
        return owners, np.concatenate([pairs.rows for _, pairs in lists])

    def _batches(self, documents: Sequence[Document]) -> Iterator[_Links]:
        for first in range(0, len(documents), _DOCUMENTS_AT_ONCE):
            if links := self._links(documents[first : first + _DOCUMENTS_AT_ONCE]):
                yield links

    def _links(self, documents: Sequence[Document]) -> _Links | None:
        """A link whose entity the KB lacks is left out, and so is missed by every row."""
        model, golds = self._model, []
        for document in documents:
            rows = self._tables.records.rows_of([each.entity or "" for each in document.mentions]).tolist()
            linked = ((each.start, each.end, row) for each, row in zip(document.mentions, rows, strict=True))
            golds.append({(start, end): row for start, end, row in sorted(linked) if row >= 0})
        if not (gold := [row for each in golds for row in each.values()]):
            return None
        encoded = [EncodedText(model.tokenizer.read(document.text), [], []) for document in documents]
        texts = Texts(encoded, [list(each) for each in golds])
        widths = model.settings.vector_dim, len(model.settings.classes)
        vectors, classes = (np.zeros((len(gold), width), np.float32) for width in widths)
        proposals = propose(_setting(model, self._unread, LinkOptions()), texts)
        return _Links(documents, texts, read(model, texts, proposals, (vectors, classes)), np.array(gold))


def _setting(model: Model, kb: KnowledgeBase, options: LinkOptions) -> Setting:
    return Setting(model, kb, options.over(replace(model.settings.defaults, min_confidence=0)))


def _answered(setting: Setting, links: _Links, mentions: Mentions) -> Answers:
    answers = answer_groups(setting, links.texts, mentions, rank(setting, links.texts, mentions))
    return {document.id: own for document, own in zip(links.documents, answers, strict=True)}
