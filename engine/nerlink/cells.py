"""Links the cells of a column, each as one mention, on all cores."""

import multiprocessing
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from dataclasses import replace

from nerlink.errors import NerlinkError
from nerlink.kb.build.workers import become_worker
from nerlink.limits import MAX_SPAN_CHARS
from nerlink.linker import Linker
from nerlink.options import LinkOptions, Request
from nerlink.results import Mention

Cell = tuple[str, ...]
"""Its text, and then those of its row's context columns."""
Loader = Callable[[int | None], Linker]
"""Takes a number of threads. It is sent to other processes."""

_BATCH_CELLS = 256
# Starting workers takes about as long as this many cells do.
_CELLS_WITHOUT_WORKERS = 2_000


def link_cells(
    cells: Sequence[Cell], options: LinkOptions, linker: Linker, load: Loader | None = None, workers: int = 1
) -> Iterator[Mention]:
    """In order, each with its two best candidates. Workers get their linkers from `load`."""
    options = replace(options, top_k=2)
    batches = [cells[start : start + _BATCH_CELLS] for start in range(0, len(cells), _BATCH_CELLS)]
    if not load or workers == 1 or len(cells) <= _CELLS_WITHOUT_WORKERS or linker.model.device == "cuda":
        yield from (mention for batch in batches for mention in _link(linker, batch, options))
        return
    context = multiprocessing.get_context("spawn")
    pool = ProcessPoolExecutor(min(workers, len(batches)), context, _start_worker, (load, options))
    try:
        yield from (mention for mentions in pool.map(_link_in_worker, batches) for mention in mentions)
    except BrokenProcessPool as error:
        raise NerlinkError("a worker process died, perhaps for lack of memory; try --workers 1") from error
    finally:
        pool.shutdown(cancel_futures=True)


def _link(linker: Linker, cells: Sequence[Cell], options: LinkOptions) -> list[Mention]:
    return [
        mention for (mention,) in linker.link_many(map(cell_request, cells), options, batch_size=len(cells))
    ]


def cell_request(cell: Cell) -> Request:
    """The context follows as in "Paris, Texas", which is how the ranker has learned to read a neighbour."""
    texts = [" ".join(text.split())[:MAX_SPAN_CHARS] for text in cell]
    return Request(", ".join(filter(None, texts)), [(0, len(texts[0]))])


_worker: tuple[Linker, LinkOptions]


def _start_worker(load: Loader, options: LinkOptions) -> None:
    global _worker
    become_worker()
    _worker = load(1), options


def _link_in_worker(cells: Sequence[Cell]) -> list[Mention]:
    return _link(_worker[0], cells, _worker[1])
