"""A running server follows its KB folder."""

import gc
import json
import os
import shutil
import threading
import time
import weakref
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from urllib.request import ProxyHandler, build_opener

import pytest
from tests.server.probes import is_serving, reason_of, scrape

from nerlink import Linker, LinkOptions
from nerlink.entities import Entity
from nerlink.formats import nif
from nerlink.kb.build.whole import build_kb, reembed_kb
from nerlink.kb.folder import open_kb, stored_version
from nerlink.kb.update import update_kb
from nerlink_client.v1 import linker_pb2 as pb
from nerlink_server.background import BackgroundServer
from nerlink_server.kb_watcher import KbWatcher
from nerlink_server.settings import ServerSettings

REQUEST = pb.LinkRequest(text="Oslo", given_spans=pb.SpanList(spans=[pb.Span(start=0, end=4)]))
EAGER = ServerSettings(port=0, http_port=0, kb_poll_seconds=0.01, nif_uris="wikidata")


@pytest.fixture
def publish(linker, tmp_path):
    """Writes a KB whose one entity has the given number as its id, and gives its version."""

    def write(number: int, folder=tmp_path / "kb") -> str:
        build_kb(iter([Entity(str(number), "Oslo", qid=f"Q{number}")]), folder, linker.model, replace=True)
        return stored_version(folder)

    return write


@pytest.fixture
def following(linker, publish, tmp_path) -> Linker:
    publish(1)
    folder = tmp_path / "kb"
    return Linker(linker.model, open_kb(folder, linker.model), LinkOptions(min_confidence=0), folder)


def post(server, path: str, body: bytes):
    with build_opener(ProxyHandler({})).open(server.http_url + path, body) as response:
        return response.headers["Nerlink-KB-Version"], response.read()


def test_new_versions_are_taken_under_load_and_old_ones_released(following, publish, connect, wait_until):
    id_of_version, old = {following.kb.version: "1"}, weakref.ref(following.kb)
    answers, enough = [], threading.Event()
    with BackgroundServer(following, EAGER) as server, ThreadPoolExecutor(1) as thread:
        stub = connect(server)
        stream = stub.Link(iter(lambda: None if enough.wait(0.005) else REQUEST, None))
        reading = thread.submit(lambda: [answers.append(answer) for answer in stream])
        try:
            wait_until(lambda: answers)
            for number in (2, 3):
                version = publish(number)
                id_of_version[version] = str(number)
                wait_until(lambda version=version: answers[-1].kb_version == version)
        finally:
            enough.set()
        reading.result()
        assert {(a.kb_version, a.mentions[0].entity.id) for a in answers} == set(id_of_version.items())
        assert stub.GetInfo(pb.GetInfoRequest()).kb_version == version
        gc.collect()
        assert old() is None


def test_a_request_in_progress_keeps_its_version(following, publish, connect, wait_until, monkeypatch):
    first, gate = following.kb.version, threading.Event()
    context = nif.NifContext("http://example.org/1#char=0,", "Oslo", (nif.NifPhrase(0, 4),))
    document = json.dumps({"text": "Oslo", "mentions": [{"start": 0, "end": 4}]}).encode()
    with (
        BackgroundServer(following, replace(EAGER, concurrent_batches=3)) as server,
        ThreadPoolExecutor(2) as threads,
    ):
        encode, prepared = following.encode, []
        monkeypatch.setattr(
            following, "encode", lambda w: prepared.extend(w) or (gate.wait(60) and encode(w))
        )
        call = connect(server).LinkText.future(REQUEST)
        as_json = threads.submit(post, server, "/v1/link", document)
        as_nif = threads.submit(post, server, "/nif", nif.write_nif([context]).encode())
        wait_until(lambda: len(prepared) == 3)
        second = publish(2)
        wait_until(lambda: following.kb.version == second)
        gate.set()
        assert (call.result().kb_version, call.result().mentions[0].entity.id) == (first, "1")
        assert as_json.result()[0] == json.loads(as_json.result()[1])["kb_version"] == first
        assert as_nif.result()[0] == first
        assert nif.parse_nif(as_nif.result()[1])[0].phrases[0].links == ("http://www.wikidata.org/entity/Q1",)
        assert post(server, "/v1/link", document)[0] == second


