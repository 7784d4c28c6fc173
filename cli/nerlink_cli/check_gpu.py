"""`nerlink check-gpu`."""

import argparse
import itertools
import json
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

from nerlink.errors import InputError, NerlinkError
from nerlink_cli.places import fetched_kb, fetched_model

if TYPE_CHECKING:
    from nerlink_evaluation.device_check import Pass

_DIFFERENCES_SHOWN = 10


def add_commands(commands: Any) -> None:
    summary = "check that a GPU gives the CPU's links, and time it by batch size"
    parser = commands.add_parser("check-gpu", help=summary, description=summary)
    flag = parser.add_argument
    flag("--model", type=fetched_model, metavar="DIR", help="a model folder (default: the packaged one)")
    flag("--kb", type=fetched_kb, metavar="DIR", help="a knowledge-base folder (default: the starter KB)")
    flag("--small", action="store_true", help="check the small tier")
    flag("--input", type=Path, metavar="FILE", help="a corpus (default: generated texts)")
    flag("--documents", type=int, default=256, metavar="N", help="at most this many (default: %(default)s)")
    flag(
        "--batch-sizes",
        type=int,
        nargs="+",
        default=[1, 4, 16, 64],
        metavar="N",
        help="documents in a batch (default: 1 4 16 64)",
    )
    flag(
        "--device",
        choices=("cuda", "cpu"),
        default="cuda",
        help="cpu rehearses the check: the GPU's graphs and calls, run on the CPU",
    )
    flag("--format", choices=("text", "json"), default="text")
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> None:
    from nerlink.kb.index.devices import gpu_index_count
    from nerlink.linker import Linker
    from nerlink.model.onnx.networks import OnnxNetworks, as_on_gpu
    from nerlink_evaluation.device_check import check_device

    if min(arguments.documents, *arguments.batch_sizes) < 1:
        raise InputError("--documents and --batch-sizes must be at least 1")
    texts = _texts(arguments.input, arguments.documents)
    tested = reference = Linker.load(
        arguments.model, arguments.kb, device=arguments.device, int8=False, small=arguments.small
    )
    if arguments.device == "cuda":
        reference = Linker.load(
            arguments.model, arguments.kb, device="cpu", int8=False, small=arguments.small
        )
    else:
        import onnx  # noqa: F401  (without it, the rehearsal would be in float32)

        tested = Linker(as_on_gpu(reference.model), reference.kb)
    passes = check_device(reference, tested, texts, arguments.batch_sizes)

    assert isinstance(tested.model.networks, OnnxNetworks)
    setting = {
        "device": tested.info.device,
        "precision": "+".join(sorted(set(tested.model.networks.precisions.values()))),
        "index_device": "cuda" if gpu_index_count() else "cpu",
        "documents": len(texts),
    }
    agreements = [each.agreement for each in passes if each.agreement]
    agrees = all(agreement.holds for agreement in agreements)
    if arguments.format == "json":
        print(json.dumps({**setting, "agrees": agrees, "passes": [asdict(each) for each in passes]}))
    else:
        print(_report(setting, passes))
    if not all(agreement.mentions for agreement in agreements):
        raise NerlinkError("the texts hold no names, so nothing was compared")
    if not agrees:
        raise NerlinkError("more than 1% of the links differ from the CPU's")


def _texts(path: Path | None, count: int) -> dict[str, str]:
    from nerlink.corpora import read_corpus
    from nerlink_evaluation.device_check import sample_texts

    if path is None:
        return sample_texts(count)
    documents = itertools.islice(read_corpus(path), count)
    # By number, since a corpus may repeat an id.
    texts = {str(number): document.text for number, document in enumerate(documents, 1)}
    if not texts:
        raise InputError(f"{path}: there are no documents in it")
    return texts


def _report(setting: dict[str, Any], passes: list["Pass"]) -> str:
    timing_heads = f"{'docs/s':>9}{'p50 ms':>9}{'p95 ms':>9}"
    lines = [
        "{documents:,} documents; encoder on {device} in {precision}; index on {index_device}".format(
            **setting
        ),
        "" if setting["device"] == "cuda" else "This is a rehearsal: no GPU was used.\n",
        f"{'':15}{'encoder':>27}{'text to links':>27}",
        f"{'':9}{'batch':>6}{timing_heads}{timing_heads}  same links",
    ]
    differences = {}
    for each in passes:
        line = f"{'tested' if each.agreement else 'reference':9}{each.batch_size:6}" + "".join(
            f"{timing.documents_per_second:9.1f}{timing.p50_milliseconds:9.1f}{timing.p95_milliseconds:9.1f}"
            for timing in (each.encoder, each.whole)
        )
        if agreement := each.agreement:
            same = agreement.mentions - len(agreement.differences)
            line += f"  {same:,} of {agreement.mentions:,}"
            line += f", confidences within {agreement.largest_confidence_gap:.3f}"
            differences.update({(d.document, d.start, d.end): d for d in agreement.differences})
        lines.append(line)
    lines += [
        f"document {d.document} [{d.start}, {d.end}): {d.expected} became {d.found}"
        for d in itertools.islice(differences.values(), _DIFFERENCES_SHOWN)
    ]
    return "\n".join(lines)
