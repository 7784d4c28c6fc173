"""A text after the encoder, and the interface through which networks are run."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol, runtime_checkable

from nerlink.arrays import Array
from nerlink.errors import NerlinkError
from nerlink.kernels import run
from nerlink.model.tokens import Tokens
from nerlink.model.windows import Window

BATCH_TOKENS = {"cpu": 1024, "cuda": 16384}
PACKED_TOKENS = 4096


class Networks(Protocol):
    """ONNX Runtime when serving, PyTorch when training."""

    @property
    def device(self) -> str: ...

    def run(self, network: str, **inputs: Array) -> Sequence[Array]: ...


PackedEncoder = Callable[..., tuple[Array, Array]]
"""Takes a graph's inputs for windows that lie end to end, with their `lengths` in place of a mask.

It gives a state and the tags' logits for each token.
"""


class StateKeeper(Protocol):
    """Has the states of a batch, as rows."""

    def sums(self, starts: Array, stops: Array) -> Array:
        """Of each range of rows. None is empty."""


HoldingEncoder = Callable[[Mapping[str, Array]], tuple[StateKeeper, Array]]
"""Takes a graph's inputs, and gives the tags' logits. The states stay on the device."""


@dataclass(frozen=True)
class HeldStates:
    """Some of a keeper's rows."""

    keeper: StateKeeper
    start: int
    count: int

    def __len__(self) -> int:
        return self.count

    def __deepcopy__(self, _: object) -> "HeldStates":
        return self


@runtime_checkable
class ServingNetworks(Networks, Protocol):
    @property
    def precision(self) -> str: ...

    def packed(self, network: str) -> PackedEncoder | None:
        """What runs in place of that graph, if anything."""

    def open(self, network: str) -> None:
        """Now, and not at its first run. Other threads go on meanwhile."""

    def holding(self, network: str) -> HoldingEncoder | None:
        """For a window encoder on a GPU."""


def packed_encoder(networks: Networks, network: str) -> PackedEncoder | None:
    return networks.packed(network) if isinstance(networks, ServingNetworks) else None


def run_checked(networks: Networks, network: str, **inputs: Array) -> Sequence[Array]:
    return checked(network, networks.run(network, **inputs))


def checked(network: str, outputs: Sequence[Array]) -> Sequence[Array]:
    if not all(run("are_finite", output.size, output) for output in outputs):
        raise NerlinkError(f"the model's {network} gave values that are not numbers")
    return outputs


@dataclass(frozen=True)
class EncodedWindow:
    states: Array | HeldStates
    """Of the tokens that the window owns. In a text of blanks, of the opening token."""
    tags: Array
    topic: Array
    """The mean state of the whole window."""


@dataclass(frozen=True)
class EncodedText:
    tokens: Tokens
    windows: Sequence[Window]
    encoded: Sequence[EncodedWindow]
