"""The names of a model folder's files."""

from pathlib import Path

MODEL_KIND = "model"
MODEL_FORMAT = 3
DEFAULT_MODEL = Path(__file__).parent.parent / "default_model"
WEIGHTS = "weights.safetensors"
# Apart, so that a model can take another's ranker, and keep its KBs.
RANKER_WEIGHTS, MEANING_WEIGHTS = "ranker.safetensors", "meaning.safetensors"
SCALE_SUFFIX = ".scale"
"""An int8 matrix has a column of row scales under its name and this."""
TOKENIZER = "tokenizer.json"
BLUEPRINT = "blueprint.json"
