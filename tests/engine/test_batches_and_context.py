import itertools

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nerlink import InputError, LimitError, Linker, LinkOptions, Request
from nerlink.limits import MAX_TEXT_CHARS

TEXTS = [
    "We flew from Lisbon to Berlin.",
    "",
    "<p>Angela Merkel met <b>Barack Obama</b>.</p>",
    Request("Paris is large.", [(0, 5)]),
    Request("Paris is large.", []),
    Request("Clinton said so later.", context="Hillary Clinton spoke first."),
    Request("Google opened in Tokyo.", options=LinkOptions(classes=("LOC",))),
    "Nothing here. " * 90 + "Then came Madrid.",
]


def links(mentions):
    return [(m.start, m.end, m.text, m.entity and m.entity.id) for m in mentions]


@pytest.fixture(scope="module")
def alone(linker):
    requests = [Request(each) if isinstance(each, str) else each for each in TEXTS]
    return [linker.link(each.text, each.spans, each.options, each.context) for each in requests]


@settings(max_examples=8)
@given(st.lists(st.integers(0, len(TEXTS) - 1), max_size=8), st.integers(1, 8))
def test_a_text_has_the_same_answer_in_any_batch(linker, alone, chosen, size):
    answers = list(linker.link_many([TEXTS[each] for each in chosen], batch_size=size))
    assert list(map(links, answers)) == [links(alone[each]) for each in chosen]
    for answer, each in zip(answers, chosen, strict=True):
        assert [m.confidence for m in answer] == pytest.approx([m.confidence for m in alone[each]], abs=1e-3)


def test_link_many_encodes_many_texts_at_once_and_reads_only_so_far_ahead(gated):
    counter = itertools.count()
    answers = gated.link_many((f"Day {day} in Lisbon." for day in counter), batch_size=5)
    assert next(answers)[-1].text == "Lisbon"
    assert ([len(batch) for batch in gated.batches], next(counter)) == ([5], 5)


def test_a_bad_text_fails_in_its_turn_or_is_answered_by_its_error(linker):
    texts = ["In Lisbon.", Request("Rome", [(0, 9)]), None, "x" * (MAX_TEXT_CHARS + 1), "In Berlin."]
    answers = list(linker.link_many(texts, return_errors=True))
    assert list(map(type, answers)) == [list, InputError, InputError, LimitError, list]
    assert answers[-1][0].entity.id == "Berlin"
    raising = linker.link_many(texts)
    assert next(raising)[0].entity.id == "Lisbon"
    with pytest.raises(InputError, match="span 1"):
        next(raising)
    with pytest.raises(InputError, match="use link for one"):
        linker.link_many("Lisbon")


def test_the_texts_before_a_failing_source_are_answered(linker):
    def source():
        yield "In Lisbon."
        raise OSError("gone")

    answers = linker.link_many(source())
    assert next(answers)[0].text == "Lisbon"
    with pytest.raises(OSError, match="gone"):
        next(answers)


@pytest.mark.parametrize("spans", [None, [(0, 7)]])
@pytest.mark.parametrize("name", ["Hillary Clinton", "Bill Clinton"])
def test_context_is_read_but_not_answered(linker, name, spans):
    mentions = linker.link("Clinton said so later.", spans, context=f"{name} spoke first.")
    assert links(mentions) == [(0, 7, "Clinton", name)]


@pytest.mark.parametrize("context", ["We met Angela", "<script>if (a", "<p>Caf&eacute;\r\n😀</p>", " \n"])
def test_offsets_are_the_texts_own_whatever_its_context(linker, context):
    text = "<b>Lisbon</b> &amp; Berlin are capitals."
    expected = [(3, 9, "Lisbon", "Lisbon"), (20, 26, "Berlin", "Berlin")]
    assert links(linker.link(text, context=context)) == expected
    assert links(linker.link(text, [(20, 26), (3, 9)], context=context)) == expected[::-1]


def test_context_is_checked_and_counts_towards_the_limit(linker: Linker):
    with pytest.raises(LimitError, match="the text and its context have 500,001 characters"):
        linker.link("x", context=" " * MAX_TEXT_CHARS)
    with pytest.raises(InputError, match="the context must be a str, not list"):
        linker.link("x", context=["a"])
    with pytest.raises(InputError, match="the context has half of a surrogate pair at offset 1"):
        linker.link("x", context="a\ud800")
