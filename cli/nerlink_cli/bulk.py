"""`nerlink bulk`."""

import argparse
import functools
import sys
from dataclasses import replace
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from nerlink.errors import InputError, NerlinkError
from nerlink.options import LinkOptions
from nerlink.storage.urls import place_of, resolved
from nerlink_cli.extras import install_advice
from nerlink_cli.link_options import (
    add_candidate_set_flags,
    add_kb_flag,
    add_option_flags,
    in_any_case,
    kbs_from,
    load_candidate_sets,
    options_from,
)
from nerlink_cli.model_flags import add_int8_flag

if TYPE_CHECKING:
    from nerlink.linker import Linker
    from nerlink_bulk.parts import Task

_REJECTIONS_SHOWN = 20


def add_commands(commands: Any) -> None:
    summary = "link large files on all cores or on a Ray cluster; a second run goes on where the first ended"
    parser = commands.add_parser("bulk", help=summary, description=summary)
    flag = parser.add_argument
    flag(
        "inputs",
        type=place_of,
        nargs="+",
        metavar="INPUT",
        help="JSON Lines (gzip too), Parquet, or a folder; or a URL",
    )
    flag("--out", type=place_of, required=True, metavar="DIR", help="a folder or URL for the linked parts")
    flag("--format", choices=("jsonl", "parquet"), default="jsonl", help="of the parts (default: jsonl)")
    flag("--given-mentions", action="store_true", help="link exactly the spans that the input gives")
    flag("--model", type=place_of, metavar="DIR", help="a model folder or URL (default: the packaged one)")
    add_kb_flag(parser)
    add_int8_flag(parser)
    flag("--small", action="store_true", help="run the small tier: faster, and less accurate")

    flag = parser.add_argument_group("capacity").add_argument
    flag("--ray-address", metavar="HOST:PORT", help="a cluster to join, or auto (default: start a local one)")
    flag("--workers", type=int, metavar="N", help="each takes one core (default: as many as fit)")
    flag("--device", choices=("cpu", "cuda"), default="cpu", help="where the encoder runs (default: cpu)")
    flag("--workers-per-gpu", type=int, default=4, metavar="N", help="with cuda (default: %(default)s)")
    flag("--batch-size", type=int, default=32, metavar="N", help="documents at once (default: %(default)s)")
    flag("--part-rows", type=int, default=1000, metavar="N", help="rows in a part (default: %(default)s)")
    add_option_flags(parser)
    add_candidate_set_flags(parser)
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> int:
    for name in ("workers", "workers_per_gpu", "batch_size", "part_rows"):
        if (value := getattr(arguments, name)) is not None and value < 1:
            raise InputError(f"--{name.replace('_', '-')} must be at least 1")
    if not (find_spec("ray") and find_spec("pyarrow")):
        raise NerlinkError(
            f"this command needs Ray Data; {install_advice('ray', arguments.device == 'cuda')}"
        )
    from nerlink_bulk.cluster import ray_cluster
    from nerlink_bulk.sources import find_sources

    task = _task(arguments)
    sources = find_sources(arguments.inputs, task.output.folder, arguments.encoding)
    linker = task.load_linker(device="cpu")
    task = replace(task, options=in_any_case(task.options, linker))
    settings = task.settings(linker)
    del linker  # the workers load their own
    task.output.begin(settings, sources)
    with ray_cluster(arguments.ray_address):
        from nerlink_bulk.job import Pool, link_sources

        pool = Pool(arguments.workers, arguments.workers_per_gpu if arguments.device == "cuda" else None)
        linked = link_sources(task, settings, sources, pool)

    rejected = 0
    for rejected, record in enumerate(task.output.rejected(), 1):
        if rejected <= _REJECTIONS_SHOWN:
            print("nerlink: {file}:{line}: {error}".format(**record), file=sys.stderr)
    print(f"{arguments.out} is complete; documents linked in this run: {linked:,}")
    if rejected:
        raise NerlinkError(f"rejected rows: {rejected:,}; they are in {task.output.rejected_folder}")
    return 0


def _task(arguments: argparse.Namespace) -> "Task":
    from nerlink.storage.folders import checksum
    from nerlink_bulk.output import Output
    from nerlink_bulk.parts import Task

    # Workers start in another folder.
    files = argparse.Namespace(
        model=arguments.model and resolved(arguments.model),
        kbs={name: place and resolved(place_of(place)) for name, place in kbs_from(arguments).items()},
        int8=arguments.int8,
        small=arguments.small,
        candidate_table=[(name, path.absolute()) for name, path in arguments.candidate_table],
        vocabulary=[(name, path.absolute()) for name, path in arguments.vocabulary],
        sheet=arguments.sheet,
        encoding=arguments.encoding,
    )
    chosen_set = dict(files.candidate_table + files.vocabulary).get(arguments.candidate_set)
    return Task(
        Output(resolved(arguments.out), arguments.format),
        functools.partial(_load_linker, files),
        options_from(arguments),
        given_mentions=arguments.given_mentions,
        part_rows=arguments.part_rows,
        batch_size=arguments.batch_size,
        candidate_set_checksum=checksum(chosen_set) if chosen_set else None,
    )


def _load_linker(files: argparse.Namespace, device: str, threads: int | None = None) -> "Linker":
    from nerlink.linker import Linker

    defaults = LinkOptions(kbs=tuple(files.kbs))  # as in `link`, every KB that is given is asked
    linker = Linker.load(
        files.model,
        files.kbs,
        device=device,
        threads=threads,
        int8=files.int8,
        small=files.small,
        defaults=defaults,
    )
    load_candidate_sets(files, linker)
    return linker
