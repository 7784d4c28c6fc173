"""A model: its settings, its tokenizer and its networks, whichever library holds their weights."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from nerlink.arrays import Array, bounds_of, softmax
from nerlink.model.encoded import (
    BATCH_TOKENS,
    PACKED_TOKENS,
    EncodedWindow,
    HeldStates,
    Networks,
    PackedEncoder,
    ServingNetworks,
    checked,
    packed_encoder,
    run_checked,
)
from nerlink.model.meaning import MeaningEncoder, TokenTable
from nerlink.model.readers import READERS, Reader
from nerlink.model.settings import MEANING_ENCODER, ModelSettings
from nerlink.model.tokens import Tokenizer, Tokens
from nerlink.model.windows import Window, batches_by_length, cut_windows, runs_within, stacked


@dataclass(frozen=True)
class Model:
    settings: ModelSettings
    tokenizer: Tokenizer
    networks: Networks
    token_weights: Array
    """How rare each token is among entities; 0 for padding."""
    token_table: TokenTable | None = None
    """For the meaning encoder, if there is one."""
    version: str = "unreleased"
    vectors_version: str = "unreleased"
    """Of all that a KB's vectors depend on. Models that differ only in their ranker share their KBs."""
    folder: Path | None = None
    """None for the packaged model."""
    is_small: bool = False
    """Whether the encoder stops early. Both tiers have one version, and use the same KBs."""

    @property
    def device(self) -> str:
        return self.networks.device

    @functools.cached_property
    def precision(self) -> str:
        """Of the encoder's matrix products: `int8`, `float32` or, on a GPU, `float16`."""
        return self.networks.precision if isinstance(self.networks, ServingNetworks) else "float32"

    @functools.cached_property
    def _packed_encoder(self) -> PackedEncoder | None:
        return packed_encoder(self.networks, self.reader.window_network)

    @functools.cached_property
    def reader(self) -> Reader:
        return READERS[self.settings.architecture](self.settings, self.tokenizer, self.networks)

    @functools.cached_property
    def meaning_encoder(self) -> MeaningEncoder | None:
        return self.token_table and MeaningEncoder(
            self.settings,
            self.tokenizer,
            self.networks,
            self.token_table,
            functools.partial(packed_encoder, self.networks, MEANING_ENCODER),
        )

    def run(self, network: str, **inputs: Array) -> Sequence[Array]:
        return run_checked(self.networks, network, **inputs)

    def windows(self, tokens: Tokens, spans: Sequence[tuple[int, int]] | None) -> list[Window]:
        """What `encode` must read before the mentions are read."""
        if spans is not None and not (len(spans) and self.reader.reads_spans_from_windows):
            return []
        return cut_windows(tokens, self.settings)

    def encode(self, windows: Sequence[Window]) -> list[EncodedWindow]:
        if packed := self._packed_encoder:
            parts = runs_within([len(window) for window in windows], PACKED_TOKENS)
            return [each for part in parts for each in self._encode_packed(packed, windows[part])]
        encoded: dict[int, EncodedWindow] = {}
        for batch in batches_by_length([len(window) for window in windows], BATCH_TOKENS[self.device]):
            encoded.update(
                zip(batch, self._encode_padded([windows[position] for position in batch]), strict=True)
            )
        return [encoded[position] for position in range(len(windows))]

    def _encode_padded(self, windows: Sequence[Window]) -> list[EncodedWindow]:
        network, inputs = self.reader.window_network, stacked(windows)
        if not (isinstance(self.networks, ServingNetworks) and (holding := self.networks.holding(network))):
            states, tag_logits = self.run(network, **inputs)
            return list(map(_kept, windows, states, softmax(tag_logits)))
        keeper, tag_logits = holding(inputs)
        starts, lengths = np.arange(len(windows)) * tag_logits.shape[1], inputs["mask"].sum(axis=1)
        topics = keeper.sums(starts, starts + lengths) / lengths[:, None].astype(np.float32)
        checked(network, [topics, tag_logits])
        return [
            EncodedWindow(
                HeldStates(keeper, start + rows.start, rows.stop - rows.start), tags[window.owned_here], topic
            )
            for window, start, tags, topic in zip(
                windows, starts.tolist(), softmax(tag_logits), topics, strict=True
            )
            for rows in [window.pooled_here]
        ]

    def _encode_packed(self, encoder: PackedEncoder, windows: Sequence[Window]) -> list[EncodedWindow]:
        lengths = np.array([len(window) for window in windows])
        ids = np.concatenate([window.ids for window in windows])
        shapes = np.concatenate([window.shapes for window in windows])
        states, tag_logits = checked(self.reader.window_network, encoder(ids, shapes, lengths))
        tags, starts = softmax(tag_logits), bounds_of(lengths).tolist()
        return [_kept(window, states[at:], tags[at:]) for window, at in zip(windows, starts, strict=False)]

    def guess_classes(self, entity_tokens: Array) -> Array:
        """Class probabilities for entities that no rule could class."""
        return softmax(self.run("name_classifier", tokens=entity_tokens.astype(np.int64))[0])


def _kept(window: Window, states: Array, tags: Array) -> EncodedWindow:
    """From rows that begin with the window's."""
    topic = states[: len(window)].sum(axis=0) / len(window)
    return EncodedWindow(states[window.pooled_here], tags[window.owned_here], topic)
