"""How a KB's corrections change its answers."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nerlink import Linker, LinkOptions
from nerlink.entities import Entity
from nerlink.kb.build.whole import build_kb
from nerlink.kb.correct import correct_kb
from nerlink.kb.corrections import Correction
from nerlink.kb.folder import open_kb

ENTITIES = [
    Entity("charger", "Voltix XR-200", "A wall charger", ner_class="INST", attributes={"Shop": "a"}),
    Entity("cable", "Voltix XR-300", "A cable", ner_class="INST", attributes={"Shop": "b"}),
    Entity("jordan", "Hashemite Kingdom", "A country", ner_class="LOC"),
    Entity("berlin", "Berlin", "The capital of Germany", ner_class="LOC"),
    Entity("lisbon", "Lisbon", "The capital of Portugal", ner_class="LOC"),
    Entity("it", "Information Services", "A department", ner_class="ORG"),
    Entity("firm", "Tarnwick Holdings", "A company", ner_class="ORG"),
]
CORRECTIONS = {
    "little brick": "charger",
    "Voltix XR-300": "charger",
    "ZQ-9": "cable",
    "Jordan": "jordan",
    "IT": "it",
    "Quillfeather": "firm",
    "R&amp;D\nthing (old)": "it",
    "Berlin": "",
    "the Lisbon office": "",
}


@pytest.fixture(scope="module")
def own(model, tmp_path_factory):
    build_kb(ENTITIES, kb := tmp_path_factory.mktemp("corrected") / "kb", model, columns={"show": ["Shop"]})
    correct_kb(kb, [Correction(*pair) for pair in CORRECTIONS.items()])
    return Linker(model, open_kb(kb, model))


def corrected(mentions):
    return [(m.text, m.entity and m.entity.id) for m in mentions if "correction" in m.found_by]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("my little brick gets hot", [("little brick", "charger")]),
        ("My <b>LITTLE</b>-Brick gets hot.", [("LITTLE</b>-Brick", "charger")]),
        ("It is little. Brick is not.", []),
        ("The voltix xr300 broke.", [("voltix xr300", "charger")]),
        ("a zq9, not a ZQ-9B, nor https://shop.test/zq-9", [("zq9", "cable")]),
        ("We flew to Jordan with Michael Jordan.", [("Jordan", "jordan")]),
        ("It broke, so IT took it.", [("IT", "it")]),
        ("We paid Quillfeather Ltd in May.", [("Quillfeather Ltd", "firm")]),
        ("ask the r&d thing (old) about it", [("r&d thing (old)", "it")]),
        ("We flew from Berlin to Lisbon.", [("Berlin", None)]),
        ("She works at the Lisbon office.", [("the Lisbon office", None)]),
        ("", []),
    ],
)
def test_a_correction_holds_wherever_its_text_stands_by_itself(own, text, expected):
    assert corrected(own.link(text, options=LinkOptions(explain=True, min_confidence=0))) == expected


def test_corrections_decide_given_spans_and_no_others(own):
    text = "little brick, it, Berlin, Lisbon, Jordan"
    mentions = own.link(text, [(18, 24), (0, 12), (14, 16), (26, 32), (0, 12)], LinkOptions(min_confidence=1))
    assert [(m.entity and m.entity.id, m.confidence == 1) for m in mentions] == [
        (None, True),
        ("charger", True),
        ("it", True),
        (None, False),
        ("charger", True),
    ]


def test_a_correction_leads_the_candidates_and_shows_in_explain(own):
    (mention,) = own.link("Voltix XR-300", [(0, 13)], LinkOptions(explain=True, top_k=2, descriptions=True))
    assert [(c.entity.id, c.confidence) for c in mention.candidates] == [("charger", 1), ("cable", 0)]
    why = mention.candidates[0].explanation
    assert (mention.found_by, why.sources[0]) == (("correction", "given"), "correction")
    assert why.score == pytest.approx(sum(why.parts.values()))
    assert (mention.ner_class, mention.entity.description) == ("INST", "A wall charger")
    (plain,) = own.link("my little brick gets hot")
    assert (plain.found_by, plain.candidates, plain.entity.attributes) == ((), (), {"Shop": "a"})


def test_corrections_obey_where_and_classes(own):
    def linked(**options):
        (mention,) = own.link("Voltix XR-300", [(0, 13)], LinkOptions(min_confidence=0, top_k=9, **options))
        return mention.entity and mention.entity.id, "charger" in [c.entity.id for c in mention.candidates]

    assert linked(where={"Shop": "a"}) == linked(classes=("inst",)) == ("charger", True)
    assert linked(where={"Shop": "b"}) == ("cable", False)
    assert linked(classes=("LOC",)) == (None, False)
    assert own.link("my little brick gets hot", options=LinkOptions(where={"Shop": "b"})) == []


def test_a_text_that_one_kb_never_links_is_left_to_the_next(own, linker):
    both = Linker(linker.model, {"own": own.kb, "world": linker.kb}, LinkOptions(kbs=("own", "world")))
    mentions = both.link("We flew from Berlin to Jordan.")
    assert [(m.entity.kb, m.entity.id) for m in mentions] == [("world", "Berlin"), ("own", "jordan")]


_PIECES = [*CORRECTIONS, "Michael", "little", "brick", "Lisbon", "😀", "<br>", ".", "("]


@settings(max_examples=15)
@given(st.lists(st.lists(st.sampled_from(_PIECES), max_size=6).map(" ".join), max_size=3))
def test_corrected_mentions_are_in_order_in_their_text_and_alike_in_any_batch(own, texts):
    for text, mentions in zip(texts, own.link_many(texts), strict=True):
        assert all(text[m.start : m.end] == m.text for m in mentions)
        edges = [edge for m in mentions for edge in (m.start, m.end)]
        assert edges == sorted(edges)
        assert [(m.text, m.entity) for m in mentions] == [(m.text, m.entity) for m in own.link(text)]
