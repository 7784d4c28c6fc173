"""nerlink migrate, on folders that release 11e0f69 wrote.

In the archive, `kb` has three versions, the last rolled back, and is the packaged model's. `checkpoint` is a
tiny run with a ranker and its last file of progress, `model` its export, and `model-kb` that model's KB.
"""

import json
import os
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import load_file, save_file

from nerlink import Linker, LinkOptions
from nerlink.kb.folder import open_kb
from nerlink.kb.rollback import describe_kb, rollback_kb
from nerlink.model.files import DEFAULT_MODEL
from nerlink.model.folder import load_model
from nerlink.storage.folders import write_manifest

TESTS = Path(__file__).parents[1]


@pytest.fixture(autouse=True)
def old(tmp_path) -> Path:
    with tarfile.open(Path(__file__).with_name("format-2.tar.xz")) as archive:
        archive.extractall(tmp_path, filter="data")
    return tmp_path


def manifest(folder: str | Path) -> dict:
    return json.loads((Path(folder) / "manifest.json").read_text())


def test_a_kb_opens_whole_with_every_kept_version(nerlink, linker, contents, old):
    kb, was, before = old / "kb", manifest(old / "kb"), contents(old / "kb")
    status, output, errors = nerlink("migrate --kb kb")
    assert (status, errors) == (0, "") and f"version {was['current']} is now" in output
    assert contents(kb / "format-2").keys() == before.keys()
    assert manifest(kb / "format-2") | {"outdated": []} == was
    assert all(data == before[name] for name, data in contents(kb / "format-2").items() if "/" in name)

    info = describe_kb(kb)
    assert (info["keep"], info["url_prefix"], info["hidden"]) == (
        5,
        "https://shop.test/",
        ["Margin", "Price"],
    )
    assert info["columns"] == {"id": ["SKU"], "name": ["Item"], "popularity": ["Sold"], "ignore": ["Cost"]}
    versions = info["versions"][::-1]
    assert info["version"] == versions[1]["version"]
    for new, earlier in zip(versions, was["versions"], strict=True):
        assert (new["created"], new["withdrawn"]) == (earlier["created"], earlier["withdrawn"])
        for name in ("entities.jsonl", "labels.jsonl"):
            stored = (kb / "versions" / new["version"] / name).read_bytes()
            assert stored == before[f"versions/{earlier['folder']}/{name}"]
    opened = open_kb(kb, linker.model)
    assert opened.tables.labelled.totals.tolist() == [0, 1, 0]
    assert opened.tables.counted.totals.tolist() == [0, 0, 12]
    assert opened.linked_entity(1).attributes == {}

    assert nerlink(output.splitlines()[-1].strip().removeprefix("nerlink "))[0] == 0
    assert open_kb(kb, linker.model).linked_entity(1).attributes == {"Margin": "wide", "Price": "45.00"}
    assert nerlink("migrate --kb kb") == (0, "kb is up to date\n", "")


def test_a_lost_manifest_or_a_damaged_old_version_does_not_stop_it(nerlink, old):
    (old / "kb" / "manifest.json").unlink()
    os.truncate(old / "kb/versions/000001/entities.jsonl", 9)
    os.truncate(old / "kb/versions/000003/vectors.codes.npy", 9)
    for command in ("rollback kb", "build products.csv --out kb --replace"):
        assert nerlink(f"kb {command}")[2].endswith("nerlink migrate --kb kb\n")
    status, _, errors = nerlink("migrate --kb kb")
    assert status == 0 and "000001/entities.jsonl is missing or damaged" in errors
    assert [each["entities"] for each in describe_kb(old / "kb")["versions"]] == [2, 3]
    (old / "kb" / "manifest.json").unlink()
    assert rollback_kb(old / "kb").manifest["entities"] == 2


def test_a_model_keeps_its_weights_and_its_kb_is_not_rebuilt_for_another(nerlink, linker, contents, old):
    before, was = contents(old), manifest("model")["settings"]
    status, _, errors = nerlink("migrate --kb model-kb")
    assert status == 1 and "not the packaged one" in errors and contents(old) == before

    model = contents(old / "model")
    assert nerlink("migrate --kb model-kb --model model")[::2] == (0, "")
    assert contents(old / "model" / "format-2") == model
    assert all((old / "model" / name).read_bytes() == model[name] for name in model if "encoder" in name)
    assert (old / "model" / "weights.safetensors").read_bytes() == model["weights.safetensors"]
    own = Linker.load(old / "model", old / "model-kb")
    settings, packaged = own.model.settings, linker.model.settings
    assert (settings.mention_threshold, settings.meaning_dim) == (was["mention_threshold"], 0)
    assert settings.ranker and settings.ranker == packaged.ranker
    assert own.info.precision == linker.info.precision
    assert settings.defaults.min_confidence == packaged.defaults.min_confidence
    (mention,) = own.link("Ada Brook lives there.", [(0, 9)], LinkOptions(min_confidence=0))
    assert mention.entity.id == "Ada Brook"
    assert (
        nerlink("migrate --kb model-kb --model model")[1] == "model is up to date\nmodel-kb is up to date\n"
    )


def test_a_checkpoint_is_exported_and_keeps_its_work(nerlink, linker, contents, old):
    work = contents(old / "checkpoint" / "work")
    assert nerlink("migrate --model checkpoint")[0] == nerlink("migrate --model model")[0] == 0
    assert work and contents(old / "checkpoint" / "work") == work
    backup = contents(old / "model" / "format-2")
    assert nerlink("export checkpoint --out model")[0] == 0
    assert load_model(old / "model").settings.ranker == linker.model.settings.ranker
    assert contents(old / "model" / "format-2") == backup


