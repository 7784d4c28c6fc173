"""nerlink kb correct."""

import json
from pathlib import Path

import pytest

from nerlink import Linker
from nerlink.kb.folder import open_kb, stored_version
from nerlink_client import Client
from nerlink_server.background import BackgroundServer
from nerlink_server.settings import ServerSettings

KETTLE, BICYCLE = "7,Heron,A steel kettle\n", "8,Kestrel,A touring bicycle\n"


@pytest.fixture
def kb(nerlink):
    export(KETTLE, BICYCLE)
    assert nerlink("kb build all.csv --out kb")[0] == 0
    Path("fixes.csv").write_text(
        "\ufeffOur fixes\r\nText;Note;Entity;Spellings\r\ntea boiler;;7.0;tea pot | Tea Boiler\r\n;;;\r\n"
        "two wheeler;x;8;\r\nKestrel;;;\r\nundecided;;?;\r\n"
    )
    return Path("kb")


def export(*rows):
    Path("all.csv").write_text("id,name,description\n" + "".join(rows))


def listed(nerlink, kb="kb"):
    records = map(json.loads, nerlink(f"kb correct {kb} --list --format jsonl")[1].splitlines())
    return {each["text"]: "gone" if each["gone"] else each["entity"] for each in records}


ALL = {"tea boiler": "7", "tea pot": "7", "two wheeler": "8", "Kestrel": None}


def test_corrections_are_added_listed_changed_and_removed(nerlink, kb):
    first = stored_version(kb)
    assert nerlink("kb correct kb") == (0, "kb has no corrections\n", "")
    assert nerlink("kb correct kb fixes.csv")[1].startswith("added 4, changed 0, removed 0; kb has 4 corr")
    assert listed(nerlink) == ALL
    assert "Kestrel      -       (never linked)\ntea boiler   7       Heron" in nerlink("kb correct kb")[1]
    assert "found by: correction" in nerlink("link --kb kb --explain 'my tea boiler leaks'")[1]
    version = stored_version(kb)
    assert nerlink("kb correct kb fixes.csv")[1].endswith(
        f"removed 0; kb has 4 corrections in version {version}\n"
    )

    Path("more.jsonl").write_text('{"text": "TEA-POT", "entity": 8}\n')
    assert nerlink("kb correct kb more.jsonl --remove 'Two Wheeler'")[1].startswith(
        "added 0, changed 1, removed 1"
    )
    assert listed(nerlink) == {"tea boiler": "7", "TEA-POT": "8", "Kestrel": None}
    nerlink("kb correct kb more.jsonl --replace")
    assert listed(nerlink) == {"TEA-POT": "8"}
    nerlink("kb correct kb --remove 'tea pot'")
    assert stored_version(kb) == first


def test_a_bad_file_names_its_line_and_changes_nothing(nerlink, kb, contents):
    before = contents(kb)
    for rows, message in (
        ("text,entity\nfine,7\nother,9\n", "bad.csv:3: the KB has no entity with the id '9'"),
        ("text,entity\nBig Pot,7\nbig-pot,\n", "bad.csv:3: 'big-pot' has another entity at bad.csv:2"),
        ("text,entity\n,7\n", "bad.csv:2: the row has an entity and no text"),
        (f"text,entity\n{'x' * 1001},7\n", "bad.csv:2: the text is over the limit"),
        ("text,id\nfine,7\n", "bad.csv:1: found no header row with the columns 'text' and 'entity'"),
    ):
        Path("bad.csv").write_text(rows)
        status, _, errors = nerlink("kb correct kb bad.csv")
        assert status == 1 and message in errors
    assert "no correction of 'nothing'" in nerlink("kb correct kb fixes.csv --remove nothing")[2]
    assert "--replace needs" in nerlink("kb correct kb --replace")[2]
    assert contents(kb) == before


def test_corrections_outlive_every_writer_and_their_entity(nerlink, kb):
    nerlink("kb correct kb fixes.csv")
    export(BICYCLE, "9,Wren,A lamp\n")
    assert (
        "would lose their entity: 'tea boiler' (id '7')"
        in nerlink("kb update kb --sync all.csv --dry-run")[1]
    )
    gone = ALL | {"tea boiler": "gone", "tea pot": "gone"}
    for command in ("update kb --sync all.csv", "build all.csv --out kb", "build all.csv --out kb --replace"):
        assert "kept, and do nothing: 'tea boiler' (id '7'), 'tea pot'" in nerlink(f"kb {command}")[2]
        assert listed(nerlink) == gone
    assert "4, of which 2 with an entity that has gone" in nerlink("kb info kb")[1]
    assert " 8 " not in nerlink("link --kb kb 'my tea boiler leaks'")[1]
    Path("saved.jsonl").write_text(nerlink("kb correct kb --format jsonl")[1])
    assert nerlink("kb correct kb saved.jsonl --replace")[1].startswith("added 0, changed 0, removed 0")

    export("9,Wren,A lamp\n", KETTLE, BICYCLE)
    for command in ("kb update kb --sync all.csv", "kb reembed kb", "migrate --kb kb", "kb copy kb copy"):
        assert nerlink(command)[::2] == (0, "")
    nerlink("kb reembed copy --out other")
    assert listed(nerlink, "other") == ALL
    assert (
        "tea boiler  " in (table := nerlink("link --kb other 'my tea boiler leaks'")[1]) and "Heron" in table
    )


def test_another_list_gets_no_correction_of_an_id_that_it_gives_to_another_entity(nerlink, kb, caplog):
    nerlink("kb correct kb fixes.csv")
    export("7,Anna Brook,A painter\n", BICYCLE)
    nerlink("kb build all.csv --out kb --replace")
    assert listed(nerlink) == {"two wheeler": "8", "Kestrel": None}
    assert "'tea boiler', 'tea pot'" in caplog.text
    nerlink("kb rollback kb")
    assert listed(nerlink) == ALL


def test_a_running_server_takes_corrections(nerlink, kb, linker, wait_until):
    following = Linker(linker.model, open_kb(kb, linker.model), kb_folder=kb.absolute())
    settings = ServerSettings(port=0, http_port=0, kb_poll_seconds=0.01)
    with BackgroundServer(following, settings) as server, Client(server.target) as client:

        def ids():
            return [m.entity.id for m in client.link("my two wheeler is old") if m.confidence == 1]

        assert ids() == []
        nerlink("kb correct kb fixes.csv")
        wait_until(lambda: ids() == ["8"])