def test_a_damaged_version_is_refused_once_and_taken_when_mended(
    following, publish, tmp_path, connect, caplog, monkeypatch
):
    first, second = following.kb.version, publish(2, tmp_path / "whole")
    shutil.rmtree(following.kb_folder)
    shutil.copytree(tmp_path / "whole", following.kb_folder)
    files = [path for path in following.kb_folder.rglob("*") if path.is_file() and path.suffix != ".json"]
    largest = max(files, key=lambda path: path.stat().st_size)
    whole = largest.read_bytes()
    largest.chmod(0o644)
    largest.write_bytes(whole[:-10])
    attempts, refresh = [], following.refresh_kb
    monkeypatch.setattr(following, "refresh_kb", lambda name: attempts.append(1) or refresh(name))
    watcher = KbWatcher(following, "")

    def check() -> None:
        for _ in range(4):
            watcher.check()

    with BackgroundServer(following, ServerSettings(port=0, kb_poll_seconds=0)) as server:
        stub = connect(server)
        check()
        assert (len(attempts), stub.LinkText(REQUEST).kb_version) == (1, first)
        largest.write_bytes(whole[:-5])
        check()
        assert (len(attempts), stub.LinkText(REQUEST).kb_version) == (2, first)
        assert caplog.text.count(f"keeping version {first}") == 1 and largest.name in caplog.text
        largest.write_bytes(whole)
        check()
        assert (len(attempts), stub.LinkText(REQUEST).kb_version) == (3, second)


def test_a_deleted_folder_leaves_the_old_version_serving(following, publish, connect, wait_until, caplog):
    first = following.kb.version
    with BackgroundServer(following, EAGER) as server:
        stub = connect(server)
        shutil.rmtree(following.kb_folder)
        wait_until(lambda: "keeping version" in caplog.text)
        assert stub.LinkText(REQUEST).kb_version == first
        second = publish(2)
        wait_until(lambda: stub.LinkText(REQUEST).kb_version == second)


def test_a_kb_for_another_model_shows_as_stale_with_advice_that_keeps_it(following, wait_until, caplog):
    with BackgroundServer(following, EAGER) as server:
        assert scrape(server)["kb_stale"] == 0
        reembed_kb(following.kb_folder, replace(following.model, vectors_version="0123456789ab"))
        wait_until(lambda: scrape(server)["kb_stale"] == 1)
        assert "for model 0123456789ab" in caplog.text
        assert "restart it with the --model that made the KB" in caplog.text
        assert "reembed" not in caplog.text
        reembed_kb(following.kb_folder, following.model)
        wait_until(lambda: scrape(server)["kb_stale"] == 0)


def test_the_rollout_of_a_new_model_misses_no_update(following, tmp_path, connect, wait_until):
    """The recipe of the docs: a second KB, servers on both, and each update applied to both."""
    model, folder = replace(following.model, vectors_version="0123456789ab"), tmp_path / "kb-new"
    reembed_kb(following.kb_folder, model, folder)
    successor = Linker(model, open_kb(folder, model), following.defaults, folder)
    with BackgroundServer(following, EAGER) as old, BackgroundServer(successor, EAGER) as new:
        for linker, server in ((following, old), (successor, new)):
            update_kb(linker.kb_folder, linker.model, upsert=iter([Entity("1", "Oslo", url="urn:changed")]))
            stub = connect(server)
            wait_until(lambda stub=stub: stub.LinkText(REQUEST).mentions[0].entity.url == "urn:changed")
        assert [scrape(server)["kb_stale"] for server in (old, new)] == [0, 0]


def test_a_file_that_is_written_over_stops_answers_until_it_is_whole(following, connect, wait_until, caplog):
    file = max(following.kb_folder.rglob("*.npy"), key=lambda path: path.stat().st_size)
    file.chmod(0o644)
    start = file.read_bytes()[:8]
    with BackgroundServer(following, EAGER) as server, file.open("r+b") as writer:
        stub = connect(server)
        os.pwrite(writer.fileno(), b"garbage!", 0)
        wait_until(lambda: not is_serving(server.target))
        assert reason_of(stub.LinkText.future(REQUEST)) == "ENCODER_DOWN"
        assert [record.file for record in caplog.records if "written over" in record.message] == [str(file)]
        time.sleep(0.02)  # two writes within a tick of the file system's clock look like one
        os.pwrite(writer.fileno(), start, 0)
        wait_until(lambda: is_serving(server.target))
        assert stub.LinkText(REQUEST).mentions[0].entity.id == "1"
