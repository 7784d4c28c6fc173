"""What the linker answers."""

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True, slots=True)
class LinkedEntity:
    """An entry of the knowledge base. `url` is empty where it has none."""

    id: str
    name: str
    ner_class: str
    url: str = ""
    attributes: Mapping[str, str] = field(default_factory=dict, hash=False)
    """The columns that the KB shows, by their headings."""
    qid: str = ""
    """Its Wikidata QID, where it has one."""
    description: str = ""
    """With the `descriptions` option."""
    kb: str = ""
    """The name of its KB. Empty for one KB with no name."""


@dataclass(frozen=True, slots=True)
class Explanation:
    """Where a candidate came from, and what made its score."""

    sources: tuple[str, ...]
    matched_name: str
    """The entity's name or alias that is most like the mention."""
    score: float
    """The log of its odds against NIL."""
    parts: Mapping[str, float] = field(hash=False)
    """What each kind of evidence added. They sum to `score`."""


@dataclass(frozen=True, slots=True)
class Candidate:
    entity: LinkedEntity
    confidence: float
    explanation: Explanation | None = None
    """With the `explain` option."""


@dataclass(frozen=True, slots=True)
class Mention:
    """A name in the text. Offsets are code points, and `end` is exclusive."""

    start: int
    end: int
    text: str
    entity: LinkedEntity | None
    """None is NIL: no entry of the knowledge base is probable enough."""
    confidence: float
    """The probability of `entity`; for NIL, that the knowledge base lacks the entity."""
    ner_class: str
    """The linked entity's class where the knowledge base is sure of it, else `predicted_class`."""
    predicted_class: str
    """What the NER classifier makes of the mention in its context."""
    candidates: tuple[Candidate, ...] = ()
    found_by: tuple[str, ...] = ()
    """With `explain`: any of `correction`, `given`, `tagger`, `name`, `part of a name`, `abbreviation`."""
