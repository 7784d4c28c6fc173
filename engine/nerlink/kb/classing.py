"""Gives every entity a class: the user's, else a rule's, else the model's guess."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from nerlink.arrays import Array
from nerlink.classes import coarse_class
from nerlink.classes.rules import rule_class
from nerlink.entities import Entity
from nerlink.errors import InputError
from nerlink.kb.catalogue import BATCH_ENTITIES
from nerlink.kb.store import EntityClasses
from nerlink.model.model import Model

UNKNOWN = -1


class KnownClasses:
    """Collects the classes that need no model, as entities stream past."""

    def __init__(self, class_names: Sequence[str]) -> None:
        self._numbers = {name: number for number, name in enumerate(class_names)}
        self._found: list[int] = []

    def watch(self, entities: Iterable[Entity]) -> Iterator[Entity]:
        for entity in entities:
            self._found.append(self._number_for(entity))
            yield entity

    @property
    def numbers(self) -> Array:
        return np.array(self._found, np.int16)

    def number_of(self, name: str | None) -> int:
        """A class set with MISC takes the fine classes that it lacks as MISC."""
        if not name:
            return UNKNOWN
        return self._numbers.get(name, self._numbers.get(coarse_class(name), UNKNOWN))

    def _number_for(self, entity: Entity) -> int:
        number = self.number_of(entity.ner_class or rule_class(entity.name, entity.description, entity.types))
        if entity.ner_class and number == UNKNOWN:
            raise InputError(
                f"{entity.source or entity.id}: ner_class is {entity.ner_class[:40]!r}, "
                f"and the model's classes are {', '.join(self._numbers)}; put other labels in `types`"
            )
        return number


def complete_classes(known: Array, tokens: Array, model: Model) -> EntityClasses:
    numbers, confidences = known.copy(), np.ones(len(known), np.float32)
    unknown = np.flatnonzero(known == UNKNOWN)
    for start in range(0, len(unknown), BATCH_ENTITIES):
        rows = unknown[start : start + BATCH_ENTITIES]
        probabilities = model.guess_classes(tokens[rows])
        numbers[rows] = probabilities.argmax(axis=1)
        confidences[rows] = np.minimum(probabilities.max(axis=1), 0.99)
    return EntityClasses(numbers, confidences)
