"""Keeps the caps on connections within the process's limit of open files."""

import resource
from contextlib import suppress

from nerlink_server.logs import logger

# The KB's files, of two versions at a time, and the libraries' own.
_OTHER_DESCRIPTORS = 256
_DESCRIPTORS_A_WORKER = 8
_FEWEST_CONNECTIONS = 8


def affordable_connections(wanted: int, ports: int, workers: int = 1) -> int:
    """For each of `ports`. It raises the soft limit as far as that is needed and allowed."""
    others = _OTHER_DESCRIPTORS + _DESCRIPTORS_A_WORKER * workers
    needed = wanted * ports + others
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if soft == resource.RLIM_INFINITY or soft >= needed:
        return wanted
    with suppress(ValueError, OSError):  # macOS has a ceiling below the hard limit
        raised = needed if hard == resource.RLIM_INFINITY else min(needed, hard)
        resource.setrlimit(resource.RLIMIT_NOFILE, (raised, hard))
        soft = raised
    affordable = min(wanted, max(_FEWEST_CONNECTIONS, (soft - others) // ports))
    if affordable < wanted:
        logger.warning("the limit of %d open files allows only %d connections a port", soft, affordable)
    return affordable
