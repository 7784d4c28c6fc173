"""The spaCy component. Nothing here imports it: spaCy must find it by its entry point."""

import os
import pickle
import subprocess
import sys

import pytest
import spacy
from spacy.tokens import Doc, DocBin
from spacy.util import ignore_error

from nerlink.linker import Linker
from nerlink_client import AuthenticationError, DeadlineError, UnavailableError
from nerlink_server.background import BackgroundServer
from nerlink_server.settings import ServerSettings

TEXT = "🎉 Angela Merkel flew to Lisbon on Monday."
LINKS = [("Angela Merkel", "PER", "Angela Merkel"), ("Lisbon", "LOC", "Lisbon")]
FORKING_SCRIPT = """
import sys
sys.modules["torch"] = None  # spaCy would take seconds to import it
import spacy
nlp = spacy.blank("xx")
nlp.add_pipe("nerlink")
texts = sys.argv[1:] * 64
list(nlp.pipe(texts))
print(*(doc.ents[1].kb_id_ for doc in nlp.pipe(texts, n_process=2, batch_size=32)))
"""


@pytest.fixture(autouse=True)
def load_the_model_once(monkeypatch, linker):
    monkeypatch.setattr("nerlink.linker.load_model", lambda *_, **__: linker.model)
    monkeypatch.setattr("nerlink.linker.starter_kb", lambda _: linker.kb)


@pytest.fixture(params=["in process", "on a server"])
def pipeline(request, server):
    """Makes a pipeline, with an entity ruler if it is given the labels of some names."""

    def make(labels=None, **config):
        nlp = spacy.blank("xx")
        if labels:
            patterns = [
                {"pattern": name, "label": label, "id": f"own {name}"} for name, label in labels.items()
            ]
            nlp.add_pipe("entity_ruler").add_patterns(patterns)
        target = {"target": server.target} if request.param == "on a server" else {}
        nlp.add_pipe("nerlink", config=config | target)
        return nlp

    return make


def links(doc):
    return [(ent.text, ent.label_, ent.kb_id_) for ent in doc.ents]


def test_it_fills_the_entities_in_a_form_that_spacy_can_store(pipeline):
    nlp = pipeline(options={"top_k": 1})
    (doc,) = (
        DocBin().from_bytes(DocBin(docs=[nlp(TEXT)], store_user_data=True).to_bytes()).get_docs(nlp.vocab)
    )
    assert links(doc) == LINKS
    assert [ent._.nerlink for ent in doc.ents] == list(doc._.nerlink)
    assert [each["entity"] for each in doc.ents[1]._.nerlink["candidates"]] == ["Lisbon"]
    assert [links(each) for each in nlp.pipe(["", " \n"])] == [[], []]


def test_a_link_displaces_only_the_entities_that_it_overlaps(pipeline):
    doc = pipeline({"Merkel": "PERSON", "Lisbon": "GPE", "Monday": "DATE"})(TEXT)
    assert links(doc) == [LINKS[0], ("Lisbon", "GPE", "Lisbon"), ("Monday", "DATE", "")]
    assert [token.ent_id_ for token in doc if token.ent_id_] == ["own Lisbon", "own Monday"]


def test_a_name_with_no_link_displaces_nothing(pipeline):
    doc = pipeline({"Merkel": "PERSON"}, options={"classes": ["VEHI"]})(TEXT)
    assert [(ent.text, ent.kb_id_) for ent in doc.ents] == [("Merkel", ""), ("Lisbon", "")]


def test_it_links_the_pipelines_own_entities_but_not_its_numbers(pipeline):
    nlp = pipeline({"Lisbon": "GPE", "Oslo": "DATE"}, link_ents=True)
    assert links(nlp(f"{TEXT} Then Oslo.")) == [("Lisbon", "GPE", "Lisbon"), ("Oslo", "DATE", "")]
    assert links(nlp("Angela Merkel spoke.")) == []


