"""Bounds the memory that admitted requests take, from the encoder until their answers have been sent.

A request's size says little about that: one byte can be a token of 2 kB, and six a span with 32 candidates.
"""

import asyncio
from collections import OrderedDict
from collections.abc import Hashable, Sequence

from nerlink.linker import Job
from nerlink_server.answer_size import expected_names

# Measured with the packaged model.
_BYTES_A_TOKEN, _BYTES_A_WAITING_TOKEN = 1_750, 50
_BYTES_A_RANKED_NAME = 15_000
_COPIES_OF_AN_ANSWER = 5
# Only a few threads rank, so what an ordinary document takes there needs no counting.
_UNCOUNTED_NAMES = 2_000
# A little more than English prose takes.
_GUESS_A_BYTE, _LEAST_GUESS, _MOST_GUESS = 600, 32_000, 300_000_000
USUAL_LOOKUP_BYTES = 256_000
"""A look-up whose answer turns out larger is made again, once it has the memory."""


def guessed_bytes(request_size: int) -> int:
    """Set aside before a worker has seen the request. The worker then says what it needs."""
    return min(_LEAST_GUESS + _GUESS_A_BYTE * request_size, _MOST_GUESS)


def working_bytes(jobs: Sequence[Job], answer_bytes: int) -> int:
    """The texts of one request are linked a few at a time."""
    waiting = _BYTES_A_WAITING_TOKEN * sum(len(job.tokens) for job in jobs)
    return waiting + max(map(_linking_bytes, jobs), default=0) + _COPIES_OF_AN_ANSWER * answer_bytes


def _linking_bytes(job: Job) -> int:
    counted_names = max(0, expected_names(job) - _UNCOUNTED_NAMES)
    return _BYTES_A_TOKEN * sum(map(len, job.windows)) + _BYTES_A_RANKED_NAME * counted_names


class _Pool:
    """Callers take turns, and none passes another, so no request waits for ever."""

    def __init__(self, capacity: int) -> None:
        self.used = 0
        self.turns_of_caller: OrderedDict[Hashable, dict[asyncio.Future[None], int]] = OrderedDict()
        self._capacity = capacity

    async def take(self, size: int, caller: Hashable) -> None:
        if not self.turns_of_caller and self._fits(size):
            self.used += size
            return
        turn = asyncio.get_running_loop().create_future()
        self.turns_of_caller.setdefault(caller, {})[turn] = size
        try:
            await turn
        except asyncio.CancelledError:
            self.add(0 if turn.cancelled() else -size)
            raise

    def add(self, size: int) -> None:
        self.used += size
        while self.turns_of_caller:
            caller, turns = next(iter(self.turns_of_caller.items()))
            turn, wanted = next(iter(turns.items()))
            if not turn.cancelled():
                if not self._fits(wanted):
                    return
                self.used += wanted
                turn.set_result(None)
                self.turns_of_caller.move_to_end(caller)
            del turns[turn]
            if not turns:
                del self.turns_of_caller[caller]

    def _fits(self, size: int) -> bool:
        """A request that is larger than the pool runs nearly alone."""
        return self.used + size <= self._capacity or self.used <= self._capacity // 3


class MemoryBudget:
    """Short, middling and huge requests each have a share, so that none waits for a much larger one."""

    def __init__(self, total: int) -> None:
        self._largest_short, self._largest_middling = total // 512, total // 32
        self._pools = _Pool(total // 4), _Pool(total // 4), _Pool(total // 2)

    @property
    def used(self) -> int:
        return sum(pool.used for pool in self._pools)

    def pool_for(self, size: int) -> _Pool:
        return self._pools[(size > self._largest_short) + (size > self._largest_middling)]


class Hold:
    """One request's part of the budget. Whoever sends the answer releases it."""

    def __init__(self, budget: MemoryBudget) -> None:
        self._budget = budget
        self._pool: _Pool | None = None
        self.size = 0

    @property
    def is_awaited(self) -> bool:
        """Whether other requests wait for memory that this holds."""
        return self._pool is not None and bool(self._pool.turns_of_caller)

    async def take(self, size: int, caller: Hashable) -> None:
        pool = self._budget.pool_for(size)
        await pool.take(size, caller)
        self._pool, self.size = pool, size

    def resize(self, size: int) -> None:
        if self._pool is not None:
            self.size, change = size, size - self.size
            self._pool.add(change)

    def release(self) -> None:
        self.resize(0)
        self._pool = None
