"""Which of a model folder's networks run in int8, and how each is put together."""

import json
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from nerlink.errors import InputError
from nerlink.model.encoded import PackedEncoder
from nerlink.model.files import BLUEPRINT, MEANING_WEIGHTS
from nerlink.model.int8.encoder import Int8Encoder
from nerlink.model.int8.kernels import PORTABLE, fastest_kernel
from nerlink.model.int8.layouts import layout_of
from nerlink.model.readers import READERS
from nerlink.model.settings import MEANING_ENCODER, SMALL_ENCODER, ModelSettings
from nerlink.model.weights import Weights

_TEXT = "graphs.mention_encoder.text"


def int8_encoders(
    folder: Path,
    settings: ModelSettings,
    weights: Weights,
    threads: int | None,
    *,
    int8: bool | None,
    small: bool,
) -> dict[str, Callable[[], PackedEncoder]]:
    """By the graph that each stands in for, a function that opens it."""
    blueprint, kernel = json.loads((folder / BLUEPRINT).read_bytes()), fastest_kernel()
    layout = layout_of(blueprint["encoder"])
    if not layout or not READERS[settings.architecture].reads_spans_from_windows:
        if int8:
            raise InputError(
                "int8 is only for models of the window architecture whose encoder is a BERT, RoBERTa, "
                "XLM-R, CamemBERT or DistilBERT with GELU, and whose widths are multiples of 8"
            )
        return {}

    def window_encoder() -> PackedEncoder:
        graph = f"graphs.{SMALL_ENCODER}" if small else "graphs.mention_encoder"
        own = replace(layout, layers=layout.layers[: blueprint["small_layers"]]) if small else layout
        encoder = Int8Encoder(
            weights,
            f"{_TEXT}.pretrained",
            own,
            kernel,
            threads,
            tagger=f"{graph}.tagger",
            exit_=graph if small else "",
        )
        of_tokens = weights.table(f"{_TEXT}.pretrained.embeddings.word_embeddings.weight")
        of_shapes = weights.floats(f"{_TEXT}.shapes.weight")
        return lambda ids, shapes, lengths: encoder.run(of_tokens(ids) + of_shapes[shapes], lengths)

    def meaning_encoder() -> PackedEncoder:
        # So that a KB's vectors hardly depend on whether this or the ONNX graph made them.
        own, prefix = Weights(folder / MEANING_WEIGHTS), f"graphs.{MEANING_ENCODER}.pretrained"
        return Int8Encoder(own, prefix, layout, kernel, threads, copies_graph=True).run

    encoders = {MEANING_ENCODER: meaning_encoder} if kernel != PORTABLE else {}
    if int8 or (int8 is None and settings.suits_int8 and kernel != PORTABLE):
        encoders["mention_encoder"] = window_encoder
    return encoders