def test_names_inside_a_token_take_it_whole_and_keep_their_offsets(pipeline):
    nlp = pipeline()
    doc = nlp(Doc(nlp.vocab, words=["We", "flew", "from", "Lisbon to Oslo", "and", "to Vienna."]))
    lisbon, oslo, vienna = doc._.nerlink
    assert [doc.text[each["start"] : each["end"]] for each in doc._.nerlink] == ["Lisbon", "Oslo", "Vienna"]
    surest = max(lisbon, oslo, key=lambda each: each["confidence"])
    assert links(doc) == [("Lisbon to Oslo", "LOC", surest["entity"]), ("to Vienna.", "LOC", "Vienna")]
    assert [ent._.nerlink for ent in doc.ents] == [surest, vienna]


def test_a_document_that_fails_takes_no_other_with_it(pipeline):
    nlp = pipeline({"x" * 1001: "LONG", "Lisbon": "GPE"}, link_ents=True)
    texts = [TEXT, "x" * 1001, "We flew to Lisbon."]
    with pytest.raises(ValueError, match="longer than the limit"):
        list(nlp.pipe(texts))
    nlp.set_error_handler(ignore_error)
    assert [doc.text for doc in nlp.pipe(texts) if doc.ents[0].kb_id_] == texts[::2]


def test_pipe_batches(monkeypatch):
    sizes, encode = [], Linker.encode
    monkeypatch.setattr(
        Linker, "encode", lambda self, windows: sizes.append(len(windows)) or encode(self, windows)
    )
    nlp = spacy.blank("xx")
    nlp.add_pipe("nerlink")
    assert [links(doc) for doc in nlp.pipe([TEXT] * 6, batch_size=4)] == [LINKS] * 6
    assert sizes == [4, 2]


def test_a_pipeline_that_has_been_used_can_fork():
    command = [sys.executable, "-c", FORKING_SCRIPT, TEXT]
    done = subprocess.run(
        command, env=os.environ | {"OMP_NUM_THREADS": "2"}, capture_output=True, timeout=120
    )
    assert done.stdout.split() == [b"Lisbon"] * 64, done.stderr


def test_a_saved_pipeline_keeps_the_order_of_its_kbs_and_its_filter(shop_linker, tmp_path):
    nlp = spacy.blank("xx")
    kbs = {"shop": str(shop_linker.kb_folders["shop"]), "all": None}
    nlp.add_pipe(
        "nerlink", config={"kb": kbs, "options": {"where": {"sold in": ["north"]}, "min_confidence": 0}}
    )
    nlp.to_disk(tmp_path)
    loaded = spacy.load(tmp_path)
    assert list(loaded.get_pipe_config("nerlink")["kb"]) == ["shop", "all"]
    (kettle,) = loaded("The Heron Kettle broke.").ents
    assert (kettle.kb_id_, kettle._.nerlink["kb"]) == ("k1", "shop")


def test_a_token_is_sent_but_never_saved(linker, monkeypatch, tmp_path):
    monkeypatch.setenv("NERLINK_TOKEN", "open-sesame")
    with BackgroundServer(linker, ServerSettings(port=0, token="open-sesame")) as server:
        nlp = spacy.blank("xx")
        nlp.add_pipe("nerlink", config={"target": server.target})
        assert links(nlp(TEXT)) == LINKS
        nlp.to_disk(tmp_path)
        saved = [pickle.dumps(nlp), *(path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())]
        assert not any(b"open-sesame" in each for each in saved)
        assert links(spacy.load(tmp_path)(TEXT)) == LINKS
        monkeypatch.delenv("NERLINK_TOKEN")
        with pytest.raises(AuthenticationError):
            pickle.loads(saved[0])(TEXT)


def test_tls_is_never_dropped(server):
    nlp = spacy.blank("xx")
    nlp.add_pipe("nerlink", config={"target": server.target, "tls": {}, "timeout": 0.1})
    with pytest.raises((UnavailableError, DeadlineError)):
        nlp(TEXT)


@pytest.mark.parametrize(
    ("config", "words"),
    [
        ({"options": {"topk": 3}}, "options.topk is unknown; there are .*top_k"),
        ({"tls": True}, "tls has no effect without a target"),
        ({"target": "localhost:1", "kb": "shop"}, "kb has no effect with a target"),
        ({"target": "localhost:1", "token": "open-sesame"}, "token"),
    ],
)
def test_a_bad_setting_is_refused_at_once(config, words):
    with pytest.raises(ValueError, match=words):
        spacy.blank("xx").add_pipe("nerlink", config=config)
