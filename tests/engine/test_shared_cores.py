import threading
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np

from nerlink.model.folder import load_model
from nerlink.model.onnx.shared_cores import SharedCores


def test_only_a_batch_that_meets_another_takes_the_second_session():
    entered, release = threading.Event(), threading.Event()

    def whole(_, inputs):
        entered.set()
        release.wait(10)
        return "whole"

    session = SharedCores(SimpleNamespace(run=whole), SimpleNamespace(run=lambda *_: "shared"))
    with ThreadPoolExecutor(1) as pool:
        first = pool.submit(session.run, None, {})
        entered.wait(10)
        assert session.run(None, {}) == "shared"
        release.set()
        assert first.result() == "whole"
    assert session.run(None, {}) == "whole"


def test_batches_that_meet_are_encoded_as_they_are_alone():
    model = load_model(device="cpu", threads=2, int8=False, overlap=True)
    assert model.overlaps and not load_model(device="cpu", threads=1, overlap=True).overlaps
    windows = model.windows(model.tokenizer.read("Microsoft bought shares of Nokia. " * 30), None)
    (alone,) = model.encode(windows)
    with ThreadPoolExecutor(2) as pool:
        for (together,) in pool.map(model.encode, [windows] * 6):
            np.testing.assert_allclose(together.states, alone.states, atol=1e-4)
