"""A server of several worker processes."""

import os
import signal
from dataclasses import replace
from pathlib import Path
from queue import SimpleQueue

import grpc
import psutil
import pytest
from tests.server.probes import is_idle, is_serving, reason_of, request, scrape
from tests.server.test_process import running
from tests.server.tiny_encoder import Gate

from nerlink import Linker, LinkOptions, NerlinkError
from nerlink.entities import Entity
from nerlink.kb.build.whole import build_kb
from nerlink.kb.candidate_sets import read_vocabulary
from nerlink.kb.folder import open_kb, stored_version
from nerlink_client import Client
from nerlink_client.v1 import linker_pb2 as pb
from nerlink_client.v1.linker_pb2_grpc import LinkerServiceStub
from nerlink_server.background import BackgroundServer
from nerlink_server.machine import affordable_workers, usable_memory
from nerlink_server.settings import ServerSettings

TEXTS = [f"On day {day} Angela Merkel flew to Oslo. " * (1 + day % 3) for day in range(12)]
OSLO = pb.LinkRequest(text="Oslo", given_spans=pb.SpanList(spans=[pb.Span(start=0, end=4)]))


def publish(folder: Path, model, number: int) -> str:
    entities = [Entity(str(number), "Oslo"), Entity("merkel", "Angela Merkel")]
    build_kb(iter(entities), folder, model, replace=True)
    return stored_version(folder)


@pytest.fixture(scope="module")
def owner(linker, tmp_path_factory) -> Linker:
    publish(folder := tmp_path_factory.mktemp("workers") / "kb", linker.model, 1)
    owner = Linker(linker.model, open_kb(folder, linker.model), LinkOptions(min_confidence=0), folder)
    # More than a pipe holds, and gone before any worker starts or takes a new version.
    (ids := folder.with_name("ids.txt")).write_text(
        "".join(f"{number}\n" for number in range(2, 20_000)) + "merkel"
    )
    owner.add_candidate_set("later", read_vocabulary(ids))
    ids.unlink()
    return owner


@pytest.fixture(scope="module")
def shared(owner):
    """The way of a GPU: the server's own process encodes, where a test can also hold the workers up."""
    settings = ServerSettings(port=0, http_port=0, workers=2, shared_encoder=True, kb_poll_seconds=0.01)
    with BackgroundServer(owner, settings) as server:
        yield server


@pytest.fixture
def gate(owner, shared, monkeypatch):
    gate, encode = Gate(), owner.encode
    monkeypatch.setattr(owner, "encode", lambda windows: gate.hold(windows) or encode(windows))
    gate.shut()
    yield gate
    gate.open()


def test_workers_give_the_linkers_answers(shared, owner, assert_same_mentions, monkeypatch):
    searches, search = [], shared.pipeline.workers.encoder.search
    monkeypatch.setattr(shared.pipeline.workers.encoder, "search", lambda *a: searches.append(search(*a)))
    texts = [*TEXTS, TEXTS[0] * 300]
    with Client(shared.target) as client, BackgroundServer(owner) as alone, Client(alone.target) as other:
        for result, expected in zip(client.link_many(texts), other.link_many(texts), strict=True):
            assert result.mentions
            assert_same_mentions(result.mentions, expected.mentions)
    samples = scrape(shared)
    assert searches and samples["workers"] == 2
    assert samples["process_cpu_seconds_total"] > sum(os.times()[:2])


def test_the_shared_encoder_batches_for_all_workers_and_keeps_their_faults_apart(
    shared, owner, gate, connect, wait_until, monkeypatch
):
    stub, encode, batches = connect(shared), owner.encode, []
    holding = stub.LinkText.future(request("Oslo".ljust(11_000)))
    wait_until(lambda: gate.arrived)

    def fail_on_the_longer(windows):
        batches.append(len(windows))
        if any(len(window) > 20 for window in windows):
            raise RuntimeError
        return encode(windows)

    monkeypatch.setattr(owner, "encode", fail_on_the_longer)
    calls = [stub.LinkText.future(request(text)) for text in (TEXTS[0], TEXTS[2])]
    wait_until(lambda: shared.pipeline.workers.encoder.waiting == 2)
    gate.open()
    assert list(map(reason_of, [holding, *calls])) == ["OK", "OK", "LINKING_FAILED"]
    assert batches == [2, 1, 1]


def test_no_worker_answers_from_an_older_kb_than_the_server_names(shared, owner, connect, wait_until):
    stub, version = connect(shared), publish(owner.kb_folder, owner.model, 2)
    wait_until(lambda: stub.GetInfo(pb.GetInfoRequest()).kb_version == version)
    answers = stub.Link(iter([OSLO] * 20))
    assert {(each.kb_version, each.mentions[0].entity.id) for each in answers} == {(version, "2")}
    narrowed = pb.LinkRequest(text="Oslo", options=pb.LinkOptions(candidate_set="later"))
    assert stub.LinkText(narrowed).mentions[0].entity.id == "2"


def test_a_worker_whose_version_is_cleared_away_takes_the_current_one(shared, owner, connect, monkeypatch):
    cleared, kbs_of = {"": replace(owner.kb, version="0123456789ab")}, Linker.kbs.fget
    monkeypatch.setattr(Linker, "kbs", property(lambda each: cleared if each is owner else kbs_of(each)))
    assert connect(shared).LinkText(OSLO).kb_version == stored_version(owner.kb_folder)


