"""Chooses the entities that a batch's mentions must be told apart from."""

from dataclasses import replace

import numpy as np

from nerlink.arrays import Array
from nerlink.kb.store import KnowledgeBase
from nerlink.linking.candidates import find_candidates
from nerlink.linking.passages import split_passages
from nerlink.model.mentions import Mentions
from nerlink.model.model import Model
from nerlink_training.config import Config


class Negatives:
    """Hard ones from the engine's own candidate search, FAISS included, and random ones."""

    def __init__(self, kb: KnowledgeBase, model: Model, config: Config) -> None:
        self.kb = kb
        self._model = model
        self._config = config
        self._by_class = [
            np.flatnonzero(kb.classes.numbers == number) for number in range(len(kb.class_names))
        ]

    def hard(self, surfaces: list[str], names: Array, vectors: Array, class_probabilities: Array) -> Array:
        # The batch's names pass for one document. That the list is cut by its words does negatives no harm.
        ends = np.cumsum([len(surface) + 1 for surface in surfaces]) - 1
        starts = ends - [len(surface) for surface in surfaces]
        tokens = self._model.tokenizer.read(" ".join(surfaces))
        spans = list(zip(starts.tolist(), ends.tolist(), strict=True))
        mentions = Mentions(
            tokens, spans, *tokens.covering(starts, ends), names, vectors, class_probabilities, []
        )
        settings = self._model.settings.model_copy(update={"candidate_limit": self._config.hard_negatives})
        options = replace(settings.defaults, class_filter=self._config.techniques.candidate_filter)
        model = replace(self._model, settings=settings)
        found = [find_candidates(passage, self.kb, model, options) for passage in split_passages(mentions)]
        return np.concatenate([candidates.rows[candidates.present] for candidates in found])

    def random(self, gold: Array, generator: np.random.Generator) -> Array:
        """With NER4EL's negative sampling, from the classes of the gold entities."""
        count = self._config.random_negatives
        if not self._config.techniques.negative_sampling:
            return generator.integers(len(self.kb), size=count)
        classes = self.kb.classes.numbers[generator.choice(gold, count)]
        return np.array([generator.choice(self._by_class[number]) for number in classes], np.int64)
