"""The engine in this process."""

from typing import TYPE_CHECKING

from nerlink.options import LinkOptions
from nerlink_evaluation.predictions import predictions_of
from nerlink_evaluation.systems.running import System

if TYPE_CHECKING:
    from nerlink.linker import Linker


def linker_system(linker: "Linker", options: LinkOptions | None = None) -> System:
    resolved = linker.resolve(options)  # bad options fail here once, and not with every document
    return lambda text, spans: predictions_of(linker.link(text, spans, resolved))
