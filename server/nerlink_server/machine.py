"""The machine's memory: how much there is, and how many workers it holds."""

import ctypes
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psutil

# Measured with the packaged model: the front with its uploads and one huge request, and each worker with
# its part of the working memory.
_SERVER_BYTES, _WORKER_BYTES = 1_350_000_000, 350_000_000


def affordable_workers(cores: int) -> int:
    return max(1, min(cores, (usable_memory() - _SERVER_BYTES) // _WORKER_BYTES))


def usable_memory(root: Path = Path("/")) -> int:
    """The least of the machine's memory and the limits of this process's control groups."""
    return min([psutil.virtual_memory().total, *_control_group_limits(root)])


def _control_group_limits(root: Path) -> Iterator[int]:
    with suppress(OSError):
        for line in (root / "proc/self/cgroup").read_text().splitlines():
            _, controller, group = line.split(":", 2)
            if name := {"": "memory.max", "memory": "memory.limit_in_bytes"}.get(controller):
                # A container sees its own group at the top, whatever the path.
                for folder in (path := Path(group.lstrip("/")), *path.parents):
                    with suppress(OSError, ValueError):  # "max" is no limit
                        yield int((root / "sys/fs/cgroup" / controller / folder / name).read_text())


def own_memory(process: psutil.Process) -> int:
    """What is resident, without the mapped files that processes share."""
    memory = process.memory_info()
    return int(memory.rss - getattr(memory, "shared", 0))


def give_back_memory() -> None:
    """glibc keeps freed memory for the process."""
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)
