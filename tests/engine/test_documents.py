import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nerlink import InputError
from nerlink.corpora import read_corpus
from nerlink.formats.documents import Annotation, Document, parse_document


@given(text=st.text("a é\u0301🎉\r\n\t\u2028\x85\0", min_size=1), escaped=st.booleans(), data=st.data())
def test_texts_and_spans_are_read_back_unchanged(write, text, escaped, data):
    start = data.draw(st.integers(0, len(text) - 1))
    end = data.draw(st.integers(start + 1, len(text)))
    record = {"id": "a", "text": text, "mentions": [{"start": start, "end": end, "entity": "E"}]}
    path = write("d.jsonl", json.dumps(record, ensure_ascii=escaped) + "\r\n")
    assert list(read_corpus(path)) == [Document("a", text, (Annotation(start, end, "E"),), line=1)]


@pytest.mark.parametrize(
    ("written", "expected"), [(1, "1"), (1.0, "1"), (0, "0"), ("1.0", "1.0"), (" a ", "a"), (None, "9")]
)
def test_ids_are_text_and_default_to_the_line(written, expected):
    assert parse_document({"id": written, "text": ""}, 9).id == expected


def test_a_record_as_a_data_frame_writes_it():
    mention = {"Start": 0.0, "End": "5", "Entity": 12.0, "class": "inst"}
    document = parse_document({"ID": 3.0, "Text": "Heron", "Mentions": [mention]})
    assert document == Document("3", "Heron", (Annotation(0, 5, "12", "INST"),))


def test_a_null_entity_is_nil_and_an_absent_one_is_not():
    mentions = [{"start": 0, "end": 1, "entity": None}, {"start": 0, "end": 1}]
    assert [m.is_nil for m in parse_document({"text": "a", "mentions": mentions}).mentions] == [True, False]


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"text": None}, '"text" is missing'),
        *(({"id": id_}, '"id" must be a string') for id_ in (1.5, 1e18, True, [1])),
        ({"mentions": "Heron"}, '"mentions" must be a list'),
        ({"mentions": [[0, 5]]}, "a mention must be an object"),
        ({"mentions": [{"start": 0}]}, '"end" is missing'),
        ({"mentions": [{"start": 0.5, "end": 5}]}, '"start" is missing, or is not a whole number'),
        *(({"mentions": [{"start": s, "end": e}]}, "mention 1 is") for s, e in ((-1, 2), (2, 2), (0, 6))),
        ({"evaluation_span": [1]}, '"evaluation_span" must be'),
    ],
)
def test_a_bad_document_is_named_with_its_line(write, fields, words):
    path = write("d.jsonl", '{"text": "fine"}\n\n' + json.dumps({"text": "Heron"} | fields))
    with pytest.raises(InputError, match=f"d.jsonl:3: {words}"):
        list(read_corpus(path))
