import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nerlink.entities import Entity
from nerlink_evaluation.adapter import Adapter, CandidateTable
from nerlink_evaluation.adapter.passages import split_passages
from nerlink_evaluation.adapter.words import conll_words
from nerlink_evaluation.predictions import Prediction
from nerlink_evaluation.systems.running import DocumentFailed

quick = settings(max_examples=100, derandomize=True, deadline=None, database=None)


def pairs_of_letters(word):
    return [(word[at : at + 2], (at, min(at + 2, len(word)))) for at in range(0, len(word), 2)]


def in_characters(text):
    return [(*match.span(), "Oslo") for match in re.finditer(r"Oslo\s+Fjord", text)]


def in_tokens(*name):
    def find(tokens):
        starts = [at for at in range(len(tokens)) if tuple(tokens[at : at + len(name)]) == name]
        return [(start, start + len(name), "Oslo") for start in starts]

    return find


def test_words_are_split_as_in_conll():
    text = 'Mr. Lund said: "AT&T’s (1996-12-06) all-time high." It is in the U.S.'
    expected = 'Mr. Lund said : " AT&T ’s ( 1996-12-06 ) all-time high . " It is in the U.S.'
    assert " ".join(text[start:end] for start, end in conll_words(text)) == expected


@quick
@given(
    st.lists(
        st.sampled_from([*"\"'`’”“.,&(- \n\u00a0", "''", "...", "U.S", "cannot", "n't"]) | st.text(max_size=3)
    )
)
def test_words_cover_all_but_the_spaces(pieces):
    text = "".join(pieces)
    assert "".join(text[start:end] for start, end in conll_words(text)) == "".join(text.split())


@quick
@given(st.lists(st.integers(0, 9)), st.integers(1, 30))
def test_passages_fit_and_own_each_token_once(lengths, limit):
    passages = split_passages(lengths, limit)
    assert [token for passage in passages for token in passage.owned] == list(range(len(lengths)))
    for passage in passages:
        assert set(passage.owned) <= set(passage.read)
        assert len(passage.read) == 1 or sum(lengths[token] for token in passage.read) <= limit


@pytest.mark.parametrize(
    "adapter",
    [
        Adapter(in_characters, max_length=16),
        Adapter(in_characters, tokenize=False, max_length=16),
        Adapter(in_tokens("Oslo", "Fjord"), "words", max_length=16),
        Adapter(in_tokens("Os", "lo", "Fj", "or", "d"), "subwords", subwords=pairs_of_letters, max_length=40),
    ],
)
@quick
@given(
    st.lists(st.sampled_from(["Oslo Fjord", "(Oslo \n Fjord),", '"Oslo Fjord"', "🙂", "a b c"]), max_size=40)
)
def test_every_name_is_found_once_at_its_offsets(adapter, pieces):
    text = "  ".join(pieces)
    assert adapter(text) == [Prediction(*found) for found in in_characters(text)]


def test_without_tokenization_punctuation_hides_a_word():
    assert Adapter(in_tokens("Oslo"), "words")("In Oslo, it rains.") == [Prediction(3, 7, "Oslo")]
    assert Adapter(in_tokens("Oslo"), "words", tokenize=False)("In Oslo, it rains.") == []


@pytest.mark.parametrize("positions", ["characters", "words", "subwords"])
def test_given_spans_are_answered_in_order_even_inside_a_word(positions):
    def echo(content, spans):
        return [(start, end, "".join(content[start:end])) for start, end in spans]

    answers = Adapter(echo, positions, subwords=pairs_of_letters)("An Oslo-based (firm)", [(15, 19), (3, 7)])
    assert answers == [Prediction(15, 19, "firm"), Prediction(3, 7, "Oslo")]


def test_the_table_links_a_bare_span_or_is_handed_over(tmp_path):
    (tmp_path / "table.tsv").write_text("mention\ttitle\tcount\nBergen\tSK Brann\t2\n")
    table = CandidateTable()
    table.add_entities([Entity("Bergen", "Bergen")])
    table.add_file(tmp_path / "table.tsv")
    expected = Prediction(0, 6, "SK Brann", ("SK Brann", "Bergen"))
    assert Adapter(lambda text: [(0, 6)], candidates=table)("BERGEN") == [expected]
    rarest = Adapter(lambda text, candidates: [(0, 6, candidates(text)[-1])], candidates=table)
    assert rarest("Bergen")[0].entity == "Bergen"


@pytest.mark.parametrize("function", [lambda text: 1 / 0, lambda text: [(0, 99, "x")], lambda text: None])
def test_a_broken_function_fails_only_its_document(function):
    with pytest.raises(DocumentFailed, match="the function failed"):
        Adapter(function)("Oslo")
