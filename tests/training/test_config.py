import re
from pathlib import Path

import pytest

from nerlink.errors import InputError
from nerlink_training.config import Config, read_config, read_recipe
from nerlink_training.ranking.recipe import RankerRecipe

RECIPES = sorted((Path(__file__).parents[2] / "recipes").glob("*.yaml"))
RECIPE = """\
entities: data.jsonl
sources:
  news:
    path: data.jsonl
dev:
  - path: data.jsonl
stages:
  - name: first
    mix: {news: 1}
"""


@pytest.fixture
def read(tmp_path):
    def read_text(text: str) -> Config:
        (tmp_path / "data.jsonl").touch()
        (tmp_path / "recipe.yaml").write_text(text, encoding="utf-8")
        return read_config(tmp_path / "recipe.yaml")

    return read_text


@pytest.mark.parametrize(
    ("text", "line", "message"),
    [
        ("", 1, "the recipe"),
        (RECIPE + "   epochs: 2\n", 10, "expected"),
        (RECIPE + "sheet: Plants\nencoding: ansi-ish\n", 11, "is no known encoding"),
        (RECIPE + "    epochs: 0\n", 10, "stages.0.epochs"),
        (RECIPE + "    epoch: 2\n", 10, "stages.0.epoch: there is no such setting"),
        (RECIPE + "fold_stage: {name: each, mix: {news: 1}}\n", 10, "no source is `folded`"),
        (RECIPE.replace("data.jsonl\ndev", "data.jsonl\n    folded: true\ndev"), 5, "needs a `fold_stage`"),
        (
            RECIPE.replace("data.jsonl\ndev", "data.jsonl\n    folded: true\ndev")
            + "fold_stage: {name: each, mix: {news: 1}}\nranker: {mix: {news: 1}}\n",
            10,
            "move it to `fold_stage`",
        ),
        (RECIPE.replace("stages", "stage"), 7, "stage: there is no such setting"),
        (RECIPE.replace("    mix: {news: 1}\n", ""), 8, "stages.0.mix"),
        (RECIPE.replace("    path: data", "    path: lost"), 4, "there is no file"),
        (RECIPE.replace("- path: data", "- path: $NOT_SET/data"), 6, "set the environment variable $NOT_SET"),
        (RECIPE.replace("{news", "{wiki"), 9, "stages.0.mix.wiki: it is not among the sources"),
        (RECIPE + "ranker:\n  mix: {wiki: 1}\n", 11, "not among the sources"),
        (RECIPE + "ranker:\n  mix: {news: 1}\n", 3, "`held_out` share"),
        (RECIPE + "model: {architecture: marked}\n", 10, "needs `classifier: separate`"),
        (
            RECIPE + "model: {architecture: marked, classifier: separate}\nranker: {mix: {}}\n",
            11,
            "by cosine",
        ),
        (RECIPE + "model:\n  classes: [drug, DRUG]\n", 11, "each once"),
        (RECIPE + "linking: names\n", 10, "linking: there is no such setting"),
        (RECIPE + "init: default\nencoder: other\n", 11, "brings its own"),
    ],
    ids=lambda value: "" if "\n" in str(value) else None,
)
def test_an_error_gives_the_file_and_the_line(read, text, line, message):
    with pytest.raises(InputError, match=rf"recipe\.yaml:{line}: .*{re.escape(message)}"):
        read(text)


def test_paths_are_relative_to_the_recipe_or_to_a_variable(read, tmp_path, monkeypatch):
    monkeypatch.setenv("CORPORA", str(tmp_path))
    (tmp_path / "bert").mkdir()
    config = read(RECIPE.replace("- path: ", "- path: $CORPORA/") + "encoder: bert\n")
    assert config.entities == config.dev[0].path == (tmp_path / "data.jsonl").resolve()
    assert Path(config.encoder) == (tmp_path / "bert").resolve()
    assert read(RECIPE + "encoder: maker/bert\n").encoder == "maker/bert"


def test_words_that_yaml_reads_oddly_mean_what_they_say(read):
    config = read(RECIPE + "    learning_rate: 1e-5\ntechniques: {decoding: off}\n")
    assert (config.stages[0].learning_rate, config.techniques.decoding) == (1e-5, "off")


@pytest.mark.parametrize("recipe", RECIPES, ids=lambda path: path.name)
def test_the_committed_recipes_parse(recipe, tmp_path, monkeypatch):
    monkeypatch.setenv("NERLINK_DATA", str(tmp_path))
    for name in re.findall(r"\$NERLINK_[A-Z]+/([\w./-]+)", recipe.read_text(encoding="utf-8")):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    if recipe.name == "ranker.yaml":
        monkeypatch.setenv("NERLINK_SIMULATED", str(tmp_path))
        assert read_recipe(recipe, RankerRecipe).lessons
        return
    architecture = "marked" if recipe.name.startswith("paper") else "window"
    assert read_config(recipe).model.architecture == architecture
