"""The packaged model, and real servers on loopback."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import astuple, replace

import pytest
from hypothesis import HealthCheck, settings

from nerlink.entities import Entity
from nerlink.kb.build.whole import build_kb
from nerlink.linker import Linker
from nerlink.model.folder import load_model
from nerlink_client import Client
from nerlink_server.background import BackgroundServer
from nerlink_server.settings import ServerSettings

settings.register_profile(
    "seeded", derandomize=True, max_examples=40, deadline=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("seeded")

# Only a broken test waits this long; it then fails instead of hanging.
PATIENCE_SECONDS = 60


@pytest.fixture(scope="session")
def linker() -> Linker:
    return Linker.load()


@pytest.fixture(scope="session")
def exact(linker: Linker) -> Linker:
    """With the encoder in float32."""
    return Linker(load_model(int8=False), linker.kb)


@pytest.fixture(scope="session")
def world(tmp_path_factory: pytest.TempPathFactory):
    """Data and an encoder to train on. Imported late, so that other tests do not load PyTorch."""
    from tests.training.tiny import make_world

    return make_world(tmp_path_factory.mktemp("world"))


@pytest.fixture(scope="session")
def server(linker: Linker) -> Iterator[BackgroundServer]:
    """Has `target` for gRPC and `http_url`."""
    with BackgroundServer(linker, ServerSettings(port=0, http_port=0)) as running:
        yield running


@pytest.fixture(scope="session")
def client(server: BackgroundServer) -> Iterator[Client]:
    with Client(server.target) as connected:
        yield connected


@pytest.fixture(scope="session")
def shop_linker(linker: Linker, tmp_path_factory: pytest.TempPathFactory) -> Linker:
    """The starter KB as `all`, and `shop`, whose two kettles differ in the column `sold in`."""
    entities = [
        Entity("k1", "Heron Kettle", "A steel kettle", qid="Q901", attributes={"sold in": "north"}),
        Entity("k2", "Heron Kettle", "A copper kettle", qid="Q902", attributes={"sold in": "south"}),
    ]
    folder = tmp_path_factory.mktemp("shop") / "kb"
    shop = build_kb(entities, folder, linker.model, columns={"show": ["*"]})
    return Linker(linker.model, {"all": linker.kb, "shop": shop}, kb_folder={"shop": folder})


@pytest.fixture(scope="session")
def shop_server(shop_linker: Linker) -> Iterator[BackgroundServer]:
    with BackgroundServer(shop_linker, ServerSettings(port=0)) as running:
        yield running


class GatedLinker(Linker):
    """The real linker, whose encoder a test can watch, hold up and break."""

    def __init__(self, linker: Linker) -> None:
        super().__init__(linker.model, linker.kb)
        self.gate = threading.Event()
        self.gate.set()
        self.batches: list[list[str]] = []
        """For each batch that has reached the gate, the text of each window."""
        self.prepared: list[str] = []
        self.poison: str | None = None
        self._text_of_window: dict[int, str] = {}

    def prepare(self, text, spans=None, options=None, context=""):
        job = super().prepare(text, spans, options, context)
        self._text_of_window.update({id(window): text for window in job.windows})
        self.prepared.append(text)
        return job

    def encode(self, windows):
        texts = [self._text_of_window[id(window)] for window in windows]
        self.batches.append(texts)
        assert self.gate.wait(PATIENCE_SECONDS)
        if self.poison in texts:
            raise RuntimeError(f"cannot encode {self.poison}")
        return super().encode(windows)


@pytest.fixture
def gated(linker: Linker) -> GatedLinker:
    return GatedLinker(linker)


@pytest.fixture
def start_gated(gated: GatedLinker) -> Iterator[Callable[..., BackgroundServer]]:
    """Starts a server with the given settings on `gated`, and shuts the gate."""
    with ExitStack() as cleanup:

        def start(**settings) -> BackgroundServer:
            running = cleanup.enter_context(BackgroundServer(gated, ServerSettings(port=0, **settings)))
            cleanup.callback(gated.gate.set)
            gated.gate.clear()
            gated.batches.clear()
            gated.prepared.clear()
            return running

        yield start


@pytest.fixture(scope="session")
def wait_until() -> Callable[[Callable[[], object]], None]:
    def wait(condition: Callable[[], object]) -> None:
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not condition():
            assert time.monotonic() < deadline, "the condition never came true"
            time.sleep(0.005)

    return wait


@pytest.fixture(scope="session")
def assert_same_mentions() -> Callable[[list, list], None]:
    """Compares the client's or the engine's mentions. Confidences may differ by a batch's rounding."""

    def exact_part(mention) -> tuple:
        return astuple(replace(mention, confidence=0, candidates=tuple(c.entity for c in mention.candidates)))

    def confidences(mentions: list) -> list[float]:
        return [each.confidence for mention in mentions for each in (mention, *mention.candidates)]

    def check(actual: list, expected: list) -> None:
        assert [exact_part(m) for m in actual] == [exact_part(m) for m in expected]
        assert confidences(actual) == pytest.approx(confidences(expected), abs=1e-3)

    return check
