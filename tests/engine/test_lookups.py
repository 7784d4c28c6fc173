"""`where`, `get_entities` and `search_entities`, and the tables that they read."""

import shutil
import weakref
from dataclasses import replace

import pytest

from nerlink import InputError, LimitError, Linker, LinkOptions, Request
from nerlink.entities import Entity
from nerlink.kb.build.whole import build_kb, reembed_kb
from nerlink.kb.candidate_sets import CandidateSet
from nerlink.kb.copy import copy_kb
from nerlink.kb.folder import open_kb
from nerlink.kb.rollback import rollback_kb
from nerlink.kb.update import update_kb

SHOWN = {"show": ["Country", "Tenant"]}


def town(number, country, **more):
    return Entity(
        f"t{number}", "Springfield", "A town", ner_class="LOC", attributes={"Country": country}, **more
    )


ENTITIES = [
    *(town(number, "US", popularity=1000 + number) for number in range(120)),
    town("-rare", "NZ", popularity=1, qid="Q7"),
    Entity("lis", "Lisbon", "A capital", {"Lisboa": None}, "LOC", qid="Q597", popularity=9000),
    Entity("treaty", "Treaty of Lisbon", ner_class="EVE", popularity=500),
    Entity("burn", "Lisburn", ner_class="LOC", popularity=50),
    Entity("sao", "São Tomé", ner_class="LOC", attributes={"Country": "São Tomé"}),
    Entity("kyiv", "Київ", ner_class="LOC"),
    Entity("dmf", "Dimethylformamide"),
    Entity("dms", "Dimethylsulfide"),
    Entity("SKU-4471", "XR-200 Charger", attributes={"Tenant": "a", "Country": "US", "Margin": "Zebrawood"}),
    Entity("Q7", "XR-200 Cable", attributes={"Tenant": "b", "Country": "US"}),
]


@pytest.fixture(scope="module")
def folder(model, tmp_path_factory):
    build_kb(
        ENTITIES, path := tmp_path_factory.mktemp("lookups") / "kb", model, columns=SHOWN, meanings=False
    )
    return path


@pytest.fixture(scope="module")
def own(model, folder):
    return Linker(model, open_kb(folder, model), LinkOptions(min_confidence=0))


def ids(entities):
    return [entity and entity.id for entity in entities]


def passing(linker, **where):
    return set(ids(linker.get_entities([each.id for each in ENTITIES], LinkOptions(where=where)))) - {None}


@pytest.mark.parametrize("spans", [None, [(12, 23)]])
def test_a_rare_value_finds_its_entity_among_many_namesakes(own, spans):
    text = "We drove to Springfield today."
    assert "t-rare" not in ids(c.entity for c in own.link(text, spans, LinkOptions(top_k=32))[0].candidates)
    (mention,) = own.link(text, spans, LinkOptions(where={"country": ["NZ"]}, top_k=32))
    assert (mention.entity.id, ids(c.entity for c in mention.candidates)) == ("t-rare", ["t-rare"])
    assert not any(m.entity for m in own.link(text, spans, LinkOptions(where={"Country": "Atlantis"})))


def test_where_takes_any_value_of_every_column(own):
    assert passing(own, Country=["NZ", "Sa\u0303o Tome\u0301 "]) == {"t-rare", "sao"}
    assert passing(own, Country=["US"], Tenant=["a"]) == {"SKU-4471"}
    assert passing(own, Tenant=["A"]) == set()
    assert passing(own, Country=["NZ", ""]) == {"t-rare", "lis", "treaty", "burn", "kyiv", "dmf", "dms"}


def test_a_hidden_column_is_as_a_missing_one(own):
    messages = set()
    for heading in ("Margin", "Nothing"):
        options = LinkOptions(where={heading: ["Zebrawood"]})
        for call in (own.link, lambda text, **given: own.search_entities(text, **given)):
            with pytest.raises(InputError) as raised:
                call("XR-200", options=options)
            messages.add(str(raised.value))
    assert messages == {"where takes only the KB's shown columns ('Country', 'Tenant')"}
    assert own.info.kbs[0].columns == ("Country", "Tenant")
    assert own.search_entities("Zebra") == []


@pytest.mark.parametrize(
    ("options", "error"),
    [
        ({"where": {"a": []}}, "at least one value"),
        ({"where": {"a": [1]}}, "lists of strings"),
        ({"where": {"a": 1}}, "lists of strings"),
        ({"where": "a=b"}, "lists of strings"),
        ({"where": {"a": map(str, range(1001))}}, "the limit is 1,000"),
        ({"where": dict.fromkeys(map(str, range(17)), "x")}, "the limit is 16"),
        ({"kbs": "firms"}, "not one string"),
    ],
)
def test_bad_options_are_refused(options, error):
    with pytest.raises(InputError, match=error):
        LinkOptions(**options)


