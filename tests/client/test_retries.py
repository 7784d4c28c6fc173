import itertools
import socket
import struct
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager

import grpc
import pytest

import nerlink
from nerlink_client import (
    Client,
    DeadlineError,
    InvalidRequestError,
    LinkError,
    OverloadedError,
    Retry,
    UnavailableError,
)
from nerlink_server.background import BackgroundServer
from nerlink_server.settings import ServerSettings

TEXT = "The ferry reached Lisbon."
BRIEF = Retry(attempts=2, stream_attempts=3, first_delay=0.01)
PATIENT = Retry(attempts=1_000, stream_attempts=1_000, first_delay=0.02, max_delay=0.1)


@pytest.fixture
def delays(monkeypatch):
    """The pauses that clients have taken."""
    taken, delay_after = [], Retry.delay_after

    def watched(retry, attempt):
        taken.append(delay_after(retry, attempt))
        return taken[-1]

    monkeypatch.setattr(Retry, "delay_after", watched)
    return taken


@pytest.fixture(scope="module")
def dead_target():
    """A port that is ours, and refuses connections."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{held.getsockname()[1]}"


def port_of(server):
    return int(server.target.rpartition(":")[2])


def replica(linker, top_k, **settings):
    """A server whose answers tell it apart, by their number of candidates."""
    marked = nerlink.Linker(linker.model, linker.kb, defaults=nerlink.LinkOptions(top_k=top_k))
    return BackgroundServer(marked, ServerSettings(**settings))


def test_delays_double_up_to_a_limit_and_vary():
    retry = Retry(first_delay=1, max_delay=5)
    for attempt, longest in ((1, 1), (2, 2), (3, 4), (4, 5), (10**6, 5)):
        drawn = {retry.delay_after(attempt) for _ in range(20)}
        assert len(drawn) > 1
        assert all(longest / 2 <= delay <= longest for delay in drawn)


def test_it_gives_up_and_says_so(connect, dead_target, delays):
    client = connect(dead_target, retry=BRIEF)
    calls = (
        client.info,
        lambda: client.link(TEXT),
        lambda: list(client.link_many([TEXT] * 3)),
        lambda: client.link_batch([TEXT]),
        lambda: client.get_entities(["Lisbon"]),
        lambda: client.search_entities("Lisb"),
    )
    for call in calls:
        with pytest.raises(UnavailableError, match=f"cannot reach {dead_target}.*gave up after attempt 2"):
            call()
    assert len(delays) == len(calls)


def test_a_bad_request_is_not_tried_again(connect, server, delays):
    with pytest.raises(InvalidRequestError):
        connect(server.target).link(TEXT, [(0, 999)])
    assert not delays


def test_retries_end_within_the_deadline(connect, dead_target):
    client = connect(dead_target, timeout=50, retry=Retry(first_delay=200, max_delay=200))
    with pytest.raises(UnavailableError, match="no time was left after attempt 1"):
        client.link(TEXT)


def test_a_clients_timeout_is_its_calls_default(connect, start_gated, delays):
    with pytest.raises(DeadlineError):
        connect(start_gated().target, timeout=0.05).link(TEXT)
    assert not delays


@pytest.mark.parametrize("timeout", [float("inf"), 1e12])
def test_an_endless_timeout_does_not_end_the_call(connect, server, timeout):
    client = connect(server.target)
    assert client.link(TEXT, timeout=timeout)
    assert [bool(result.mentions) for result in client.link_many([TEXT], timeout=timeout)] == [True]


def test_a_streams_timeout_holds_while_its_source_is_silent(client):
    ended = threading.Event()

    def silent():
        ended.wait(30)
        yield TEXT

    with pytest.raises(DeadlineError, match="waited for its next item"):
        list(client.link_many(silent(), timeout=0.05))
    ended.set()


def test_a_call_waits_out_a_full_server(connect, start_gated, gated, wait_until, delays):
    server = start_gated(max_pending_requests=1)
    client = connect(server.target, retry=PATIENT)
    with ThreadPoolExecutor() as pool:
        first = pool.submit(client.link, TEXT)
        try:
            wait_until(lambda: gated.batches)
            with pytest.raises(OverloadedError, match="gave up"):
                connect(server.target, retry=BRIEF).link(TEXT)
            second = pool.submit(client.link, TEXT)
            wait_until(lambda: len(delays) > 2)
        finally:
            gated.gate.set()
        assert [m.text for m in first.result()] == [m.text for m in second.result()] == ["Lisbon"]


def test_a_dead_target_costs_no_pause(connect, server, dead_target, delays):
    client = connect(f"{dead_target}, {server.target}")
    assert all(client.link(TEXT) for _ in range(2))
    assert all(result.mentions for _ in range(2) for result in client.link_many([TEXT]))
    assert not delays


def test_calls_take_the_targets_in_turn(connect, linker):
    with replica(linker, 1, port=0) as one, replica(linker, 2, port=0) as two:
        client = connect([one.target, two.target])
        assert [client.info().defaults.top_k for _ in range(4)] in ([1, 2, 1, 2], [2, 1, 2, 1])


def test_a_stream_outlasts_a_restart_reading_only_so_far_ahead(connect, linker, wait_until, delays):
    read = []
    source = (read.append(number) or " " * number + TEXT for number in range(20))
    with BackgroundServer(linker) as server:
        results = connect(server.target, retry=PATIENT).link_many(source, look_ahead=4)
        taken = [next(results)]
    with ThreadPoolExecutor() as pool:
        rest = pool.submit(taken.extend, results)
        wait_until(lambda: len(delays) > 2)
        assert len(read) <= len(taken) + 4 < 20
        with BackgroundServer(linker, ServerSettings(port=port_of(server))):
            rest.result()
    assert [(r.id, r.mentions[0].start) for r in taken] == [(str(n), n + 18) for n in range(20)]


def test_a_stream_gives_up_on_a_server_that_stays_away(connect, linker):
    with BackgroundServer(linker) as server:
        results = connect(server.target, retry=BRIEF).link_many(itertools.repeat(TEXT), look_ahead=2)
        assert next(results).mentions
    with pytest.raises(UnavailableError, match=r"the stream broke off: .*gave up after attempt 3"):
        list(results)


def test_closing_a_client_ends_its_streams(server):
    with Client(server.target) as client:
        results = client.link_many(itertools.repeat(TEXT), look_ahead=1)
        assert next(results).mentions
    with pytest.raises(LinkError) as caught:
        list(results)
    assert caught.value.code is grpc.StatusCode.CANCELLED


@contextmanager
def name_server(addresses):
    """DNS on loopback, which gives these IPv4 addresses for any name."""

    def answer(listener):
        while (received := listener.recvfrom(512))[0]:
            query, asker = received
            question = query[12 : query.index(0, 12) + 5]
            found = addresses if question[-4:-2] == b"\0\1" else []
            records = [struct.pack("!HHHIH", 0xC00C, 1, 1, 0, 4) + socket.inet_aton(a) for a in found]
            header = query[:2] + struct.pack("!5H", 0x8180, 1, len(records), 0, 0)
            listener.sendto(header + question + b"".join(records), asker)

    with closing(socket.socket(type=socket.SOCK_DGRAM)) as listener:
        listener.bind(("127.0.0.1", 0))
        thread = threading.Thread(target=answer, args=(listener,), daemon=True)
        thread.start()
        yield f"127.0.0.1:{listener.getsockname()[1]}"
        listener.sendto(b"", listener.getsockname())
        thread.join()


def test_calls_spread_over_all_addresses_of_a_name(linker, wait_until):
    try:
        socket.create_server(("127.0.0.2", 0)).close()
    except OSError:
        pytest.skip("this system has only one loopback address")
    with (
        replica(linker, 1, port=0) as one,
        replica(linker, 2, host="127.0.0.2", port=port_of(one)),
        name_server(["127.0.0.1", "127.0.0.2"]) as dns,
        Client(f"dns://{dns}/nerlink.test.:{port_of(one)}") as client,
    ):
        wait_until(lambda: {client.info().defaults.top_k for _ in range(2)} == {1, 2})
        one.stop()
        assert [client.info().defaults.top_k for _ in range(4)] == [2] * 4
