from pathlib import Path

import pytest

from nerlink.classes import NER4EL_CLASSES
from nerlink.text.lexicon import noun_class
from nerlink_training.wordnet_classes import build_lexicon, choose_class, read_seeds, read_senses, spread


def test_nearest_seed_wins_then_the_first_listed() -> None:
    tree = {"plant": ["herb", "tree"], "herb": ["mint"], "food": ["herb", "mint"]}
    labels = spread({"plant": "PLANT", "food": "FOOD"}, lambda name: tree.get(name, []))
    assert (labels["herb"], labels["mint"], labels["tree"]) == ("PLANT", "FOOD", "PLANT")


def test_a_dash_stops_the_spread() -> None:
    tree = {"place": ["line"], "line": ["axis"]}
    assert spread({"place": "LOC", "line": "-"}, lambda name: tree.get(name, []))["axis"] == "-"


def test_a_noun_needs_a_dominant_class() -> None:
    assert choose_class([("ANIM", 0), ("INST", 0)]) == "ANIM"
    assert choose_class([("ANIM", 5), ("INST", 5)]) == "-"


def test_lexicon_keeps_choices_and_only_compounds_that_differ_from_their_head() -> None:
    senses = {
        "band": [("INST", 1)],
        "horse": [("ANIM", 1)],
        "wild horse": [("ANIM", 0)],
        "iron horse": [("VEHI", 0)],
        "idea": [("-", 9)],
    }
    assert build_lexicon(senses, {"band": "ORG"}) == {"band": "ORG", "horse": "ANIM", "iron horse": "VEHI"}


def test_every_class_has_a_seed() -> None:
    assert set(read_seeds().values()) == {*NER4EL_CLASSES, "-"}


def test_packaged_lexicon_follows_the_sense_choices() -> None:
    stale = [noun for noun, label in read_senses().items() if (noun_class(noun.split()) or "-") != label]
    assert not stale


@pytest.mark.parametrize("rows", ["a.n.01\tPERSON\tgloss\n", "a.n.01\tPER\tgloss\na.n.01\tORG\tgloss\n"])
def test_bad_seeds_are_refused(tmp_path: Path, monkeypatch, rows: str) -> None:
    (tmp_path / "seeds.tsv").write_text(rows, encoding="utf-8")
    monkeypatch.setattr("nerlink_training.wordnet_classes.SEEDS_FILE", tmp_path / "seeds.tsv")
    with pytest.raises(ValueError, match=r"a\.n\.01"):
        read_seeds()
