"""Measures a model on dev documents, and chooses its thresholds there."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from nerlink.arrays import Array
from nerlink.kb.store import KnowledgeBase
from nerlink.linking.text import link_text
from nerlink.model.mentions import Mentions
from nerlink.model.model import EncodedText, EncodedWindow, Model
from nerlink.model.spans import decode_spans
from nerlink.model.tokens import Tokens
from nerlink.model.windows import Window
from nerlink.results import Mention
from nerlink_training.examples import IGNORED, Example

_MENTION_THRESHOLDS = (0.3, 0.4, 0.5, 0.6, 0.7)
_CONFIDENCES = tuple(step / 20 for step in range(15))
_NOISE = 20.0
"""Over the root of the number of labels: the gain in F1 points that chance may give."""


@dataclass(frozen=True)
class Reading:
    """A text after the encoder, so that it can be ranked many times."""

    example: Example
    tokens: Tokens
    windows: list[Window]
    encoded: list[EncodedWindow]

    @property
    def text(self) -> EncodedText:
        return EncodedText(self.tokens, self.windows, self.encoded)

    def mentions(self, model: Model) -> Mentions:
        return model.read_mentions(self.tokens, self.windows, self.encoded, self.example.spans)


def read_examples(model: Model, examples: Sequence[Example]) -> Iterator[Reading]:
    for example in examples:
        tokens = model.tokenizer.read(example.text)
        needs_windows = model.settings.finds_mentions or model.settings.architecture == "window"
        windows = model.windows(tokens, None) if needs_windows else []
        yield Reading(example, tokens, windows, model.encode(windows))


def dev_scores(model: Model, kb: KnowledgeBase, readings: Sequence[Reading]) -> dict[str, float]:
    """In percent: accuracy on given mentions, class accuracy and span F1, where the labels allow each."""
    options = replace(model.settings.defaults, min_confidence=0)
    links, classes = [], []
    for reading in readings:
        example = reading.example
        answers = link_text(model, kb, reading.text, example.spans, options)
        links += (_rows(answers, kb) == example.rows)[example.rows >= 0].tolist()
        predicted = np.array([kb.class_names.index(answer.predicted_class) for answer in answers])
        classes += (predicted == example.classes)[example.classes != IGNORED].tolist()
    scores = {
        name: 100 * float(np.mean(hits)) for name, hits in (("links", links), ("classes", classes)) if hits
    }
    if marked := _for_detection(model, readings):
        scores["spans"] = _span_f1(marked, model.settings.mention_threshold)
    return scores


def choose_thresholds(
    model: Model, kb: KnowledgeBase, readings: Sequence[Reading]
) -> tuple[Model, float | None]:
    """The model with thresholds chosen by span F1 and then link F1; and that link F1."""
    marked = _for_detection(model, readings)
    if not marked:
        return model, None
    threshold = nearest_good_threshold(
        model.settings.mention_threshold,
        _MENTION_THRESHOLDS,
        lambda value: _span_f1(marked, value),
        sum(len(reading.example.names) for reading in marked),
    )
    model = replace(model, settings=model.settings.model_copy(update={"mention_threshold": threshold}))
    options = replace(model.settings.defaults, min_confidence=0)
    outcomes, gold_count = [], 0
    for reading in marked:
        gold = dict(zip(reading.example.spans, reading.example.rows.tolist(), strict=True))
        gold_count += sum(row >= 0 for row in gold.values())
        answers = link_text(model, kb, reading.text, None, options)
        for answer, row in zip(answers, _rows(answers, kb), strict=True):
            if answer.entity:
                outcomes.append((answer.confidence, gold.get((answer.start, answer.end)) == row))
    if not outcomes or not gold_count:
        return model, None
    confidences, right = np.array(outcomes).T

    def link_f1(least: float) -> float:
        return _f1(right[confidences >= least].sum(), (confidences >= least).sum(), gold_count)

    current = model.settings.defaults.min_confidence or 0
    least = nearest_good_threshold(current, _CONFIDENCES, link_f1, gold_count)
    defaults = replace(model.settings.defaults, min_confidence=least)
    return replace(model, settings=model.settings.model_copy(update={"defaults": defaults})), link_f1(least)


def nearest_good_threshold(
    current: float, choices: Sequence[float], f1_at: Callable[[float], float], label_count: int
) -> float:
    """The nearest to `current` that is as good as the best, for all that so many labels can tell."""
    scores = {value: f1_at(value) for value in (current, *choices)}
    enough = max(scores.values()) - _NOISE / math.sqrt(max(label_count, 1))
    return min((value for value in scores if scores[value] >= enough), key=lambda value: abs(value - current))


def _for_detection(model: Model, readings: Sequence[Reading]) -> list[Reading]:
    return [
        reading for reading in readings if reading.example.is_fully_marked and model.settings.finds_mentions
    ]


def _rows(answers: Sequence[Mention], kb: KnowledgeBase) -> Array:
    return kb.catalogue.records.rows_of([answer.entity.id if answer.entity else "" for answer in answers])


def _span_f1(readings: Sequence[Reading], threshold: float) -> float:
    right = predicted = gold = 0
    for reading in readings:
        tags = np.concatenate([window.tags for window in reading.encoded])
        found, names = set(decode_spans(reading.tokens, tags, threshold)), set(reading.example.names)
        right, predicted, gold = right + len(found & names), predicted + len(found), gold + len(names)
    return _f1(right, predicted, gold)


def _f1(right: float, predicted: float, gold: float) -> float:
    return float(200 * right / max(predicted + gold, 1))
