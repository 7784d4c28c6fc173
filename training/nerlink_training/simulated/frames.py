"""Puts names into the written sentences of frames.yaml."""

import re
from collections.abc import Callable, Iterable
from pathlib import Path
from random import Random

import yaml

from nerlink.formats.documents import Document
from nerlink.text.cues import ASSOCIATES, TRADES
from nerlink_training.simulated.slots import Form, filled

FRAMES = yaml.safe_load(Path(__file__).with_name("frames.yaml").read_text(encoding="utf-8"))
_TESTED = re.compile(
    rf"\b(?:{'|'.join(map(re.escape, FRAMES['tested'].split(', ')))})s?(?!\w)", re.IGNORECASE
)
_WORDS = {**FRAMES["words"], "Trade": TRADES.split(), "Role": f"{TRADES} {ASSOCIATES}".split()}


def is_tested(text: str) -> bool:
    return bool(_TESTED.search(text))


def untested(documents: Iterable[Document]) -> list[Document]:
    return [each for each in documents if not is_tested(each.text)]


def framed(kind: str, form: Form | Callable[[], Form], random: Random, **words: str) -> Document:
    """A sentence of this kind, with the form in each place, or a new one of those it draws."""
    frame = re.sub(
        r"\{(\w+)\}",
        lambda key: words.get(key[1]) or random.choice(_WORDS[key[1]]),
        random.choice(FRAMES[kind]),
    )
    return filled(
        frame[0].upper() + frame[1:], [form() if callable(form) else form for _ in range(frame.count("{}"))]
    )
