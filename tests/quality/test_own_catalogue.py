"""A catalogue with no labels, counts or classes, linked with no training and no flags."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nerlink import Linker, LinkOptions
from nerlink.kb.candidate_sets import vocabulary_of
from nerlink_cli.main import main

CATALOGUE = """\
id,name,description,aliases,price
0071,Voltix XR-200 Wall Charger,A 65 W charger for laptops and phones,,29
0072,Voltix XR-300 Wall Charger,A 100 W charger for laptops,,39
0073,Voltix XR-200 Cable,A braided USB-C lead two metres long,,9
0074,Tarnwick Duo Wireless Charger,A charging pad for two phones,,45
0075,Tarnwick Solo Wireless Charger,A charging pad for one phone,,25
0076,Heron,An electric kettle with a steel lid,,30
0077,Heron,A folding bicycle with seven gears,,400
0078,Café Crème Espresso Machine,Makes espresso and steams milk,,200
0079,Internal Tools,The department that runs our software,IT,
0080,Cable Assembly Tester,Finds breaks in network cables,CAT,120
0081,PowerBank 10000,A pocket battery,,20
0082,Orbit 14,A smartphone,,600
0083,Drive,Cloud storage for teams,,5
0084,Toaster,A steel toaster with two slots,,22
0085,Maria Lopez,Account manager for Spain,,
0086,Acme Corp.,A supplier of anvils,,
0087,Wireless Mouse,A mouse with three buttons,,12
0088,Pump seal,Spare part,4711-0815,3
0089,Nimbus S24,A tablet,,300
0090,Nimbus S24+,A larger tablet,,350
0091,Solid State Drive 2TB,Internal storage,SSD,99
0092,Best Buy,An American retailer of electronics,,
0093,Zephyrine,A standing fan,,40
0094,Meridian,A bank that gives loans to farms,,
0095,Meridian,A record label for jazz albums,,
0096,Switzerland,A country in Europe,,
0097,Kestrel Glide 3S,A gaming mouse,,50
0098,Durolite AA Batteries,Alkaline cells,,6
0099,Ibuprofen 400 mg tablets,A pain reliever,,4
0100,Prednisone,A corticosteroid,,9
0101,"Voltix Battery Pack 20,000 mAh",A large spare battery,,35
VX-88412,Voltix Travel Adapter,A plug for abroad,,15
"""
KNOWN_FAULT = pytest.mark.xfail(reason="the packaged ranker gets this wrong", strict=True)
LABELS = '{"text": "the brick is hot", "mentions": [{"start": 4, "end": 9, "entity": "0072"}]}\n'


def built(folder, *flags):
    (folder / "products.csv").write_text(CATALOGUE, encoding="utf-8")
    flags = ["--column", "show=price", *flags]
    assert main(["kb", "build", str(folder / "products.csv"), "--out", str(folder / "kb"), *flags]) == 0
    return Linker.load(kb=folder / "kb")


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    return built(tmp_path_factory.mktemp("shop"))


def links(linker, text, **options):
    return [(m.text, m.entity.id) for m in linker.link(text, options=LinkOptions(**options)) if m.entity]


def given_link(linker, text, name, **options):
    start = text.index(name)
    (mention,) = linker.link(text, [(start, start + len(name))], LinkOptions(**options))
    return mention


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("😀 my xr200 charger stopped working", [("xr200 charger", "0071")]),
        ("The XR 300 gets hot.", [("XR 300", "0072")]),
        ("I need a new xr\u2011200 cable.", [("xr\u2011200 cable", "0073")]),
        ("voltix xr-200 wall chrager is dead", [("voltix xr-200 wall chrager", "0071")]),
        ("my tarnwick duo will not charge", [("tarnwick duo", "0074")]),
        ("my tarnwik solo wireless charger", [("tarnwik solo wireless charger", "0075")]),
        ("my cafe creme espresso machine leaks", [("cafe creme espresso machine", "0078")]),
        ("the CAFÉ-CRÈME is leaking", [("CAFÉ-CRÈME", "0078")]),
        ("two power bank 10000 came", [("power bank 10000", "0081")]),
        ("the toasters burn the bread", [("toasters", "0084")]),
        ("order part 47110815 or 4711 0815", [("47110815", "0088"), ("4711 0815", "0088")]),
        ("I took ibuprofen 400mg twice.", [("ibuprofen 400mg", "0099")]),
        ("my voltix battery pack 20000mah", [("voltix battery pack 20000mah", "0101")]),
        ("Item VX-88412 arrived broken.", [("VX-88412", "VX-88412")]),
        ("the ssd failed", [("ssd", "0091")]),
        ("The Zephrine's blade rattles.", [("Zephrine", "0093")]),
        pytest.param(
            "Nimbus S24+ or nimbus s24?", [("Nimbus S24+", "0090"), ("nimbus s24", "0089")], marks=KNOWN_FAULT
        ),
        (
            "Maria Lopez called. Lopez wants a refund from Acme.",
            [("Maria Lopez", "0085"), ("Lopez", "0085"), ("Acme", "0086")],
        ),
        (
            "The Cable Assembly Tester (CT) broke. CT again.",
            [("Cable Assembly Tester", "0080"), ("CT", "0080"), ("CT", "0080")],
        ),
    ],
)
def test_names_are_found_as_people_type_them(shop, text, expected):
    assert links(shop, text) == expected


@pytest.mark.parametrize(
    "name",
    [
        *("XR-400", "XR-2000", "XR-20", "XR-200B", "RX-200", "XR-200-5", "XR-200.5", "xr400 charger"),
        *("Voltix XR-400 Wall Charger", "Voltix XS-200 Wall Charger", "Orbit 15", "Nimbus S25", "4711-0816"),
    ],
)
def test_another_model_is_never_taken(shop, name):
    text = f"My {name} will not start."
    assert links(shop, text) == []
    assert given_link(shop, text, name).entity is None


@pytest.mark.parametrize(
    "name",
    [
        "Kestrel Glide 3",
        "Orbit 14 Pro",
        "Nimbus S24 Ultra",
        "Durolite AAA Batteries",
        "prednisolone",
        "XR-200 Car Charger",
    ],
)
def test_nor_is_a_sister_product(shop, name):
    text = f"My {name} will not do."
    assert links(shop, text) == []
    assert given_link(shop, text, name).entity is None


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Please fix IT NOW", []),
        ("it is broken, ask IT about it. It was the cat.", [("IT", "0079")]),
        ("The CAT shows no signal. Cat hair is in it.", [("CAT", "0080")]),
        pytest.param("PLEASE FIX IT NOW, MY CAT IS SAD", [], marks=KNOWN_FAULT),
        ("I had to drive home. We keep the files in Drive.", [("Drive", "0083")]),
        ("it was the best buy I ever made. I got it at Best Buy.", [("Best Buy", "0092")]),
        ("I saw a heron by the lake.", []),
        ("Maria Heron wrote from Madrid.", []),
        ("Jennifer Lopez sang.", []),
        ("charger is broken, need a cable", []),
        ("The coffee and tea (CAT) budget is gone. CAT is dear.", []),
    ],
)
def test_ordinary_words_and_other_names_are_left_alone(shop, text, expected):
    assert links(shop, text) == expected


@pytest.mark.parametrize("text", ["I have 2-XR-300 left", "both XR-300s broke", "see XR-300.it"])
def test_a_given_span_may_be_cut_out_of_a_code(shop, text):
    assert given_link(shop, text, "XR-300").entity.id == "0072"


def test_a_given_word_is_not_an_acronym_either(shop):
    assert given_link(shop, "the cat sat down", "cat").entity is None


@pytest.mark.parametrize(
    ("text", "entity"),
    [
        ("The Heron kettle leaks at the lid.", "0076"),
        ("The Heron bicycle has lost a gear.", "0077"),
        ("My Heron has lost two of its gears.", "0077"),
        ("My Heron bike has a flat tyre.", "0077"),
    ],
)
def test_the_description_decides_between_namesakes(shop, text, entity):
    assert links(shop, text) == [("Heron", entity)]
    mention = given_link(shop, text, "Heron", top_k=2)
    assert {candidate.entity.id for candidate in mention.candidates} == {"0076", "0077"}
    assert (mention.entity.id, mention.confidence > 0.8) == (entity, True)


def test_the_description_decides_between_companies_too(shop):
    assert links(shop, "Meridian refused our loan.") == [("Meridian", "0094")]
    assert links(shop, "Meridian released her first album.") == [("Meridian", "0095")]


def test_the_model_adds_what_spelling_cannot_show(shop):
    assert links(shop, "The Swiss government agreed.") == [("Swiss", "0096")]


def test_a_link_has_the_rows_other_columns_and_a_fitting_class(shop):
    (mention,) = shop.link("my xr200 charger")
    assert (mention.entity.attributes, mention.ner_class) == ({"price": "29"}, "INST")


def test_options_narrow_the_candidates(shop):
    text = "the ssd and my xr200 charger and Best Buy"
    assert [id_ for _, id_ in links(shop, text)] == ["0091", "0071", "0092"]
    assert [id_ for _, id_ in links(shop, text, candidates="aliases")] == ["0091", "0092"]
    assert [id_ for _, id_ in links(shop, text, candidates="none")] == ["0071", "0092"]
    assert [id_ for _, id_ in links(shop, text, classes=("ORG",))] == ["0092"]
    shop.add_candidate_set("few", vocabulary_of(shop.kb.tables.records.rows_of(["0091"]), shop.kb))
    assert [id_ for _, id_ in links(shop, text, candidate_set="few")] == ["0091"]


def test_labelled_text_teaches_a_name(shop, tmp_path):
    (tmp_path / "labels.jsonl").write_text(LABELS)
    taught = built(tmp_path, "--labelled", str(tmp_path / "labels.jsonl"))
    assert links(shop, "my brick hums") == []
    assert links(taught, "my brick hums") == [("brick", "0072")]


def test_an_answer_explains_itself(shop):
    (mention,) = shop.link("The Heron kettle leaks.", options=LinkOptions(explain=True))
    kettle, bicycle = (candidate.explanation for candidate in mention.candidates[:2])
    assert "name" in mention.found_by
    assert (kettle.sources[0], kettle.matched_name) == ("name", "Heron")
    assert min(kettle.parts["name"], bicycle.parts["name"]) > 0
    assert kettle.parts["description"] > bicycle.parts.get("description", 0) + 2
    assert sum(kettle.parts.values()) == pytest.approx(kettle.score)


WORDS = [
    "xr200",
    "XR-300",
    "Heron",
    "kettle",
    "IT",
    "(CT)",
    "Café",
    "e\u0301",
    "😀",
    "充电器",
    "4711",
    "+",
    "'s",
    "ß",
]
GAPS = ["", " ", "-", ". ", "\n\n", ", ", "\u00ad", "\u200d", "("]


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.lists(st.tuples(st.sampled_from(WORDS) | st.text(max_size=3), st.sampled_from(GAPS)), max_size=12))
def test_any_text_gets_ordered_exact_spans(shop, parts):
    text = "".join(word + gap for word, gap in parts)
    mentions = shop.link(text, options=LinkOptions(explain=True))
    assert all(text[m.start : m.end] == m.text != "" for m in mentions)
    assert all(a.end <= b.start for a, b in zip(mentions, mentions[1:], strict=False))  # noqa: RUF007
    spans = [(start, min(start + 3, len(text))) for start in reversed(range(len(text)))]
    assert [(m.start, m.end) for m in shop.link(text, spans)] == spans
