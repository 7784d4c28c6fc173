"""nerlink finetune, from the packaged model."""

import json
import re
import shutil
from contextlib import chdir

import pytest
from tests.manual import command

from nerlink import Linker
from nerlink.kb.correct import correct_kb
from nerlink.kb.corrections import Correction
from nerlink.kb.folder import with_current
from nerlink.model.folder import load_model
from nerlink_cli import finetune_trials
from nerlink_cli.finetune_trials import COUNTS, ENCODER, RANKER, START, Trial, best_of
from nerlink_cli.main import main

CATALOGUE = "SKU,Title,Price\n01,Voltix XR-200 Charger,29\n02,Heron Kettle,30\n03,Zephyrine Fan,40\n"
NICKNAMES = {"01": "wall brick", "02": "tea boiler", "03": "wind tower"}
OPENINGS = ["my ", "Hello, the ", "since Monday our ", "I think the "]
KINDS = ["new", "used", "black", "small", "spare"]


def run_as_shown(folder, start, *flags) -> int:
    with chdir(folder):
        return main([*command("docs/fine-tuning.md", start)[1:], *flags])


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("finetune")
    (folder / "products.csv").write_text(CATALOGUE)
    columns = ["--column", "id=SKU", "--column", "name=Title", "--column", "show=Price"]
    assert run_as_shown(folder, "nerlink kb build", *columns) == 0
    return folder


def write_labels(path, nicknames, endings=(" is broken", " makes a noise")):
    documents = [
        {
            "text": opening + name + ending,
            "mentions": [{"start": len(opening), "end": len(opening + name), "entity": entity}],
        }
        for entity, name in nicknames.items()
        for opening in OPENINGS
        for ending in endings
    ]
    path.write_text("".join(json.dumps(document) + "\n" for document in documents))
    return str(path)


def write_pairs(path, rows):
    path.write_text("text,entity\n" + "".join(f"{text},{entity}\n" for text, entity in rows))
    return path


def finetune(folder, labels, out, *flags) -> int:
    return main(["finetune", *map(str, [labels, "--kb", folder / "shop", "--out", out, *flags])])


def test_a_kbs_corrections_are_labels_and_stay_with_it(folder, tmp_path, capsys):
    kb = shutil.copytree(folder / "shop", tmp_path / "kb")
    command = ["finetune", "--kb", str(kb), "--out", str(tmp_path / "tuned")]
    assert main(command) == 1 and "no corrections to learn from" in capsys.readouterr().err
    corrections = [Correction(f"{kind} {name}", id_) for id_, name in NICKNAMES.items() for kind in KINDS]
    correct_kb(kb, corrections)
    assert main(command) == 0
    # The start would be right every time if the corrections answered for it.
    assert float(re.search(r"F1 on given mentions: (\S+) before", capsys.readouterr().out)[1]) < 100
    tuned = with_current(tmp_path / "tuned" / "kb", lambda stored: stored)
    assert set(tuned.corrections()) == set(corrections)
    assert set(tuned.labels()) == {(each.text, each.entity) for each in corrections}


def test_one_command_gives_a_model_and_a_kb_that_know_the_labels_and_still_find_people(folder, capsys):
    write_labels(folder / "tickets.jsonl", NICKNAMES)
    assert run_as_shown(folder, "nerlink finetune", "--epochs", "2") == 0
    printed, out = capsys.readouterr().out, folder / "tuned"
    assert f"use it with: {' '.join(command('docs/fine-tuning.md', 'nerlink serve')[2:])}\n" in printed
    assert "F1 on raw text: 0.0 before, 100.0 after" in printed and "\n  the tuned encoder " in printed

    tuned = Linker.load(out / "model", out / "kb")
    found = tuned.link("Please replace the tea boiler and the xr200 charger.")
    assert [(m.text, m.entity.id) for m in found] == [("tea boiler", "02"), ("xr200 charger", "01")]
    assert found[0].entity.attributes == {"Price": "30"}
    # Whichever was kept, the tuned encoder must not have forgotten.
    (encoders_kb,) = (out / "data").glob("kb-*")
    for each in (tuned, Linker.load(out / "data" / "encoder", encoders_kb)):
        found = each.link("Maria Lopez from Chicago says that the wall brick is broken.")[:2]
        assert [(m.text, m.ner_class, m.entity) for m in found] == [
            ("Maria Lopez", "PER", None),
            ("Chicago", "LOC", None),
        ]
    # The new KB remembers the export's columns.
    assert run_as_shown(folder, "nerlink kb update") == 0


