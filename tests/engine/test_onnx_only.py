"""What people get who run a model folder's files themselves."""

import ast
import runpy
import sys

import numpy as np
import onnx
import pytest
import tokenizers
from tests.manual import ROOT, command

from nerlink.model.encoded import EncodedText
from nerlink.model.files import DEFAULT_MODEL, TOKENIZER
from nerlink.model.pooling import TokenSpans
from nerlink.model.spans import decode_spans
from nerlink.model.tokenizer_file import write_uncut

EXAMPLE = ROOT / "examples" / "onnx_only.py"
SENTENCES = "Angela Merkel flew from São Paulo to New York. SIEMENS and Nokia met the U.N. in Geneva. "


@pytest.fixture(scope="module")
def example():
    return runpy.run_path(str(EXAMPLE))["Model"](DEFAULT_MODEL)


@pytest.mark.parametrize(("text", "windows"), [(SENTENCES, 1), (SENTENCES * 24, 3)], ids=["short", "long"])
def test_the_example_gets_our_mentions_classes_and_vectors(example, exact, text, windows):
    model, job = exact.model, exact.prepare(text)
    encoded = EncodedText(job.tokens, job.windows, exact.encode(job.windows))
    tags = np.concatenate([window.tags for window in encoded.encoded])
    spans = decode_spans(job.tokens, tags, model.settings.mention_threshold)
    ranges = TokenSpans(encoded, *job.tokens.covering(*np.array(spans).T))
    names = model.tokenizer.name_rows([text[start:end] for start, end in spans])
    vectors, classes = model.reader.read_spans([ranges], names)

    found = example.mentions(text)
    assert len(job.windows) == windows and len(spans) >= 6 * windows
    assert [(each["start"], each["end"]) for each in found] == spans
    np.testing.assert_allclose([each["vector"] for each in found], vectors, atol=1e-4)
    np.testing.assert_allclose([each["probabilities"] for each in found], classes, atol=1e-4)
    assert found[0]["ner_class"] == exact.link(text)[0].predicted_class == "PER"
    assert example.mentions(" ") == []


def test_the_example_runs_as_the_docs_show(monkeypatch, capsys):
    monkeypatch.chdir(ROOT)
    monkeypatch.setattr(sys, "argv", command("docs/onnx.md", "python")[1:])
    runpy.run_path(sys.argv[0], run_name="__main__")
    names = [line.split("\t")[2:4] for line in capsys.readouterr().out.splitlines()]
    assert names == [["Angela Merkel", "PER"], ["Lisbon", "LOC"]]


def test_the_example_imports_nothing_else():
    imports = [
        node
        for node in ast.walk(ast.parse(EXAMPLE.read_text()))
        if isinstance(node, ast.Import | ast.ImportFrom)
    ]
    modules = {getattr(node, "module", None) or node.names[0].name for node in imports}
    assert modules - sys.stdlib_module_names == {"numpy", "onnxruntime", "tokenizers"}


def test_the_docs_name_every_input_and_output_of_every_graph():
    rows = (ROOT / "docs" / "onnx.md").read_text(encoding="utf-8").splitlines()
    for path in DEFAULT_MODEL.glob("*.onnx"):
        graph = onnx.load(path, load_external_data=False).graph
        row = next(row for row in rows if row.startswith("|") and f"`{path.stem}`" in row.split("|")[1])
        assert all(f"`{value.name}`" in row for value in (*graph.input, *graph.output))


def test_the_tokenizer_neither_cuts_nor_pads(linker, tmp_path):
    def lengths(folder):
        tokenizer = tokenizers.Tokenizer.from_file(str(folder / TOKENIZER))
        return [len(tokenizer.encode("word " * count)) for count in (3, 1000)]

    assert lengths(DEFAULT_MODEL) == [5, 1002]
    published = tokenizers.Tokenizer.from_str(linker.model.tokenizer.serialized)
    published.enable_truncation(128)
    published.enable_padding(length=128)
    write_uncut(published.to_str(), linker.model.settings, tmp_path)
    assert lengths(tmp_path) == [5, 1002]
