"""The encoder's kernels, one for each kind of CPU."""

import functools
from collections.abc import Callable

from nerlink.kernels import lib

PORTABLE = "portable"
_FASTEST_FIRST = ("avx512_vnni", "avx_vnni", "avx2", "arm_dot", PORTABLE)
SIZE_STEP = 8
"""Every width must be a multiple of this."""


@functools.cache
def usable_kernels() -> dict[str, Callable[..., int]]:
    """Those that this CPU runs, the fastest first."""
    return {name: kernel for name in _FASTEST_FIRST if (kernel := getattr(lib, f"{name}_encoder")())}


def fastest_kernel() -> str:
    return next(iter(usable_kernels()))