def test_pairs_leave_the_tagger_as_it_is_and_a_second_run_fits_nothing(folder, tmp_path, capsys, monkeypatch):
    rows = [(f"{kind} {name}", entity) for entity, name in NICKNAMES.items() for kind in KINDS]
    pairs, out = (
        write_pairs(tmp_path / "pairs.csv", [*rows, ("gift card", ""), ("Voltix cable", "")]),
        tmp_path / "out",
    )
    assert finetune(folder, pairs, out) == 0
    printed = capsys.readouterr().out
    assert "the refitted ranker" in printed and "encoder" not in printed and "raw text" not in printed

    tuned = Linker.load(out / "model", out / "kb")
    assert tuned.model.vectors_version == load_model().vectors_version
    assert [(text, tuned.link(text, [(0, len(text))])[0].entity.id) for text, _ in rows] == rows

    monkeypatch.setattr(finetune_trials, "refit_ranker", None)
    assert finetune(folder, pairs, out) == 0
    assert capsys.readouterr().out == printed


def test_labels_that_make_it_worse_on_dev_give_back_the_start(folder, tmp_path, capsys):
    names = [line.split(",")[1] for line in CATALOGUE.splitlines()[1:]]
    wrong = write_pairs(tmp_path / "wrong.csv", list(zip(names, ["02", "03", "01"], strict=True)) * 10)
    dev = write_pairs(tmp_path / "dev.csv", zip(names, ["01", "02", "03"], strict=True))
    assert finetune(folder, wrong, tmp_path / "out", "--dev", dev) == 0
    tuned = Linker.load(tmp_path / "out" / "model", tmp_path / "out" / "kb")
    assert [tuned.link(name, [(0, len(name))])[0].entity.id for name in names] == ["01", "02", "03"]
    assert "accuracy on given mentions: 100.0 before, 100.0 after" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("scores", "kept"),
    [
        ([(50, 50), (49, 99), (99, 49), (10, 10)], START),
        ([(50, 50), (50, 50), (40, 90), (50, 50)], COUNTS),
        ([(50, 50), (60, 60), (60, 60), (60, 60)], RANKER),
        ([(50, 50), (60, 60), (70, 60), (55, 80)], ENCODER),
    ],
)
def test_the_best_is_kept_of_those_that_are_by_no_measure_worse(scores, kept):
    names = (START, COUNTS, RANKER, ENCODER)
    trials = [Trial(name, None, None, dict(enumerate(own))) for name, own in zip(names, scores, strict=True)]
    assert best_of(trials).name == kept


@pytest.mark.parametrize(
    ("nicknames", "message"),
    [({"1": "wall brick"}, "such as '1', that is an id"), ({"01": "wall brick"}, "8 documents have links")],
)
def test_labels_that_cannot_teach_are_refused_at_once(folder, tmp_path, capsys, nicknames, message):
    labels = write_labels(tmp_path / "labels.jsonl", nicknames)
    assert main(["finetune", labels, "--kb", str(folder / "shop"), "--out", str(tmp_path / "out")]) == 1
    assert message in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


def test_another_folder_is_not_written_into(folder, capsys):
    assert main(["finetune", "labels.jsonl", "--kb", str(folder / "shop"), "--out", str(folder)]) == 1
    assert "is not a fine-tuning run" in capsys.readouterr().err
