"""Takes documents to a backend in batches."""

from collections.abc import Collection, Iterable, Iterator
from typing import Any

from spacy.pipeline import Pipe
from spacy.tokens import Doc, Span
from spacy.util import minibatch

from nerlink_spacy.annotate import annotate
from nerlink_spacy.backends import Answer, Backend


class Component(Pipe):
    def __init__(
        self, name: str, backend: Backend[Any], link_ents: bool, skip_labels: Collection[str]
    ) -> None:
        self.name = name
        self._backend = backend
        self._link_ents = link_ents
        self._skip_labels = frozenset(skip_labels)
        for holder in (Doc, Span):
            holder.set_extension("nerlink", default=None, force=True)

    def __call__(self, doc: Doc) -> Doc:
        return _annotated(doc, *self._answers([doc]))

    def pipe(self, stream: Iterable[Doc], *, batch_size: int = 128) -> Iterator[Doc]:
        """A document that fails goes to spaCy's error handler, and takes no other with it."""
        for docs in minibatch(stream, batch_size):
            try:
                answers = self._answers(docs)
            except Exception as error:
                self.get_error_handler()(self.name, self, docs, error)
                continue
            for doc, answer in zip(docs, answers, strict=True):
                try:
                    annotated = _annotated(doc, answer)
                except Exception as error:
                    self.get_error_handler()(self.name, self, [doc], error)
                else:
                    yield annotated

    def _answers(self, docs: list[Doc]) -> list[Answer]:
        return self._backend.link([(doc.text, self._spans(doc) if self._link_ents else None) for doc in docs])

    def _spans(self, doc: Doc) -> list[tuple[int, int]]:
        return [(ent.start_char, ent.end_char) for ent in doc.ents if ent.label_ not in self._skip_labels]


def _annotated(doc: Doc, answer: Answer) -> Doc:
    if isinstance(answer, Exception):
        raise answer
    annotate(doc, answer)
    return doc
