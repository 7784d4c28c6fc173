"""Which entities may be answers. How they are ranked depends on the weights, and is not tested here."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nerlink import InputError, Linker, LinkOptions, Mention
from nerlink.entities import Entity
from nerlink.kb.build.whole import build_kb
from nerlink.kb.candidate_sets import read_candidate_table, read_vocabulary
from nerlink.kb.store import SURE_CLASS, EntityClasses
from nerlink.model.encoded import EncodedText
from nerlink.pipeline.class_rules import allowed_classes, passes_class_rule
from nerlink.pipeline.propose import propose
from nerlink.pipeline.read import read
from nerlink.pipeline.setting import Setting
from nerlink.pipeline.stages import answer_groups, rank
from nerlink.pipeline.texts import Texts
from nerlink.text.names import keys_of

OPEN = LinkOptions(top_k=32, min_confidence=0, candidates="aliases", class_filter=False, class_decoding="off")
RULES = [{"class_filter": True}, {"class_decoding": "soft"}, {"class_decoding": "hard"}]


def link(linker: Linker, name: str, predicted: dict[str, float] | None = None, **options) -> Mention:
    """Links one name. `predicted` stands in for the classifier's probabilities."""
    job = linker.prepare(name, [(0, len(name))], replace(OPEN, **options))
    encoded = linker.encode(job.windows)
    if predicted is None:
        return linker.finish(job, encoded)[0]
    setting = Setting(linker.model, linker.kb, job.options)
    texts = Texts([EncodedText(job.tokens, job.windows, encoded)], [job.spans])
    probabilities = np.array([[predicted.get(each, 0) for each in linker.info.classes]], np.float32)
    mentions = replace(read(linker.model, texts, propose(setting, texts)), class_probabilities=probabilities)
    return answer_groups(setting, texts, mentions, rank(setting, texts, mentions))[0][0]


def ids(mention: Mention) -> set[str]:
    return {candidate.entity.id for candidate in mention.candidates}


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("Heron", {"kettle", "bicycle"}),
        ("Tarnwick Duo", {"duo"}),
        ("the TARNWICK-duo", {"duo"}),
        ("Cafe\u0301 Muller", {"cafe"}),
        ("Northern Ada", {"painter"}),
        ("Marlow", {"town", "club"}),
        ("Tarnwick", set()),
    ],
)
def test_aliases_mode_keeps_to_aliases_and_whole_names(small, name, expected):
    assert ids(link(small, name)) == expected


def test_no_candidate_is_a_sure_nil_with_a_class(small):
    mention = link(small, "Zorbaville")
    assert (mention.entity, mention.candidates, mention.confidence) == (None, (), pytest.approx(1))
    assert mention.ner_class == mention.predicted_class in small.info.classes


def test_vector_search_in_a_tiny_kb_gives_each_entity_once(small):
    mention = link(small, "Zorbaville", candidates="all")
    assert len(mention.candidates) == len(ids(mention)) == len(small.kb)


def test_none_mode_answers_as_if_the_kb_had_no_aliases_or_counts(small, tmp_path, assert_same_mentions):
    bare = [replace(entity, aliases={}) for entity in small.kb.tables.records]
    known = [replace(entity, popularity=row) for row, entity in enumerate(small.kb.tables.records)]
    without = Linker(small.model, build_kb(bare, tmp_path / "a", small.model, meanings=False))
    with_counts = Linker(small.model, build_kb(known, tmp_path / "b", small.model, {("Boiler", "town"): 9}))
    for name in ("Boiler", "Marlow"):
        assert_same_mentions(*([link(each, name, candidates="none")] for each in (with_counts, without)))
    assert link(with_counts, "Boiler", candidates="all") != link(without, "Boiler", candidates="all")


def test_a_name_that_very_many_share_is_cut_to_the_limit(model, tmp_path):
    limit = model.settings.candidate_limit
    entities = [Entity(str(n), f"Heron (model {n})", "", {"Heron": 1}, "INST") for n in range(3 * limit)]
    entities.append(Entity("bird", "Zorba", "", {"Heron": 0.01}, "ANIM"))
    linker = Linker(model, build_kb(entities, tmp_path / "kb", model))
    assert len(ids(link(linker, "Heron", candidates="all"))) == min(limit, OPEN.top_k)
    assert "bird" not in ids(link(linker, "Heron", {"ANIM": 1}))
    assert ids(link(linker, "Heron", {"ANIM": 1}, class_filter=True, class_threshold=0.5)) == {"bird"}


