"""Links the cells of a column, each as one mention, on all cores."""

import itertools
import multiprocessing
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from dataclasses import replace

from nerlink.errors import NerlinkError
from nerlink.kb.build.workers import become_worker
from nerlink.limits import MAX_SPAN_CHARS
from nerlink.linker import Linker
from nerlink.options import LinkOptions, Request
from nerlink.results import Candidate, Mention

Cell = tuple[str, ...]
"""Its text, and then those of its row's context columns."""
Loader = Callable[[int | None], Linker]
"""Takes a number of threads. It is sent to other processes."""

SURE = 0.95
"""From here on, 98% of the links in the catalogues' dev sets are right; between 0.9 and this, 90% are."""
CANDIDATES = 8
"""How many `cell_answer` should have to choose among."""

# A reading with context that finds nothing this likely says nothing of the candidates.
_LEAST_WITH_CONTEXT = 0.1
_BATCH_CELLS = 256
# Starting workers takes about as long as this many cells do.
_CELLS_WITHOUT_WORKERS = 2_000


def link_cells(
    cells: Sequence[Cell], options: LinkOptions, linker: Linker, load: Loader | None = None, workers: int = 1
) -> Iterator[Mention]:
    """In order, each with its best candidates. Workers get their linkers from `load`."""
    options = linker.resolve(replace(options, top_k=CANDIDATES if cells and len(cells[0]) > 1 else 2))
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
    requests = list(map(cell_requests, cells))
    answers = linker.link_many(itertools.chain(*requests), options, batch_size=_BATCH_CELLS)
    return [cell_answer([next(answers)[0] for _ in own], options) for own in requests]


def cell_requests(cell: Cell) -> list[Request]:
    """The text alone, and with any context as in "Paris, Texas", which is how the ranker knows neighbours."""
    text, *context = (" ".join(each.split())[:MAX_SPAN_CHARS] for each in cell)
    readings = dict.fromkeys([text, ", ".join([text, *filter(None, context)])])
    return [Request(reading, [(0, len(text))]) for reading in readings]


def cell_answer(readings: Sequence[Mention], options: LinkOptions) -> Mention:
    """From the answers to `cell_requests`, and their resolved options.

    Context says which candidate is meant, but casts no doubt on there being one. The ranker would: with
    other words beside it, it is less sure that the cell is a whole name.
    """
    alone, joined = readings[0], readings[-1]
    if alone is joined or all(each.confidence < _LEAST_WITH_CONTEXT for each in joined.candidates):
        return alone
    before, after = _totals_by_kb(alone), _totals_by_kb(joined)
    candidates = [
        replace(each, confidence=each.confidence * max(before[each.entity.kb] / after[each.entity.kb], 1))
        for each in joined.candidates
        if each.confidence
    ]
    linked = [each for each in candidates if each.confidence >= (options.min_confidence or 0)]
    if not linked:
        return alone
    best = min(linked, key=lambda each: _precedence(each, options))
    if best.entity == alone.entity and best.confidence <= alone.confidence:
        return alone
    return replace(joined, entity=best.entity, confidence=best.confidence, candidates=tuple(candidates))


def _totals_by_kb(mention: Mention) -> defaultdict[str, float]:
    totals = defaultdict[str, float](float)
    for each in mention.candidates:
        totals[each.entity.kb] += each.confidence
    return totals


def _precedence(candidate: Candidate, options: LinkOptions) -> tuple[int, float]:
    return options.kbs.index(candidate.entity.kb) if options.kbs else 0, -candidate.confidence


_worker: tuple[Linker, LinkOptions]


def _start_worker(load: Loader, options: LinkOptions) -> None:
    global _worker
    become_worker()
    _worker = load(1), options


def _link_in_worker(cells: Sequence[Cell]) -> list[Mention]:
    return _link(_worker[0], cells, _worker[1])
