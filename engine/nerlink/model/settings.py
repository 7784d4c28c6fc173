"""What a model must say about itself to be run. Checkpoints and model folders both store it."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from nerlink.kernels import lib
from nerlink.options import LinkOptions

Architecture = Literal["window", "marked"]
ClassifierKind = Literal["joint", "separate"]

SMALL_ENCODER = "small_mention_encoder"
"""The graph that stands in for `mention_encoder` in the small tier, if the model has one."""
MEANING_ENCODER = "meaning_encoder"
RANKERS = ("ranker", "context_ranker")


class SpecialTokens(BaseModel):
    first: int
    last: int
    marker: int
    """Stands for [E] and [/E]; its shape tells which."""


class RankerColumns(BaseModel):
    """The features that the rankers read, by name and in order."""

    model_config = ConfigDict(frozen=True)

    of_mentions: tuple[str, ...]
    of_pairs: tuple[str, ...]
    of_context: tuple[str, ...]
    """What the second pass reads beside the others."""


class ModelSettings(BaseModel):
    model_config = ConfigDict(frozen=True)

    architecture: Architecture
    """`window` reads each window once; `marked` reads each mention between [E] and [/E]."""
    classifier: ClassifierKind
    classes: tuple[str, ...]
    special_tokens: SpecialTokens
    window_tokens: int
    lead_tokens: int
    """Later windows start with this many of the document's first tokens, which often give its topic."""
    overlap_tokens: int
    context_tokens: int
    """On each side of a marked mention."""
    entity_tokens: int
    vector_dim: int = Field(le=lib.MAX_VECTOR_DIM)
    name_dim: int
    """The first part of a vector depends on the name alone; the rest on context or description."""
    candidate_limit: int
    ranks_by_class: bool
    """Whether the ranker sees how well a candidate's class fits the mention."""
    ranker: RankerColumns | None = None
    """Without a ranker, the highest cosine wins."""
    meaning_dim: int = Field(0, le=lib.MAX_VECTOR_DIM)
    """0 if the model has no meaning encoder."""
    token_table: str = ""
    """The tensor of token embeddings that the meaning encoder reads."""
    tokenizer_alias: tuple[str, str] | None = None
    """The checksum of the tokenizer's file, and that of the file it was made from, which versions go by."""
    suits_int8: bool = True
    """False if export found that int8 moves the encoder's states too far for it to be the default."""
    finds_mentions: bool = True
    similarity_scale: float = 20.0
    mention_threshold: float = 0.5
    defaults: LinkOptions = LinkOptions(
        min_confidence=0.3,
        top_k=0,
        candidates="all",
        class_filter=False,
        class_decoding="off",
        class_threshold=0.5,
        class_top_k=3,
    )
