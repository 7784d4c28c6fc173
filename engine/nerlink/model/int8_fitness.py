"""Whether an encoder keeps its states in int8. One with a few huge channels, as some have, does not."""

import itertools
from dataclasses import replace
from pathlib import Path

import numpy as np

from nerlink.entities import read_entities
from nerlink.errors import InputError
from nerlink.model.files import TOKENIZER, WEIGHTS
from nerlink.model.int8.networks import int8_encoders
from nerlink.model.model import Model
from nerlink.model.settings import ModelSettings
from nerlink.model.tokens import Tokenizer
from nerlink.model.weights import Weights
from nerlink.starter import STARTER_ENTITIES

# As a share of each channel's spread. The packaged encoder has 0.04, and loses no accuracy by it.
_TOLERATED_ERROR = 0.08


def suits_int8(folder: Path, settings: ModelSettings) -> bool:
    from nerlink.model.onnx.networks import OnnxNetworks

    weights, tokenizer = (
        Weights(folder / WEIGHTS),
        Tokenizer((folder / TOKENIZER).read_text(encoding="utf-8")),
    )
    try:
        encoders = int8_encoders(folder, settings, weights, 1, int8=True, small=False)
    except InputError:
        return False
    exact = Model(settings, tokenizer, OnnxNetworks(folder, "cpu"), weights.floats("token_weights"))
    rounded = replace(exact, networks=OnnxNetworks(folder, "cpu", int8=encoders))
    entities = itertools.islice(read_entities(STARTER_ENTITIES), 0, None, 400)
    lines = [f"{entity.name}: {entity.description}." for entity in entities]
    texts = [" ".join(lines), lines[0].upper(), lines[1]]
    windows = [window for text in texts for window in exact.windows(exact.tokenizer.read(text), None)]
    theirs, ours = (
        np.concatenate([np.asarray(each.states) for each in model.encode(windows)])
        for model in (exact, rounded)
    )
    # By each channel's own spread, since huge ones would hide the error in all the others.
    spreads = theirs.std(axis=0) + 1e-6
    return bool(np.sqrt(np.mean(((ours - theirs) / spreads) ** 2)) < _TOLERATED_ERROR)
