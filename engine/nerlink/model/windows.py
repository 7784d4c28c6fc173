"""Cuts token sequences into what an encoder can read."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from nerlink.arrays import Array, padded
from nerlink.model.settings import ModelSettings
from nerlink.model.tokens import CLOSE_SHAPE, OPEN_SHAPE, SPECIAL_SHAPE, Tokens

MAX_MENTION_TOKENS = 32
"""Of a longer mention, only the first tokens are pooled or marked."""


@dataclass(frozen=True)
class Window:
    ids: Array
    shapes: Array
    owned: slice
    """The document's tokens that take their reading from this window. Each token has one owner."""
    shift: int
    """A document position plus this is the position in the window."""

    def __len__(self) -> int:
        return len(self.ids)

    @property
    def owned_here(self) -> slice:
        return slice(self.owned.start + self.shift, self.owned.stop + self.shift)

    @property
    def pooled_here(self) -> slice:
        """Spans may be given in a text of blanks, and then read its opening token."""
        return self.owned_here if self.owned.stop > self.owned.start else slice(0, 1)


def cut_windows(tokens: Tokens, settings: ModelSettings) -> list[Window]:
    """Evenly sized, overlapping windows over the whole document."""
    total, overlap = len(tokens), settings.overlap_tokens
    room = settings.window_tokens - settings.lead_tokens - 3
    count = 1 if total <= settings.window_tokens - 2 else math.ceil((total - overlap) / (room - overlap))
    edges = [(total - overlap) * number // count for number in range(count + 1)]
    special = settings.special_tokens
    opening, closing = ([special.first], [SPECIAL_SHAPE]), ([special.last], [SPECIAL_SHAPE])
    windows = []
    for number in range(count):
        start, end = edges[number], edges[number + 1] + overlap
        lead = [_part(tokens, 0, settings.lead_tokens), closing] if number else []
        ids, shapes = _joined([opening, *lead, _part(tokens, start, end), closing])
        owned = slice(start + overlap // 2 if number else 0, end - (overlap + 1) // 2 if end < total else end)
        windows.append(Window(ids, shapes, owned, len(ids) - 1 - end))
    return windows


def marked_window(tokens: Tokens, first: int, stop: int, settings: ModelSettings) -> Window:
    """The mention between [E] and [/E], with its context on both sides."""
    special, context = settings.special_tokens, settings.context_tokens
    start = max(0, first - context)
    ids, shapes = _joined(
        [
            ([special.first], [SPECIAL_SHAPE]),
            _part(tokens, start, first),
            ([special.marker], [OPEN_SHAPE]),
            _part(tokens, first, min(stop, first + MAX_MENTION_TOKENS)),
            ([special.marker], [CLOSE_SHAPE]),
            _part(tokens, stop, stop + context),
            ([special.last], [SPECIAL_SHAPE]),
        ]
    )
    return Window(ids, shapes, slice(first, stop), 2 - start)


def entity_window(ids: Sequence[int], settings: ModelSettings) -> Window:
    special = settings.special_tokens
    framed = np.array([special.first, *ids[: settings.entity_tokens - 2], special.last])
    return Window(framed, np.full(len(framed), SPECIAL_SHAPE), slice(0, len(framed) - 2), 1)


def stacked(windows: Sequence[Window], length_step: int = 1) -> dict[str, Array]:
    """An encoder's inputs, padded to a multiple of `length_step`."""
    lengths = np.array([len(window) for window in windows])
    width = math.ceil(lengths.max() / length_step) * length_step
    return {
        "ids": padded([window.ids for window in windows], width),
        "shapes": padded([window.shapes for window in windows], width),
        "mask": (np.arange(width) < lengths[:, None]).astype(np.int64),
    }


def batches_by_length(lengths: Sequence[int], token_budget: int) -> Iterator[list[int]]:
    """Positions grouped so that each group pads to at most `token_budget`, and wastes little on padding."""
    batch: list[int] = []
    used = 0
    for position in sorted(range(len(lengths)), key=lengths.__getitem__):
        padded_size = (len(batch) + 1) * lengths[position]
        wasted = padded_size - used - lengths[position]
        if batch and (padded_size > token_budget or wasted > token_budget // 16):
            yield batch
            batch, used = [], 0
        batch.append(position)
        used += lengths[position]
    if batch:
        yield batch


def runs_within(lengths: Sequence[int], token_budget: int) -> Iterator[slice]:
    """Consecutive positions, grouped so that each group of several has at most `token_budget` tokens."""
    first = used = 0
    for position, length in enumerate(lengths):
        if used and used + length > token_budget:
            yield slice(first, position)
            first, used = position, 0
        used += length
    if used:
        yield slice(first, len(lengths))


_Part = tuple[Array | list[int], Array | list[int]]


def _part(tokens: Tokens, start: int, end: int) -> _Part:
    return tokens.ids[start:end], tokens.shapes[start:end]


def _joined(parts: Sequence[_Part]) -> tuple[Array, Array]:
    return np.concatenate([ids for ids, _ in parts]), np.concatenate([shapes for _, shapes in parts])
