"""From a recipe to links, through the commands alone."""

import json

import pytest
from safetensors import safe_open
from tests.training.tiny import ENTITIES, MARKED, RANKER, SHAPE, document, write_encoder, write_lines

from nerlink.model.folder import load_model
from nerlink_cli.main import main

GOLD = document("1", "[Reed|Tom Reed] met [Brook|Ada Brook]. " + "Nothing happened that day. " * 20)


def nerlink(*arguments) -> int:
    return main([str(argument) for argument in arguments])


@pytest.fixture
def build(world, tmp_path, capsys):
    """Trains, exports and builds a KB. Gives the arguments that link `GOLD` with them."""

    def run(**changes) -> list:
        recipe = world.recipe(tmp_path / "recipe.yaml", **changes)
        entities = changes.get("entities", world.folder / "entities.jsonl")
        model, kb = tmp_path / "model", tmp_path / "kb"
        assert nerlink("train", recipe, "--out", tmp_path / "run") == 0
        assert nerlink("export", tmp_path / "run", "--out", model) == 0
        assert nerlink("kb", "build", entities, "--model", model, "--out", kb) == 0
        printed = capsys.readouterr()
        assert "epoch 1, dev links" in printed.err and "ONNX and PyTorch agree" in printed.out
        text = write_lines(tmp_path / "text.jsonl", [GOLD])
        return ["link", "--model", model, "--kb", kb, "--input", text, "--format", "jsonl"]

    return run


@pytest.fixture
def link_given(capsys):
    def run(command: list) -> list[dict]:
        assert nerlink(*command, "--given-mentions", "--candidates", "aliases", "--min-confidence", 0) == 0
        mentions = json.loads(capsys.readouterr().out)["mentions"]
        assert [mention["entity"] for mention in mentions] == ["Tom Reed", "Ada Brook"]
        return mentions

    return run


@pytest.mark.parametrize(
    "changes",
    [
        {"model": MARKED},
        {"model": MARKED | {"shared_entity_encoder": False}},
        {"model": SHAPE | {"classifier": "separate"}, "ranker": RANKER},
    ],
    ids=["marked", "marked with its own entity encoder", "window with a separate classifier"],
)
def test_each_architecture_links(build, link_given, tmp_path, capsys, changes):
    command = build(**changes)
    link_given(command)
    assert nerlink(*command) == 0
    assert json.loads(capsys.readouterr().out)["id"] == "1"

    with safe_open(tmp_path / "model" / "weights.safetensors", "numpy") as weights:
        transformers = {name.split(".")[1] for name in weights.keys() if ".pretrained." in name}  # noqa: SIM118
    is_shared = changes["model"].get("shared_entity_encoder", True)
    assert transformers == {"mention_encoder", "ner_classifier", *([] if is_shared else ["entity_encoder"])}


def test_the_papers_setting_links_given_mentions_only(build, link_given, world, tmp_path, capsys):
    other = write_encoder(tmp_path / "other", "distilbert")
    command = build(
        model=MARKED | {"classifier_encoder": str(other)},
        sources={"news": world.source(spans="none", counts="labelled")},
        techniques={"decoding": "soft", "candidate_filter": True},
        train_token_embeddings=True,
    )
    link_given(command)
    assert nerlink(*command) != 0
    assert "given mentions only" in "".join(capsys.readouterr())


@pytest.mark.parametrize("kind", ["distilbert", "roberta"])
def test_other_encoder_families_link(build, link_given, tmp_path, kind):
    link_given(build(encoder=str(write_encoder(tmp_path / kind, kind))))
    blueprint = json.loads((tmp_path / "model" / "blueprint.json").read_bytes())
    assert blueprint["encoder"]["model_type"] == kind
    assert load_model(tmp_path / "model").settings.suits_int8  # export has compared its states with float32's


def test_a_users_own_classes_come_back_in_the_answers(build, link_given, tmp_path):
    renamed = [e | {"ner_class": "human" if e["ner_class"] == "PER" else "thing"} for e in ENTITIES]
    entities = write_lines(tmp_path / "entities.jsonl", renamed)
    command = build(entities=str(entities), model=SHAPE | {"classes": ["thing", "human"]}, ranker=RANKER)
    assert [mention["ner_class"] for mention in link_given(command)] == ["HUMAN", "HUMAN"]


def test_an_encoder_that_cannot_serve_is_refused_before_anything_is_written(world, tmp_path, capsys):
    (tmp_path / "empty").mkdir()
    roberta = str(write_encoder(tmp_path / "roberta", "roberta", positions=64))
    short = str(write_encoder(tmp_path / "short", positions=32))
    for changes, message in [
        ({"encoder": "empty"}, "cannot load the encoder"),
        ({"model": SHAPE | {"window_tokens": 128}}, "cannot read 128 tokens"),
        ({"model": MARKED | {"entity_tokens": 65}}, "cannot read 80 tokens"),
        ({"encoder": roberta}, "cannot read 64 tokens"),
        ({"model": MARKED | {"classifier_encoder": short}}, "short cannot read 64 tokens"),
        ({"model": MARKED | {"classifier_encoder": roberta}}, "another vocabulary"),
    ]:
        recipe = world.recipe(tmp_path / "recipe.yaml", **changes)
        assert nerlink("train", recipe, "--out", tmp_path / "run") == 1
        assert message in capsys.readouterr().err
        assert not (tmp_path / "run").exists()


def test_a_checkpoint_is_not_taken_for_a_model(world, capsys):
    assert nerlink("link", "Marlow", "--model", world.run) == 1
    assert "nerlink export" in capsys.readouterr().err
