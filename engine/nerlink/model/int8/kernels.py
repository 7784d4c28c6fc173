"""The compiled kernels, one for each kind of CPU, and the structures of transformer.h that they read."""

import ctypes
import functools
from collections.abc import Callable
from ctypes import POINTER, c_float, c_int32, c_void_p
from pathlib import Path

from nerlink.errors import NerlinkError

PORTABLE = "portable"
_FASTEST_FIRST = ("avx512_vnni", "avx_vnni", "avx2", "arm_dot", PORTABLE)
SIZE_STEP = 8
"""Every width must be a multiple of this."""


class Matrix(ctypes.Structure):
    _fields_ = (
        *((name, c_int32) for name in ("rows", "columns")),
        *((name, c_void_p) for name in ("codes", "sums", "scales", "biases")),
    )


class Norm(ctypes.Structure):
    _fields_ = (("gains", c_void_p), ("biases", c_void_p))


class Layer(ctypes.Structure):
    _fields_ = (
        *((name, Matrix) for name in ("query", "key", "value", "merge", "widen", "narrow")),
        *((name, Norm) for name in ("after_attention", "after_feed_forward")),
    )


class Transformer(ctypes.Structure):
    _fields_ = (
        *((name, c_int32) for name in ("layer_count", "heads", "tag_count", "is_centred")),
        ("epsilon", c_float),
        ("first", Norm),
        ("layers", POINTER(Layer)),
        ("exit_gains", c_void_p),
        *((name, Matrix) for name in ("exit_widen", "exit_narrow")),
        *((name, c_void_p) for name in ("tag_weights", "tag_biases")),
    )


Kernel = Callable[[Transformer, int, int, int, int], int]


@functools.cache
def usable_kernels() -> dict[str, Kernel]:
    """Those that this CPU runs, the fastest first."""
    path = Path(__file__).with_name("libint8.so")
    if not path.exists():
        raise NerlinkError(f"{path} has not been compiled; install nerlink with pip, which does that")
    library, kernels = ctypes.CDLL(str(path)), {}
    for name in _FASTEST_FIRST:
        if hasattr(library, f"runs_{name}") and library[f"runs_{name}"]():
            kernels[name] = library[f"encode_{name}"]
            kernels[name].argtypes = (POINTER(Transformer), c_void_p, c_int32, c_void_p, c_void_p)
    return dict(kernels)


def fastest_kernel() -> str:
    return next(iter(usable_kernels()))
