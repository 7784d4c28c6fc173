"""Parses the command line, and turns failures into messages."""

import argparse
import atexit
import gc
import importlib
import os
import sys
from collections.abc import Sequence

from nerlink.errors import NerlinkError
from nerlink_cli.extras import install_advice
from nerlink_cli.places import Parser

_MODULES = (
    "link",
    "match",
    "bulk",
    "serve",
    "kb",
    "finetune",
    "train",
    "evaluate",
    "ablate_classes",
    "bench",
    "check_gpu",
    "migrate",
)
_OBJECTS_BETWEEN_COLLECTIONS = 50_000
_EXTRA_OF_MODULE = {
    **dict.fromkeys(("torch", "transformers", "onnx", "yaml"), "train"),
    **dict.fromkeys(("jinja2", "matplotlib", "nltk"), "evaluate"),
}


class _Version(argparse.Action):
    """Looks the version up only when asked, since that would slow every command's start."""

    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> None:
        from importlib.metadata import version

        print(f"nerlink {version('nerlink')}")
        parser.exit()


def build_parser(modules: Sequence[str] = _MODULES) -> argparse.ArgumentParser:
    parser = Parser(
        prog="nerlink", description="Find the names in a text, and link them to a knowledge base."
    )
    parser.add_argument("--version", action=_Version, nargs=0, help="show the version and exit")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for module in modules:
        importlib.import_module(f"nerlink_cli.{module}").add_commands(commands)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    if argv is None and "link" in sys.argv[1:2]:
        # The collector would go through all that is imported many times, and once more at the end.
        gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
        atexit.register(gc.freeze)
        # OpenBLAS would start threads that spin, and pydantic would read every package's metadata.
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
        os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "1")
    argv = sys.argv[1:] if argv is None else argv
    # `link` must start at once, and the other commands' imports take a tenth of a second.
    parser = build_parser(["link"] if "link" in argv[:1] else _MODULES)
    arguments = argparse.Namespace()
    try:
        arguments = parser.parse_args(argv)
        return int(arguments.run(arguments) or 0)
    except BrokenPipeError:
        # The reader has gone, as in `| head`. Python would complain again while flushing at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except (NerlinkError, OSError) as error:
        message = str(error)
    except ModuleNotFoundError as error:
        extra = _EXTRA_OF_MODULE.get((error.name or "").partition(".")[0])
        advice = install_advice(extra, needs_gpu=getattr(arguments, "device", None) == "cuda")
        message = f"this command needs {error.name}; {advice}"
    except KeyboardInterrupt:
        return 130
    print(f"nerlink: {message}", file=sys.stderr)
    return 1