@pytest.mark.parametrize(("change", "fits"), [(1, True), (3, False)], ids=["rounded", "trained"])
def test_only_the_packaged_token_embeddings_get_the_meaning_encoder(nerlink, linker, old, change, fits):
    """A real model of this size cannot be stored here, so the packaged one is taken back to format 2."""
    tuned = shutil.copytree(
        DEFAULT_MODEL, old / "tuned", ignore=shutil.ignore_patterns("meaning*", "*ranker*")
    )
    packaged, weights = linker.model.settings, load_file(tuned / "weights.safetensors")
    weights[packaged.token_table][2000, np.abs(weights[packaged.token_table][2000]).argmin()] += change
    save_file(weights, tuned / "weights.safetensors")
    settings = packaged.model_dump(mode="json", exclude={"ranker", "meaning_dim", "token_table"})
    settings["defaults"]["min_confidence"] = 0.123
    write_manifest(tuned, "model", 2, settings=settings | {"has_ranker": False})
    assert nerlink("migrate --model tuned")[0] == 0
    model = load_model(tuned)
    assert (model.settings.ranker, model.settings.defaults.min_confidence) == (None, 0.123)
    assert bool(model.meaning_encoder) == fits
    if fits:
        ours, theirs = (each.meaning_encoder.embed(["heart attack"]) for each in (model, linker.model))
        assert ours == pytest.approx(theirs)


@pytest.mark.parametrize(
    ("command", "fix"),
    [
        ("serve --kb kb --port 0", "--kb kb"),
        ("link Heron --kb kb", "--kb kb"),
        ("kb update kb --sync products.csv", "--kb kb"),
        ("kb update kb --keep 1", "--kb kb"),
        ("kb rollback kb", "--kb kb"),
        ("kb info kb", "--kb kb"),
        ("kb lookup kb Heron", "--kb kb"),
        ("kb reembed kb", "--kb kb"),
        ("kb reembed kb --out new", "--kb kb"),
        ("kb copy kb new", "--kb kb"),
        ("kb copy fresh kb", "--kb kb"),
        ("kb reembed fresh --out kb --replace", "--kb kb"),
        ("kb build products.csv --out kb --replace --keep 1", "--kb kb"),
        ("kb wikipedia dump.xml --out kb", "--kb kb"),
        ("finetune labels.jsonl --kb kb --out new", "--kb kb"),
        ("finetune labels.jsonl --kb model-kb --model model --out new", "--model model"),
        ("serve --model model --port 0", "--model model"),
        ("link Heron --model checkpoint", "--model checkpoint"),
        ("kb build products.csv --out new --model model", "--model model"),
        ("export checkpoint --out new", "--model checkpoint"),
    ],
)
def test_an_old_folder_is_told_with_the_command_and_not_touched(nerlink, contents, old, command, fix):
    if "fresh" in command:
        nerlink("kb build products.csv --out fresh")
    before = contents(old)
    status, _, errors = nerlink(command)
    assert status == 1 and f"upgrade it with: nerlink migrate {fix}" in errors
    assert contents(old) == before and not (old / "new").exists()


def test_training_and_export_do_not_write_over_an_old_folder(nerlink, contents, world, old):
    shutil.copytree(old / "checkpoint", old / "upgraded")
    nerlink("migrate --model upgraded")
    world.recipe(old / "recipe.yaml")
    before = contents(old)
    assert nerlink("export upgraded --out model")[2].endswith("nerlink migrate --model model\n")
    assert nerlink("train recipe.yaml --out checkpoint")[2].endswith("nerlink migrate --model checkpoint\n")
    assert contents(old) == before


@pytest.mark.parametrize(
    ("flags", "damaged", "words"),
    [
        ("", "", "say what to upgrade"),
        ("--kb model", "", "is a model, not a knowledge base"),
        ("--model absent", "", "no such folder"),
        ("--kb absent", "", "no such folder"),
        ("--kb kb/versions/000001", "", "is one version of"),
        ("--kb kb", "kb/versions/000002/entities.jsonl", "entities.jsonl is missing or damaged"),
        ("--model model", "model/weights.safetensors", "weights.safetensors is missing or damaged"),
        ("--kb kb", "kb/format-2", "move it elsewhere"),
        ("--model model", "model/format-2", "move it elsewhere"),
    ],
)
def test_what_cannot_be_upgraded_stays_as_it_is(nerlink, contents, old, flags, damaged, words):
    if damaged:
        (old / damaged).write_text("mine")
    before = contents(old)
    status, _, errors = nerlink(f"migrate {flags}")
    assert status == 1 and words in errors and contents(old) == before


def test_a_killed_upgrade_is_finished_by_the_next_and_needs_no_training_library(old):
    """The script forks, which a process with pytest's threads must not."""
    for library in ("torch", "transformers", "onnx"):
        (old / f"{library}.py").write_text("raise ModuleNotFoundError")
    paths = os.pathsep.join(filter(None, [str(old), os.environ.get("PYTHONPATH")]))
    variables = os.environ | {"OMP_NUM_THREADS": "1", "TOKENIZERS_PARALLELISM": "false", "PYTHONPATH": paths}
    script = TESTS / "engine" / "interrupted_migrations.py"
    subprocess.run([sys.executable, script, old, old / "scratch"], check=True, env=variables)
