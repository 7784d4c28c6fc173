"""Accuracy through a real server on the benchmark KB, where its data is at hand."""

import json
import os
from pathlib import Path

import pytest
from tests.quality.test_names import cases, check

from nerlink import Linker
from nerlink.kb.candidate_sets import read_vocabulary
from nerlink_cli.main import main
from nerlink_client import Client
from nerlink_evaluation.gold import read_redirects
from nerlink_server.background import BackgroundServer

DATA = Path(os.environ.get("NERLINK_DATA") or Path(__file__).parents[3] / "shared" / "data")
CORPORA = DATA / "benchmarks"
REDIRECTS = CORPORA / "redirects.tsv.gz"

pytestmark = pytest.mark.skipif(not CORPORA.is_dir(), reason="the benchmark data is not at hand")


class ReadingOnce(Linker):
    """The settings differ only after the encoder, so each window goes through it once."""

    def __init__(self, *arguments):
        super().__init__(*arguments)
        self._encoded = {}

    def encode(self, windows):
        keys = [(window.ids.tobytes(), window.shapes.tobytes(), str(window.owned_here)) for window in windows]
        new = {key: window for key, window in zip(keys, windows, strict=True) if key not in self._encoded}
        self._encoded.update(zip(new, super().encode(list(new.values())), strict=True))
        return [self._encoded[key] for key in keys]


@pytest.fixture(scope="module")
def target(tmp_path_factory):
    kb = tmp_path_factory.mktemp("benchmark") / "kb"
    entities, labelled = DATA / "wikipedia" / "entities.jsonl.gz", CORPORA / "aida-train.jsonl.gz"
    assert main(["kb", "build", str(entities), "--labelled", str(labelled), "--out", str(kb)]) == 0
    linker = ReadingOnce.load(kb=kb)
    titles = DATA / "candidates" / "in-domain-vocabulary.txt"
    linker.add_candidate_set("aida", read_vocabulary(titles, read_redirects(REDIRECTS)))
    with BackgroundServer(linker) as server:
        yield server.target


@pytest.mark.parametrize(
    ("flags", "measure", "least"),
    [
        ([], "f1", 83),
        (["--given-mentions"], "accuracy", 88.8),
        (["--candidates", "none"], "f1", 76),
        (["--candidates", "none", "--candidate-set", "aida"], "f1", 78),
    ],
)
def test_aida_testb(target, capsys, flags, measure, least):
    gold = ["--gold", str(CORPORA / "aida-testb.jsonl.gz"), "--redirects", str(REDIRECTS)]
    assert main(["evaluate", *gold, "--target", target, "--format", "json", *flags]) == 0
    summary = json.loads(capsys.readouterr().out)
    assert not summary["failed_documents"]
    assert summary[measure] >= least


@pytest.mark.parametrize("case", cases(of_wikipedia=True))
def test_a_name_in_wikipedia(target, case):
    with Client(target) as client:
        check(case, client.link(case["text"]))
