"""Whatever stops a writer, the KB is its old version or its new one."""

import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from nerlink import InputError, NerlinkError
from nerlink.entities import Entity
from nerlink.errors import LossError
from nerlink.kb.build.whole import build_kb
from nerlink.kb.copy import copy_kb
from nerlink.kb.folder import open_kb, read_entities_of, stored_version, with_current
from nerlink.kb.rollback import describe_kb, rollback_kb
from nerlink.kb.update import update_kb
from nerlink.kb.versions.writer import writing


@pytest.fixture
def kb(small_kb, tmp_path) -> Path:
    return shutil.copytree(small_kb, tmp_path / "kb")


@pytest.fixture
def add(kb, model):
    return lambda name, **options: update_kb(kb, model, upsert=[Entity(name, name)], **options).version


def kept(kb: Path) -> list[str]:
    versions = [each["version"] for each in describe_kb(kb)["versions"]]
    assert {path.name for path in (kb / "versions").iterdir()} == set(versions)
    return versions


def cut_short(path: Path) -> None:
    path.chmod(0o644)
    os.truncate(path, 5)


def identities(folder: Path) -> dict[str, tuple[int, int]]:
    return {path.name: (path.stat().st_ino, path.stat().st_mtime_ns) for path in folder.iterdir()}


def test_a_killed_writer_or_a_full_disk_leaves_a_whole_version(small_kb, tmp_path):
    """The script forks, which a process with pytest's threads must not."""
    script = Path(__file__).with_name("interrupted_writers.py")
    single_threaded = os.environ | {"OMP_NUM_THREADS": "1", "TOKENIZERS_PARALLELISM": "false"}
    subprocess.run([sys.executable, script, small_kb, tmp_path], check=True, env=single_threaded)


