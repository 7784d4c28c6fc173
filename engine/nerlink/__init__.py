"""Text in, links out: `nerlink.Linker.load().link("Lisbon is in Portugal.")`."""

import os
from typing import TYPE_CHECKING, Any

from nerlink.errors import InputError, LimitError, LossError, NerlinkError
from nerlink.options import LinkOptions, Request
from nerlink.results import Candidate, Explanation, LinkedEntity, Mention

if TYPE_CHECKING:
    from nerlink.linker import Linker

# ONNX Runtime reports its use to Microsoft unless this is set before it starts.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

__all__ = [
    "Candidate",
    "Explanation",
    "InputError",
    "LimitError",
    "LinkOptions",
    "LinkedEntity",
    "Linker",
    "LossError",
    "Mention",
    "NerlinkError",
    "Request",
]


def __getattr__(name: str) -> Any:
    # Lazy, so that the base install can read documents without NumPy or ONNX Runtime.
    if name == "Linker":
        from nerlink.linker import Linker

        return Linker
    raise AttributeError(f"module 'nerlink' has no attribute {name!r}")
