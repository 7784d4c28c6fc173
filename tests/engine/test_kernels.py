"""The kernels against plain Python, on inputs that real text seldom gives."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nerlink import Linker, LinkOptions
from nerlink.entities import Entity
from nerlink.kb.build.whole import build_kb
from nerlink.kb.index.vectors import Vectors
from nerlink.kernels import Struct, column_names, run
from nerlink.model.encoded import EncodedText
from nerlink.pipeline.describe import describe
from nerlink.pipeline.group import groups_of
from nerlink.pipeline.propose import propose
from nerlink.pipeline.read import read
from nerlink.pipeline.retrieve import retrieve
from nerlink.pipeline.score import Logits
from nerlink.pipeline.setting import Setting
from nerlink.pipeline.texts import Texts

PIECES = [
    *(
        "Harbour",
        "harbor",
        "Kettle",
        "XR-200",
        "xr200b",
        "Ltd",
        "of",
        "the",
        "and",
        "S.",
        "α",
        "東京",
        "ﷺ",
        "7",
    ),
    *(" ", " ", " ", ", ", ". ", "-", "(", ")", "\n", "\t", "'s", "+", "\0", "\u0301", "🙂"),
]
TEXTS = st.lists(st.sampled_from(PIECES), max_size=120).map("".join)


@pytest.fixture(scope="module")
def shop(model, tmp_path_factory):
    names = ["Harbour Kettle XR-200", "Power Bank Ltd", "α", "ﷺ " * 300, "7 " * 400, "+", "S. " * 200]
    rows = [Entity(f"e{number}", name, "A steel kettle from Ohio") for number, name in enumerate(names)]
    rows += [Entity(f"k{number}", "Kettle", popularity=number) for number in range(1100)]
    return Linker(model, build_kb(rows, tmp_path_factory.mktemp("shop") / "kb", model))


def columns_of(linker, text, span, entity_id):
    job = linker.prepare(text, [span])
    setting = Setting(linker.model, linker.kb, job.options)
    texts = Texts([EncodedText(job.tokens, job.windows, linker.encode(job.windows))], [job.spans])
    (group,) = groups_of(texts, read(linker.model, texts, propose(setting, texts)))
    candidates = retrieve(setting, group)
    found, pairs = describe(setting, group, candidates).of_pairs, candidates.pairs
    is_wanted = pairs.rows == linker.kb.tables.records.rows_of([entity_id])
    (row,) = found.matrix[is_wanted & (group.mentions.starts[pairs.owners] == span[0])]
    return dict(zip(found.names, row.tolist(), strict=True))


@pytest.mark.parametrize(
    ("text", "span", "entity", "expected"),
    [
        ("powerbank", (0, 9), "e1", {"name.mention_same": 1, "name.own_left_legal_form": 1}),
        ("Harbor Kettle XR-300", (0, 20), "e0", {"name.own_left_number": 1, "name.in_order": 2 / 3}),
        ("Harbour Kettle, OH", (0, 14), "e0", {"description.abbreviated_after": 1, "name.own_last": 0}),
        ("Harbour Kettle, TX", (0, 14), "e0", {"description.abbreviated_after": -0.5, "name.is_phrase": 1}),
    ],
)
def test_columns_hold_what_their_names_say(shop, text, span, entity, expected):
    columns = columns_of(shop, text, span, entity)
    assert {name: columns[name] for name in expected} == pytest.approx(expected, abs=1e-4)


def test_no_two_columns_have_one_name():
    names = [
        name for kind in ("MentionColumns", "PairColumns", "ContextColumns") for name in column_names(kind)
    ]
    assert len(set(names)) == len(names)


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.lists(TEXTS, min_size=1, max_size=3), st.sampled_from(["all", "aliases", "none"]))
def test_any_text_is_answered_alike_alone_and_in_a_batch(shop, assert_same_mentions, texts, candidates):
    options = LinkOptions(candidates=candidates, min_confidence=0, markup="none")
    for text, mentions in zip(texts, shop.link_many(texts, options), strict=True):
        assert all(
            0 <= each.confidence <= 1 and text[each.start : each.end] == each.text for each in mentions
        )
        assert_same_mentions(mentions, shop.link(text, options=options))


@settings(max_examples=40, derandomize=True, deadline=None)
@given(TEXTS.filter(bool), st.data())
def test_any_given_span_is_answered(shop, text, data):
    places = st.integers(0, len(text) - 1)
    spans = [
        (min(pair), max(pair) + 1) for pair in data.draw(st.lists(st.tuples(places, places), max_size=300))
    ]
    mentions = shop.link(text, spans, LinkOptions(top_k=32))
    assert [(each.start, each.end) for each in mentions] == spans
    assert all(sum(rival.confidence for rival in each.candidates) < 1.001 for each in mentions)


@pytest.mark.parametrize("word", ["ﷺ", "7", "S."])
def test_the_longest_names_find_themselves(shop, word):
    text = f"{word} " * (999 // (len(word) + 1))
    (mention,) = shop.link(text, [(0, len(text))], LinkOptions(top_k=32))
    assert any(rival.entity.name.startswith(word) for rival in mention.candidates)


def test_hits_are_scored_again_as_by_numpy():
    generator = np.random.default_rng(0)
    vectors, queries = Vectors.of([generator.normal(size=(500, 37))]), generator.normal(size=(9, 37))
    hits = np.stack([generator.permutation(500)[:40] for _ in queries])
    hits[0, 3:] = -1
    found = np.empty((9, 5), np.int64)
    run("rescore", Struct("Vectors", vectors), 37, 9, queries, 40, hits, 5, found)
    scores = np.where(hits >= 0, np.vecdot(vectors[hits], queries[:, None]), -np.inf)
    assert found.tolist() == np.take_along_axis(hits, np.argsort(-scores)[:, :5], axis=1).tolist()


def test_nil_shares_each_softmax_and_is_sure_where_it_is_alone():
    own, nil = Logits(np.log([3.0, 4.0, 1.0]), np.zeros(4)).probabilities(np.array([1, 1, 3]))
    assert own.tolist() == pytest.approx([3 / 8, 4 / 8, 1 / 2])
    assert nil.tolist() == pytest.approx([1, 1 / 8, 1, 1 / 2])
