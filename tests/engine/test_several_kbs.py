import shutil

import pytest

from nerlink import Candidate, InputError, LinkedEntity, Linker, LinkOptions, Mention
from nerlink.entities import Entity
from nerlink.kb.build.whole import build_kb
from nerlink.kb.candidate_sets import vocabulary_of
from nerlink.kb.folder import open_kb
from nerlink.kb.rollback import rollback_kb
from nerlink.kb.update import update_kb
from nerlink.pipeline.precedence import merged

FIRMS = [
    Entity("f1", "Tarnwick Logistics", "A freight company", ner_class="ORG", attributes={"Tenant": "a"}),
    Entity("f2", "Microsoft", "A software company", ner_class="ORG", attributes={"Tenant": "b"}),
]
TEXT = "Tarnwick Logistics and Microsoft opened an office in Lisbon."
BOTH = LinkOptions(kbs=("firms", "world"))


@pytest.fixture(scope="module")
def firms(model, tmp_path_factory):
    build_kb(FIRMS, path := tmp_path_factory.mktemp("firms") / "kb", model, columns={"show": ["Tenant"]})
    return path


@pytest.fixture
def both(linker, firms):
    return Linker(linker.model, {"firms": open_kb(firms, linker.model), "world": linker.kb})


def links(mentions):
    return [(m.entity.kb, m.entity.id) if m.entity else None for m in mentions]


@pytest.mark.parametrize("spans", [None, [(0, 18), (23, 32), (53, 59)]])
def test_kbs_gives_the_precedence_and_the_first_is_the_default(both, spans):
    f1, f2, lisbon = ("firms", "f1"), ("firms", "f2"), ("world", "Lisbon")
    assert links(both.link(TEXT, spans)) == [f1, f2, None]
    assert links(both.link(TEXT, spans, BOTH)) == [f1, f2, lisbon]
    assert links(both.link(TEXT, spans, LinkOptions(kbs=("world", "firms")))) == [
        f1,
        ("world", "Microsoft"),
        lisbon,
    ]


def test_the_kbs_share_one_encoder_pass_and_their_candidates_one_list(both, monkeypatch):
    passes, encode = [], both.encode
    monkeypatch.setattr(both, "encode", lambda windows: passes.append(len(windows)) or encode(windows))
    mention = both.link(TEXT, options=LinkOptions(top_k=2).over(BOTH))[1]
    assert links(mention.candidates) == [("firms", "f2"), ("world", "Microsoft")]
    assert passes == [1]


def test_a_kb_that_does_not_show_a_column_has_no_value_in_it(both):
    def linked(*values):
        return links(both.link(TEXT, options=LinkOptions(where={"tenant": values}).over(BOTH)))

    assert linked("a") == [("firms", "f1"), None, None]
    assert linked("a", "") == [("firms", "f1"), ("world", "Microsoft"), ("world", "Lisbon")]
    with pytest.raises(InputError, match="shown columns"):
        both.link(TEXT, options=LinkOptions(kbs=("world",), where={"tenant": "a"}))


def test_a_candidate_set_limits_its_own_kb(both):
    both.add_candidate_set("few", lambda kb: vocabulary_of(kb.tables.records.rows_of(["f1"]), kb))
    mentions = both.link(TEXT, options=LinkOptions(candidate_set="few").over(BOTH))
    assert links(mentions) == [("firms", "f1"), ("world", "Microsoft"), ("world", "Lisbon")]
    with pytest.raises(InputError, match="candidate_set must be"):
        both.resolve(LinkOptions(candidate_set="few", kbs=("world",)))
    own = Linker(both.model, both.kbs, LinkOptions(candidate_set="few"))
    own.add_candidate_set("few", both.set_makers["few"])
    assert links(own.link("We flew to Lisbon.", options=LinkOptions(kbs=("world",)))) == [("world", "Lisbon")]


def test_lookups_follow_the_precedence(both):
    assert [e and e.kb for e in both.get_entities(["Lisbon", "f1", "?"], BOTH)] == ["world", "firms", None]
    assert [(e.kb, e.name) for e in both.search_entities("Microso", 2, BOTH)] == [
        ("firms", "Microsoft"),
        ("world", "Microsoft"),
    ]


def test_each_kb_is_refreshed_by_itself_and_a_job_keeps_its_versions(model, firms, tmp_path):
    folders = {name: shutil.copytree(firms, tmp_path / name) for name in ("a", "b")}
    linker = Linker(model, {name: open_kb(path, model) for name, path in folders.items()}, kb_folder=folders)
    options = LinkOptions(kbs=("b",))
    old = linker.prepare(TEXT, options=options)
    version = update_kb(folders["b"], model, delete=["f1"]).version
    assert [linker.refresh_kb("a"), linker.refresh_kb(), linker.refresh_kb("b")] == [False, True, False]
    assert [(kb.name, kb.version == version) for kb in linker.info.kbs] == [("a", False), ("b", True)]
    jobs = [old, linker.prepare(TEXT, options=options)]
    answers = linker.finish_many(jobs, [linker.encode(job.windows) for job in jobs])
    assert [links(each)[0] for each in answers] == [("b", "f1"), None]

    shutil.rmtree(folders["a"])
    rollback_kb(folders["b"])
    with pytest.raises(InputError):
        linker.refresh_kb()
    assert linker.kbs["b"].version == old.kb.version


def test_names_are_checked(both):
    with pytest.raises(InputError, match=r"among the loaded KBs \(firms, world\)"):
        both.link(TEXT, options=LinkOptions(kbs=("other",)))
    for names in ([], ["", "b"], ["a,b"]):
        with pytest.raises(InputError, match="KB"):
            Linker.load(kb=dict.fromkeys(names))


def found(text, name, kb=None, confidence=0.5):
    entity = kb and LinkedEntity(name, name, "ORG", kb=kb)
    start, candidates = text.index(name), (Candidate(entity, confidence),) if entity else ()
    return Mention(start, start + len(name), name, entity, confidence, "ORG", "ORG", candidates)


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        ([("Ford", "a", 0.6)], [("Ford Madox Brown", "b", 0.9)], [("Ford Madox Brown", 0.9)]),
        ([("Ford", "a", 0.9)], [("Ford Madox Brown", "b", 0.6)], [("Ford", 0.9)]),
        ([("Brown", "a", 0.6)], [("Brown Inc", "b", 0.9)], [("Brown", 0.6)]),
        ([("Ford Madox", "a", 0.4)], [("Ford", "b", 0.9), ("Madox Brown", "b", 0.9)], [("Ford Madox", 0.4)]),
        (
            [("Ford Madox", None, 0.9)],
            [("Madox", "b", 0.4), ("Inc", None, 0.7)],
            [("Madox", 0.4), ("Inc", 0.7)],
        ),
        ([("Ford", None, 0.5)], [("Ford", None, 0.5)], [("Ford", 0.25)]),
    ],
)
def test_overlapping_answers_of_two_kbs_leave_one(first, second, expected):
    answers = [[found("Ford Madox Brown Inc", *each) for each in own] for own in (first, second)]
    assert [(m.text, m.confidence) for m in merged(answers, False, 0)] == expected
