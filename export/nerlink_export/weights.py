"""The weights files of a model folder: safetensors, which the ONNX graphs also use as their external data.

So a tensor that two graphs share is stored once, and fine-tuning reads the same files.
"""

import torch
from torch import Tensor

from nerlink.model.files import MEANING_WEIGHTS, RANKER_WEIGHTS, SCALE_SUFFIX
from nerlink_training.checkpoint import file_of

# Smaller matrices, and the rankers', take little room and are the most sensitive.
_LEAST_QUANTIZED = 20_000
_LEAST_SCALE = 1e-6  # float16 holds little below this


def quantized(weights: dict[str, Tensor]) -> dict[str, Tensor]:
    """Large matrices in int8, with a float16 scale for each row."""
    stored = {}
    for name, tensor in weights.items():
        if _is_large(name, tensor):
            # Products of these are summed in pairs in 16 bits on a CPU without VNNI, and must not overflow.
            most = 63 if file_of(name) == MEANING_WEIGHTS else 127
            scale = (tensor.abs().amax(dim=1, keepdim=True) / most).clamp(min=_LEAST_SCALE).half()
            stored[name] = (tensor / scale.float()).round().clamp(-most, most).to(torch.int8)
            stored[name + SCALE_SUFFIX] = scale
        else:
            stored[name] = tensor
    return stored


def halved(weights: dict[str, Tensor]) -> dict[str, Tensor]:
    """Large matrices in float16, which is how a GPU computes with them."""
    return {name: tensor.half() if _is_large(name, tensor) else tensor for name, tensor in weights.items()}


def _is_large(name: str, tensor: Tensor) -> bool:
    return tensor.ndim == 2 and tensor.numel() >= _LEAST_QUANTIZED and file_of(name) != RANKER_WEIGHTS
