"""A catalogue with no labels, counts or classes, linked with no training."""

import pytest

from nerlink import Linker, LinkOptions
from nerlink_cli.main import main

CATALOGUE = """\
id,name,description
001,Tarnwick Duo,A wireless charger for two phones
002,Tarnwick Solo,A wireless charger for one phone
003,Heron,An electric kettle with a steel lid
004,Heron,A folding bicycle with seven gears
"""


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shop")
    (folder / "products.csv").write_text(CATALOGUE)
    assert main(["kb", "build", str(folder / "products.csv"), "--out", str(folder / "kb")]) == 0
    return Linker.load(kb=folder / "kb")


def test_a_row_with_no_aliases_is_linked(shop):
    (mention,) = shop.link("My Tarnwick Duo will not charge.", [(3, 15)])
    assert mention.entity.id == "001"


@pytest.mark.parametrize(
    ("text", "ranking"),
    [
        ("The Heron kettle leaks at the lid.", ["003", "004"]),
        pytest.param(
            "The Heron bicycle has lost a gear.",
            ["004", "003"],
            marks=pytest.mark.xfail(strict=True, reason="the packaged ranker weighs descriptions too little"),
        ),
    ],
)
def test_the_description_decides_between_namesakes(shop, text, ranking):
    (mention,) = shop.link(text, [(4, 9)], LinkOptions(top_k=2))
    assert [candidate.entity.id for candidate in mention.candidates] == ranking
    assert mention.entity.id == ranking[0]


def test_the_description_weighs_between_namesakes(shop):
    def confidences(text):
        (mention,) = shop.link(text, [(4, 9)], LinkOptions(top_k=2))
        return {candidate.entity.id: candidate.confidence for candidate in mention.candidates}

    kettle, bicycle = map(
        confidences, ("The Heron kettle leaks at the lid.", "The Heron bicycle has lost a gear.")
    )
    assert set(kettle) == set(bicycle) == {"003", "004"}
    assert kettle["003"] > 0.5 > bicycle["003"]
    assert bicycle["004"] > 2 * kettle["004"]


def test_other_names_are_not_forced_into_it(shop):
    assert [mention.entity for mention in shop.link("Maria Lopez wrote from Madrid.")] == [None, None]
