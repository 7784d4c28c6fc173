from collections.abc import Callable, Iterator
from contextlib import ExitStack

import grpc
import pytest

from nerlink_client.v1.linker_pb2_grpc import LinkerServiceStub


@pytest.fixture(scope="session")
def channel(server) -> Iterator[grpc.Channel]:
    with grpc.insecure_channel(server.target) as opened:
        yield opened


@pytest.fixture(scope="session")
def stub(channel) -> LinkerServiceStub:
    return LinkerServiceStub(channel)


@pytest.fixture
def connect() -> Iterator[Callable[..., LinkerServiceStub]]:
    with ExitStack() as cleanup:
        yield lambda server: LinkerServiceStub(cleanup.enter_context(grpc.insecure_channel(server.target)))
