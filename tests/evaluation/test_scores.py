from dataclasses import replace

import pytest

from nerlink.errors import InputError
from nerlink.formats.documents import Annotation, Document
from nerlink_evaluation.bootstrap import compare, interval, mean_difference
from nerlink_evaluation.gold import read_redirects
from nerlink_evaluation.predictions import Prediction
from nerlink_evaluation.scores import Counts, score

GOLD = Document(
    "a",
    "Ane Lund left New York for Oslo and Bergen in May.",
    (
        Annotation(0, 8, None, "PER", is_nil=True),
        Annotation(14, 22, "New York City", "LOC"),
        Annotation(27, 31, "Oslo", "LOC"),
        Annotation(36, 42, "SK Brann", "ORG"),
    ),
)
RIGHT = [Prediction(m.start, m.end, m.entity) for m in GOLD.mentions]


def errors(*predictions):
    return {kind: count for kind, count in score([GOLD], {"a": predictions}).errors.items() if count}


def test_nil_counts_for_spans_but_not_for_links():
    scores = score([GOLD], {"a": RIGHT[1:]})
    assert (scores.micro, scores.spans) == (Counts(3, 3, 3), Counts(3, 3, 4))


def test_micro_figures():
    micro = score([GOLD], {"a": [RIGHT[1], RIGHT[1], Prediction(46, 49, "May")]}).micro
    assert (micro.precision, micro.recall, micro.f1) == pytest.approx((50, 100 / 3, 40))


def test_each_kind_of_error():
    assert errors(*RIGHT) == {}
    assert errors(*RIGHT[:3]) == {"under_generated": 1}
    assert errors(Prediction(0, 8, "Lund"), *RIGHT[1:]) == {"over_generated": 1}
    assert errors(*RIGHT[:3], Prediction(36, 42, "Bergen")) == {"incorrect_entity": 1}
    assert errors(Prediction(18, 22, "New York City"), *RIGHT[2:]) == {"incorrect_mention": 1}
    assert errors(Prediction(18, 22, "York"), *RIGHT[2:]) == {"incorrect_entity": 1, "incorrect_mention": 1}


def test_a_missing_document_is_missed_but_has_no_kinds_of_error():
    scores = score([GOLD, replace(GOLD, id="b"), Document("empty", "")], {"a": RIGHT, "empty": []})
    assert (scores.micro.recall, scores.missing, scores.gold_in_answered_documents) == (50, ("b",), 3)
    assert scores.macro("f1") == pytest.approx(200 / 3)
    assert not any(scores.errors.values())


def test_redirects_apply_to_both_sides():
    redirects = {"Christiania": "Oslo", "SK Brann": "Brann"}
    predictions = {"a": [Prediction(27, 31, "Christiania"), Prediction(36, 42, "Brann")]}
    assert score([GOLD], predictions, redirects).micro.correct == 2


def test_redirect_files_are_hops_in_order(tmp_path):
    (tmp_path / "a.tsv").write_text('title\tqid\n"Oslo"\tQ585\nNo item\t\n')
    (tmp_path / "b.tsv").write_text('from\tto\n"Oslo"\tOslo\nOslo\tFurther\n')
    assert read_redirects(tmp_path / "a.tsv", tmp_path / "b.tsv")["Q585"] == "Oslo"


def test_predictions_outside_the_evaluation_span_are_dropped():
    gold = replace(GOLD, evaluation_span=(0, 47))
    assert score([gold], {"a": [*RIGHT, Prediction(46, 49, "May")]}).micro.f1 == 100


def test_classes_come_from_the_labels_or_the_knowledge_base():
    predictions = {"a": [*RIGHT[:3], Prediction(36, 42, "Bergen")]}
    assert {k: c.accuracy for k, c in score([GOLD], predictions).by_class.items()} == {"LOC": 100, "ORG": 0}
    by_class = score([GOLD], predictions, class_of={"Oslo": "LOC", "Bergen": "LOC"}.get).by_class
    assert by_class == {"unknown": Counts(1, 1, 2), "LOC": Counts(1, 2, 1)}


def test_candidate_recall():
    assert score([GOLD], {"a": RIGHT}).candidate_recall is None
    predictions = {"a": [Prediction(36, 42, "Bergen", ("Bergen", "SK Brann"))]}
    assert score([GOLD], predictions).candidate_recall == pytest.approx(100 / 3)


def scores_when_right(is_right, size=400):
    gold = [replace(GOLD, id=str(number)) for number in range(size)]
    return score(gold, {d.id: RIGHT for number, d in enumerate(gold) if is_right(number)})


def test_the_interval_is_that_of_documents_and_repeats():
    scores = scores_when_right(lambda number: number % 2)
    estimate = interval(scores, "accuracy")
    # 1.96 * sqrt(0.25 / 400); resampling the 1,200 mentions would give 2.8.
    assert (estimate.low, estimate.value, estimate.high) == pytest.approx((45.1, 50, 54.9), abs=0.5)
    assert interval(scores, "accuracy") == estimate


def test_a_draw_with_no_links_does_not_widen_the_interval():
    estimate = interval(score([GOLD, Document("b", "No names here.")], {"a": RIGHT, "b": []}))
    assert (estimate.low, estimate.high) == (100, 100)


def test_pairing_finds_a_difference_smaller_than_the_intervals():
    weaker = scores_when_right(lambda number: number % 2)
    stronger = scores_when_right(lambda number: number % 2 or number < 20)
    difference = compare(stronger, weaker, "accuracy")
    assert 0 < difference.low < difference.value == 2.5
    assert difference.p_value < 0.01
    assert compare(weaker, weaker).p_value == 1
    with pytest.raises(InputError, match="same documents"):
        compare(weaker, scores_when_right(bool, size=3))


def test_a_mean_difference_is_paired_and_weighs_corpora_alike():
    weaker = scores_when_right(lambda number: number % 2)
    stronger = scores_when_right(lambda number: number % 2 or number < 20)
    small = scores_when_right(lambda number: number % 2, size=10)
    difference = mean_difference([stronger, small], [weaker, small], "accuracy")
    assert 0 < difference.low < difference.value == 1.25 < difference.high < 2.5
