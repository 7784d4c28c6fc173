"""Writes a model's tokenizer as other programs should load it."""

import hashlib
import json
from pathlib import Path

from nerlink.model.files import TOKENIZER
from nerlink.model.settings import ModelSettings

_UNCUT = {"truncation": None, "padding": None}


def uncut(serialized: str) -> str:
    """A published tokenizer may cut and pad every text to a fixed length, without a word."""
    description = json.loads(serialized)
    if not any(map(description.get, _UNCUT)):
        return serialized
    return json.dumps(description | _UNCUT, ensure_ascii=False, separators=(",", ":"))


def write_uncut(serialized: str, settings: ModelSettings, folder: Path) -> ModelSettings:
    """nerlink itself never cut or padded, so the settings that this returns keep the model's version."""
    given, written = serialized.encode(), uncut(serialized).encode()
    (folder / TOKENIZER).write_bytes(written)
    if written == given:
        return settings
    alias = tuple(hashlib.sha256(each).hexdigest() for each in (written, given))
    return settings.model_copy(update={"tokenizer_alias": alias})
