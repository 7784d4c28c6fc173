"""Exact search on a GPU."""

import threading
import weakref
from collections.abc import Iterable

import faiss

from nerlink.arrays import Array

# Four million entities in float16. An update holds two versions, and an index that grows copies itself.
_MOST_BYTES = 2**31
# FAISS would set aside 1.5 GB for each index, and pin 256 MB of the host's memory.
_SCRATCH_BYTES = 256 * 2**20
_copies: "weakref.WeakSet[GpuIndex]" = weakref.WeakSet()


class GpuIndex:
    """Vectors in float16 on the first GPU. It is for searching, by any number of threads."""

    def __init__(self, width: int, blocks: Iterable[Array]) -> None:
        # Resources serve one thread at a time. An index with its own can be made or freed beside another.
        self._resources = faiss.StandardGpuResources()
        self._resources.setTempMemory(_SCRATCH_BYTES)
        self._resources.setPinnedMemory(0)
        config = faiss.GpuIndexFlatConfig()
        config.useFloat16 = True
        self._index = faiss.GpuIndexFlatIP(self._resources, width, config)
        for block in blocks:
            self._index.add(block)
        self.ntotal: int = self._index.ntotal
        self._searching = threading.Lock()
        _copies.add(self)

    def search(self, queries: Array, count: int) -> tuple[Array, Array]:
        with self._searching:
            scores, positions = self._index.search(queries, count)
        return scores, positions


def fits_on(device: str, count: int, width: int) -> bool:
    """Whether so many vectors go to a GPU."""
    return device == "cuda" and 0 < 2 * count * width <= _MOST_BYTES and faiss.get_num_gpus() > 0


def gpu_index_count() -> int:
    """How many indexes of this process are on the GPU now."""
    return len(_copies)
