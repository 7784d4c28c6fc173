"""Cases that the packaged model and the starter KB must keep getting right. They measure no accuracy."""

import pytest

from nerlink import LinkOptions
from nerlink.classes import NER4EL_CLASSES

FILLER = "The members then went through the next item on the list. "


def links(mentions):
    return [(mention.text, mention.entity.id) for mention in mentions if mention.entity]


def span_of(name, text):
    return text.index(name), text.index(name) + len(name)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            "Lisbon. Lisbon again.\tWe flew home from Lisbon.",
            [(0, 6, "Lisbon"), (8, 14, "Lisbon"), (40, 46, "Lisbon")],
        ),
        ("🎉👩🏽\u200d🚀 Cafe\u0301 opening in Zurich", [(23, 29, "Zurich")]),
        (
            "my sister moved from buenos aires to toronto last spring",
            [(21, 33, "Buenos Aires"), (37, 44, "Toronto")],
        ),
        ("TALKS BETWEEN FRANCE AND BRAZIL END WITHOUT A DEAL", [(14, 20, "France"), (25, 31, "Brazil")]),
        (
            "Tell us who wrote the WHO report for the US.",
            [(22, 25, "World Health Organization"), (41, 43, "United States")],
        ),
        ("The SEC opened an inquiry.", [(4, 7, "United States Securities and Exchange Commission")]),
        ("She joined the Bank of England in March.", [(15, 30, "Bank of England")]),
        ("The flight lands in Bombay.", [(20, 26, "Mumbai")]),
        ("Set the dial to 07 and the offset to -3.", []),
    ],
)
def test_names_are_found_and_linked(linker, text, expected):
    assert [(m.start, m.end, m.entity.id) for m in linker.link(text) if m.entity] == expected


def test_offsets_count_every_kind_of_space(linker):
    mentions = linker.link("  \r\n\r\nTalks ended.   \r\n\r\n\tNorway signed first.  Chile followed.")
    assert [(m.start, m.end, m.text) for m in mentions] == [(26, 32, "Norway"), (48, 53, "Chile")]


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("{} gave a speech yesterday.", "Barack Obama"),
        ("Who is {}?", "Elon Musk"),
        ("I love {}.", "Taylor Swift"),
        ("The physicist {} set out the laws of motion and of gravity in 1687.", "Isaac Newton"),
    ],
)
def test_a_famous_name_is_linked_when_it_stands_alone(linker, text, name):
    assert links(linker.link(text.format(name))) == [(name, name)]


def test_the_end_of_a_long_document_is_read(linker):
    text = f"The committee met in Oslo. {FILLER * 120}The last session was held in Nairobi."
    assert links(linker.link(text)) == [("Oslo", "Oslo"), ("Nairobi", "Nairobi")]


def test_given_spans_may_split_a_word(linker):
    mentions = linker.link(
        "The order came from Nokia/Ericsson and Apple Inc.", [(20, 25), (26, 34), (39, 48)]
    )
    assert [mention.entity.id for mention in mentions] == ["Nokia", "Ericsson", "Apple Inc."]


def test_a_surname_follows_the_full_name(linker):
    text = "Serena Williams reached the final. Williams had not lost a set."
    assert [entity for _, entity in links(linker.link(text))] == ["Serena Williams"] * 2


def test_a_name_outside_the_kb_has_a_class_and_no_link(linker):
    mentions = linker.link(
        "Marta Okonedo-Reyes has joined Brindlewick Logistics Ltd as its finance director."
    )
    assert [(m.text, m.ner_class, m.entity) for m in mentions] == [
        ("Marta Okonedo-Reyes", "PER", None),
        ("Brindlewick Logistics Ltd", "ORG", None),
    ]


def test_being_the_only_namesake_is_no_certainty(linker):
    plumber = "Our plumber, Isaac Newton, replaced the kitchen tap on Tuesday and sent an invoice."
    physicist = "The physicist Isaac Newton set out the laws of motion and of gravity in 1687."
    doubtful, sure = (
        linker.link(text, [span_of("Isaac Newton", text)], LinkOptions(min_confidence=0))[0]
        for text in (plumber, physicist)
    )
    assert sure.entity.id == "Isaac Newton"
    assert doubtful.confidence < sure.confidence


@pytest.mark.parametrize(
    ("text", "name", "entity"),
    [
        (
            "Japan beat Senegal 2-1 with a goal in the last minute of the match.",
            "Japan",
            "Japan national football team",
        ),
        ("We spent three weeks travelling around Japan by train.", "Japan", "Japan"),
        ("He ordered a cold Heineken and drank it on the terrace.", "Heineken", "Heineken"),
        ("Heineken reported higher profits and raised its dividend.", "Heineken", "Heineken N.V."),
        ("Mars orbits the Sun once every 687 days.", "Mars", "Mars"),
        ("The breeder keeps two Dalmatians and walks them every morning.", "Dalmatians", "Dalmatian dog"),
        ("The rock band Tesla played songs from their first album on tour.", "Tesla", "Tesla (band)"),
        ("Tesla delivered more electric cars than analysts expected.", "Tesla", "Tesla, Inc."),
    ],
)
def test_the_examples_of_ner4el(linker, text, name, entity):
    assert (name, entity) in links(linker.link(text))


CLASS_EXAMPLES = {
    "PER": ("The award went to Helena Marsh, a nurse from the north.", "Helena Marsh"),
    "ORG": ("Shares in Siemens rose after the announcement.", "Siemens"),
    "LOC": ("They rented a small flat in Porto for the winter.", "Porto"),
    "ANIM": ("A Bengal tiger was seen hunting near the village.", "Bengal tiger"),
    "BIO": ("Mutations in the BRCA2 gene raise the risk of tumours.", "BRCA2"),
    "CEL": ("Through the telescope we could see the rings of Saturn.", "Saturn"),
    "DIS": ("Her father was diagnosed with Parkinson's disease last year.", "Parkinson's disease"),
    "EVE": ("His grandfather was wounded in the Battle of Verdun.", "Battle of Verdun"),
    "FOOD": ("For dessert we shared a plate of Tiramisu.", "Tiramisu"),
    "INST": ("He took the photo with a Nikon D850 camera.", "Nikon D850"),
    "MEDIA": ("We watched Casablanca at the cinema last night.", "Casablanca"),
    "MON": ("The hotel only takes payment in Swiss francs.", "Swiss francs"),
    "NUM": ("The teacher asked us to write out Avogadro's number.", "Avogadro's number"),
    "PHYS": ("Forecasters blame the dry summer on El Niño.", "El Niño"),
    "PLANT": ("A row of Douglas fir grows along the fence.", "Douglas fir"),
    "SUPER": ("The sailors prayed to Poseidon before the voyage.", "Poseidon"),
    "TIME": ("The shop reopens on 14 February after the works.", "14 February"),
    "VEHI": ("He drove his old Ford Mustang to the coast.", "Ford Mustang"),
}


@pytest.mark.parametrize("ner_class", NER4EL_CLASSES)
def test_the_classifier_gives_every_class(linker, ner_class):
    text, name = CLASS_EXAMPLES[ner_class]
    (mention,) = linker.link(text, [span_of(name, text)])
    assert mention.predicted_class == ner_class