def test_a_where_is_made_once_and_few_are_held_even_in_one_batch(own, monkeypatch):
    made, held = [], []

    def watched(*parts):
        made.append(weakref.ref(candidate_set := CandidateSet(*parts)))
        held.append(sum(each() is not None for each in made))
        return candidate_set

    monkeypatch.setattr("nerlink.kb.filters.CandidateSet", watched)
    monkeypatch.setattr("nerlink.kb.filters._MOST_CACHED", 2)
    linker, options = Linker(own.model, own.kb), LinkOptions(min_confidence=0)
    requests = [
        Request("Springfield", [(0, 11)], LinkOptions(where={"Country": ("NZ", str(number))}))
        for number in range(10)
    ]
    for batch in (requests, requests[-1:]):
        assert {mention.entity.id for (mention,) in linker.link_many(batch, options)} == {"t-rare"}
    assert (len(made), max(held)) == (10, 3)


def test_entities_are_found_by_id_or_qid_in_order(own):
    found = own.get_entities(["q597", "nothing", "Q7", "lis", ""], LinkOptions(descriptions=True))
    assert ids(found) == ["lis", None, "Q7", "lis", None]
    assert (found[0].qid, found[0].description, found[0].kb) == ("Q597", "A capital", "")
    assert ids(own.get_entities(["Q7", "treaty"], LinkOptions(classes=("LOC",)))) == ["t-rare", None]
    assert own.get_entities(["SKU-4471"])[0].attributes == {"Country": "US", "Tenant": "a"}
    assert own.get_entities([]) == []


def test_a_link_has_its_qid_and_its_description_only_on_request(own):
    plain, described = (
        own.link("Lisbon", [(0, 6)], LinkOptions(descriptions=d))[0].entity for d in (None, True)
    )
    assert (plain.qid, plain.description, described.description) == ("Q597", "", "A capital")


@pytest.mark.parametrize(
    ("prefix", "expected"),
    [
        ("Lisb", ["lis", "burn", "treaty"]),
        ("lisboa", ["lis"]),
        ("lisbon tre", ["treaty"]),
        ("SAO TOM", ["sao"]),
        ("киї", ["kyiv"]),
        ("dimethylf", ["dmf"]),
        ("Dimethylformamide", ["dmf"]),
        ("Dimethylformamides", []),
        ("xr200 ch", ["SKU-4471"]),
        ("SKU-4471", ["SKU-4471"]),
        (" ?", []),
    ],
)
def test_search_completes_names_aliases_and_later_words(own, prefix, expected):
    assert ids(own.search_entities(prefix)) == expected


def test_search_puts_the_popular_first_and_filters_before_it_cuts(own):
    assert ids(own.search_entities("s", 2)) == ["t119", "t118"]
    assert ids(own.search_entities("spr", 1, LinkOptions(where={"Country": "NZ"}))) == ["t-rare"]
    assert ids(own.search_entities("Lisb", 1, LinkOptions(classes=("EVE",)))) == ["treaty"]


def test_search_and_get_refuse_bad_input(own):
    for arguments, error in ((("a", 0), InputError), (("a", 101), LimitError), (("a" * 1001,), LimitError)):
        with pytest.raises(error):
            own.search_entities(*arguments)
    for bad in ("lis", [7], ["\ud800"]):
        with pytest.raises(InputError):
            own.get_entities(bad)


def test_the_tables_follow_every_change_of_the_kb(model, folder, tmp_path):
    kb = shutil.copytree(folder, tmp_path / "kb")
    linker = Linker(model, open_kb(kb, model), kb_folder=kb)
    assert passing(linker, Country="NZ") == {"t-rare"}

    def state():
        linker.refresh_kb()
        mention = linker.link("Springfield", [(0, 11)], LinkOptions(where={"Country": "NZ"}, top_k=9))[0]
        linked = {c.entity.id for c in mention.candidates}
        return linked, ids(linker.get_entities(["Q597", "Q9"])), ids(linker.search_entities("Lisb"))

    before = state()
    changed = {"t5": town(5, "NZ"), "lis": replace(ENTITIES[121], qid="Q9")}
    entities = [changed.get(e.id, e) for e in reversed(ENTITIES) if e.id != "burn"]
    update_kb(kb, model, sync=[Entity("new", "Lisbeth"), *entities])
    after = ({"t5", "t-rare"}, [None, "lis"], ["lis", "new", "treaty"])
    assert state() == after
    rebuilt = reembed_kb(kb, model, tmp_path / "again").directory
    for table in ("values", "prefixes"):
        assert (getattr(rebuilt, table).packed() == getattr(linker.kb.directory, table).packed()).all()

    update_kb(kb, model, columns={"show": ["Margin"]})
    linker.refresh_kb()
    assert passing(linker, Margin="Zebrawood") == {"SKU-4471"}
    with pytest.raises(InputError, match="shown columns"):
        state()
    rollback_kb(kb)
    assert state() == after
    copy_kb(folder, kb)
    assert state() == before
