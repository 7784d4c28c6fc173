"""Tokens and spans point into the text exactly as it was sent."""

import itertools
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nerlink import InputError, Linker
from nerlink.model.spans import BEGIN, INSIDE, OUTSIDE, TAG_COUNT, decode_spans

PIECES = [
    "Lisbon",
    "Cafe\u0301",
    "İstanbul",
    "Straße",
    "東京",
    "서울",
    "🎉",
    "👩🏽\u200d🚀",
    "❤\ufe0f",
    "[SEP]",
]
PIECES += [" ", " ", "\r\n", "\t", "\u00a0", "\u200b", "\ufeff", "\0", "\u0301", "-", ".", "in", "x" * 120]
TEXTS = st.lists(st.sampled_from(PIECES), max_size=12).map("".join)


def names_in(model, text: str, tags: list[int] | None = None) -> list[str]:
    """With a tag for each word; by default, the whole text is tagged as one name."""
    tokens = model.tokenizer.read(text)
    by_token = np.array(tags)[tokens.begins_word.cumsum() - 1] if tags else np.full(len(tokens), INSIDE)
    return [text[start:end] for start, end in decode_spans(tokens, np.eye(TAG_COUNT)[by_token], 0.5)]


def assert_sorted_and_apart(spans: list[tuple[int, int]], text: str) -> None:
    assert all(0 <= start < end <= len(text) for start, end in spans)
    assert all(end <= start for (_, end), (start, _) in itertools.pairwise(spans))
    assert all(text[start:end] == text[start:end].strip() for start, end in spans)


@given(text=TEXTS)
def test_tokens_cover_every_letter_in_order(model, text):
    tokens = model.tokenizer.read(text)
    covered = {at for start, end in zip(tokens.starts, tokens.ends, strict=True) for at in range(start, end)}
    assert {at for at, character in enumerate(text) if character.isalnum()} <= covered <= {*range(len(text))}
    assert (np.diff(tokens.starts) >= 0).all() and (np.diff(tokens.ends) >= 0).all()


def test_a_literal_control_token_is_text(model):
    special = model.settings.special_tokens
    ids = model.tokenizer.read("[CLS] a [SEP] b [PAD] [MASK] [unused0]").ids.tolist()
    assert len(ids) > 7
    assert not {0, special.first, special.last, special.marker} & set(ids)


def test_nothing_is_truncated_or_padded(model):
    assert [len(model.tokenizer.read("word " * count)) for count in (0, 1, 2000)] == [0, 1, 2000]


def test_half_a_surrogate_pair_is_refused_with_its_offset(linker):
    with pytest.raises(InputError, match="surrogate pair at offset 3"):
        linker.link("In \ud83c Lisbon")


@settings(max_examples=150)
@given(text=TEXTS, seed=st.integers(0, 1000))
def test_any_tags_give_sorted_spans_that_split_no_accent(model, text, seed):
    tokens = model.tokenizer.read(text)
    spans = decode_spans(tokens, np.random.default_rng(seed).dirichlet([1] * TAG_COUNT, len(tokens)), 0.5)
    assert_sorted_and_apart(spans, text)
    assert not any(text[end - 1].isalpha() and text[end : end + 1] == "\u0301" for _, end in spans)


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("Cafe\u0301", ["Cafe\u0301"]),
        ("बेंगलुरु", ["बेंगलुरु"]),
        ("🎉#Zurich🎉", ["Zurich"]),
        ("Zurich👍🏽", ["Zurich"]),
        ("Zurich👩🏽\u200d🚀", ["Zurich"]),
        ("Zurich❤\ufe0f", ["Zurich"]),
        ("Zurich\r\n-", ["Zurich"]),
        ("C++", ["C++"]),
        ("Heron Inc.", ["Heron Inc."]),
        ("New\r\nYork", ["New\r\nYork"]),
        ("Oslo\r\n\r\nLima\tRome", ["Oslo", "Lima", "Rome"]),
        ("🎉 - ...", []),
    ],
)
def test_the_edges_of_a_name(model, text, names):
    assert names_in(model, text) == names


def test_tags_part_neighbouring_names(model):
    tags = [BEGIN, INSIDE, BEGIN, OUTSIDE, INSIDE]
    assert names_in(model, "Tarnwick Duo Heron and Marlow", tags) == ["Tarnwick Duo", "Heron", "Marlow"]


def test_an_endless_name_is_split_and_not_cut(model):
    text = " ".join(["Heron"] * 60)
    names = names_in(model, text)
    assert len(names) > 1 and " ".join(names) == text


@pytest.fixture(scope="module")
def eager(model, small_opened) -> Linker:
    """Takes every word for part of a name, whatever the weights."""
    eager_settings = model.settings.model_copy(update={"mention_threshold": -1})
    return Linker(replace(model, settings=eager_settings), small_opened)


def test_mentions_are_found_once_each_to_the_end_of_a_long_text(eager):
    lines = ["Oslo", "Cafe\u0301", "Nairobi"] * (eager.model.settings.window_tokens // 2)
    text = "\r\n\r\n".join(lines)
    assert len(eager.prepare(text).windows) > 1
    assert [text[mention.start : mention.end] for mention in eager.link(text)] == lines


@settings(max_examples=25)
@given(text=TEXTS)
def test_found_mentions_slice_the_text(eager, text):
    text = f"{text} Kenya {text}"
    mentions = eager.link(text)
    assert any("Kenya" in mention.text for mention in mentions)
    assert_sorted_and_apart([(mention.start, mention.end) for mention in mentions], text)
    assert all(mention.text == text[mention.start : mention.end] for mention in mentions)


@settings(max_examples=25)
@given(text=TEXTS.filter(bool), data=st.data())
def test_any_given_spans_come_back_as_given(linker, text, data):
    span = st.lists(st.integers(0, len(text)), min_size=2, max_size=2, unique=True).map(sorted)
    spans = data.draw(st.lists(span, min_size=1, max_size=5))
    mentions = linker.link(text, spans)
    assert [(m.start, m.end, m.text) for m in mentions] == [(s, e, text[s:e]) for s, e in spans]
    assert all(0 <= mention.confidence <= 1 for mention in mentions)
