from dataclasses import replace

import numpy as np
import pytest

from nerlink import InputError, Linker, LinkOptions
from nerlink.entities import Entity
from nerlink.kb import records
from nerlink.kb.build import intake
from nerlink.kb.build import whole as build
from nerlink.kb.build.whole import build_kb, reembed_kb
from nerlink.kb.folder import open_kb
from nerlink.kb.index import vectors
from nerlink.kb.index.vectors import VectorIndex, Vectors
from nerlink.kb.lookup import look_up
from nerlink.kb.rollback import describe_kb
from nerlink.storage import array_files

ENTITIES = [
    Entity("duo", "Tarnwick Duo", "Headphones", {"TD": None}, "INST", ["gadget"], "https://a.test", "Q5"),
    Entity("🎉 / é", "東京", 'Line one\nline \u2028"two"', ner_class="LOC"),
    Entity("dots", "..."),
]
ALIASES = LinkOptions(candidates="aliases", top_k=10, min_confidence=0)


def contents(folder) -> dict[str, bytes]:
    return {str(path): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def candidate_ids(model, kb, name: str) -> list[str]:
    (mention,) = Linker(model, kb).link(name, [(0, len(name))], ALIASES)
    return [candidate.entity.id for candidate in mention.candidates]


def test_a_reopened_kb_holds_what_was_given_and_answers_alike(model, tmp_path):
    built = build_kb(ENTITIES, tmp_path / "new" / "kb", model)
    opened = open_kb(tmp_path / "new" / "kb", model)
    assert list(opened.tables.records) == ENTITIES
    assert opened.tables.records.rows_of(["dots", "DUO", "🎉 / é"]).tolist() == [2, -1, 1]
    assert (opened.class_of("duo"), opened.class_of("absent")) == ("INST", None)
    assert opened.linked_entity(int(opened.tables.records.rows_of(["duo"])[0])).qid == "Q5"
    assert [candidate_ids(model, opened, name) for name in ("td", "東京", "...")] == [
        [e.id] for e in ENTITIES
    ]
    request = ("My Tarnwick Duo will not charge.", [(3, 15)], LinkOptions(top_k=10))
    assert Linker(model, opened).link(*request) == Linker(model, built).link(*request)


def test_the_version_follows_the_content(model, tmp_path):
    def version(entities) -> str:
        build_kb(entities, tmp_path / "kb", model)
        return open_kb(tmp_path / "kb", model).version

    assert version(ENTITIES) == version(ENTITIES) != version(ENTITIES[:2])


def test_rows_stay_aligned_across_batches(model, tmp_path, monkeypatch):
    entities = [Entity(str(n), f"Heron {n}", f"Model {n}") for n in range(19)]
    whole = build_kb(entities, tmp_path / "whole", model)
    monkeypatch.setattr(intake, "BATCH_ENTITIES", 16)
    parts = build_kb(entities, tmp_path / "parts", model)
    assert list(parts.tables.records) == entities
    assert parts.vectors[:] == pytest.approx(whole.vectors[:], abs=0.01)
    assert candidate_ids(model, parts, "Heron 17") == candidate_ids(model, whole, "Heron 17")
    assert [found.entity for found in look_up(tmp_path / "parts", "Heron 17")] == [entities[17]]


def test_a_class_comes_from_the_user_then_a_rule_then_a_guess(model, tmp_path):
    band = Entity("rule", "Zorba (band)")
    kb = build_kb([replace(band, id="user", ner_class="FOOD"), band, Entity("guess", "Zq")], tmp_path, model)
    assert (kb.class_of("user"), kb.class_of("rule")) == ("FOOD", "ORG")
    assert (kb.classes.confidences == 1).tolist() == [True, True, False]


@pytest.mark.parametrize(
    "failure", [InputError("bad row"), OSError("disk full"), KeyboardInterrupt()], ids=repr
)
def test_a_failed_build_harms_nothing(model, tmp_path, failure):
    def failing():
        yield ENTITIES[0]
        raise failure

    build_kb(ENTITIES, tmp_path / "kb", model)
    before = contents(tmp_path)
    for out in ("kb", "other"):
        with pytest.raises(type(failure)):
            build_kb(failing(), tmp_path / out, model)
    assert contents(tmp_path) == before
    assert [path.name for path in tmp_path.iterdir()] == ["kb"]


def test_a_rebuild_drops_entities_and_leaves_an_open_kb_working(model, tmp_path):
    build_kb(ENTITIES, tmp_path / "kb", model)
    old = open_kb(tmp_path / "kb", model)
    build_kb(ENTITIES[1:], tmp_path / "kb", model)
    (mention,) = Linker(model, open_kb(tmp_path / "kb", model)).link("TD", [(0, 2)], LinkOptions(top_k=10))
    assert "duo" not in {candidate.entity.id for candidate in mention.candidates}
    assert candidate_ids(model, old, "TD") == ["duo"]


@pytest.mark.parametrize("entities", [[], ENTITIES[:1] * 2], ids=["none", "repeated"])
def test_entities_from_code_are_checked_too(model, tmp_path, entities):
    with pytest.raises(InputError):
        build_kb(entities, tmp_path / "kb", model)


def test_reembedding_keeps_entities_and_labels(model, tmp_path):
    other = replace(model, vectors_version="other")
    build_kb(ENTITIES, tmp_path / "kb", other, {("Twins", "duo"): 3})
    with pytest.raises(InputError, match=r"made by model other.*nerlink kb reembed"):
        open_kb(tmp_path / "kb", model)
    reembed_kb(tmp_path / "kb", model)
    kb = open_kb(tmp_path / "kb", model)
    assert list(kb.tables.records) == ENTITIES
    assert kb.tables.labelled.totals.tolist() == [3, 0, 0]
    assert candidate_ids(model, kb, "twins") == ["duo"]


def test_a_large_kb_gets_inverted_lists_that_survive_reopening(model, tmp_path, monkeypatch):
    monkeypatch.setattr(vectors, "_EXACT_SEARCH_LIMIT", 399)
    words = (
        "red blue green old new north south high low long city river hill lake park road king ship star moon"
    )
    names = [f"{first} {second}" for first in words.split() for second in words.split()]
    entities = [Entity(name, name, ner_class="LOC") for name in names]
    assert build_kb(entities[:399], tmp_path / "kb", model).index.is_exact
    built = build_kb(entities, tmp_path / "kb", model)
    opened = open_kb(tmp_path / "kb", model)
    assert "IVF" in describe_kb(tmp_path / "kb")["index"]

    queries = opened.vectors[::10]
    owners, rows = opened.index.search(queries, 20)
    assert rows.tolist() == built.index.search(queries, 20)[1].tolist()
    assert np.count_nonzero(rows == 10 * owners) == len(queries)
    options = LinkOptions(top_k=5, candidates="all", class_filter=False, class_decoding="off")
    (mention,) = Linker(model, opened).link("Zorba", [(0, 5)], options)
    assert len(mention.candidates) == 5


@pytest.mark.parametrize("counts", [{}, {"Tarnwick": 3}], ids=["uncounted", "counted"])
def test_what_saves_a_very_large_kb_s_memory_changes_no_answer(model, tmp_path, monkeypatch, counts):
    entities = [replace(entity, aliases=entity.aliases | counts) for entity in ENTITIES]
    usual = build_kb(entities, tmp_path / "usual", model)
    monkeypatch.setattr(build, "_MOST_DENSE_ROWS", 0)
    monkeypatch.setattr(records, "_LARGEST_MAPPED_BYTES", 0)
    monkeypatch.setattr(array_files, "BLOCK_ROWS", 2)
    large = build_kb(entities, tmp_path / "large", model)
    assert not isinstance(large.tables.tokens, np.ndarray)
    for rows in (np.array([[2, 0], [-1, 1]]), np.empty((2, 0), int)):
        assert np.array_equal(large.tables.tokens[rows], usual.tables.tokens[rows])
    request = ("My Tarnwick Duo from Tokyo will not charge.", [(3, 15), (21, 26)], LinkOptions(top_k=3))
    assert Linker(model, large).link(*request) == Linker(model, usual).link(*request)


def test_padding_from_faiss_is_never_read_as_the_last_entity():
    stored = Vectors.of([np.eye(4, dtype=np.float32)])
    queries = np.array([[0.1, 0.4, 0.3, 0.2], [np.nan] * 4], np.float32)
    for members, nearest in ((None, [1, 2, 3, 0]), (np.array([0, 2]), [2, 0])):
        owners, rows = VectorIndex.of(stored, members).search(queries, 10)
        assert (owners.tolist(), rows.tolist()) == ([0] * len(nearest), nearest)


def test_stored_vectors_are_close_to_the_originals():
    originals = np.random.default_rng(0).uniform(-1, 1, (5, 16)).astype(np.float32)
    originals[2] = 0
    assert Vectors.of([originals[:2], originals[2:]])[:] == pytest.approx(originals, abs=1 / 250)
