"""`nerlink serve` as a process that is sent signals."""

import itertools
import json
import os
import re
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from queue import SimpleQueue

import grpc
import pytest
from grpc_health.v1 import health_pb2, health_pb2_grpc
from tests.server.probes import is_serving, reason_of, request

from nerlink.entities import Entity
from nerlink.kb.build.whole import build_kb
from nerlink_client import Client, Retry
from nerlink_client.v1.linker_pb2_grpc import LinkerServiceStub

# Its encoder hangs on a long window, until SIGUSR1.
HANGING_SERVE = """
import signal, sys, threading
from nerlink import Linker
from nerlink_cli.main import main

encode, released = Linker.encode, threading.Event()
signal.signal(signal.SIGUSR1, lambda *_: released.set())
Linker.encode = lambda self, batch: (len(batch[0]) <= 50 or released.wait()) and encode(self, batch)
sys.exit(main(["serve"]))
"""


@contextmanager
def running(arguments: list[str], log, **variables: str):
    """Gives the process, its target and its health target."""
    variables |= {"PORT": "0", "HEALTH_PORT": "0", "LOG_FORMAT": "json", "THREADS": "1"}
    environment = os.environ | {f"NERLINK_{name}": value for name, value in variables.items()}
    with (
        log.open("w") as errors,
        subprocess.Popen(
            [sys.executable, *arguments], stdout=subprocess.PIPE, stderr=errors, env=environment
        ) as process,
    ):
        try:
            ready = process.stdout.readline()
            assert ready, log.read_text()
            yield process, *re.findall(r"127\.0\.0\.1:\d+", json.loads(ready)["message"])
        finally:
            process.kill()


def test_on_sigterm_under_load_each_admitted_text_is_answered_once(tmp_path):
    log, token, silence = tmp_path / "log", [("authorization", "Bearer s3cret")], SimpleQueue()
    with (
        running(
            ["-c", HANGING_SERVE],
            log,
            TOKEN="s3cret",
            LOG_LEVEL="debug",
            MAX_STREAM_REQUESTS="12",
            GRACE_SECONDS="120",
        ) as started,
        grpc.insecure_channel(started[1]) as channel,
        grpc.insecure_channel(started[2]) as probing,
    ):
        process, stub = started[0], LinkerServiceStub(channel)
        assert reason_of(stub.LinkText.future(request("Oslo"))) == "UNAUTHENTICATED"
        watch = health_pb2_grpc.HealthStub(probing).Watch(health_pb2.HealthCheckRequest())
        assert next(watch).status == health_pb2.HealthCheckResponse.SERVING
        idle = stub.Link(iter(silence.get, None), metadata=token)
        # A stream's first answer shows that the long text before it, which hangs, was admitted.
        short, long = "A secret from Oslo.", ("A secret from Oslo. " * 12).ljust(11_000)
        streams = [
            stub.Link((request(short if n else long, n) for n in itertools.count()), metadata=token)
            for _ in range(3)
        ]
        answers = [[next(stream)] for stream in streams]

        process.send_signal(signal.SIGTERM)
        assert next(watch).status == health_pb2.HealthCheckResponse.NOT_SERVING
        watch.cancel()
        assert reason_of(idle) == "SHUTTING_DOWN"
        silence.put(None)
        process.send_signal(signal.SIGUSR1)
        for stream, received in zip(streams, answers, strict=True):
            with pytest.raises(grpc.RpcError, match="shutting down"):
                received.extend(stream)
            assert sorted(int(answer.id) for answer in received) == list(range(len(received)))
            assert all(answer.mentions for answer in received)
        assert process.wait(60) == 0

    lines = [json.loads(line) for line in log.read_text().splitlines() if line.startswith("{")]
    assert [line["outcome"] for line in lines if "outcome" in line] == ["OK"] * sum(map(len, answers))
    assert next(line for line in lines if line["message"] == "stopping")["pending_requests"] >= 3
    assert {line["level"] for line in lines} == {"debug", "info"}
    assert not re.search("secret|s3cret|Traceback", log.read_text())


def test_a_hung_encoder_turns_health_and_does_not_hold_up_the_exit(tmp_path, wait_until):
    with (
        running(["-c", HANGING_SERVE], tmp_path / "log", STALL_SECONDS="0.2") as (process, target, health),
        grpc.insecure_channel(target) as channel,
    ):

        def hangs() -> bool:
            """A busy machine can trip so short a limit before the encoder, and the server then recovers."""
            call = LinkerServiceStub(channel).LinkText.future(request("word " * 60))
            assert reason_of(call) == "ENCODER_DOWN"
            return not is_serving(health)

        wait_until(lambda: is_serving(health))
        wait_until(hangs)
        process.send_signal(signal.SIGTERM)
        assert process.wait(60) == 0
    assert "a worker hangs" in (tmp_path / "log").read_text()


def test_a_second_signal_ends_a_containers_first_process_too(tmp_path, wait_until):
    as_first = HANGING_SERVE.replace("sys.exit(", "import os; os.getpid = lambda: 1\nsys.exit(")
    log = tmp_path / "log"
    with (
        running(["-c", as_first], log, GRACE_SECONDS="120") as (process, target, _),
        grpc.insecure_channel(target) as channel,
    ):
        # The refusal of the second text shows that the first, which hangs, was admitted.
        texts = [request("word " * 60, 0), request("a" * 500_001, 1)]
        stream = LinkerServiceStub(channel).Link(iter(texts))
        assert next(stream).error.reason == "LIMIT_EXCEEDED"
        process.send_signal(signal.SIGTERM)
        wait_until(lambda: "stopping" in log.read_text())
        process.send_signal(signal.SIGTERM)
        assert process.wait(60) == 128 + signal.SIGTERM


@pytest.mark.parametrize("workers", ["1", "2"])
def test_it_outlives_sighup_and_its_kb_being_cut_short(linker, tmp_path, wait_until, workers):
    kb, log = tmp_path / "kb", tmp_path / "log"
    build_kb(iter([Entity("oslo", "Oslo")]), kb, linker.model)
    (tmp_path / "tokens").write_text("sesame")
    # Without polling, only the fault itself can tell.
    variables = {
        "KB": str(kb),
        "KB_POLL_SECONDS": "0",
        "WORKERS": workers,
        "TOKEN_FILE": str(tmp_path / "tokens"),
        "MIN_CONFIDENCE": "0",
    }
    with running(["-m", "nerlink_cli", "serve"], log, **variables) as (process, target, health):
        process.send_signal(signal.SIGHUP)
        wait_until(lambda: "took the certificates and tokens anew" in log.read_text())

        whole = {path: path.read_bytes() for path in kb.rglob("*.npy")}
        for path in whole:
            path.chmod(0o644)
            path.write_bytes(b"")
        with (
            Client(target, token="sesame", retry=Retry(attempts=600, max_delay=0.2)) as client,
            ThreadPoolExecutor(1) as thread,
        ):
            call = thread.submit(client.link, "Oslo", [(0, 4)], timeout=120)
            wait_until(lambda: "waiting for the KB to be whole" in log.read_text())
            for path, content in whole.items():
                path.write_bytes(content)
            assert call.result()[0].entity.id == "oslo"
        wait_until(lambda: is_serving(health))
        assert re.search(r"\.npy was written over or cut short while in use; restarting", log.read_text())
        process.send_signal(signal.SIGTERM)
        assert process.wait(60) == 0
