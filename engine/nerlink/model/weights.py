"""Reads a safetensors file in place, so that processes share its pages."""

import json
import mmap
import struct
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from nerlink.arrays import Array
from nerlink.model.files import SCALE_SUFFIX

_TYPES = {"I8": np.int8, "F16": np.float16, "F32": np.float32}


@dataclass(frozen=True)
class StoredTensor:
    file: str
    name: str
    dtype: str
    """As safetensors names it: I8, F16 or F32."""
    shape: tuple[int, ...]
    offset: int
    length: int


def locate_tensors(path: Path) -> dict[str, StoredTensor]:
    with path.open("rb") as file:
        (header_length,) = struct.unpack("<Q", file.read(8))
        header = json.loads(file.read(header_length))
    located = {}
    for name, entry in header.items():
        start, end = entry["data_offsets"]
        offset = 8 + header_length + start
        located[name] = StoredTensor(
            path.name, name, entry["dtype"], tuple(entry["shape"]), offset, end - start
        )
    return located


class Weights:
    def __init__(self, path: Path) -> None:
        self._tensors = locate_tensors(path)
        with path.open("rb") as file:
            self._bytes = np.frombuffer(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ), np.uint8)

    def __contains__(self, name: str) -> bool:
        return name in self._tensors

    def stored(self, name: str) -> Array:
        tensor = self._tensors[name]
        own = self._bytes[tensor.offset : tensor.offset + tensor.length]
        return own.view(_TYPES[tensor.dtype]).reshape(tensor.shape)

    def scales(self, name: str) -> Array:
        """Of an int8 matrix's rows, as a column."""
        return self.stored(name + SCALE_SUFFIX).astype(np.float32)

    def floats(self, name: str) -> Array:
        values = self.stored(name)
        return values * self.scales(name) if values.dtype == np.int8 else values.astype(np.float32)

    def table(self, name: str) -> Callable[[Array], Array]:
        """Gives a matrix's rows in float32, by their numbers."""
        values = self.stored(name)
        if values.dtype != np.int8:
            return lambda rows: values[rows].astype(np.float32)
        scales = self.scales(name)
        return lambda rows: values[rows].astype(np.float32) * scales[rows]
