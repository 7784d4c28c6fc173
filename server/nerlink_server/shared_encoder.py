"""The front process owns the device, and batches the windows and the queries of all workers for it."""

import asyncio
import threading
import time
from collections.abc import Callable, Hashable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from nerlink.arrays import Array
from nerlink.linker import Linker
from nerlink.model.encoded import StateKeeper
from nerlink.model.windows import Window
from nerlink_server.front_states import left_in_front
from nerlink_server.lane_messages import framed
from nerlink_server.logs import logger, where_raised
from nerlink_server.metrics import Metrics
from nerlink_server.settings import Capacity

_IDLE_EXIT_SECONDS = 0.05


class _Order(NamedTuple):
    kind: Hashable
    """Orders of one kind can share a batch."""
    run: Callable[[Sequence[Any]], Sequence[object]]
    """From the inputs of a batch's orders to their replies."""
    inputs: Any
    size: int
    reply: Callable[[bytes], None]


class SharedEncoder:
    """A lane has one order at a time, of at most a batch, so first come, first served is fair."""

    def __init__(self, linker: Linker, capacity: Capacity, metrics: Metrics) -> None:
        self._linker = linker
        self._batch_tokens = capacity.batch_tokens
        self._metrics = metrics
        self._loop = asyncio.get_running_loop()
        self._orders: list[_Order] = []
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

    def encode(
        self, windows: Sequence[Window], kept: list[StateKeeper], reply: Callable[[bytes], None]
    ) -> None:
        """What holds token states on the device is added to `kept`."""
        self._add(_Order("windows", self._encode_all, (windows, kept), sum(map(len, windows)), reply))

    def sum(self, keeper: StateKeeper, starts: Array, stops: Array, reply: Callable[[bytes], None]) -> None:
        self._add(_Order("sums", _sum_all, (keeper, starts, stops), len(starts), reply))

    def search(self, index: Any, queries: Array, most: int, reply: Callable[[bytes], None]) -> None:
        self._add(_Order((id(index), most), partial(_search_all, index, most), queries, len(queries), reply))

    def close(self) -> None:
        with self._changed:
            self._is_closed = True
            self._changed.notify_all()
        for thread in self._threads:
            thread.join(_IDLE_EXIT_SECONDS)

    def _add(self, order: _Order) -> None:
        with self._changed:
            self._orders.append(order)
            self._changed.notify()

    def _work(self) -> None:
        while not self._is_closed:
            self._run(self._take())

    def _take(self) -> list[_Order]:
        with self._changed:
            self._changed.wait_for(lambda: self._orders or self._is_closed)
            taken: list[_Order] = []
            left, room = [], self._batch_tokens
            for order in self._orders:
                if not taken or (order.kind == taken[0].kind and order.size <= room):
                    taken.append(order)
                    room -= order.size
                else:
                    left.append(order)
            self._orders = left
            return taken

    def _run(self, orders: Sequence[_Order]) -> None:
        try:
            replies = orders[0].run([order.inputs for order in orders]) if orders else []
        except Exception as error:
            if len(orders) == 1:
                logger.warning("the shared device failed on a batch", extra=where_raised(error))
                self._reply(orders[0], None)
            else:  # no lane pays for another's text
                for order in orders:
                    self._run([order])
            return
        for order, reply in zip(orders, replies, strict=True):
            self._reply(order, reply)

    def _encode_all(self, parts: Sequence[tuple[Sequence[Window], list[StateKeeper]]]) -> Sequence[object]:
        windows, started = [window for part, _ in parts for window in part], time.perf_counter()
        encoded = iter(self._linker.encode(windows))
        self._metrics.observe_batch(len(windows), sum(map(len, windows)), time.perf_counter() - started)
        return [[left_in_front(next(encoded), kept) for _ in part] for part, kept in parts]

    def _reply(self, order: _Order, message: object) -> None:
        with suppress(RuntimeError):  # the loop has closed
            self._loop.call_soon_threadsafe(order.reply, framed(message))


def _sum_all(parts: Sequence[tuple[StateKeeper, Array, Array]]) -> Sequence[object]:
    return [keeper.sums(starts, stops) for keeper, starts, stops in parts]


def _search_all(index: Any, most: int, parts: Sequence[Array]) -> Sequence[object]:
    scores, rows = index.search(np.concatenate(parts), most)
    edges = np.cumsum([len(part) for part in parts[:-1]], dtype=int)
    return list(zip(np.split(scores, edges), np.split(rows, edges), strict=True))
