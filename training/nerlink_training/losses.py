"""The encoder's three losses on one batch: finding, classing and retrieving."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from nerlink.arrays import Array, expand_ranges
from nerlink.model.model import Model
from nerlink.model.readers import MarkedReader
from nerlink.model.tokens import KEYWORDS, Tokens
from nerlink.model.windows import (
    MAX_MENTION_TOKENS,
    Window,
    batches_by_length,
    cut_windows,
    marked_window,
    stacked,
)
from nerlink_training.batches import LENGTH_STEP
from nerlink_training.config import Task
from nerlink_training.examples import IGNORED, Example
from nerlink_training.negatives import Negatives
from nerlink_training.networks.linker import LinkerNetwork

_GROUP_TOKENS = {"cpu": 4096, "cuda": 32768}
# Most words are plainly no names, so the mean over words is small beside the other losses.
_TAG_WEIGHT = 8.0
_TIER_WEIGHTS = (1.0, 0.3)

SpanCache = dict[tuple[str, tuple[tuple[int, int], ...]], Tensor]
"""A frozen encoder's pooled states, by text and spans."""


@dataclass(frozen=True)
class _Text:
    example: Example
    tokens: Tokens
    first: Array
    stop: Array


@dataclass
class Losses:
    network: LinkerNetwork
    model: Model
    negatives: Negatives
    drop_descriptions: float
    cache: SpanCache | None = None
    learns: Task = "all"

    def __call__(self, examples: Sequence[Example], generator: np.random.Generator) -> dict[str, Tensor]:
        network, settings = self.network, self.model.settings
        texts = [self._tokenized(example) for example in examples]
        surfaces = [example.text[start:end] for example in examples for start, end in example.spans]
        losses: dict[str, Tensor] = {}
        pooled = torch.empty(0)
        if self.cache is not None:
            pooled = self._cached(texts, self.cache)
        elif self.model.reader.reads_spans_from_windows or (
            settings.finds_mentions and self.learns != "links"
        ):
            pooled, losses = self._read_windows(texts)
        if not surfaces:
            return losses

        marked = []
        if settings.classifier == "separate":
            spans = [
                (text.tokens, *span) for text in texts for span in zip(text.first, text.stop, strict=True)
            ]
            marked = [marked_window(*span, settings) for span in spans]
        if self.learns == "links":
            class_logits = torch.zeros(len(surfaces), 1, len(settings.classes))
        else:
            class_logits = (
                self._read_each("ner_classifier", marked).unsqueeze(1)
                if marked
                else network.graphs["ner_classifier"](pooled)
            )
            classes = np.concatenate([example.classes for example in examples])
            losses["classes"] = self._cross_entropy(class_logits, classes)

        rows = np.concatenate([example.rows for example in examples])
        linked = np.flatnonzero(rows >= 0)
        if len(linked) and self.learns != "classes":
            surfaces = [surfaces[position] for position in linked]
            names = self.model.tokenizer.name_rows(surfaces)
            if self.model.reader.reads_spans_from_windows:
                spans_by_tier = pooled[linked].unbind(dim=1)
                vectors = torch.stack(
                    [network.graphs["span_encoder"](own, network.tensor(names)) for own in spans_by_tier],
                    dim=1,
                )
            else:
                windows = [marked[position] for position in linked]
                vectors = self._read_each("mention_encoder", windows).unsqueeze(1)
            probabilities = _numpy(class_logits[linked, 0].float().softmax(dim=-1))
            hard = self.negatives.hard(surfaces, _numpy(vectors[:, 0]), probabilities)
            losses["links"] = self._retrieval(vectors, rows[linked], hard, generator)
        return losses

    def _tokenized(self, example: Example) -> _Text:
        tokens = self.model.tokenizer.read(example.text)
        return _Text(example, tokens, *tokens.covering(*np.array(example.spans, np.int64).reshape(-1, 2).T))

    def _retrieval(self, vectors: Tensor, gold: Array, hard: Array, generator: np.random.Generator) -> Tensor:
        """One softmax over distinct entities, so a repeated gold entity is never its own negative."""
        kb = self.negatives.kb
        rows = np.unique(np.concatenate([gold, hard, self.negatives.random(gold, generator)]))
        classes = kb.classes.numbers[rows].astype(np.int64)
        dropped = generator.random(len(rows)) < self.drop_descriptions
        if not isinstance(reader := self.model.reader, MarkedReader):
            tokens = kb.tables.tokens[rows].astype(np.int64)
            tokens[dropped, KEYWORDS] = 0
            entities = self.network.call("entity_encoder", tokens=tokens, classes=classes)
        else:
            records = [kb.tables.records[row] for row in rows.tolist()]
            records = [
                replace(e, description="") if drop else e for e, drop in zip(records, dropped, strict=True)
            ]
            entities = self._read_each("entity_encoder", reader.entity_windows(records), classes=classes)
        with self.network.autocast(False):
            logits = self.network.log_scale.exp() * vectors.float() @ entities.float().T
        return self._cross_entropy(logits, np.searchsorted(rows, gold))

    def _read_windows(self, texts: Sequence[_Text]) -> tuple[Tensor, dict[str, Tensor]]:
        """The spans' states in each tier, pooled as by the engine's `pool_spans`, and the tokens' losses."""
        settings = self.model.settings
        windows = [cut_windows(text.tokens, settings) for text in texts]
        flat = [window for own in windows for window in own]
        graph = self.model.reader.window_network
        # Every window's tokens go into one matrix, in which `places` finds each text's own.
        state_parts: list[Tensor] = []
        tag_parts: list[Tensor] = []
        topic_parts: list[Tensor] = []
        starts, topic_rows = np.zeros(len(flat), np.int64), np.zeros(len(flat), np.int64)
        for group in self._groups(flat):
            inputs = stacked([flat[position] for position in group], LENGTH_STEP)
            states, tags = self.network.read_tiers(graph, **inputs)
            mask = self.network.tensor(inputs["mask"])[..., None, None]
            starts[group] = sum(map(len, state_parts)) + np.arange(len(group)) * states.shape[1]
            topic_rows[group] = sum(map(len, topic_parts)) + np.arange(len(group))
            state_parts.append(states.flatten(0, 1))
            tag_parts.append(tags.flatten(0, 1))
            topic_parts.append((states * mask).sum(dim=1) / mask.sum(dim=1))
        owned = np.array([(window.owned_here.start, window.owned_here.stop) for window in flat])
        owners, places = expand_ranges(starts + owned[:, 0], starts + owned[:, 1])
        targets = np.concatenate([text.example.tags(text.tokens) for text in texts])
        losses = {"tags": _TAG_WEIGHT * self._cross_entropy(torch.cat(tag_parts)[places], targets)}
        states = torch.cat(state_parts).float()[places]
        if states.shape[1] > 1 and len(states):
            losses["imitation"] = functional.mse_loss(states[:, 1], states[:, 0].detach())

        bases = np.cumsum([0, *(len(text.tokens) for text in texts)])
        first = np.concatenate([text.first + base for text, base in zip(texts, bases, strict=False)])
        lengths = np.minimum(np.concatenate([text.stop - text.first for text in texts]), MAX_MENTION_TOKENS)
        _, positions = expand_ranges(first, first + lengths)
        means = functional.embedding_bag(
            self.network.tensor(positions),
            states.flatten(1),
            self.network.tensor(np.cumsum(lengths) - lengths),
        ).unflatten(1, states.shape[1:])
        return torch.cat([means, torch.cat(topic_parts)[topic_rows[owners[first]]]], dim=-1), losses

    def _cached(self, texts: Sequence[_Text], cache: SpanCache) -> Tensor:
        keys = [(text.example.text, tuple(text.example.spans)) for text in texts]
        new = {key: text for key, text in zip(keys, texts, strict=True) if key not in cache}
        if new:
            self.network.graphs["mention_encoder"].eval()
            with torch.no_grad():
                pooled, _ = self._read_windows(list(new.values()))
            cache.update(zip(new, pooled[:, :1].split([len(spans) for _, spans in new]), strict=True))
        return torch.cat([cache[key] for key in keys])

    def _read_each(self, graph: str, windows: Sequence[Window], **per_window: Array) -> Tensor:
        groups = self._groups(windows)
        outputs = [
            self.network.call(
                graph,
                **stacked([windows[position] for position in group], LENGTH_STEP),
                **{name: values[group] for name, values in per_window.items()},
            )
            for group in groups
        ]
        return torch.cat(outputs)[np.argsort(np.concatenate(groups))]

    def _groups(self, windows: Sequence[Window]) -> list[list[int]]:
        return list(
            batches_by_length([len(window) for window in windows], _GROUP_TOKENS[self.network.device])
        )

    def _cross_entropy(self, logits: Tensor, targets: Array) -> Tensor:
        """`logits` are by case, tier and choice."""
        totals = [
            weight * functional.cross_entropy(own.float(), self.network.tensor(targets), reduction="sum")
            for weight, own in zip(_TIER_WEIGHTS, logits.unbind(dim=1), strict=False)
        ]
        return torch.stack(totals).sum() / max(int((targets != IGNORED).sum()), 1)


def _numpy(tensor: Tensor) -> Array:
    return tensor.detach().float().cpu().numpy()
