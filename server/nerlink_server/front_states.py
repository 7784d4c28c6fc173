"""Token states stay on the front's device, and a lane asks for the sums over its spans."""

from dataclasses import replace
from typing import NamedTuple, cast

from nerlink.arrays import Array
from nerlink.model.encoded import EncodedWindow, HeldStates, StateKeeper
from nerlink_server.lane import ask_front
from nerlink_server.lane_messages import Sum


class _FrontKeeper(NamedTuple):
    number: int

    def sums(self, starts: Array, stops: Array) -> Array:
        return cast("Array", ask_front(Sum(self.number, starts, stops)))


def left_in_front(window: EncodedWindow, kept: list[StateKeeper]) -> EncodedWindow:
    """`window` as a lane gets it. The front holds `kept` until that lane's batch is done."""
    if not isinstance(states := window.states, HeldStates):
        return window
    if states.keeper not in kept:
        kept.append(states.keeper)
    return replace(window, states=replace(states, keeper=_FrontKeeper(kept.index(states.keeper))))
