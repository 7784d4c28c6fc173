"""A real S3 server on loopback. scripts/setup-clients installs it."""

import os
import shutil
import socket
import subprocess
import tempfile
import threading
import uuid
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import pytest
import s3fs

from nerlink.entities import Entity
from nerlink.kb.build.whole import build_kb
from nerlink.kb.update import update_kb

KEY, SECRET = "reader-and-writer", "opensesame/7kQ2"
_PARTS = ("master", "volume", "filer", "s3")
_PORTS = [f"{part}.port{kind}" for part in _PARTS for kind in ("", ".grpc")]
_STORE = pytest.StashKey[tuple[subprocess.Popen, int, Path]]()


def pytest_collection_finish(session: pytest.Session) -> None:
    """A new SeaweedFS takes no writes for 15 seconds, which can pass while other tests run."""
    config = session.config
    weed = shutil.which("weed") or shutil.which(config.rootpath / ".cache/seaweedfs/bin/weed")
    if weed and not config.option.collectonly and any("relay" in item.fixturenames for item in session.items):
        cleanup = ExitStack()
        config.add_cleanup(cleanup.close)
        config.stash[_STORE] = cleanup.enter_context(_seaweedfs(weed))


@contextmanager
def _seaweedfs(weed: str):
    ports = dict(zip(_PORTS, _free_ports(len(_PORTS)), strict=True))
    with tempfile.TemporaryDirectory() as home, open(f"{home}/log", "w") as log:
        flags = ports | {
            "ip": "127.0.0.1",
            "ip.bind": "127.0.0.1",
            "dir": home,
            "master.telemetry": "false",
            "master.peers": "none",
            "master.volumeSizeLimitMB": 1000,
            "volume.minFreeSpace": "1MiB",
            "filer.localSocket": f"{home}/filer.sock",
            "s3.localSocket": f"{home}/s3.sock",
            "s3.port.iceberg": 0,
        }
        command = [weed, "server", "-s3", *(f"-{flag}={value}" for flag, value in flags.items())]
        environment = {
            "HOME": home,
            "AWS_ACCESS_KEY_ID": KEY,
            "AWS_SECRET_ACCESS_KEY": SECRET,
            "AWS_EC2_METADATA_DISABLED": "true",
            "WEED_MASTER_VOLUME_GROWTH_COPY_1": "1",
        }
        with subprocess.Popen(command, cwd=home, env=environment, stdout=log, stderr=log) as process:
            try:
                yield process, ports["s3.port"], Path(log.name)
            finally:
                process.kill()
                for part in _PARTS:  # no flag moves these
                    Path(f"/tmp/seaweedfs-{part}-grpc-{ports[f'{part}.port.grpc']}.sock").unlink(
                        missing_ok=True
                    )


def _free_ports(count: int) -> list[int]:
    with ExitStack() as held:
        sockets = [held.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [each.getsockname()[1] for each in sockets]


class Relay:
    """Stands between nerlink and the store, so that a test can take the store away."""

    def __init__(self, port: int) -> None:
        self.is_open, self.is_frozen = True, False
        self._port = port
        self.listener = socket.create_server(("127.0.0.1", 0))
        threading.Thread(target=self._accept, daemon=True).start()

    def _accept(self) -> None:
        with suppress(OSError):
            while caller := self.listener.accept()[0]:
                store = socket.create_connection(("127.0.0.1", self._port))
                for ends in ((caller, store), (store, caller)):
                    ends[0].setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    threading.Thread(target=self._pass_on, args=ends, daemon=True).start()

    def _pass_on(self, source: socket.socket, target: socket.socket) -> None:
        with suppress(OSError):
            while (data := source.recv(2**16)) and self.is_open:
                if not self.is_frozen:
                    target.sendall(data)
        with suppress(OSError):
            target.shutdown(socket.SHUT_RDWR)
        source.close()


@pytest.fixture(scope="package", autouse=True)
def no_cloud():
    """Whatever a test does, no library takes this machine's own settings or looks for a metadata address."""
    with pytest.MonkeyPatch.context() as patch:
        for name in os.environ.copy():
            if name.startswith(("AWS_", "FSSPEC_")) or name.lower().endswith("_proxy"):
                patch.delenv(name)
        for name, value in {
            "EC2_METADATA_DISABLED": "true",
            "CONFIG_FILE": os.devnull,
            "SHARED_CREDENTIALS_FILE": os.devnull,
            "ACCESS_KEY_ID": KEY,
            "SECRET_ACCESS_KEY": SECRET,
            "DEFAULT_REGION": "us-east-1",
            "MAX_ATTEMPTS": "1",
        }.items():
            patch.setenv(f"AWS_{name}", value)
        yield patch


@pytest.fixture(scope="package")
def relay(no_cloud, wait_until, pytestconfig):
    if _STORE not in pytestconfig.stash:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("needs SeaweedFS; run scripts/setup-clients")
    process, port, log = pytestconfig.stash[_STORE]
    wait_until(lambda: process.poll() is not None or _answers(port))
    assert process.poll() is None, log.read_text()
    relay = Relay(port)
    no_cloud.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{relay.listener.getsockname()[1]}")
    with relay.listener:
        yield relay


def _answers(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@pytest.fixture(scope="package")
def s3(relay, wait_until) -> s3fs.S3FileSystem:
    """For a test's own look into the store."""
    store = s3fs.S3FileSystem(use_listings_cache=False)
    store.mkdir("bucket")

    def takes_writes() -> bool:
        with suppress(OSError):
            for name in ("first", "second"):  # the first passes even before it is ready
                store.pipe_file(f"bucket/{name}", b"1")
        return store.exists("bucket/second")

    wait_until(takes_writes)
    return store


@pytest.fixture
def url(s3, relay) -> str:
    relay.is_open, relay.is_frozen = True, False
    return f"s3://bucket/{uuid.uuid4().hex}"


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))


@pytest.fixture(scope="package")
def kbs(linker, tmp_path_factory) -> list[Path]:
    """Versions of one KB. Each has one entity, Oslo, whose id is the version's place in the list."""
    folders = [tmp_path_factory.mktemp("kb") for _ in range(3)]
    build_kb(iter([Entity("0", "Oslo")]), folders[0], linker.model, keep=1)
    for number in (1, 2):
        shutil.copytree(folders[0], folders[number], dirs_exist_ok=True)
        update_kb(folders[number], linker.model, sync=[Entity(str(number), "Oslo")], allow_deletes="all")
    return folders
