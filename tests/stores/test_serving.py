"""`nerlink serve` on a KB in a store."""

import json
import re
import subprocess
import sys
from contextlib import contextmanager
from types import SimpleNamespace

from tests.server.probes import fetch, scrape
from tests.stores.conftest import KEY, SECRET

from nerlink import Linker
from nerlink.kb.copy import copy_kb
from nerlink.kb.folder import stored_version


@contextmanager
def serving(log, *flags):
    command = [
        sys.executable,
        "-m",
        "nerlink_cli",
        "serve",
        "--port=0",
        "--http-port=0",
        "--workers=1",
        *flags,
    ]
    with (
        log.open("w") as file,
        subprocess.Popen(command, stdout=subprocess.PIPE, stderr=file, text=True) as process,
    ):
        try:
            ready = re.search(r"HTTP on (\S+)", process.stdout.readline())
            assert ready, log.read_text()
            yield SimpleNamespace(http_url=ready[1])
        finally:
            process.terminate()


def test_a_server_starts_and_serves_without_the_store_and_follows_it_when_it_is_back(
    kbs, url, relay, tmp_path, wait_until
):
    secret_url, log = url.replace("s3://", f"s3://{KEY}:{SECRET}@"), tmp_path / "log"
    copy_kb(kbs[0], url)
    assert Linker.load(kb=secret_url).kb.version == stored_version(kbs[0])

    def oslo() -> str:
        return json.loads(fetch(f"{server.http_url}/v1/search?q=Osl")[1])["entities"][0]["id"]

    relay.is_open = False
    flags = [
        "--kb",
        f"own={secret_url}",
        "--kb",
        "world=starter",
        "--kb-poll-seconds=0.1",
        "--log-level=debug",
    ]
    with serving(log, *flags) as server:
        wait_until(lambda: scrape(server)["kb_stale own"])
        assert oslo() == "0"
        relay.is_open = True
        copy_kb(kbs[1], url)
        wait_until(lambda: oslo() == "1")
        assert not scrape(server)["kb_stale own"]
        relay.is_open = False
        wait_until(lambda: scrape(server)["kb_stale own"])
        assert (oslo(), scrape(server)["serving"]) == ("1", 1)
    logged = log.read_text()
    assert logged.count("starting from the last local copy") == 1
    assert logged.count("keeping version") == 2
    assert "s3://***@bucket" in logged and "sesame" not in logged and KEY not in logged
