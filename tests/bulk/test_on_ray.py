"""The manual's `nerlink bulk` on a real local Ray cluster. It resumes a folder that has one part."""

import contextlib
import ipaddress
import json
import os
import socket
import subprocess
import sys
import tempfile
import time
from types import SimpleNamespace

import psutil
import pyarrow
import pyarrow.parquet
import pytest
from tests.manual import command

from nerlink.errors import NerlinkError
from nerlink_bulk.cluster import ray_cluster
from nerlink_bulk.output import Output
from nerlink_bulk.parts import Task, link_part
from nerlink_bulk.sources import find_sources, read_parts
from nerlink_cli.main import main

TEXTS = [
    f"🙂 {name} flew to {city}." for name in ("Angela Merkel", "Zork") for city in ("Paris", "Lisbon", "Oslo")
]
LINES = [json.dumps({"text": text}) for text in TEXTS]


@pytest.fixture(scope="module")
def job(linker, tmp_path_factory):
    home = tmp_path_factory.mktemp("bulk")
    inputs, out = home / "crawl", home / "linked"
    inputs.mkdir()
    (inputs / "a.jsonl").write_text("\n".join([*LINES[:3], "not JSON", *LINES[3:]]))
    table = pyarrow.table({"id": ["x", "y"], "text": TEXTS[:2]})
    pyarrow.parquet.write_table(table, home / "more.parquet")
    (home / "b.jsonl").write_text("\n".join(map(json.dumps, table.to_pylist())))

    task, sources = Task(Output(out), part_rows=2), find_sources([inputs, home / "more.parquet"], out)
    task.output.begin(task.settings(linker), sources)
    name, rows = next(read_parts(sources[0], task.part_rows))
    link_part(task, linker, name, sources[0].path, rows)
    (out / ".unfinished-1").write_text("what a killed worker left")

    shown = [word.replace("my-kb", "starter") for word in command("docs/deploying.md", "nerlink bulk")[1:]]
    words = [sys.executable, "-m", "nerlink_cli", *shown, "--part-rows", "2"]
    # Ray keeps a token in the home folder, and its sockets need a short path.
    with tempfile.TemporaryDirectory() as scratch, (home / "log").open("w") as log:
        environment = {**os.environ, "HOME": str(home), "RAY_TMPDIR": scratch}
        process = psutil.Popen(words, cwd=home, env=environment, stdout=log, stderr=subprocess.STDOUT)
        addresses, programs = watch(process)
    printed = (home / "log").read_text()
    return SimpleNamespace(
        home=home, out=out, status=process.returncode, printed=printed, addresses=addresses, programs=programs
    )


def watch(process):
    """The addresses that it and its children are seen to use until it ends, and their command lines."""
    addresses, programs, deadline = set(), set(), time.monotonic() + 600
    try:
        while process.poll() is None and time.monotonic() < deadline:
            with contextlib.suppress(psutil.NoSuchProcess, psutil.AccessDenied):
                for each in [process, *process.children(recursive=True)]:
                    programs.add(" ".join(each.cmdline()))
                    addresses |= {end.ip for c in each.net_connections() for end in (c.laddr, c.raddr) if end}
            time.sleep(1)
    finally:
        if process.poll() is None:
            process.terminate()
            process.wait()
    return addresses, programs


def test_the_parts_in_order_are_what_link_prints(job, linker, monkeypatch, capsys):
    monkeypatch.setattr("nerlink.linker.Linker.load", lambda *_, **__: linker)
    for path in ("crawl/a.jsonl", "b.jsonl"):
        main(["link", "--input", str(job.home / path), "--format", "jsonl"])
    expected = capsys.readouterr().out
    assert expected.count("Angela_Merkel") >= 5
    assert "".join(path.read_text("utf-8") for path in sorted(job.out.glob("*.jsonl"))) == expected, (
        job.printed
    )


def test_the_finished_part_is_not_linked_again(job):
    assert "documents linked in this run: 6" in job.printed
    assert (job.out / "_SUCCESS").exists()
    assert not list(job.out.glob(".*"))


def test_the_bad_row_is_reported_and_kept(job):
    assert job.status == 1
    assert "a.jsonl:4: expected one JSON object" in job.printed
    assert [each["row"] for each in Output(job.out).rejected()] == ["not JSON"]


def test_the_cluster_stays_on_loopback_and_has_no_dashboard(job):
    assert job.addresses
    assert all(ipaddress.ip_address(each.removeprefix("::ffff:")).is_loopback for each in job.addresses)
    assert any("raylet" in each for each in job.programs)
    assert not any("dashboard.py" in each for each in job.programs)


def test_a_wrong_address_is_refused_before_ray_starts(monkeypatch):
    monkeypatch.setenv("RAY_USAGE_STATS_ENABLED", "0")
    with socket.socket() as not_listening:
        not_listening.bind(("127.0.0.1", 0))
        closed = f"127.0.0.1:{not_listening.getsockname()[1]}"
        for address, message in ((closed, "cannot reach Ray"), ("head", "must be the head's HOST:PORT")):
            with pytest.raises(NerlinkError, match=message), ray_cluster(address):
                pass
