"""The starter KB's archive."""

import subprocess
import sys
import zipfile

import numpy as np
import pytest

from nerlink import Linker
from nerlink.kb.starter import pack_starter, starter_kb
from nerlink.starter import STARTER_ARCHIVE, current_archive

STALE = "the archive is out of date; run scripts/pack-starter"


def test_it_holds_what_a_build_gives(linker, tmp_path):
    pack_starter(linker.model, tmp_path / "fresh.zip")
    with zipfile.ZipFile(tmp_path / "fresh.zip") as fresh, zipfile.ZipFile(STARTER_ARCHIVE) as packed:
        assert (packed.comment, packed.namelist()) == (fresh.comment, fresh.namelist()), STALE
        for name in set(fresh.namelist()) - {"manifest.json"}:
            # A logarithm's last digit may depend on the CPU.
            if fresh.read(name) != packed.read(name):
                assert name.endswith(".npy"), STALE
                ours, theirs = (np.load(archive.open(name)) for archive in (fresh, packed))
                assert ours.dtype.kind == "f" and ours == pytest.approx(theirs, rel=2e-3), STALE


def test_an_edited_entity_file_is_built_and_gives_the_same_vectors(linker, tmp_path, monkeypatch):
    lines = STARTER_ARCHIVE.with_name("entities.tsv").read_text(encoding="utf-8").splitlines(keepends=True)
    (edited := tmp_path / "entities.tsv").write_text("".join(lines[:200]), encoding="utf-8")
    for module in ("nerlink.starter", "nerlink.kb.starter"):
        monkeypatch.setattr(f"{module}.STARTER_ENTITIES", edited)
    assert current_archive() is None
    built = starter_kb(linker.model)
    assert len(built) == 198
    np.testing.assert_allclose(built.vectors[:], linker.kb.vectors[:198], atol=0.005)
    assert Linker(linker.model, built).info.kb_version != linker.info.kb_version


def test_link_imports_neither_the_builder_nor_what_only_other_commands_need():
    program = "import sys, nerlink_cli.main as cli; cli.main(['link', 'To Oslo.']); print(*sys.modules)"
    printed = subprocess.run(
        [sys.executable, "-c", program], capture_output=True, text=True, check=True
    ).stdout.split()
    assert "Oslo" in printed
    assert not {"nerlink.kb.build.whole", "grpc", "onnx", "joblib", "turbohtml", "aiohttp"} & set(printed)
