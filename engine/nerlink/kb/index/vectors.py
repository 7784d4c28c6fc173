"""Entity vectors, stored in int8, and the FAISS index over them."""

import tempfile
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import faiss
import numpy as np

from nerlink.arrays import Array
from nerlink.kb.index.compressed import Codebook, Codes, sample_size
from nerlink.kb.index.devices import GpuIndex, fits_on
from nerlink.kernels import Struct, run
from nerlink.storage.array_files import BLOCK_ROWS, ArrayFiles

_EXACT_SEARCH_LIMIT = 20_000


@dataclass(frozen=True)
class IndexNames:
    """The files of one index in a KB's folder, and of the vectors that it is for."""

    index: str
    vectors: str

    @property
    def lists(self) -> str:
        return f"{self.index}.lists"

    @property
    def codebook(self) -> str:
        return f"{self.index}.codebook"

    @property
    def codes(self) -> str:
        return f"{self.index}.rows"

    @property
    def sizes(self) -> str:
        return f"{self.index}.sizes"


ENTITY_INDEX = IndexNames("index", "vectors")
MEANING_INDEX = IndexNames("meaning_index", "tables.meanings.vectors")


@dataclass(frozen=True)
class Effort:
    """How many lists a search scans, and how many of its hits are scored again with the stored vectors."""

    lists: int
    rescored: int


def needs_lists(entity_count: int) -> bool:
    return entity_count > _EXACT_SEARCH_LIMIT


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

    def prepare(self, rows: Array) -> None:
        """Called before the kernels read these rows. Training computes some vectors only then."""

    @classmethod
    def of(cls, batches: Iterable[Array]) -> "Vectors":
        codes, scales = [], []
        for batch in batches:
            scales.append(np.maximum(np.abs(batch).max(axis=1, initial=0), 1e-9) / 127)
            codes.append(np.rint(batch / scales[-1][:, None]).astype(np.int8))
        return cls(np.concatenate(codes), np.concatenate(scales))


@dataclass(frozen=True)
class VectorIndex:
    index: Any
    rows: Array | None = None
    """The entity behind each position, where the index holds only some entities."""
    vectors: Vectors | None = None
    """To score the hits of a compressed index again. None where the index is exact."""
    projection: Array | None = None

    @classmethod
    def of(cls, vectors: Vectors, rows: Array | None = None) -> "VectorIndex":
        """Exact for a small KB; for a large one, inverted lists of 4-bit product codes."""
        members = np.arange(len(vectors)) if rows is None else rows
        if not needs_lists(len(members)):
            # A search reads every vector, so bytes make it four times as fast as floats.
            kind = faiss.ScalarQuantizer.QT_8bit
            index = faiss.IndexScalarQuantizer(vectors.codes.shape[1], kind, faiss.METRIC_INNER_PRODUCT)
            if len(members):
                index.train(floats := vectors[members])
                index.add(floats)
            else:
                index.train(np.zeros((1, index.d), np.float32))  # FAISS searches no untrained index
            return cls(index, rows)
        codebook = Codebook.trained(vectors[members[sampled_rows(len(members))]], len(members))
        with tempfile.TemporaryDirectory(prefix="nerlink-") as scratch:
            files = ArrayFiles(Path(scratch))
            for start in range(0, len(members), BLOCK_ROWS):
                files.append(
                    ENTITY_INDEX.codes, codebook.encode(vectors[members[start : start + BLOCK_ROWS]])
                )
            write_lists(files, ENTITY_INDEX, codebook)
            return _mapped_index(files, ENTITY_INDEX, vectors, rows)

    @property
    def is_exact(self) -> bool:
        return self.vectors is None

    @property
    def is_small(self) -> bool:
        """Whether a search is cheap on any device."""
        return not needs_lists(self.index.ntotal)

    @property
    def effort(self) -> Effort:
        """What a compressed index needs to find 9 in 10 of the nearest, by benchmarks/scale.py."""
        return Effort(round(6 * self.index.nlist**0.5), 256)

    def quick_effort(self, count: int) -> Effort | None:
        """Beside the aliases and the other searches, a quarter of `effort` links as well on the dev sets."""
        return None if self.is_exact else Effort(round(1.5 * self.index.nlist**0.5), max(2 * count, 64))

    def search(
        self, queries: Array, count: int, effort: Effort | None = None, groups: Array | None = None
    ) -> tuple[Array, Array]:
        """`nearest`, as (the query's position, the vector's row)."""
        found = self.nearest(queries, count, effort, groups)
        owners, columns = np.nonzero(found >= 0)
        return owners, found[owners, columns]

    def nearest(
        self, queries: Array, count: int, effort: Effort | None = None, groups: Array | None = None
    ) -> Array:
        """For each query, the rows of the nearest vectors, nearest first and filled out with -1.

        `groups` is sorted. Like queries of one group share a scan, and no query depends on another group.
        """
        if self.vectors is None:
            return self._hits(queries, count)
        effort = effort or self.effort
        scanned, scan_of = (queries, slice(None)) if groups is None else _distinct(queries, groups)
        projected = scanned if self.projection is None else scanned @ self.projection
        hits = self._hits(
            projected, max(effort.rescored, count), params=faiss.SearchParametersIVF(nprobe=effort.lists)
        )[scan_of]
        found, stored = np.empty((len(queries), count), np.int64), Struct("Vectors", self.vectors)
        run("rescore", stored, queries.shape[1], len(queries), queries, hits.shape[1], hits, count, found)
        return found

    def _hits(self, queries: Array, count: int, **options: Any) -> Array:
        # Requests already run side by side; OpenMP's threads would spin against the encoder's.
        threads = faiss.omp_get_max_threads()
        faiss.omp_set_num_threads(1)
        try:
            found: Array = self.index.search(queries, count, **options)[1]
        finally:
            faiss.omp_set_num_threads(threads)
        if self.rows is not None:
            found[found >= 0] = self.rows[found[found >= 0]]
        return found


def _distinct(queries: Array, groups: Array) -> tuple[Array, Array]:
    """The queries to scan for, and each query's scan. A repeated name has much the same vector."""
    scanned, scan_of = np.empty((2, len(queries)), np.int64)
    count = run("group_queries", len(queries), queries.shape[1], queries, groups, scanned, scan_of)
    return queries[scanned[:count]], scan_of


def open_index(files: ArrayFiles, names: IndexNames, device: str = "cpu") -> VectorIndex:
    vectors = files.map(names.vectors, Vectors)
    count, width = vectors.codes.shape
    if fits_on(device, count, width):
        return VectorIndex(
            GpuIndex(width, (vectors[at : at + BLOCK_ROWS] for at in range(0, count, BLOCK_ROWS)))
        )
    return _mapped_index(files, names, vectors) if needs_lists(count) else VectorIndex.of(vectors)


def sampled_rows(entity_count: int) -> Array:
    """Those that a codebook is trained on."""
    return np.sort(np.random.default_rng(0).choice(entity_count, sample_size(entity_count), replace=False))


def write_lists(files: ArrayFiles, names: IndexNames, codebook: Codebook) -> None:
    """Complete the index of a folder that holds each vector's codes."""
    files.append(names.codebook, codebook)
    files.append(names.sizes, codebook.write_lists(files.map(names.codes, Codes), files.folder / names.lists))


def _mapped_index(
    files: ArrayFiles, names: IndexNames, vectors: Vectors, rows: Array | None = None
) -> VectorIndex:
    codebook = files.map(names.codebook, Codebook)
    index = codebook.map_lists(files.read(names.sizes), files.folder / names.lists)
    return VectorIndex(index, rows, vectors, codebook.projection)
