"""What a model must say about itself to be run. Checkpoints and model folders both store it."""

from typing import Literal

from pydantic import BaseModel, ConfigDict

from nerlink.options import LinkOptions

Architecture = Literal["window", "marked"]
ClassifierKind = Literal["joint", "separate"]

SMALL_ENCODER = "small_mention_encoder"
"""The graph that stands in for `mention_encoder` in the small tier, if the model has one."""


class SpecialTokens(BaseModel):
    first: int
    last: int
    marker: int
    """Stands for [E] and [/E]; its shape tells which."""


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
    vector_dim: int
    name_dim: int
    """The first part of a vector depends on the name alone; the rest on context or description."""
    candidate_limit: int
    ranks_by_class: bool
    """Whether the ranker sees how well a candidate's class fits the mention."""
    has_ranker: bool = False
    """Without a ranker, the highest cosine wins."""
    finds_mentions: bool = True
    similarity_scale: float = 20.0
    mention_threshold: float = 0.5
    match_weights: dict[str, float] = {}
    """For a KB without counts, where fine-tuning has fitted them."""
    defaults: LinkOptions = LinkOptions(
        min_confidence=0.3,
        top_k=0,
        candidates="all",
        class_filter=False,
        class_decoding="off",
        class_threshold=0.5,
        class_top_k=3,
    )
