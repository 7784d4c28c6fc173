"""How each architecture turns mentions and entities into vectors, behind one interface."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from nerlink.arrays import Array, softmax
from nerlink.entities import Entity
from nerlink.model.encoded import BATCH_TOKENS, Networks, run_checked
from nerlink.model.pooling import TokenSpans, pool_spans
from nerlink.model.settings import ModelSettings
from nerlink.model.tokens import Tokenizer
from nerlink.model.windows import (
    Window,
    batches_by_length,
    entity_window,
    marked_window,
    stacked,
)


@dataclass(frozen=True)
class Reader(ABC):
    settings: ModelSettings
    tokenizer: Tokenizer
    networks: Networks

    window_network: ClassVar[str]
    """The graph that reads a text's windows, and tags its names."""
    reads_spans_from_windows: ClassVar[bool]
    embeds_cheaply: ClassVar[bool]
    """Whether a whole KB can be embedded again and again."""

    @abstractmethod
    def read_spans(self, spans: Sequence[TokenSpans], name_tokens: Array) -> tuple[Array, Array]:
        """The vectors and the class probabilities of at least one span."""

    @abstractmethod
    def embed_entities(self, entities: Sequence[Entity], tokens: Array, classes: Array) -> Array: ...

    def classify_marked(self, spans: Sequence[TokenSpans]) -> Array:
        """Class probabilities from a separate classifier."""
        return softmax(self._read_each("ner_classifier", self._marked(spans)))

    def embed_marked(self, spans: Sequence[TokenSpans]) -> Array:
        return self._read_each("mention_encoder", self._marked(spans))

    def _marked(self, spans: Sequence[TokenSpans]) -> list[Window]:
        return [
            marked_window(each.text.tokens, first, stop, self.settings)
            for each in spans
            for first, stop in zip(each.first, each.stop, strict=True)
        ]

    def _read_each(self, network: str, windows: Sequence[Window], **per_window: Array) -> Array:
        """One output row for each window."""
        lengths = [len(window) for window in windows]
        batches = list(batches_by_length(lengths, BATCH_TOKENS[self.networks.device]))
        outputs = [
            run_checked(
                self.networks,
                network,
                **stacked([windows[position] for position in batch]),
                **{name: values[batch] for name, values in per_window.items()},
            )[0]
            for batch in batches
        ]
        return np.concatenate(outputs)[np.argsort(np.concatenate(batches))]


class WindowReader(Reader):
    """Reads each window once, and pools the states of a mention's tokens."""

    window_network, reads_spans_from_windows, embeds_cheaply = "mention_encoder", True, True

    def read_spans(self, spans: Sequence[TokenSpans], name_tokens: Array) -> tuple[Array, Array]:
        pooled = pool_spans(spans)
        (vectors,) = run_checked(self.networks, "span_encoder", spans=pooled, names=name_tokens)
        if self.settings.classifier == "separate":
            return vectors, self.classify_marked(spans)
        return vectors, softmax(run_checked(self.networks, "ner_classifier", spans=pooled)[0])

    def embed_entities(self, entities: Sequence[Entity], tokens: Array, classes: Array) -> Array:
        inputs = {"tokens": tokens.astype(np.int64), "classes": classes.astype(np.int64)}
        return run_checked(self.networks, "entity_encoder", **inputs)[0]


class MarkedReader(Reader):
    """NER4EL's own: a transformer reads each mention between [E] and [/E], and each entity."""

    window_network, reads_spans_from_windows, embeds_cheaply = "mention_detector", False, False

    def read_spans(self, spans: Sequence[TokenSpans], name_tokens: Array) -> tuple[Array, Array]:
        return self.embed_marked(spans), self.classify_marked(spans)

    def embed_entities(self, entities: Sequence[Entity], tokens: Array, classes: Array) -> Array:
        return self._read_each(
            "entity_encoder", self.entity_windows(entities), classes=classes.astype(np.int64)
        )

    def entity_windows(self, entities: Sequence[Entity]) -> list[Window]:
        # No token is nearly 16 characters long, so this cuts nothing that would be read.
        texts = [f"{e.name}: {e.description}"[: 16 * self.settings.entity_tokens] for e in entities]
        return [entity_window(ids, self.settings) for ids in self.tokenizer.ids(texts)]


READERS: dict[str, type[Reader]] = {"window": WindowReader, "marked": MarkedReader}
