"""The families of encoders that the kernels compute, and the names of their weights."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from nerlink.model.int8.kernels import SIZE_STEP

_BERT_PARTS = (
    *(f"attention.self.{name}" for name in ("query", "key", "value")),
    *("attention.output.dense", "intermediate.dense", "output.dense"),
    *("attention.output.LayerNorm", "output.LayerNorm"),
)
_DISTILBERT_PARTS = (
    *(f"attention.{name}_lin" for name in ("q", "k", "v", "out")),
    *("ffn.lin1", "ffn.lin2", "sa_layer_norm", "output_layer_norm"),
)
_LIKE_ROBERTA = ("roberta", "xlm-roberta", "camembert")


@dataclass(frozen=True)
class Layout:
    layers: tuple[tuple[str, ...], ...]
    """For each layer, its matrices and then its norms, in the order of the kernels' `Layer`."""
    heads: int
    width: int
    hidden: int
    epsilon: float
    first_position: int = 0


def layout_of(config: Mapping[str, Any]) -> Layout | None:
    """From a transformers configuration. None if the kernels cannot compute such an encoder."""
    family = config["model_type"]
    if family == "distilbert" and config["activation"] == "gelu":
        layers = _layers("transformer", config["n_layers"], _DISTILBERT_PARTS)
        layout = Layout(layers, config["n_heads"], config["dim"], config["hidden_dim"], 1e-12)
    elif (
        family in ("bert", *_LIKE_ROBERTA) and config["hidden_act"] == "gelu" and not config.get("is_decoder")
    ):
        layout = Layout(
            _layers("encoder", config["num_hidden_layers"], _BERT_PARTS),
            config["num_attention_heads"],
            config["hidden_size"],
            config["intermediate_size"],
            config["layer_norm_eps"],
            config["pad_token_id"] + 1 if family in _LIKE_ROBERTA else 0,
        )
    else:
        return None
    # The small tier's exit has half the width.
    sizes = (layout.width // layout.heads, layout.width // 2, layout.hidden)
    return None if any(size % SIZE_STEP for size in sizes) else layout


def _layers(stack: str, count: int, parts: tuple[str, ...]) -> tuple[tuple[str, ...], ...]:
    return tuple(tuple(f"{stack}.layer.{number}.{part}" for part in parts) for number in range(count))
