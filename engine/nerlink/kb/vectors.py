"""Entity vectors, stored in int8, and the FAISS index over them."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import faiss
import numpy as np

from nerlink.arrays import Array

_EXACT_SEARCH_LIMIT = 20_000
_PROBED_LISTS = 32
_SAMPLES_PER_LIST = 40
_ADDED_AT_ONCE = 65_536


@dataclass(frozen=True)
class Vectors:
    codes: Array
    scales: Array

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, rows: Array | slice) -> Array:
        vectors: Array = self.codes[rows].astype(np.float32)
        vectors *= self.scales[rows][..., None]
        return vectors

    @classmethod
    def of(cls, batches: Iterable[Array]) -> "Vectors":
        codes, scales = [], []
        for batch in batches:
            scales.append(np.maximum(np.abs(batch).max(axis=1), 1e-9) / 127)
            codes.append(np.rint(batch / scales[-1][:, None]).astype(np.int8))
        return cls(np.concatenate(codes), np.concatenate(scales))


@dataclass(frozen=True)
class VectorIndex:
    index: Any
    rows: Array | None = None
    """The entity behind each position, where the index holds only some entities."""

    @classmethod
    def of(cls, vectors: Vectors, rows: Array | None = None) -> "VectorIndex":
        """Exact for a small KB; for a large one, inverted lists of 4-bit product codes."""
        members = np.arange(len(vectors)) if rows is None else rows
        dim = vectors.codes.shape[1]
        if len(members) <= _EXACT_SEARCH_LIMIT:
            index = faiss.IndexFlatIP(dim)
        else:
            lists = 2 * math.isqrt(len(members))
            index = faiss.index_factory(dim, f"IVF{lists},PQ{dim // 4}x4fs", faiss.METRIC_INNER_PRODUCT)
            index.cp.niter = 8
            index.nprobe = _PROBED_LISTS
            sample = np.random.default_rng(0).choice(members, lists * _SAMPLES_PER_LIST, replace=False)
            index.train(vectors[np.sort(sample)])
        for start in range(0, len(members), _ADDED_AT_ONCE):
            index.add(vectors[members[start : start + _ADDED_AT_ONCE]])
        return cls(index, rows)

    def search(self, queries: Array, count: int) -> tuple[Array, Array]:
        """The nearest entities, as (the query's position, the entity's row)."""
        # Requests already run side by side; OpenMP's threads would spin against the encoder's.
        threads = faiss.omp_get_max_threads()
        faiss.omp_set_num_threads(1)
        try:
            _, found = self.index.search(queries, count)
        finally:
            faiss.omp_set_num_threads(threads)
        # FAISS pads a short result with -1, which NumPy would read as the last entity.
        owners, columns = np.nonzero(found >= 0)
        positions = found[owners, columns]
        return owners, positions if self.rows is None else self.rows[positions]
