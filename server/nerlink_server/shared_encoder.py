"""The encoder in the front process, which owns the device and batches the windows of all workers."""

import asyncio
import threading
import time
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import NamedTuple

from nerlink.linker import Linker
from nerlink.model.windows import Window
from nerlink_server.lane_messages import framed
from nerlink_server.logs import logger, where_raised
from nerlink_server.metrics import Metrics
from nerlink_server.settings import Capacity

_IDLE_EXIT_SECONDS = 0.05


class _Order(NamedTuple):
    windows: Sequence[Window]
    tokens: int
    reply: Callable[[bytes], None]


class SharedEncoder:
    """A lane has one order at a time, of at most a batch, so first come, first served is fair."""

    def __init__(self, linker: Linker, capacity: Capacity, metrics: Metrics) -> None:
        self._linker = linker
        self._batch_tokens = capacity.batch_tokens
        self._metrics = metrics
        self._loop = asyncio.get_running_loop()
        self._orders: deque[_Order] = deque()
        self._changed = threading.Condition()
        self._is_closed = False
        self._threads = [
            threading.Thread(target=self._work, name="nerlink-encoder", daemon=True)
            for _ in range(capacity.concurrent_batches)
        ]
        for thread in self._threads:
            thread.start()

    @property
    def waiting(self) -> int:
        return len(self._orders)

    def encode(self, windows: Sequence[Window], reply: Callable[[bytes], None]) -> None:
        with self._changed:
            self._orders.append(_Order(windows, sum(map(len, windows)), reply))
            self._changed.notify()

    def close(self) -> None:
        with self._changed:
            self._is_closed = True
            self._changed.notify_all()
        for thread in self._threads:
            thread.join(_IDLE_EXIT_SECONDS)

    def _work(self) -> None:
        while orders := self._take():
            self._run(orders)

    def _take(self) -> list[_Order]:
        with self._changed:
            self._changed.wait_for(lambda: self._orders or self._is_closed)
            orders: list[_Order] = []
            room = self._batch_tokens
            while self._orders and not self._is_closed and (not orders or self._orders[0].tokens <= room):
                orders.append(self._orders.popleft())
                room -= orders[-1].tokens
            return orders

    def _run(self, orders: Sequence[_Order]) -> None:
        windows, started = [window for order in orders for window in order.windows], time.perf_counter()
        try:
            encoded = iter(self._linker.encode(windows))
        except Exception as error:
            if len(orders) == 1:
                logger.warning("the shared encoder failed on a batch", extra=where_raised(error))
                self._reply(orders[0], None)
            else:  # no lane pays for another's text
                for order in orders:
                    self._run([order])
            return
        self._metrics.observe_batch(len(windows), sum(map(len, windows)), time.perf_counter() - started)
        for order in orders:
            self._reply(order, [next(encoded) for _ in order.windows])

    def _reply(self, order: _Order, message: object) -> None:
        with suppress(RuntimeError):  # the loop has closed
            self._loop.call_soon_threadsafe(order.reply, framed(message))
