"""The scorer against the figures of published systems' outputs, where the benchmark data is at hand."""

import csv
from functools import cache
from pathlib import Path

import pytest

from nerlink_evaluation.gold import read_gold, read_redirects
from nerlink_evaluation.predictions import read_predictions
from nerlink_evaluation.scores import score

DATA = Path(__file__).parents[3] / "shared" / "data"
EXPECTED = DATA / "peer-outputs" / "expected.tsv"


@pytest.mark.skipif(not EXPECTED.is_file(), reason="the benchmark data is not beside the checkout")
def test_every_stored_output_scores_as_expected():
    rows = list(csv.DictReader(EXPECTED.read_text("utf-8").splitlines(), delimiter="\t"))
    redirects = read_redirects(DATA / "benchmarks" / "redirects.tsv.gz")
    gold_at = cache(read_gold)
    assert len(rows) == 90
    for row in rows:
        gold = gold_at(DATA / "benchmarks" / f"{row['benchmark']}.jsonl.gz")
        predictions = read_predictions(EXPECTED.parent / row["file"], gold).predictions
        redirected, plain = score(gold, predictions, redirects), score(gold, predictions)
        figures = {
            "precision": redirected.micro.precision,
            "recall": redirected.micro.recall,
            "f1": redirected.micro.f1,
            "incorrect_entity_with_redirects": redirected.errors["incorrect_entity"],
            "f1_without_redirects": plain.micro.f1,
            "gold_in_answered_docs": plain.gold_in_answered_documents,
            "docs_missing": len(plain.missing),
            **plain.errors,
        }
        assert figures == pytest.approx({name: float(row[name]) for name in figures}, abs=0.0051), row["file"]
