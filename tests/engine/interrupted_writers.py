"""Stops real writers at many points, and checks the KB after each: interrupted_writers.py KB SCRATCH."""

import shutil
import sys
from pathlib import Path

from interruptions import FINISHED, KILLED, REFUSED, in_child, limit_file_size, stop_at, telling_steps

from nerlink import InputError
from nerlink.entities import Entity
from nerlink.kb.build.whole import build_kb
from nerlink.kb.copy import copy_kb
from nerlink.kb.folder import open_kb, stored_version
from nerlink.kb.update import update_kb
from nerlink.model.folder import load_model

NEW = [Entity("new", "Quillon", "A lamp " * 200)]
MODEL = load_model(device="cpu", threads=1)


def check(original: Path | None, kb: Path, write, *, fill_disk: bool = False) -> None:
    def reset() -> None:
        shutil.rmtree(kb, ignore_errors=True)
        if original:
            shutil.copytree(original, kb)

    def version() -> str | None:
        try:
            return open_kb(kb, MODEL).version
        except InputError:
            assert not original
            return None

    def folders() -> set[str]:
        return {path.name for path in (kb / "versions").iterdir()}

    reset()
    old, steps, new, finished = version(), telling_steps(kb, write), version(), folders()
    stops = [stop_at(kb, step, how) for step in steps for how in ["kill", "full"][: 1 + fill_disk]]
    stops += [limit_file_size(size) for size in (100, 1500, 3000) if fill_disk]
    outcomes = set()
    for stop in stops:
        reset()
        status, left = in_child(stop, write), version()
        outcomes.add((status, left))
        if status == REFUSED:
            assert folders() == {old}
        elif status == KILLED:
            write()
            assert (stored_version(kb), folders()) == (new, finished)
    expected = {(KILLED, old), (KILLED, new), *([(REFUSED, old)] if fill_disk else [])}
    assert outcomes - {(FINISHED, new)} == expected, outcomes


if __name__ == "__main__":
    small_kb, scratch = map(Path, sys.argv[1:])
    kb, source = scratch / "kb", scratch / "source"
    check(small_kb, kb, lambda: update_kb(kb, MODEL, upsert=NEW, keep=1), fill_disk=True)
    check(None, kb, lambda: build_kb(NEW, kb, MODEL))
    kb.rename(source)
    check(small_kb, kb, lambda: copy_kb(source, kb, replace=True))
