import gzip
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nerlink.corpora import FORMS, read_corpus, scan_corpus
from nerlink.errors import InputError

quick = settings(max_examples=80, derandomize=True, deadline=None, database=None)

SAMPLES = {path.stem: path for path in sorted((Path(__file__).parent / "corpora").iterdir())}
TEXTS = ["Ane Lund (Oslo) left São Paulo.", "AT&T's shares rose."]
LINKS = [("Oslo", "Oslo"), ("São Paulo", "São Paulo"), ("AT&T", "AT&T")]


def labelled(path, field="entity", form=None):
    documents = read_corpus(path, form)
    return [(d.text[m.start : m.end], getattr(m, field)) for d in documents for m in d.mentions]


def written(folder, name, text):
    (folder / name).write_text(text, encoding="utf-8", newline="")
    return folder / name


@pytest.mark.parametrize("form", ["documents", "aida", "nif", "mmstart"])
def test_the_forms_of_one_corpus_agree(form):
    documents = list(read_corpus(SAMPLES[form]))
    assert [document.text for document in documents] == TEXTS
    assert [document.id.removeprefix("urn:") for document in documents] == ["d1", "d2"]
    assert labelled(SAMPLES[form]) == ([] if form == "mmstart" else [("Ane Lund", None)]) + LINKS
    assert all(m.is_nil == (m.entity is None) for document in documents for m in document.mentions)


def test_conll_gives_classes_and_says_nothing_of_links():
    expected = [("Ane Lund", "PER"), ("Oslo", "LOC"), ("São Paulo", "LOC"), ("AT&T", "ORG")]
    assert labelled(SAMPLES["conll"], "ner_class") == expected
    assert not any(is_nil for _, is_nil in labelled(SAMPLES["conll"], "is_nil"))


def test_conll_neighbours_stay_apart(tmp_path):
    path = written(tmp_path, "a.txt", "a I-LOC\nb B-LOC\nc I-PER\n\nd I-PER\ne E-PER\nf S-PER\n")
    assert [name for name, _ in labelled(path)] == ["a", "b", "c", "d e", "f"]


def test_ner4el_gives_a_document_for_each_mention():
    assert labelled(SAMPLES["ner4el"]) == LINKS[1:]


def test_elevant_keeps_the_outer_names():
    assert labelled(SAMPLES["elevant"]) == [("São Paulo", "Q174"), ("Ane", None), ("Oslo", "Q585")]
    assert next(read_corpus(SAMPLES["elevant"])).evaluation_span == (3, 35)


def test_nif_without_wikipedia_keeps_its_uris_as_ids(tmp_path):
    turtle = SAMPLES["nif"].read_text("utf-8").replace("pedia.org", "pedia.example")
    assert labelled(written(tmp_path, "a.ttl", turtle))[0] == ("Ane Lund", "http://example.org/Ane_Lund")


@pytest.mark.parametrize("form", FORMS)
def test_gzip_and_windows_files_with_any_name_read_the_same(form, tmp_path):
    path = tmp_path / "corpus.gz"
    path.write_bytes(
        gzip.compress(SAMPLES[form].read_text("utf-8").replace("\n", "\r\n").encode("utf-8-sig"))
    )
    assert list(read_corpus(path)) == list(read_corpus(SAMPLES[form], form))


@pytest.mark.parametrize(
    ("form", "old", "new", "message"),
    [
        ("documents", '"end": 4,', '"end": 40,', ":2: mention 1 is"),
        ("ner4el", '"mention": "AT&T"', '"mention": ""', ':2: "mention" is missing'),
        ("elevant", '"span": [0, 4]', '"span": 4', ':2: a label needs "span"'),
        ("nif", "nif:endIndex 14", "nif:endIndex 13", ":7: .* but nif:anchorOf is 'Oslo'"),
        ("nif", "nif:endIndex 4 ;", "nif:endIndex 4 ; ; nif", ":13: .* not valid Turtle"),
        ("aida", "Ane\tB", "Ane\tI", ":2: a token marked I"),
        ("mmstart", "Oslo\nMMEND", "Oslo", ":5: MMSTART needs"),
        ("conll", "left VBD I-VP O", "left", ":8: expected a token"),
        ("aida", "-DOCSTART- (d1 Ane)", "Dear reader,", ":1: this is not how a corpus starts"),
    ],
)
def test_a_fault_is_named_with_its_file_and_line(form, old, new, message, tmp_path):
    path = written(tmp_path, "broken", SAMPLES[form].read_text("utf-8").replace(old, new))
    with pytest.raises(InputError, match="broken" + message):
        list(read_corpus(path))


def test_scanning_goes_on_after_a_fault(tmp_path):
    path = written(tmp_path, "a.jsonl", '{"text": 1}\n{"text": "fine"}\n{}\n')
    assert [isinstance(item, InputError) for item in scan_corpus(path)] == [True, False, True]


def test_json_lines_need_no_rdflib():
    code = "import sys, pathlib, nerlink.corpora as c; list(c.read_corpus(pathlib.Path(sys.argv[1])))"
    subprocess.run(
        [sys.executable, "-c", f"{code}; assert 'rdflib' not in sys.modules", SAMPLES["documents"]],
        check=True,
    )


_TOKENS = st.sampled_from(['"', "(", ")", ".", "'s", "Oslo", "é", "🙂", "1-0"])


@quick
@given(st.lists(st.tuples(st.lists(_TOKENS, min_size=1, max_size=3), st.booleans()), min_size=1))
def test_token_offsets_cover_exactly_the_tokens(tmp_path_factory, groups):
    rows = [
        f"{token} {('I-X' if number else 'B-X') if is_name else 'O'}\n"
        for tokens, is_name in groups
        for number, token in enumerate(tokens)
    ]
    names = [name for name, _ in labelled(written(tmp_path_factory.getbasetemp(), "tokens", "".join(rows)))]
    assert [name.replace(" ", "") for name in names] == ["".join(t) for t, is_name in groups if is_name]
    assert all(name == name.strip() for name in names)


@quick
@given(
    st.sampled_from(FORMS), st.integers(0, 400), st.integers(0, 30), st.text('\t\n "[]{}_-09BI', max_size=3)
)
def test_a_damaged_file_is_read_soundly_or_refused(tmp_path_factory, form, position, length, inserted):
    whole = SAMPLES[form].read_text("utf-8")
    path = written(
        tmp_path_factory.getbasetemp(), "damaged", whole[:position] + inserted + whole[position + length :]
    )
    try:
        assert all(0 <= a < b <= len(d.text) for d in read_corpus(path, form) for a, b in d.spans)
    except InputError as error:
        assert str(error).startswith(f"{path}:")
