import re
from unittest.mock import Mock

import pytest
from tests.training.tiny import LEARNED, MARKED, STAGE, document, write_lines

from nerlink_cli.main import main
from nerlink_training.ablation.rows import ROWS
from nerlink_training.ablation.study import Study
from nerlink_training.encoder_training import EncoderTraining

# The linkers learn next to nothing, so that the classes have to tell the namesakes apart.
STAGES = [
    STAGE | {"name": "linker", "learns": "links", "max_steps": 1},
    LEARNED["stages"][0] | {"name": "classifier", "learns": "classes"},
]


@pytest.fixture
def ablate(world, tmp_path, monkeypatch):
    monkeypatch.setattr("nerlink_training.name_training._BATCH", 8)

    def run(*gold, flags=(), **changes) -> int:
        sources = {"news": world.source(spans="none", counts="labelled")}
        settings = LEARNED | {"model": MARKED, "sources": sources, "stages": STAGES, "ranker": None}
        arguments = [world.recipe(tmp_path / "recipe.yaml", **settings | changes), "--out", tmp_path / "out"]
        arguments += [*flags, "--gold", *(world.folder / name for name in gold)]
        return main(["ablate-classes", *map(str, arguments)])

    return run


def test_all_is_tabled_the_best_is_served_and_a_rerun_only_reads(ablate, tmp_path, capsys, monkeypatch):
    # Unordered and repeated mentions, an id that the KB lacks, and a text with nothing to link.
    odd = document("odd", "[Reed|Tom Reed] left [Brook|Old Brook] for [Atlantis|Atlantis].")
    odd["mentions"] = [*reversed(odd["mentions"]), odd["mentions"][0]]
    other = write_lines(tmp_path / "other.jsonl", [odd, document("blank", " ")])
    (tmp_path / "redirects.tsv").write_text("from\tto\nOld Brook\tAda Brook\n")
    flags = ["--redirects", tmp_path / "redirects.tsv"]

    assert ablate("dev.jsonl", "test.jsonl", other, flags=flags) == 0

    tables = (tmp_path / "out" / "tables.md").read_text(encoding="utf-8")
    assert tables in capsys.readouterr().out
    plain = re.findall(r"^\| ([^|]+) \| ([\d.]+) \| ([\d.]+) \| ([\d.]+) \|$", tables, re.MULTILINE)
    dev, test, others = ({line[0]: float(line[column]) for line in plain} for column in (1, 2, 3))
    assert list(dev) == ["most frequent candidate", *(row.label for row in ROWS), "candidate recall"]
    assert set(others.values()) == {66.7}
    assert dev["most frequent candidate"] == 75  # the two clubs and the ship are not the commonest
    assert test["CD, gold class"] == test["candidate recall"] == 100
    assert test["CD"] > test["baseline"] and test["R + NS + CG"] > test["R + NS"]
    best, served = re.search(r"Best on dev is (.+), which scores ([\d.]+) on test", tables).groups()
    assert "gold" not in best and float(served) == test[best] > test["baseline"]

    monkeypatch.setattr(EncoderTraining, "run", Mock(side_effect=RuntimeError("trained")))
    for method in ("answers", "class_accuracy", "save"):
        monkeypatch.setattr(Study, method, Mock(side_effect=RuntimeError(method)))
    assert ablate("dev.jsonl", "test.jsonl", other, flags=flags) == 0
    assert tables in capsys.readouterr().out
    with pytest.raises(RuntimeError, match="answers"):  # other labels reuse no answers
        ablate("dev.jsonl", "test.jsonl", other)


def test_one_corpus_is_too_few(ablate, capsys):
    assert ablate("dev.jsonl") == 1
    assert "a dev set and a test set" in capsys.readouterr().err


def test_a_recipe_whose_networks_learn_together_is_refused_before_it_is_trained(ablate, tmp_path, capsys):
    assert ablate("dev.jsonl", "test.jsonl", stages=[STAGE]) == 1
    assert "either `links` or `classes`" in capsys.readouterr().err
    assert not (tmp_path / "out").exists()
