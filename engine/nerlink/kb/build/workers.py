"""Makes parts on several cores. Workers open no file of the KB, so they cannot harm it or hold its lock."""

import itertools
import multiprocessing
import os
import signal
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from pathlib import Path

from threadpoolctl import threadpool_limits

from nerlink.cores import usable_cores
from nerlink.errors import NerlinkError
from nerlink.kb.build.parts import Batch, Part, PartMaker
from nerlink.model.folder import load_model
from nerlink.model.model import Model

Step = Callable[[PartMaker, Batch], Part]

# Starting workers takes about as long as this many batches do.
_BATCHES_WITHOUT_WORKERS = 4
# The one process that reads the entities cannot keep more busy.
_MOST_DEFAULT_WORKERS = 8


def default_workers() -> int:
    return min(usable_cores(), _MOST_DEFAULT_WORKERS)


class Workers:
    def __init__(self, model: Model, count: int = 1, *, embeds: bool = True) -> None:
        self.model, self._maker = model, PartMaker(model, embeds=embeds)
        # A transformer on a GPU outruns any number of workers on the CPU.
        needs_gpu = model.device == "cuda" and not model.reader.embeds_cheaply
        self._count = 1 if needs_gpu else count
        self._pool: ProcessPoolExecutor | None = None

    def close(self) -> None:
        if self._pool:
            self._pool.shutdown(cancel_futures=True)

    def parts(self, step: Step, batches: Iterable[Batch]) -> Iterator[Part]:
        """In the batches' order, with only a few in memory."""
        rest = iter(batches)
        first = list(itertools.islice(rest, _BATCHES_WITHOUT_WORKERS + 1))
        batches = itertools.chain(first, rest)
        if self._count <= 1 or len(first) <= _BATCHES_WITHOUT_WORKERS:
            yield from (step(self._maker, batch) for batch in batches)
            return
        waiting: deque[Future[Part]] = deque()
        try:
            for batch in batches:
                waiting.append(self._started().submit(_run, step, batch))
                if len(waiting) > 2 * self._count:
                    yield waiting.popleft().result()
            while waiting:
                yield waiting.popleft().result()
        except BrokenProcessPool as error:
            raise NerlinkError(
                "a worker process died, perhaps for lack of memory; try --workers 1"
            ) from error

    def _started(self) -> ProcessPoolExecutor:
        if self._pool is None:
            model, context = self.model, multiprocessing.get_context("spawn")
            arguments = (model.folder, model.version, self._maker.embeds)
            self._pool = ProcessPoolExecutor(self._count, context, _start_worker, arguments)
        return self._pool


_maker: PartMaker | None = None


def use_one_core() -> None:
    os.environ["TOKENIZERS_PARALLELISM"] = "false"
    threadpool_limits(1)


def become_worker() -> None:
    """A process that takes one core, leaves Ctrl-C to its parent, and ends with it."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_end_with_parent, daemon=True).start()
    use_one_core()


def _start_worker(model_folder: Path | None, model_version: str, embeds: bool) -> None:
    global _maker
    become_worker()
    model = load_model(model_folder, device="cpu", threads=1)
    if model.version == model_version:
        _maker = PartMaker(model, embeds=embeds)


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _run(step: Step, batch: Batch) -> Part:
    if _maker is None:
        raise NerlinkError("the model's folder holds another model than the one that was loaded")
    return step(_maker, batch)
