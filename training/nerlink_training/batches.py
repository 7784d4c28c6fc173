"""Groups examples into batches that need little padding."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from nerlink.model.model import Model
from nerlink.model.windows import cut_windows
from nerlink_training.config import Config
from nerlink_training.examples import Example

LENGTH_STEP = 16
"""PyTorch compiles CPU kernels for each new shape, so inputs are padded to few lengths."""

# A batch of one length would often be of one source too.
_LENGTHS_PER_BATCH = 3
_CHARS_PER_TOKEN = 4


@dataclass
class _Bundle:
    examples: list[Example] = field(default_factory=list)
    tokens: int = 0
    mentions: int = 0


def make_batches(
    examples: Sequence[Example], model: Model, config: Config, generator: np.random.Generator
) -> list[list[Example]]:
    """Shuffled batches of about `batch_tokens` tokens and at most `batch_mentions` mentions."""
    max_chars = config.batch_tokens * _CHARS_PER_TOKEN
    pieces = [piece for example in examples for piece in example.pieces(max_chars, config.batch_mentions)]
    bundles: list[_Bundle] = []
    filling: dict[int, _Bundle] = {}
    for position in generator.permutation(len(pieces)):
        piece = pieces[position]
        windows = cut_windows(model.tokenizer.read(piece.text), model.settings)
        length = math.ceil(max(map(len, windows)) / LENGTH_STEP)
        addition = _Bundle([piece], sum(map(len, windows)), len(piece.spans))
        if length not in filling or not _merge(filling[length], addition, config, 1 / _LENGTHS_PER_BATCH):
            filling[length] = addition
            bundles.append(addition)
    batches: list[_Bundle] = []
    for position in generator.permutation(len(bundles)):
        if not batches or not _merge(batches[-1], bundles[position], config, 1):
            batches.append(bundles[position])
    return [batch.examples for batch in batches]


def _merge(into: _Bundle, addition: _Bundle, config: Config, share: float) -> bool:
    """Merges if that brings the size nearer to `share` of a batch."""
    if into.tokens + addition.tokens / 2 > share * config.batch_tokens:
        return False
    if into.mentions + addition.mentions > config.batch_mentions:
        return False
    into.examples += addition.examples
    into.tokens += addition.tokens
    into.mentions += addition.mentions
    return True
