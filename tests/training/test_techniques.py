"""Each switch of NER4EL's techniques, and a user's own classes."""

from dataclasses import replace

import numpy as np
import pytest
from tests.training.tiny import ENTITIES, MARKED, SHAPE, STAGE, same_weights, write_lines

from nerlink.errors import InputError
from nerlink.pipeline.describe import describe
from nerlink.pipeline.group import groups_of
from nerlink.pipeline.propose import propose
from nerlink.pipeline.read import read
from nerlink.pipeline.retrieve import retrieve
from nerlink.pipeline.setting import Setting
from nerlink.pipeline.stages import answer_groups, rank
from nerlink.pipeline.texts import Texts
from nerlink_training.checkpoint import Checkpoint
from nerlink_training.dev import read_examples
from nerlink_training.initial import initial_checkpoint
from nerlink_training.knowledge import embedded
from nerlink_training.negatives import Negatives
from nerlink_training.train import open_run

IDS = [entity["id"] for entity in ENTITIES]


@pytest.fixture
def untrained(world, tmp_path):
    """The run, model and KB of a recipe with these techniques."""

    def start(shape=SHAPE, **techniques):
        run = open_run(world.config(model=shape, techniques=techniques, random_negatives=100), tmp_path)
        model = run.checkpoint.model()
        return run, model, embedded(run.tables(with_held_out=True), run.labeller.classes, model)

    return start


def first_dev_text(run, model, kb):
    setting = Setting(model, kb, replace(model.settings.defaults, min_confidence=0))
    reading = read_examples(model, run.dev)[0]
    texts = Texts([reading.text], [reading.example.spans])
    return setting, texts, read(model, texts, propose(setting, texts))


@pytest.mark.parametrize("shape", [SHAPE, MARKED], ids=["window", "marked"])
@pytest.mark.parametrize("on", [True, False])
def test_representation_makes_an_entity_vector_depend_on_its_class(untrained, tmp_path, shape, on):
    run, _, kb = untrained(shape, representation=on)
    run.checkpoint.save(tmp_path)
    model = Checkpoint.load(tmp_path).model()
    vectors = model.reader.embed_entities(
        [kb.tables.records[0]] * 2, kb.tables.tokens[[0, 0]], np.array([0, 1])
    )
    assert np.allclose(*vectors, atol=1e-6) != on


@pytest.mark.parametrize(("on", "expected"), [(True, ["Marlow United", "Eastport Rovers"]), (False, IDS)])
def test_negative_sampling_draws_from_the_gold_class(untrained, on, expected):
    run, model, kb = untrained(negative_sampling=on)
    gold = np.array([IDS.index("Marlow United")])
    drawn = Negatives(kb, model, run.config).random(gold, np.random.default_rng(0))
    assert {IDS[row] for row in drawn} == set(expected)


@pytest.mark.parametrize(("on", "expected"), [(True, ["Marlow United", "Eastport Rovers"]), (False, IDS)])
def test_the_candidate_filter_holds_for_hard_negatives_and_is_the_default(untrained, on, expected):
    run, model, kb = untrained(candidate_filter=on)
    is_org = np.array([[name == "ORG" for name in kb.class_names]], np.float32)
    hard = Negatives(kb, model, run.config).hard(["Marlow"], kb.vectors[:1], is_org)
    assert {IDS[row] for row in hard} == set(expected)
    assert model.settings.defaults.class_filter == on


@pytest.mark.parametrize(("decoding", "expected"), [("off", "Marlow"), ("hard", "Marlow United")])
def test_decoding_lets_the_predicted_class_overrule_the_cosine(untrained, decoding, expected):
    run, model, kb = untrained(decoding=decoding)
    setting, texts, mentions = first_dev_text(run, model, kb)
    town = kb.vectors[np.full(len(mentions), IDS.index("Marlow"))]
    is_org = np.array([[name == "ORG" for name in kb.class_names]] * len(mentions), np.float32)
    mentions = replace(mentions, vectors=town, class_probabilities=is_org)
    ((_, marlow),) = answer_groups(setting, texts, mentions, rank(setting, texts, mentions))
    assert marlow.entity.id == expected


@pytest.mark.parametrize("on", [True, False])
def test_ranker_features_let_the_ranker_see_classes(untrained, on):
    run, model, kb = untrained(ranker_features=on)
    setting, texts, mentions = first_dev_text(run, model, kb)
    sure_of = np.eye(len(kb.class_names), dtype=np.float32)

    def features(number):
        (group,) = groups_of(texts, replace(mentions, class_probabilities=sure_of[[number] * len(mentions)]))
        found = describe(setting, group, retrieve(setting, group))
        return np.append(found.of_mentions.matrix, found.of_pairs.matrix)

    assert np.array_equal(features(0), features(1)) != on


@pytest.mark.parametrize(
    ("learns", "changed", "kept"),
    [("links", "mention_encoder", "ner_classifier"), ("classes", "ner_classifier", "mention_encoder")],
)
def test_a_stage_teaches_the_linker_or_the_classifier_alone(world, tmp_path, learns, changed, kept):
    recipe = {"model": MARKED, "stages": [STAGE | {"learns": learns, "max_steps": 2}]}
    start, trained = initial_checkpoint(world.config(**recipe)), world.train(tmp_path, **recipe)
    assert same_weights(start, trained, f"graphs.{kept}")
    assert not same_weights(start, trained, f"graphs.{changed}")


def test_a_class_that_the_recipe_lacks_is_refused_with_its_line(world, tmp_path):
    with pytest.raises(InputError, match=r"entities\.jsonl:4: ner_class is 'ORG'"):
        world.train(tmp_path, model=SHAPE | {"classes": ["PER", "LOC"]})


def test_labelled_mentions_teach_the_class_of_an_entity_that_has_none(world, tmp_path):
    entities = write_lines(tmp_path / "entities.jsonl", [{"id": id_, "name": id_} for id_ in ("zix", "qov")])
    mentions = [
        {"start": 0, "end": 3, "entity": "zix", "ner_class": "drug"},
        {"start": 4, "end": 7, "entity": "qov", "ner_class": "gene"},
    ]
    source = {"path": str(write_lines(tmp_path / "text.jsonl", [{"text": "Zix Qov", "mentions": mentions}]))}
    shape = SHAPE | {"classes": ["gene", "drug"]}
    config = world.config(model=shape, entities=str(entities), sources={"news": source}, dev=[source])
    run = open_run(config, tmp_path / "run")
    run.learn_entity_classes()
    assert [run.labeller.class_names[number] for number in run.labeller.classes.numbers] == ["DRUG", "GENE"]
