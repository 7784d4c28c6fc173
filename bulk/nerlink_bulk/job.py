"""The Ray Data pipeline: readers cut files into parts, and a pool of workers links and writes them."""

import json
import logging
import warnings
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import ray
from ray.exceptions import RayError
from tqdm import tqdm

from nerlink.errors import NerlinkError
from nerlink.linker import Linker
from nerlink_bulk.parts import Task, link_part
from nerlink_bulk.sources import Row, Source, read_parts

# A reader is thousands of times faster than a worker.
_WORKERS_PER_READER = 64


@dataclass(frozen=True)
class Pool:
    workers: int | None = None
    """Each takes one core. The default is as many as the cluster has room for now."""
    workers_per_gpu: int | None = None
    """If given, the encoder must run on a GPU."""


def link_sources(task: Task, settings: Mapping[str, Any], sources: Sequence[Source], pool: Pool) -> int:
    """Write the parts that the output lacks, on the connected cluster. Returns how many documents it linked.

    `settings` is `task.settings(linker)`, as given to `task.output.begin`.
    """
    workers = _worker_count(pool)
    task.output.clear_marks()
    context = ray.data.DataContext.get_current().copy()
    context.enable_progress_bars = False
    context.print_on_execution_start = False
    # A block is what one worker takes, so each part must be its own.
    context.target_max_block_size = 1
    logging.getLogger("ray.data").setLevel(logging.CRITICAL)
    warnings.filterwarnings("ignore", "The minimum number of concurrent actors")  # fewer parts than workers

    def read(batch: Mapping[str, Any]) -> Iterator[dict[str, list[str]]]:
        for source in (sources[number] for number in batch["item"]):
            for name, rows in read_parts(source, task.part_rows):
                if not task.output.has(name):
                    yield {"part": [json.dumps([name, str(source.path), rows])]}

    with ray.data.DataContext.current(context):
        files = ray.data.from_items(list(range(len(sources))), override_num_blocks=len(sources))
    # Readers reserve no core. That also keeps Ray from fusing them with the workers, one file to a worker.
    readers = ray.data.TaskPoolStrategy(size=1 + workers // _WORKERS_PER_READER)
    results = files.map_batches(read, batch_size=None, num_cpus=0, compute=readers).map(
        _Worker,
        fn_constructor_args=(task, settings, "cuda" if pool.workers_per_gpu else "cpu"),
        compute=ray.data.ActorPoolStrategy(size=workers, max_tasks_in_flight_per_actor=2),
        num_cpus=1,
        num_gpus=1 / pool.workers_per_gpu if pool.workers_per_gpu else 0,
    )
    linked = 0
    try:
        with tqdm(unit=" documents", disable=None) as progress:
            for result in results.iter_rows():
                if result["failure"]:
                    raise NerlinkError(f"{result['failure']}; run the same command again to go on")
                linked += result["documents"]
                progress.update(result["documents"])
    except RayError as error:
        cause = str(getattr(error, "cause", error)).strip()
        raise NerlinkError(f"Ray gave up: {cause}; run the same command again to go on") from error
    task.output.finish()
    return linked


class _Worker:
    def __init__(self, task: Task, settings: Mapping[str, Any], device: str) -> None:
        self._task, self._settings, self._device = task, settings, device
        self._linker: Linker | None = None

    def __call__(self, row: Mapping[str, Any]) -> dict[str, Any]:
        name, path, rows = json.loads(row["part"])
        # A failure is returned, as Ray would bury its message in tracebacks.
        try:
            self._linker = self._linker or self._load()
            documents = link_part(self._task, self._linker, name, path, [Row(*each) for each in rows])
        except Exception as error:
            cause = error if isinstance(error, NerlinkError | OSError) else repr(error)
            return {"documents": 0, "failure": f"a worker failed: {cause}"}
        return {"documents": documents, "failure": ""}

    def _load(self) -> Linker:
        if not self._task.output.folder.is_dir():
            raise NerlinkError(f"it does not see {self._task.output.folder}, which all machines must share")
        linker = self._task.load_linker(device=self._device, threads=1)
        for name, value in self._task.settings(linker).items():
            if value != self._settings[name]:
                raise NerlinkError(f"its {name} is {value}, but the job's is {self._settings[name]}")
        return linker


def _worker_count(pool: Pool) -> int:
    """Ray would wait without end for workers that have no room."""
    resources = ray.cluster_resources()
    cores, gpus = int(resources.get("CPU", 0)), int(resources.get("GPU", 0))
    room = min(cores, gpus * pool.workers_per_gpu) if pool.workers_per_gpu else cores
    if (pool.workers or 1) > room:
        raise NerlinkError(
            f"the cluster has {cores} cores and {gpus} GPUs, which is room for {room} "
            f"{'GPU ' if pool.workers_per_gpu else ''}workers, not for {pool.workers or 1}"
        )
    return pool.workers or room
