"""Pools the states of spans' tokens, wherever those states are."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from typing import cast

import numpy as np

from nerlink.arrays import Array, bounds_of, expand_ranges
from nerlink.kernels import run
from nerlink.model.encoded import EncodedText, EncodedWindow, HeldStates, StateKeeper
from nerlink.model.windows import MAX_MENTION_TOKENS


@dataclass(frozen=True)
class TokenSpans:
    """Ranges of one text's tokens."""

    text: EncodedText
    first: Array
    stop: Array


def pool_spans(spans: Sequence[TokenSpans]) -> Array:
    """For each span, the mean state of its tokens and then that of its window."""
    windows, first, stop = _end_to_end([each for each in spans if len(each.first)])
    stop = np.minimum(stop, first + MAX_MENTION_TOKENS)
    bounds = bounds_of([len(window.states) for window in windows])
    if first.min() < 0 or stop.max() > bounds[-1]:
        raise IndexError("a span lies outside its text's encoded windows")
    if isinstance(windows[0].states, HeldStates):
        sums = _held_sums(windows, bounds, first, stop)
    else:
        states = np.concatenate([cast("Array", window.states) for window in windows])
        sums = np.zeros((len(first), states.shape[1]), np.float32)
        run("sum_rows", states, states.shape[1], len(first), first, stop, sums)
    sums /= (stop - first).astype(np.float32)[:, None]
    topics = np.array([window.topic for window in windows])
    return np.concatenate([sums, topics[bounds.searchsorted(first, "right") - 1]], axis=1)


def _end_to_end(spans: Sequence[TokenSpans]) -> tuple[list[EncodedWindow], Array, Array]:
    """The windows that the spans touch, and the spans as ranges of those windows' states."""
    windows: list[EncodedWindow] = []
    shifts, used = [], 0
    for each in spans:
        cut = each.text.windows
        low = bisect_right(cut, each.first.min(), key=lambda window: window.owned.start) - 1
        high = bisect_left(cut, each.stop.max(), key=lambda window: window.owned.start)
        shifts.append(used - cut[low].owned.start)
        windows += (touched := each.text.encoded[low:high])
        used += sum(len(window.states) for window in touched)
    shift = np.repeat(shifts, [len(each.first) for each in spans])
    first, stop = (
        np.concatenate([each.first for each in spans]),
        np.concatenate([each.stop for each in spans]),
    )
    return windows, first + shift, stop + shift


def _held_sums(windows: Sequence[EncodedWindow], bounds: Array, first: Array, stop: Array) -> Array:
    """A span is cut where it passes into the next window, and each keeper is asked once."""
    held = [cast("HeldStates", window.states) for window in windows]
    spans, owners = expand_ranges(bounds.searchsorted(first, "right") - 1, bounds.searchsorted(stop))
    shifts = (np.array([each.start for each in held]) - bounds[:-1])[owners]
    starts = np.maximum(first[spans], bounds[owners]) + shifts
    stops = np.minimum(stop[spans], bounds[owners + 1]) + shifts
    numbers: dict[StateKeeper, int] = {}
    kept_by = np.array([numbers.setdefault(each.keeper, len(numbers)) for each in held])[owners]
    sums = np.zeros((len(first), len(windows[0].topic)), np.float32)
    for keeper, number in numbers.items():
        if (own := kept_by == number).any():
            np.add.at(sums, spans[own], keeper.sums(starts[own], stops[own]))
    return sums