def test_a_classes_restriction_hides_other_classes_and_raises_no_confidence(small):
    unrestricted = {c.entity.id: c.confidence for c in link(small, "Marlow").candidates}
    club = link(small, "Marlow", classes=("org", "PER"))
    assert (ids(club), club.entity.id, club.confidence) == ({"club"}, "club", unrestricted["club"])
    unlinked = link(small, "Marlow", classes=("PER",))
    assert (unlinked.text, unlinked.entity, unlinked.candidates) == ("Marlow", None, ())


@pytest.mark.parametrize("rule", RULES, ids=str)
class TestClassRules:
    def test_a_sure_prediction_chooses_between_namesakes(self, small, rule):
        for ner_class, winner in (("LOC", "town"), ("ORG", "club")):
            mention = link(small, "Marlow", {ner_class: 1}, **rule)
            assert (ids(mention), mention.entity.id, mention.ner_class) == ({winner}, winner, ner_class)

    def test_the_only_candidate_stays(self, small, rule):
        mention = link(small, "Tarnwick Duo", {"PER": 1}, **rule)
        assert (mention.entity.id, mention.ner_class, mention.predicted_class) == ("duo", "INST", "PER")

    def test_a_mere_neighbour_of_the_class_does_not_oust_the_named_entity(self, small, rule):
        assert "duo" in ids(link(small, "Tarnwick Duo", {"PER": 1}, candidates="all", **rule))

    def test_an_entity_of_unsure_class_stays(self, small, rule):
        confidences = small.kb.classes.confidences.copy()
        confidences[small.kb.tables.records.rows_of(["club"])] = SURE_CLASS - 0.01
        kb = replace(small.kb, classes=replace(small.kb.classes, confidences=confidences))
        assert ids(link(Linker(small.model, kb, small.defaults), "Marlow", {"LOC": 1}, **rule)) == {
            "town",
            "club",
        }


@pytest.mark.parametrize(
    ("decoding", "threshold", "top_k", "expected"),
    [
        ("hard", 0.75, 2, {"club"}),
        ("soft", 0.75, 2, {"club", "town"}),
        ("soft", 0.5, 2, {"club", "town"}),
        ("soft", 0.49, 2, {"club"}),
        ("soft", 0.75, 1, {"club"}),
    ],
)
def test_soft_decoding_widens_when_unsure(small, decoding, threshold, top_k, expected):
    options = {"class_decoding": decoding, "class_threshold": threshold, "class_top_k": top_k}
    assert ids(link(small, "Marlow", {"ORG": 0.5, "LOC": 0.3, "PER": 0.2}, **options)) == expected


@given(seed=st.integers(0, 10_000), pairs=st.integers(0, 12), decoding=st.sampled_from(["soft", "hard"]))
def test_no_class_rule_empties_a_list_or_drops_an_unsure_entity(seed, pairs, decoding):
    random = np.random.default_rng(seed)
    owners, named = np.sort(random.integers(0, 4, pairs)), random.random(pairs) < 0.5
    classes = EntityClasses(random.integers(0, 5, pairs), random.choice([0.3, 1, 1], pairs))
    options = LinkOptions(class_decoding=decoding, class_threshold=0.5, class_top_k=2)
    allowed = allowed_classes(random.dirichlet([1] * 5, 4), options)
    stays = passes_class_rule(owners, np.arange(pairs), named, allowed, classes)
    assert set(owners[stays]) == set(owners)
    assert set(owners[stays & named]) == set(owners[named])
    assert stays[classes.confidences < SURE_CLASS].all()


def test_a_vocabulary_bounds_every_source_of_candidates(small, write):
    path = write("ids.txt", "\ufeffduo\r\n\r\n old town \r\nabsent\r\n")
    small.add_candidate_set("few", read_vocabulary(path, {"old town": "town"}))
    assert small.info.candidate_sets == ("few",)
    assert ids(link(small, "Heron", candidate_set="few", candidates="all")) == {"duo", "town"}
    assert ids(link(small, "Heron", candidate_set="few")) == set()
    assert ids(link(small, "Heron")) == {"kettle", "bicycle"}


def test_a_table_replaces_every_source_of_candidates(small, write):
    path = write("t.tsv", "mention\ttitle\nHeron\tduo\nheron\told town\nHeron\tabsent\n")
    small.add_candidate_set("table", read_candidate_table(path, {"old town": "town"}))
    assert ids(link(small, "Heron", candidate_set="table", candidates="all")) == {"duo", "town"}
    assert link(small, "Marlow", candidate_set="table", candidates="all").entity is None