def test_a_second_writer_is_refused_until_the_first_is_gone(kb, add, model, small_kb):
    holder = (
        "import fcntl, sys; f = open(sys.argv[1]); fcntl.flock(f, fcntl.LOCK_EX); print(flush=True); input()"
    )
    command = [sys.executable, "-c", holder, kb / ".nerlink-lock"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as other:
        other.stdout.readline()
        writes = [lambda: add("a"), lambda: rollback_kb(kb), lambda: build_kb([], kb, model)]
        for write in (*writes, lambda: copy_kb(small_kb, kb)):
            with pytest.raises(NerlinkError, match="another process is writing"):
                write()
        assert len(open_kb(kb, model)) == 7
        other.send_signal(signal.SIGKILL)
    with writing(kb) as first:
        unfinished = first.new_folder()
        with pytest.raises(NerlinkError, match="another process is writing"):
            add("a")
        assert unfinished.exists()
    assert add("a") == stored_version(kb)


def test_old_versions_go_but_stay_usable_where_they_are_open(kb, add, model):
    first = open_kb(kb, model)
    a, b, c = add("a"), add("b"), add("c")
    assert kept(kb) == [c, b, a]
    assert first.linked_entity(0).id == "kettle"
    update_kb(kb, model, keep=2)
    assert kept(kb) == [c, b]
    assert [add("d"), c] == kept(kb)
    assert [add("e", keep=1)] == kept(kb)


def test_a_reader_whose_version_is_cleared_away_takes_the_next(kb, add):
    def read(stored):
        if len(kept(kb)) == 1 and stored.manifest["entities"] == 7:
            add("a", keep=1)
        return stored.files.length("vectors.scales")

    assert with_current(kb, read) == 8


def test_rolling_back_passes_over_versions_that_were_rolled_back(kb, add):
    first, a, b = stored_version(kb), add("a", keep=5), add("b")
    assert rollback_kb(kb).version == stored_version(kb) == a
    add("c")
    assert [entity.id for entity in read_entities_of(kb)][-2:] == ["a", "c"]
    assert [rollback_kb(kb).version, rollback_kb(kb).version] == [a, first]
    with pytest.raises(InputError, match="no earlier version"):
        rollback_kb(kb)
    assert rollback_kb(kb, b).version == stored_version(kb) == b
    with pytest.raises(InputError, match=f"has no version 'x'; it keeps .*{first}"):
        rollback_kb(kb, "x")


def test_rolling_back_mends_damage(kb, add, model):
    first, a, b = stored_version(kb), add("a"), add("b")
    (kb / "manifest.json").write_text("{")
    with pytest.raises(InputError, match="nerlink kb rollback"):
        open_kb(kb, model)
    assert rollback_kb(kb).version == b
    for version in (a, b):
        cut_short(kb / "versions" / version / "entities.jsonl")
    for attempt in (lambda: open_kb(kb, model), lambda: add("c"), lambda: rollback_kb(kb, a)):
        with pytest.raises(InputError, match=r"entities\.jsonl is missing or damaged"):
            attempt()
    assert rollback_kb(kb).version == open_kb(kb, model).version == first


def test_one_version_is_not_taken_for_the_kb(kb, model):
    version = kb / "versions" / stored_version(kb)
    for attempt in (lambda: open_kb(version, model), lambda: update_kb(version, model, delete=["duo"])):
        with pytest.raises(InputError, match="is one version of a knowledge base"):
            attempt()
    assert len(open_kb(kb, model)) == 7


def test_a_version_s_files_are_read_only(kb, add, tmp_path):
    add("a")
    copy_kb(kb, tmp_path / "copy")
    files = list(tmp_path.glob("*/versions/*/*"))
    assert len(files) > 100 and not [path for path in files if path.stat().st_mode & 0o222]


def test_building_a_damaged_version_again_mends_it(kb, model):
    version, entities = stored_version(kb), list(read_entities_of(kb))
    for name in ("entities.jsonl", "columns.json"):
        cut_short(kb / "versions" / version / name)
    assert build_kb(entities, kb, model).version == version
    assert kept(kb) == [version]


def test_a_copy_has_the_whole_history_and_touches_no_file_that_a_server_maps(kb, add, model, tmp_path):
    other, first = tmp_path / "new" / "other", stored_version(kb)
    copy_kb(kb, other)
    served, files = open_kb(other, model), identities(other / "versions" / first)
    a, b = add("a", keep=4), add("b")
    rollback_kb(kb)
    assert copy_kb(kb, other).version == a
    assert describe_kb(other) == describe_kb(kb) and kept(other) == [b, a, first]
    assert identities(other / "versions" / first) == files and served.linked_entity(0).id == "kettle"

    cut_short(other / "versions" / a / "entities.jsonl")
    cut_short(kb / "versions" / b / "entities.jsonl")
    copy_kb(kb, other)
    assert describe_kb(other) == describe_kb(kb)
    assert rollback_kb(other, b).version == b


def test_a_copy_over_another_kb_must_be_meant_and_can_be_rolled_back(kb, model, tmp_path):
    other = shutil.copytree(kb, tmp_path / "other")
    own = build_kb([Entity("staff", "Ines Vale")], other, model, replace=True, keep=1).version
    with pytest.raises(LossError, match=r"other holds another KB.* delete all 1 .*another list.*--replace"):
        copy_kb(kb, other)
    assert [path.name for path in (other / "versions").iterdir()] == kept(other) == [own]
    for replace in (True, False):
        copy_kb(kb, other, replace=replace)
    assert kept(other) == [stored_version(kb), own]
    assert rollback_kb(other).version == own


def test_a_copy_needs_no_flag_for_any_version_of_the_kb_or_a_build_that_loses_little(kb, model, tmp_path):
    first, mirror = shutil.copytree(kb, tmp_path / "first"), shutil.copytree(kb, tmp_path / "mirror")
    update_kb(kb, model, sync=[Entity("staff", "Ada Brook")], allow_deletes="all", keep=1)
    build_kb(list(read_entities_of(first))[1:], tmp_path / "anew", model)
    for source in (kb, first, tmp_path / "anew"):
        assert copy_kb(source, mirror).version == stored_version(source) == stored_version(mirror)


def test_a_damaged_kb_is_not_copied(kb, add, tmp_path):
    first = copy_kb(kb, tmp_path / "other").version
    cut_short(kb / "versions" / add("a") / "vectors.codes.npy")
    for other in ("other", "new"):
        with pytest.raises(InputError, match=r"kb/versions/\w+/vectors\.codes\.npy is missing or damaged"):
            copy_kb(kb, tmp_path / other)
    assert kept(tmp_path / "other") == [first] and not (tmp_path / "new").exists()
    with pytest.raises(InputError, match="the same folder"):
        copy_kb(kb, kb / ".." / "kb")
