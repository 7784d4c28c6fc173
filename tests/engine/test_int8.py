"""The packaged encoder in int8."""

import random

import numpy as np
import pytest

from nerlink import Linker
from nerlink.errors import InputError
from nerlink.model.folder import load_model

TEXTS = [
    "We flew from Lisbon to Oslo.",
    "Kenya and Brazil signed the accord in Geneva, Reuters reported.",
    "ANGELA MERKEL VISITS PARIS",
    "Microsoft bought shares of Nokia. " * 60,
    "",
]


@pytest.fixture(scope="module")
def int8(linker):
    return Linker(load_model(int8=True), linker.kb)


@pytest.fixture(scope="module")
def exact(linker):
    return Linker(load_model(int8=False), linker.kb)


def test_it_gives_the_links_of_float32_by_other_arithmetic(int8, exact):
    for text in TEXTS[:3]:
        ours, theirs = int8.link(text), exact.link(text)
        assert [(m.start, m.end, m.entity) for m in ours] == [(m.start, m.end, m.entity) for m in theirs]
    ours, theirs = (each.encode(each.prepare(TEXTS[1]).windows)[0].states for each in (int8, exact))
    assert 0.001 < np.linalg.norm(ours - theirs) / np.linalg.norm(theirs) < 0.15
    assert (int8.info.device, int8.info.model_version) == ("cpu", exact.info.model_version)


def test_a_window_is_encoded_alike_in_any_batch(int8):
    chance, words = random.Random(0), " ".join(TEXTS[:3]).split()
    texts = [" ".join(chance.choices(words, k=chance.randrange(40))) for _ in range(40)] + TEXTS
    windows = [window for text in texts for window in int8.prepare(text).windows]
    for window, together in zip(windows, int8.encode(windows), strict=True):
        (alone,) = int8.encode([window])
        assert np.array_equal(alone.states, together.states)


def test_it_is_refused_for_a_gpu():
    with pytest.raises(InputError, match="int8 is for the CPU"):
        load_model(device="cuda", int8=True)
