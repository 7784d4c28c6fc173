"""How texts are cut into words, and names keyed."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nerlink.arrays import ranks_in_groups
from nerlink.pipeline.score import best_of_each
from nerlink.text import terms
from nerlink.text.abbreviations import defined_abbreviations
from nerlink.text.english import is_ordinary
from nerlink.text.folding import folded
from nerlink.text.names import keys_of
from nerlink.text.words import HYPHEN, Words, folded_words

PARTS = ["xr", "200", "-", " ", ". ", "U.S.", "'s", "é", "e\u0301", "ß", "α", "++", "😀", "東", "\n\n", "of"]
TEXTS = st.lists(st.lists(st.sampled_from(PARTS) | st.text(max_size=2), max_size=8).map("".join), max_size=4)


def is_same(mention, name):
    words = Words.of([mention, name], as_names=True)
    return any(
        ours == theirs
        for ours, theirs in (words.keys(*words.whole), *words.loose_keys(*words.cores(*words.whole)))
    )


@pytest.mark.parametrize(
    ("mention", "name"),
    [
        ("xr200", "XR-200"),
        ("ＸＲ　２００", "XR-200"),
        ("cafe\u0301 creme", "Café Crème"),
        ("strasse", "Straße"),
        ("power banks", "PowerBank"),
        ("Addison's disease", "Addison Disease"),
        ("colour tumours", "Color Tumor"),
        ("black and decker", "Black & Decker"),
        ("jug 1,5 l", "Jug 1.5L"),
        ("47110815", "4711-0815"),
        ("TNF-α", "TNF alpha"),
        ("Baer", "Bär"),
        (".5 mg", "0.5 mg"),
        ("acute myeloid leukaemia", "Leukemia, Myeloid, Acute"),
        ("cancer of the breast", "Breast Cancers"),
        ("Norland GmbH & Co. KG", "Norland"),
    ],
)
def test_the_same_name(mention, name):
    assert is_same(mention, name)


@pytest.mark.parametrize(
    ("mention", "name"),
    [
        ("jug 15 l", "Jug 1.5L"),
        ("C", "C++"),
        ("C#", "C++"),
        (".5 mg", "5 mg"),
        ("กัน", "กิน"),
        ("net", ".NET"),
        ("Disney", "Disney+"),
    ],
)
def test_another_name(mention, name):
    assert not is_same(mention, name)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("It needs a power supply unit (PSU).", {"PSU": "power supply unit"}),
        ("They studied myotonic dystrophy (DM), too.", {"DM": "myotonic dystrophy"}),
        ("This is adrenoleukodystrophy (ALD; see below).", {"ALD": "adrenoleukodystrophy"}),
        ("We ship to Ohio (USA) and sell it (new).", {}),
        ("(AB) " * 3, {}),
    ],
)
def test_abbreviations(text, expected):
    assert {short: text[slice(*span)] for short, span in defined_abbreviations(text).items()} == expected


@pytest.mark.parametrize("text", ["XR－200", "XR\u200b-200", "சென்னை", "কলকাতা"])
def test_no_mark_or_odd_hyphen_ends_a_name(text):
    words = Words.of([text])
    assert (words.gaps[1:-1] <= HYPHEN).all() and words.ends[-1] == len(text)


def test_ordinary_words():
    assert all(map(is_ordinary, ["it", "was", "cats", "charging", "mice", "us"]))
    assert not any(map(is_ordinary, ["tarnwick", "ssd", "xr", "chrager"]))


@given(TEXTS)
def test_words_have_exact_offsets_and_do_not_depend_on_their_batch(texts):
    words = Words.of(texts, as_names=True)
    for number, text in enumerate(texts):
        alone, own = Words.of([text], as_names=True), slice(*words.bounds[number : number + 2])
        if expected := folded_words(text):
            spans = zip(words.starts[own], words.ends[own], strict=True)
            assert [folded(text[start:end]) for start, end in spans] == expected
        assert words.keys(*words.whole)[number] == alone.keys(*alone.whole)[0]
        for terms_of in (terms.name_words, terms.pairs, terms.trigrams, terms.fourgrams):
            owners, found = terms_of(words)
            assert sorted(found[owners == number]) == sorted(terms_of(alone)[1])


@given(st.lists(st.tuples(st.integers(0, 3), st.floats(width=32, allow_nan=False)), min_size=1))
def test_the_best_of_each_come_as_from_a_stable_sort(rows):
    owners, scores = map(np.array, zip(*sorted(rows, key=lambda row: row[0]), strict=True))
    sizes = np.array([0, 1, 3, 99])
    expected = np.lexsort((-scores, owners))[ranks_in_groups(owners) < sizes[owners]]
    assert best_of_each(owners, scores, sizes).tolist() == expected.tolist()


def test_stored_keys_stay_as_kbs_of_this_format_hold_them():
    words = Words.of(["XR-200 Lamps"])
    assert keys_of(["XR-200"]).tolist() == [6082828255129022398]
    assert [int(terms_of(words)[1].sum()) for terms_of in (terms.pairs, terms.trigrams, terms.fourgrams)] == [
        2203301132,
        702519,
        18162460534,
    ]
