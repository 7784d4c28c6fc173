"""The packaged encoders in int8."""

import random
from dataclasses import replace

import numpy as np
import pytest

from nerlink import Linker
from nerlink.errors import InputError
from nerlink.model.folder import load_model
from nerlink.model.int8.kernels import PORTABLE, fastest_kernel, usable_kernels

TEXTS = [
    "We flew from Lisbon to Oslo.",
    "Kenya and Brazil signed the accord in Geneva, Reuters reported.",
    "ANGELA MERKEL VISITS PARIS",
    "Microsoft bought shares of Nokia, and the board of Siemens met in Munich on Friday. " * 15,
    "",
]
WORDS = " ".join(TEXTS[:4]).split()[:36]


@pytest.fixture(scope="module")
def int8(linker):
    return Linker(load_model(int8=True, threads=2), linker.kb)


def states_of(model, text):
    return np.concatenate(
        [each.states for each in model.encode(model.windows(model.tokenizer.read(text), None))]
    )


def error(ours, theirs):
    return np.linalg.norm(ours - theirs) / np.linalg.norm(theirs)


def with_kernel(monkeypatch, name, **options):
    monkeypatch.setattr("nerlink.model.int8.networks.fastest_kernel", lambda: name)
    return load_model(**options)


def test_it_gives_the_links_of_float32_by_other_arithmetic(int8, exact):
    for text in TEXTS[:3]:
        ours, theirs = int8.link(text), exact.link(text)
        assert [(m.start, m.end, m.entity) for m in ours] == [(m.start, m.end, m.entity) for m in theirs]
    for text in (TEXTS[1], TEXTS[3]):
        assert 0.001 < error(states_of(int8.model, text), states_of(exact.model, text)) < 0.06
    assert (int8.info.device, int8.info.model_version) == ("cpu", exact.info.model_version)
    assert (int8.info.precision, exact.info.precision) == ("int8", "float32")


def test_it_is_the_default_unless_the_cpu_has_no_fast_kernel(linker, monkeypatch):
    assert linker.info.precision == ("float32" if fastest_kernel() == PORTABLE else "int8")
    assert with_kernel(monkeypatch, PORTABLE, small=True).precision == "float32"


@pytest.mark.parametrize("kernel", usable_kernels())
def test_every_kernel_that_this_cpu_runs_gives_the_same_states(monkeypatch, kernel):
    """Among them is that of a CPU without VNNI, whose sums of 16 bits must not overflow."""
    models = load_model(int8=True, small=True), with_kernel(monkeypatch, kernel, int8=True, small=True)
    for text in (TEXTS[1], TEXTS[3][:300]):
        theirs, ours = (states_of(model, text) for model in models)
        # The portable one rounds a product before it adds to it.
        assert error(ours, theirs) <= (0.03 if kernel == PORTABLE else 0)


def test_a_window_is_encoded_alike_in_any_batch_and_on_any_thread(int8):
    chance = random.Random(0)
    texts = [" ".join(chance.choices(WORDS, k=chance.randrange(70))) for _ in range(30)] + TEXTS
    chance.shuffle(texts)
    windows = [window for text in texts for window in int8.prepare(text).windows]
    for window, together in zip(windows, int8.encode(windows), strict=True):
        (alone,) = int8.encode([window])
        for part in ("states", "tags", "topic"):
            assert np.array_equal(getattr(alone, part), getattr(together, part))


def test_meanings_are_those_of_the_onnx_graph_in_any_batch(int8):
    chance, encoder = random.Random(0), int8.model.meaning_encoder
    names = [" ".join(chance.sample(WORDS, 1 + number % 5)) for number in range(40)]
    vectors = encoder.embed(names)
    cosines = np.vecdot(vectors, replace(encoder, open_packed=lambda: None).embed(names))
    # Where a last digit rounds one value otherwise, all later roundings differ too.
    assert cosines.mean() > 0.999 and cosines.min() > 0.99
    assert np.array_equal(encoder.embed(names[::-3]), vectors[::-3])


def test_it_is_refused_for_a_gpu():
    with pytest.raises(InputError, match="int8 is for the CPU"):
        load_model(device="cuda", int8=True)
