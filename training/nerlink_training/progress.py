"""Saved progress, so that a stopped run goes on where it was."""

import json
from pathlib import Path
from typing import Any

from safetensors import safe_open
from safetensors.torch import save_file
from torch import Tensor

Groups = dict[str, dict[str, Tensor]]


def save_progress(path: Path, tensors: Groups, **facts: Any) -> None:
    flat = {
        f"{group}/{name}": tensor.cpu() for group, named in tensors.items() for name, tensor in named.items()
    }
    partial = path.with_suffix(".partial")
    save_file(flat, partial, {"facts": json.dumps(facts)})
    partial.replace(path)


def load_progress(path: Path) -> tuple[Groups, dict[str, Any]]:
    tensors: Groups = {}
    with safe_open(path, "pt") as file:
        for key in file.keys():  # noqa: SIM118
            group, name = key.split("/", 1)
            tensors.setdefault(group, {})[name] = file.get_tensor(key).clone()
        return tensors, json.loads(file.metadata()["facts"])
