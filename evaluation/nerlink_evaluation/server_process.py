"""A real server in a process of its own, with its memory and its time by stage."""

import os
import re
import subprocess
import threading
import urllib.request
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

import psutil
from prometheus_client.parser import text_string_to_metric_families

from nerlink.errors import NerlinkError

_READY = re.compile(r"gRPC on ([^\s,]+), HTTP on ([^\s,]+)")
_MEMORY_POLL_SECONDS = 0.1


def resident_bytes(processes: Sequence[psutil.Process]) -> int:
    """Of a server and its workers. They map the same files, which count once."""
    each = [process.memory_info() for process in processes]
    shared = [getattr(memory, "shared", 0) for memory in each]
    return int(sum(memory.rss for memory in each) - sum(shared) + max(shared))


class ServerProcess:
    def __init__(self, pid: int, target: str, http_url: str) -> None:
        self.target, self.http_url = target, http_url
        self.process = psutil.Process(pid)
        self.processes = [self.process, *self.process.children()]
        self.ready_bytes = self.peak_bytes = resident_bytes(self.processes)
        self._metrics_url = f"{http_url.rstrip('/')}/metrics"
        self._stage_totals: dict[tuple[str, str], float] = {}

    def watch_memory(self, until: threading.Event) -> None:
        with suppress(psutil.Error):  # the calls will tell that it has died
            while not until.wait(_MEMORY_POLL_SECONDS):
                self.peak_bytes = max(self.peak_bytes, resident_bytes(self.processes))

    def take_stage_milliseconds(self) -> dict[str, float]:
        """The mean for the texts that were answered since the last call."""
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(self._metrics_url) as page:
            families = text_string_to_metric_families(page.read().decode())
        samples = next(family.samples for family in families if family.name == "nerlink_stage_seconds")
        totals = {(each.labels["stage"], each.name.rpartition("_")[2]): each.value for each in samples}
        added = {key: value - self._stage_totals.get(key, 0) for key, value in totals.items()}
        self._stage_totals = totals
        texts = max(added["admit", "count"], 1)
        return {stage: 1000 * value / texts for (stage, kind), value in added.items() if kind == "sum"}


@contextmanager
def running_server(serve_command: Sequence[str], watch_memory: bool = True) -> Iterator[ServerProcess]:
    """`serve_command` is `nerlink serve` with any flags but the ports."""
    command = [*serve_command, "--port=0", "--http-port=0", "--log-level=warning"]
    # They would give the server other settings than the command's, such as a token.
    environment = {name: value for name, value in os.environ.items() if not name.startswith("NERLINK_")}
    stopped = threading.Event()
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=environment) as process:
        try:
            assert process.stdout is not None
            if not (ready := _READY.search(process.stdout.readline())):
                raise NerlinkError("the server did not start")
            server = ServerProcess(process.pid, ready[1], ready[2])
            if watch_memory:
                threading.Thread(target=server.watch_memory, args=(stopped,), daemon=True).start()
            yield server
        finally:
            stopped.set()
            process.terminate()