def test_a_worker_that_dies_or_hangs_is_replaced_and_its_callers_may_try_again(
    shared, gate, connect, wait_until, caplog
):
    stub, workers, source = connect(shared), shared.pipeline.workers, SimpleQueue()

    def lane_held_up(send):
        gate.arrived.clear()
        gate.shut()
        sent = send()
        wait_until(lambda: gate.arrived)
        # A look-up lane may be busy too: through it, an idle or new worker takes the KB's version.
        (lane,) = (each for each in shared.pipeline.batcher.busy_lanes() if each.kind != "lookup")
        return lane, sent

    def are_replaced(deaths: int) -> bool:
        samples = scrape(shared)
        return (samples["worker_deaths_total"], samples["workers"]) == (deaths, 2)

    stream = stub.Link(iter(source.get, None))
    killed, _ = lane_held_up(lambda: source.put(request(TEXTS[0])))
    killed.worker.process.kill()
    error = next(stream).error
    assert (error.reason, error.code) == ("ENCODER_DOWN", grpc.StatusCode.UNAVAILABLE.value[0])
    gate.open()
    source.put(request(TEXTS[0]))
    assert next(stream).mentions and is_serving(shared.target)
    source.put(None)
    wait_until(lambda: are_replaced(1))

    hung, call = lane_held_up(lambda: stub.LinkText.future(request(TEXTS[1])))
    hung.last_heard -= workers.stall_seconds  # a shorter limit would also hit a lane that is only slow
    assert reason_of(call) == "ENCODER_DOWN"
    gate.open()
    assert stub.LinkText(request(TEXTS[1])).mentions
    wait_until(lambda: are_replaced(2) and is_idle(shared))
    assert not any(psutil.pid_exists(lane.worker.process.pid) for lane in (killed, hung))
    assert "a worker hangs" in caplog.text


def test_a_server_does_without_workers_whose_kb_has_gone_but_not_without_its_model(
    shared, owner, connect, wait_until, caplog, monkeypatch
):
    stub, workers, version = connect(shared), shared.pipeline.workers, owner.kb.version
    wait_until(lambda: scrape(shared)["workers"] == 2)
    monkeypatch.setattr("nerlink_server.workers._LONGEST_PAUSE_SECONDS", 0.1)
    moved = owner.kb_folder.rename(owner.kb_folder.with_name("moved"))
    for pid in list(workers.process_ids()):
        os.kill(pid, signal.SIGKILL)
    wait_until(lambda: "stands in" in caplog.text)
    with monkeypatch.context() as patch:
        patch.setattr("nerlink_server.worker.COMMAND", ["false"])  # as every start fails now, but sooner
        wait_until(lambda: is_serving(shared.target))
        answer = stub.LinkText(OSLO)
        assert (answer.kb_version, len(answer.mentions), scrape(shared)["workers"]) == (version, 1, 0)

        patch.setattr("nerlink.model.folder.DEFAULT_MODEL", moved / "no model")
        wait_until(lambda: not is_serving(shared.target))
        assert "the model's folder has changed or gone" in caplog.text
        moved.rename(owner.kb_folder)
    wait_until(lambda: scrape(shared)["workers"] == 2 and not workers.has_one_here)
    assert is_serving(shared.target) and stub.LinkText(OSLO).kb_version == version


def test_workers_that_cannot_open_the_kb_stop_the_start(owner):
    gone = Linker(owner.model, replace(owner.kb, version="0123456789ab"), kb_folder=owner.kb_folder)
    with pytest.raises(NerlinkError, match="0123456789ab"):
        BackgroundServer(gone, ServerSettings(port=0, workers=2, kb_poll_seconds=0))


def test_no_worker_outlives_a_killed_server_or_dies_of_its_signals(tmp_path, wait_until):
    with (
        running(["-m", "nerlink_cli", "serve"], tmp_path / "log", WORKERS="2") as (process, target, _),
        grpc.insecure_channel(target) as channel,
    ):
        workers = psutil.Process(process.pid).children()
        assert len(workers) == 2
        for worker in workers:
            worker.terminate()
        answers = list(LinkerServiceStub(channel).Link(map(request, TEXTS)))
        assert [answer.mentions[0].entity.id for answer in answers] == ["Angela Merkel"] * len(TEXTS)
        if psutil.LINUX:  # it then cannot notice that its sockets have closed
            workers[0].send_signal(signal.SIGSTOP)
        process.kill()

    def is_gone(worker) -> bool:
        try:
            return worker.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    wait_until(lambda: all(map(is_gone, workers)))
    assert '"level": "error"' not in (tmp_path / "log").read_text()


@pytest.mark.parametrize(
    ("groups", "file"),
    [
        ("0::/pod/app", "pod/memory.max"),
        ("0::/", "memory.max"),
        ("4:memory:/x", "memory/memory.limit_in_bytes"),
    ],
)
def test_the_usable_memory_is_a_containers_limit(tmp_path, groups, file):
    limits = {"sys/fs/cgroup/pod/app/memory.max": "max", f"sys/fs/cgroup/{file}": "1000000"}
    for name, content in (limits | {"proc/self/cgroup": groups}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{content}\n")
    assert usable_memory(tmp_path) == 1_000_000


@pytest.mark.parametrize(("cores", "gibibytes", "workers"), [(2, 2, 2), (64, 2, 2), (4, 1, 1), (8, 16, 8)])
def test_the_default_number_of_workers_follows_cores_and_memory(monkeypatch, cores, gibibytes, workers):
    monkeypatch.setattr("nerlink_server.machine.usable_memory", lambda: gibibytes * 2**30)
    assert affordable_workers(cores) == workers
