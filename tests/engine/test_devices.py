"""Which indexes go to a GPU, with FAISS's GPU calls stood in for. Nothing here runs on a GPU."""

from unittest import mock

import faiss
import numpy as np
import pytest

from nerlink.kb.index.devices import GpuIndex, fits_on
from nerlink.kb.index.vectors import ENTITY_INDEX, Vectors, open_index
from nerlink.storage.array_files import ArrayFiles


@pytest.fixture
def one_gpu(monkeypatch):
    def in_float16(_, width, config):
        assert config.useFloat16 is True
        return faiss.IndexScalarQuantizer(width, faiss.ScalarQuantizer.QT_fp16, faiss.METRIC_INNER_PRODUCT)

    monkeypatch.setattr(faiss, "get_num_gpus", lambda: 1)
    monkeypatch.setattr(faiss, "StandardGpuResources", mock.Mock, raising=False)
    monkeypatch.setattr(faiss, "GpuIndexFlatConfig", mock.Mock, raising=False)
    monkeypatch.setattr(faiss, "GpuIndexFlatIP", in_float16, raising=False)


def test_a_large_kb_is_searched_exactly_in_float16(one_gpu, tmp_path):
    vectors = np.random.default_rng(0).normal(size=(70_000, 32)).astype(np.float32)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    files, rows = ArrayFiles(tmp_path), [5, 30_000, 69_999]
    files.append(ENTITY_INDEX.vectors, Vectors.of([vectors]))
    index = open_index(files, ENTITY_INDEX, "cuda")
    assert isinstance(index.index, GpuIndex) and index.is_exact and not index.is_small
    assert index.search(vectors[rows], 1)[1].tolist() == rows


def test_vectors_move_only_for_cuda_and_only_if_they_fit(one_gpu, monkeypatch):
    assert [fits_on("cuda", count, 256) for count in (0, 1, 4_000_000, 5_000_000)] == [0, 1, 1, 0]
    assert not fits_on("cpu", 1, 256)
    monkeypatch.setattr(faiss, "get_num_gpus", lambda: 0)
    assert not fits_on("cuda", 1, 256)
