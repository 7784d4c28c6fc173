"""An entity's class from what a knowledge base says of it, or None where the rules are unsure."""

from collections import Counter
from collections.abc import Sequence

from nerlink.classes import NER4EL_CLASSES
from nerlink.classes.definitions import description_class, phrase_class
from nerlink.classes.titles import firm_shape_class, is_overview, qualifier_class, shape_class

_MAX_NAME_CHARACTERS = 300


def rule_class(name: str, description: str, types: Sequence[str]) -> str | None:
    """One of `NER4EL_CLASSES`, from the most reliable evidence that gives one. The rules read English."""
    name = name[:_MAX_NAME_CHARACTERS]
    if label := _types_class(types):
        return label
    if is_overview(name):
        return None
    qualifier = qualifier_class(name)
    if qualifier in ("PER", "MEDIA"):
        return qualifier
    # Other qualifiers may name the whole that the entity is part of, so the description goes first.
    return firm_shape_class(name) or description_class(name, description) or qualifier or shape_class(name)


def _types_class(types: Sequence[str]) -> str | None:
    """The class that most types have; a tie is left to the other evidence."""
    labels = (kind if kind in NER4EL_CLASSES else phrase_class(kind) for kind in types)
    votes = Counter(label for label in labels if label).most_common(2)
    if not votes or (len(votes) == 2 and votes[0][1] == votes[1][1]):
        return None
    return votes[0][0]
