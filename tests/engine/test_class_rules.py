import pytest

from nerlink.classes import NER4EL_CLASSES, coarse_class
from nerlink.classes.rules import rule_class


def test_classes_fold_into_four() -> None:
    assert len(set(NER4EL_CLASSES)) == 18
    assert [coarse_class(name) for name in NER4EL_CLASSES] == ["PER", "ORG", "LOC"] + ["MISC"] * 15


@pytest.mark.parametrize(
    ("description", "expected"),
    [
        ("Zorba (born 3 May 1950) is an American politician who led a party.", "PER"),
        ("Zorba is a retired film and television actor.", "PER"),
        ("Zorba was King of Ruritania.", "PER"),
        ("Zorba is a fictional character in a novel.", "PER"),
        ("Zorba is a football club playing in the second league.", "ORG"),
        ("Zorba is a radio station serving Springfield.", "ORG"),
        ("people of Ruritania", "ORG"),
        ("Zorba is a railway station in Ruritania.", "LOC"),
        ("Country in the mountains", "LOC"),
        ("Zorba is a species of frog.", "ANIM"),
        ("Zorba is a protein found in yeast.", "BIO"),
        ("Zorba is a dwarf planet.", "CEL"),
        ("A rare disorder of the blood.", "DIS"),
        ("Zorba is an annual tennis tournament held in May.", "EVE"),
        ("Zorba is a brand of beer.", "FOOD"),
        ("Wireless headphones with a long battery life", "INST"),
        ("Zorba is a 1999 comedy film starring Ann Baker.", "MEDIA"),
        ("Zorba is an operating system for phones.", "MEDIA"),
        ("Zorba is the currency of Ruritania.", "MON"),
        ("Zorba is a prime number.", "NUM"),
        ("Zorba was a tropical cyclone that struck twice.", "PHYS"),
        ("Zorba is a genus of flowering plants.", "PLANT"),
        ("Zorba is the goddess of rivers.", "SUPER"),
        ("Zorba is a public holiday.", "TIME"),
        ("Zorba was a class of destroyers.", "VEHI"),
        ("Zorba is a theory of justice.", None),
        ("Zorba is near a river.", None),
        ("A zorba is a person who dances.", None),
        ("", None),
    ],
)
def test_head_noun_of_the_description(description: str, expected: str | None) -> None:
    assert rule_class("Zorba", description, ()) == expected


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("Zorba (1999 film)", "MEDIA"),
        ("Zorba (band)", "ORG"),
        ("Zorba (season 2)", "MEDIA"),
        ("Ann Zorba (ice hockey)", "PER"),
        ("Zorba Open (tennis)", "EVE"),
        ("Zorbaville, Ohio", "LOC"),
        ("Ruritania national football team", "ORG"),
        ("Zorba Town F.C.", "ORG"),
        ("1931–32 Ruritanian football season", "EVE"),
        ("Battle of Zorba", "EVE"),
        ("USS Zorba (DD-1)", "VEHI"),
        ("Ann Hill", None),
        ("Zorba (Long Island)", None),
        ("List of Zorba Islands", None),
    ],
)
def test_title_alone(name: str, expected: str | None) -> None:
    assert rule_class(name, "", ()) == expected


def test_a_description_outranks_a_sport_in_the_title() -> None:
    assert rule_class("Zorba Rangers (baseball)", "The Zorba Rangers are a baseball team.", ()) == "ORG"


def test_types_vote_and_outrank_the_description() -> None:
    assert rule_class("Zorba", "Zorba is a band.", ["big city", "port", "business"]) == "LOC"
    assert rule_class("Zorba", "Zorba is a band.", ["city", "business"]) == "ORG"
    assert rule_class("Zorba", "", ["Genetic disease (inborn)"]) == "DIS"


@pytest.mark.parametrize("unit", ["", " ", "(", ")", " ()", ", ", "is a ", "type of ", "1999 ", " of ", "é"])
def test_odd_text_has_no_class(unit: str) -> None:
    text = unit * 100_000
    assert rule_class(text, text, [text]) is None