def counts_in(path, kb, name: str) -> list[tuple[str, float]]:
    _, rows, counts = read_candidate_table(path)(kb).table.find(keys_of([name]))
    return [(kb.linked_entity(row).id, count) for row, count in zip(rows, counts.tolist(), strict=True)]


@given(
    rows=st.lists(st.tuples(st.sampled_from(["duo", "town", "club"]), st.integers(1, 5000)), min_size=1),
    separator=st.sampled_from("\t,;"),
    quote=st.sampled_from(["", '"']),
    top=st.sampled_from(["", "\ufeff", "Candidates\n\n"]),
    header=st.sampled_from([("mention", "entity", "count"), ("Mention", "TITLE", "In links")]),
)
def test_a_table_sums_its_counts_however_it_was_saved(
    small_opened, write, rows, separator, quote, top, header
):
    lines = [header, *(("Heron", id_, count) for id_, count in rows)]
    content = top + "\r\n".join(separator.join(f"{quote}{cell}{quote}" for cell in line) for line in lines)
    found = counts_in(write("t.tsv", content), small_opened, "Heron")
    assert dict(found) == {id_: sum(count for other, count in rows if other == id_) for id_, _ in rows}
    assert found == sorted(found, key=lambda pair: -pair[1])


def test_ranks_order_a_table_and_a_zero_count_keeps_its_row(small, write):
    path = write("t.csv", "mention,entity,rank\nHeron,duo,2\nHeron,town,0\nHeron,club,1\n")
    assert [id_ for id_, _ in counts_in(path, small.kb, "Heron")] == ["town", "club", "duo"]
    path = write("t.csv", "mention,entity,count\nHeron,duo,0\n")
    assert [id_ for id_, _ in counts_in(path, small.kb, "Heron")] == ["duo"]


@pytest.mark.parametrize(
    ("rows", "words"),
    [
        ("", ": none of its entities is an id"),
        ("Heron\tabsent\t1", ": none of its entities is an id"),
        ("Heron\t\t1", ":2: the row needs a mention and an entity"),
        ("Heron\tduo\tmany", ":2: count is 'many'"),
        ("Heron\tduo\t12.000", ":2: count is '12.000', which may be thousands or decimals"),
        ("He\tron\tduo\t1", ":2: the row has 4 cells and the header 3; no cell may hold a tab"),
    ],
)
def test_a_bad_table_is_named_with_its_line(small, write, rows, words):
    with pytest.raises(InputError, match=f"t.tsv{words}"):
        read_candidate_table(write("t.tsv", f"mention\tentity\tcount\n{rows}"))(small.kb)


def test_a_vocabulary_with_no_known_id_is_refused(small, write):
    with pytest.raises(InputError, match=r"ids\.txt: none of its entities"):
        read_vocabulary(write("ids.txt", "\n"))(small.kb)


def test_a_description_in_the_text_singles_out_one_of_many_namesakes(model, tmp_path):
    entities = [
        Entity(f"{first}{last}", f"{first}{last} Quill", "A guitarist and singer", {"x": 1}, "PER")
        for first in ("Al", "Ben", "Cor", "Dan", "Ed", "Fer", "Gil", "Hal", "Ken", "Mar", "Nor", "Ray")
        for last in ("a", "an", "by", "don", "ia", "ley", "mond", "o", "ton", "win")
    ]
    entities.append(Entity("ours", "Zbigniew Xerxes Quill", "A founder of Zephyr Quartz", {"x": 1}, "PER"))
    linker = Linker(model, build_kb(entities, tmp_path / "kb", model))
    (mention,) = linker.link("Quill left Zephyr Quartz last year.", [(0, 5)], LinkOptions(min_confidence=0))
    assert mention.entity.id == "ours"


def test_a_large_kb_is_searched_only_for_names_that_its_tables_leave_in_doubt(model, tmp_path, monkeypatch):
    monkeypatch.setattr("nerlink.kb.index.vectors._EXACT_SEARCH_LIMIT", 10)
    entities = [Entity(str(n), f"Part {n}", "", {f"P{n}": 1}, "INST") for n in range(200)]
    entities += [Entity("town", "Marlow", "", {"Marlow": 40}, "LOC"), Entity("land", "Syria", "", {}, "LOC")]
    linker = Linker(model, build_kb(entities, tmp_path / "kb", model))
    assert ids(link(linker, "Marlow", candidates="all")) == {"town"}
    assert "land" in ids(link(linker, "Syrian", candidates="all"))
