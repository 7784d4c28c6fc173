from collections.abc import Callable, Iterator
from contextlib import ExitStack

import grpc
import pytest
from tests.server.tiny_encoder import TinyLinker

from nerlink import Linker
from nerlink.entities import Entity
from nerlink.kb.build.whole import build_kb
from nerlink_client.v1.linker_pb2_grpc import LinkerServiceStub
from nerlink_server.background import BackgroundServer
from nerlink_server.settings import ServerSettings


@pytest.fixture(scope="session")
def channel(server) -> Iterator[grpc.Channel]:
    with grpc.insecure_channel(server.target) as opened:
        yield opened


@pytest.fixture(scope="session")
def stub(channel) -> LinkerServiceStub:
    return LinkerServiceStub(channel)


@pytest.fixture(scope="session")
def two_kbs(linker, tmp_path_factory) -> Linker:
    """`firms` shows Country and hides Margin. `world` is the starter KB."""
    rows = (("pt", "Norland Freight", "Portugal", "Q7"), ("no", "Norland Freight", "Norway", ""))
    firms = [
        Entity(id_, name, description=f"A haulier of {country}", qid=qid, ner_class="ORG", attributes=columns)
        for id_, name, country, qid in rows
        for columns in [{"Country": country, "Margin": "unspeakable"}]
    ]
    folder = tmp_path_factory.mktemp("firms")
    kb = build_kb(iter(firms), folder, linker.model, columns={"show": ["Country"]})
    return Linker(linker.model, {"firms": kb, "world": linker.kb}, None, {"firms": folder})


@pytest.fixture(scope="session")
def two_kb_server(two_kbs) -> Iterator[BackgroundServer]:
    with BackgroundServer(two_kbs, ServerSettings(port=0, http_port=0)) as running:
        yield running


@pytest.fixture
def connect() -> Iterator[Callable[..., LinkerServiceStub]]:
    with ExitStack() as cleanup:
        yield lambda server, *options: LinkerServiceStub(
            cleanup.enter_context(grpc.insecure_channel(server.target, options))
        )


@pytest.fixture
def tiny(linker) -> TinyLinker:
    return TinyLinker(linker)


@pytest.fixture
def start(tiny) -> Iterator[Callable[..., BackgroundServer]]:
    """Starts a server with the given settings on `tiny`, whose counts then start from 0."""
    with ExitStack() as cleanup:

        def start_server(**settings) -> BackgroundServer:
            running = cleanup.enter_context(BackgroundServer(tiny, ServerSettings(port=0, **settings)))
            cleanup.callback(tiny.encoder_gate.open)
            cleanup.callback(tiny.ranking_gate.open)
            tiny.prepared = tiny.encoded = tiny.finished = 0
            return running

        yield start_server
