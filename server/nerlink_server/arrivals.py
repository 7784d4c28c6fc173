"""Bounds the memory of messages that are still arriving on gRPC streams.

gRPC shows nothing of a message until all of it has come, so a stream that is silent and one that holds 16 MiB
look alike. The process's memory tells them apart.
"""

import asyncio
from collections.abc import Callable

import psutil

from nerlink_client.protocol import MAX_REQUEST_BYTES
from nerlink_server.logs import logger
from nerlink_server.machine import give_back_memory, own_memory

MAX_ARRIVING_BYTES = 8 * MAX_REQUEST_BYTES
_WATCH_SECONDS = 0.1


class Arrivals:
    def __init__(self, counted_bytes: Callable[[], int]) -> None:
        """`counted_bytes` is what other budgets have given out in this process."""
        self.waiting: dict[Callable[[], None], None] = {}
        """For each stream that waits for a message, what ends it. Longest first."""
        self._counted_bytes = counted_bytes
        self._task = asyncio.create_task(self._watch())

    def close(self) -> None:
        self._task.cancel()

    async def _watch(self) -> None:
        process = psutil.Process()
        floor = own_memory(process)
        while True:
            await asyncio.sleep(_WATCH_SECONDS)
            memory, harmless = own_memory(process), MAX_ARRIVING_BYTES // MAX_REQUEST_BYTES
            # What the process gains while no stream waits for a message is no stream's doing.
            floor = min(floor, memory) if self.waiting else memory
            if memory - floor - self._counted_bytes() <= MAX_ARRIVING_BYTES:
                continue
            if ends := list(self.waiting)[:-harmless]:
                logger.warning("unfinished messages take too much memory; ending %d streams", len(ends))
                for end in ends:
                    end()
                await asyncio.sleep(_WATCH_SECONDS)
                give_back_memory()
            # Whatever stays was not theirs, and must not end streams again and again.
            floor = memory
