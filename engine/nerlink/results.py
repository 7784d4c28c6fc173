"""What the linker answers."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class LinkedEntity:
    """An entry of the knowledge base. `url` is empty where it has none."""

    id: str
    name: str
    ner_class: str
    url: str = ""


@dataclass(frozen=True, slots=True)
class Candidate:
    entity: LinkedEntity
    confidence: float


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
