"""A bad export loses nothing."""

import shutil
from pathlib import Path

import pytest

from nerlink import LossError
from nerlink.entities import Entity, read_entities
from nerlink.kb.build.whole import build_kb
from nerlink.kb.folder import read_entities_of
from nerlink.kb.update import update_kb

HEADER = "id,name,ner_class,aliases,Shelf\n"
ROWS = [f"{n:04},Marlow {n},LOC,M{n},{n}\n" for n in range(100)]
BAD_EXPORTS = {
    "cut off": (
        HEADER + "".join(ROWS[:89]),
        "delete 11 of the 100 entities; the export seems to be cut off before the id '0089'",
    ),
    "filtered": (
        HEADER + "".join(ROWS[::2]),
        "delete 50 of the 100 entities; the export seems to be cut off or filtered",
    ),
    "zeros": (
        HEADER + "".join(f"{int(row[:4])}{row[4:]}" for row in ROWS),
        "delete all 100 entities; the ids seem to have lost their leading zeros: '0000' is now '0'",
    ),
    "other ids": (
        HEADER + "".join(f"x{row}" for row in ROWS),
        "the ids seem to have changed: '0000' is now 'x0000'",
    ),
    "other list": (
        HEADER + "".join(f"s{n},Ada {n}\n" for n in range(60)),
        "another list, with 60 new ids such as 's0'",
    ),
    "same ids": (
        HEADER + "".join(row.replace("Marlow", "Ada Brook") for row in ROWS),
        "100 of the 100 ids to other names; it seems to be another list, or numbered anew: '0000' was",
    ),
    "short list": (HEADER + "s0,Ada\ns1,Bo\n", "another list, with 2 new ids such as 's0'"),
    "no aliases": (
        HEADER + "".join(row.replace(f",M{n},", ",,") for n, row in enumerate(ROWS)),
        "empty the column 'aliases', which 100 of the entities have; the export seems to lack it",
    ),
    "renamed": (
        HEADER.replace("Shelf", "Bin") + "".join(ROWS),
        "empty the column 'Shelf', which 100 of the entities have; it may have been renamed to 'Bin'",
    ),
}


@pytest.fixture(scope="module")
def towns(linker, tmp_path_factory) -> Path:
    folder = tmp_path_factory.mktemp("towns")
    (folder / "e.csv").write_text(HEADER + "".join(ROWS))
    build_kb(read_entities(folder / "e.csv"), folder / "kb", linker.model)
    return folder / "kb"


@pytest.fixture
def kb(towns, tmp_path) -> Path:
    return shutil.copytree(towns, tmp_path / "kb")


@pytest.mark.parametrize("fault", BAD_EXPORTS)
def test_a_bad_export_is_refused_with_its_cause_until_it_is_allowed(nerlink, kb, contents, fault):
    export, cause = BAD_EXPORTS[fault]
    Path("e.csv").write_text(export)
    before = contents(kb)
    for command, flag in (
        ("update kb --sync e.csv", "--allow-deletes"),
        ("build e.csv --out kb", "--replace"),
    ):
        status, output, errors = nerlink(f"kb {command}")
        assert (status, output) == (1, "") and cause in errors and flag in errors
    status, output, _ = nerlink("kb update kb --sync e.csv --dry-run")
    assert status == 0 and cause in output
    assert nerlink("kb update kb --sync e.csv --allow-deletes 10")[0] == 1
    assert contents(kb) == before
    assert nerlink("kb update kb --sync e.csv --allow-deletes 100")[0] == 0
    assert list(read_entities_of(kb)) == list(read_entities(Path("e.csv")))


def test_allowing_deletes_does_not_empty_a_column_too(nerlink, kb, contents):
    Path("e.csv").write_text(
        HEADER + "".join(row.replace(f",M{n},", ",,") for n, row in enumerate(ROWS[:50]))
    )
    before = contents(kb)
    errors = nerlink("kb update kb --sync e.csv")[2]
    assert "delete 50 of" in errors and "also empty the column 'aliases'" in errors
    assert "empty the column 'aliases'" in nerlink("kb update kb --sync e.csv --allow-deletes 50")[2]
    assert contents(kb) == before


def test_an_export_that_ends_inside_a_row_is_refused(nerlink, kb):
    Path("e.csv").write_text(HEADER + "".join(ROWS[:97]) + "0097,Mar")
    assert "e.csv:99: the file seems to be cut off in this row" in nerlink("kb update kb --sync e.csv")[2]
    Path("e.csv").write_text((HEADER + "".join(ROWS)).strip())
    assert nerlink("kb update kb --sync e.csv")[0] == 0


def test_all_names_may_be_restyled(nerlink, kb):
    Path("e.csv").write_text(HEADER + "".join(row.replace("Marlow", "MARLOW-ON-SEA") for row in ROWS))
    assert nerlink("kb update kb --sync e.csv")[1].startswith("added 0, changed 100, deleted 0")


def test_a_dry_run_shows_counts_and_examples(nerlink, kb, contents):
    Path("e.csv").write_text(HEADER + "".join(ROWS[2:]) + "0001,Eastport,LOC\nnew,Tarnwick,LOC\n")
    before = contents(kb)
    status, output, _ = nerlink("kb update kb --sync e.csv --dry-run")
    lines = output.splitlines()
    assert lines[0] == "would have added 1, changed 1, deleted 1, and left 100 entities; kb was not changed"
    assert [line.split(None, 2) for line in lines[1:4]] == [
        ["added", "new", "Tarnwick"],
        ["changed", "0001", "Eastport"],
        ["deleted", "0000", "Marlow 0"],
    ]
    assert status == 0 and "refused" not in output and contents(kb) == before


@pytest.mark.parametrize(
    ("size", "deleted", "is_refused"), [(100, 10, False), (20, 5, False), (20, 6, True), (2, 2, True)]
)
def test_a_tenth_or_five_may_go_but_not_all(linker, tmp_path, size, deleted, is_refused):
    entities = [Entity(str(n), f"Marlow {n}", ner_class="LOC") for n in range(size + 1)]
    entities[0].aliases = {"Only this one has an alias": None}
    build_kb(entities[:size], tmp_path, linker.model)
    if is_refused:
        with pytest.raises(LossError):
            update_kb(tmp_path, linker.model, sync=entities[deleted:])
        with pytest.raises(LossError):
            build_kb(entities[deleted:], tmp_path, linker.model)
    allowed = deleted if is_refused else None
    assert (
        update_kb(tmp_path, linker.model, sync=entities[deleted:], allow_deletes=allowed).deleted == deleted
    )


def test_a_column_may_be_put_to_another_use_or_change_its_case(nerlink, kb):
    Path("e.csv").write_text(HEADER.replace("Shelf", "SHELF") + "".join(ROWS))
    for flags in ("", "--column types=Shelf", "--column ignore=aliases"):
        assert nerlink(f"kb update kb --sync e.csv {flags}")[1].startswith("added 0, changed 100, deleted 0")


def test_reembedding_does_not_replace_another_kb_unasked(nerlink, kb):
    nerlink("kb build products.csv --out products")
    assert "delete all 100 entities" in nerlink("kb reembed products --out kb")[2]
    assert nerlink("kb reembed products --out kb --replace")[1] == "wrote 2 entities to kb\n"
