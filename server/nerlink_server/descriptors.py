"""Keeps the caps on connections within the process's limit of open files."""

import resource
from contextlib import suppress
from dataclasses import replace

from nerlink_server.logs import logger
from nerlink_server.settings import ServerSettings

# A KB's files are each mapped, and held open by its watcher.
_DESCRIPTORS_A_KB, _DESCRIPTORS_A_WORKER, _OTHER_DESCRIPTORS = 160, 8, 64
_FEWEST_CONNECTIONS = 8


def with_affordable_connections(settings: ServerSettings, kb_count: int) -> ServerSettings:
    """It raises the soft limit as far as that is needed and allowed."""
    wanted = settings.max_connections
    ports = sum(port is not None for port in (settings.port, settings.http_port, settings.health_port))
    # One KB more, for a new version beside the old.
    others = (
        _DESCRIPTORS_A_KB * (kb_count + 1) + _DESCRIPTORS_A_WORKER * settings.workers + _OTHER_DESCRIPTORS
    )
    needed = wanted * ports + others
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if soft == resource.RLIM_INFINITY or soft >= needed:
        return settings
    with suppress(ValueError, OSError):  # macOS has a ceiling below the hard limit
        raised = needed if hard == resource.RLIM_INFINITY else min(needed, hard)
        resource.setrlimit(resource.RLIMIT_NOFILE, (raised, hard))
        soft = raised
    affordable = min(wanted, max(_FEWEST_CONNECTIONS, (soft - others) // ports))
    if affordable < wanted:
        logger.warning("the limit of %d open files allows only %d connections a port", soft, affordable)
    return replace(settings, max_connections=affordable)
