"""Runs a model's networks on texts and entities, whichever library holds their weights."""

import functools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import numpy as np

from nerlink.arrays import Array, expand_ranges, softmax
from nerlink.entities import Entity
from nerlink.errors import NerlinkError
from nerlink.model.mentions import Mentions, surfaces_of
from nerlink.model.settings import ModelSettings
from nerlink.model.spans import decode_spans, with_given
from nerlink.model.tokens import Tokenizer, Tokens
from nerlink.model.windows import (
    MAX_MENTION_TOKENS,
    Window,
    batches_by_length,
    cut_windows,
    entity_window,
    marked_window,
    stacked,
)

_BATCH_TOKENS = {"cpu": 1024, "cuda": 16384}


class Networks(Protocol):
    """ONNX Runtime when serving, PyTorch when training."""

    @property
    def device(self) -> str: ...

    def run(self, network: str, **inputs: Array) -> Sequence[Array]: ...


@dataclass(frozen=True)
class EncodedWindow:
    states: Array
    """Of the tokens that the window owns."""
    tags: Array
    topic: Array
    """The mean state of the whole window."""


@dataclass(frozen=True)
class EncodedText:
    tokens: Tokens
    windows: Sequence[Window]
    encoded: Sequence[EncodedWindow]


@dataclass(frozen=True)
class Model:
    settings: ModelSettings
    tokenizer: Tokenizer
    networks: Networks
    token_weights: Array
    """How rare each token is among entities; 0 for padding."""
    version: str = "unreleased"
    folder: Path | None = None
    """None for the packaged model."""
    is_small: bool = False
    """Whether the encoder stops early. Both tiers have one version, and use the same KBs."""
    overlaps: bool = False
    """Whether two threads that call `encode` at once share the CPU's cores well."""

    @property
    def device(self) -> str:
        return self.networks.device

    @functools.cached_property
    def token_vectors(self) -> tuple[Array, Array]:
        """Room for each token's name vector, and whether it has been filled in."""
        size = len(self.token_weights)
        return np.zeros((size, self.settings.name_dim), np.float32), np.zeros(size, bool)

    def run(self, network: str, **inputs: Array) -> Sequence[Array]:
        outputs = self.networks.run(network, **inputs)
        if not all(np.isfinite(output).all() for output in outputs):
            raise NerlinkError(f"the model's {network} gave values that are not numbers")
        return outputs

    def windows(self, tokens: Tokens, spans: Sequence[tuple[int, int]] | None) -> list[Window]:
        """What `encode` must read before the mentions are read."""
        if spans is not None and (not len(spans) or self.settings.architecture == "marked"):
            return []
        return cut_windows(tokens, self.settings)

    def encode(self, windows: Sequence[Window]) -> list[EncodedWindow]:
        network = "mention_encoder" if self.settings.architecture == "window" else "mention_detector"
        encoded: dict[int, EncodedWindow] = {}
        for batch in batches_by_length([len(window) for window in windows], _BATCH_TOKENS[self.device]):
            states, tag_logits = self.run(network, **stacked([windows[position] for position in batch]))
            tags = softmax(tag_logits)
            for row, position in enumerate(batch):
                window = windows[position]
                topic = states[row, : len(window)].mean(axis=0)
                encoded[position] = EncodedWindow(
                    states[row, window.owned_here], tags[row, window.owned_here], topic
                )
        return [encoded[position] for position in range(len(windows))]

    def read_mentions(
        self,
        tokens: Tokens,
        windows: Sequence[Window],
        encoded: Sequence[EncodedWindow],
        given: Sequence[tuple[int, int]] | None,
    ) -> Mentions:
        spans, asked = with_given(tokens.text, self.tagged_spans(tokens, encoded), given)
        return self.read_spans(tokens, windows, encoded, spans, asked)

    def tagged_spans(self, tokens: Tokens, encoded: Sequence[EncodedWindow]) -> list[tuple[int, int]]:
        if not encoded or not self.settings.finds_mentions:
            return []
        tags = np.concatenate([window.tags for window in encoded])
        return decode_spans(tokens, tags, self.settings.mention_threshold)

    def read_spans(
        self,
        tokens: Tokens,
        windows: Sequence[Window],
        encoded: Sequence[EncodedWindow],
        spans: list[tuple[int, int]],
        asked: list[int],
        respelled: Mapping[tuple[int, int], str] | None = None,
    ) -> Mentions:
        respelled = respelled or {}
        first, stop = tokens.covering(*np.array(spans, np.int64).reshape(-1, 2).T)
        name_tokens = self.tokenizer.name_rows(surfaces_of(tokens.text, spans, respelled))
        if not spans:
            return Mentions(
                tokens, spans, first, stop, name_tokens, np.empty((0, 0)), np.empty((0, 0)), asked
            )

        marked: list[Window] = []
        if self.settings.classifier == "separate":
            marked = [marked_window(tokens, *span, self.settings) for span in zip(first, stop, strict=True)]
        if self.settings.architecture == "marked":
            vectors = self._read_each("mention_encoder", marked)
        else:
            pooled = pool_spans(windows, encoded, first, stop)
            (vectors,) = self.run("span_encoder", spans=pooled, names=name_tokens)
        if self.settings.classifier == "separate":
            class_logits = self._read_each("ner_classifier", marked)
        else:
            (class_logits,) = self.run("ner_classifier", spans=pooled)
        return Mentions(
            tokens, spans, first, stop, name_tokens, vectors, softmax(class_logits), asked, respelled
        )

    def classify_marked(self, text: str, spans: Sequence[tuple[int, int]]) -> Array:
        """Class probabilities from a separate classifier alone."""
        tokens = self.tokenizer.read(text)
        ranges = zip(*tokens.covering(*np.array(spans).T), strict=True)
        windows = [marked_window(tokens, first, stop, self.settings) for first, stop in ranges]
        return softmax(self._read_each("ner_classifier", windows))

    def guess_classes(self, entity_tokens: Array) -> Array:
        """Class probabilities for entities that no rule could class."""
        return softmax(self.run("name_classifier", tokens=entity_tokens.astype(np.int64))[0])

    def embed_entities(self, entities: Sequence[Entity], tokens: Array, classes: Array) -> Array:
        classes = classes.astype(np.int64)
        if self.settings.architecture == "window":
            return self.run("entity_encoder", tokens=tokens.astype(np.int64), classes=classes)[0]
        return self._read_each("entity_encoder", self.entity_windows(entities), classes=classes)

    def entity_windows(self, entities: Sequence[Entity]) -> list[Window]:
        # No token is nearly 16 characters long, so this cuts nothing that would be read.
        texts = [f"{e.name}: {e.description}"[: 16 * self.settings.entity_tokens] for e in entities]
        return [entity_window(ids, self.settings) for ids in self.tokenizer.ids(texts)]

    def _read_each(self, network: str, windows: Sequence[Window], **per_window: Array) -> Array:
        """One output row for each window."""
        batches = list(batches_by_length([len(window) for window in windows], _BATCH_TOKENS[self.device]))
        outputs = [
            self.run(
                network,
                **stacked([windows[position] for position in batch]),
                **{name: values[batch] for name, values in per_window.items()},
            )[0]
            for batch in batches
        ]
        return np.concatenate(outputs)[np.argsort(np.concatenate(batches))]


def pool_spans(
    windows: Sequence[Window], encoded: Sequence[EncodedWindow], first: Array, stop: Array
) -> Array:
    """For each span, the mean state of its tokens and then that of its window."""
    topics = np.stack([window.topic for window in encoded])
    states = np.concatenate([window.states for window in encoded])
    if not len(states):  # spans were given in a text of blanks
        states = topics
    lengths = np.minimum(stop - first, MAX_MENTION_TOKENS)
    _, positions = expand_ranges(first, first + lengths)
    sums = np.add.reduceat(states[positions], np.cumsum(lengths) - lengths)
    owners = np.searchsorted([window.owned.start for window in windows], first, side="right") - 1
    return np.concatenate([sums / lengths[:, None].astype(np.float32), topics[owners]], axis=1)
