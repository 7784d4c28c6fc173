"""Chooses the entities that a batch's mentions must be told apart from."""

from dataclasses import replace

import numpy as np

from nerlink.arrays import Array
from nerlink.kb.store import KnowledgeBase
from nerlink.model.encoded import EncodedText
from nerlink.model.model import Model
from nerlink.pipeline.group import groups_of
from nerlink.pipeline.propose import GIVEN, Proposals
from nerlink.pipeline.read import read
from nerlink.pipeline.retrieve import retrieve
from nerlink.pipeline.setting import Setting
from nerlink.pipeline.texts import Texts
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

    def hard(self, surfaces: list[str], vectors: Array, class_probabilities: Array) -> Array:
        # The batch's names pass for one document. That the list is cut by its words does negatives no harm.
        ends = np.cumsum([len(surface) + 1 for surface in surfaces]) - 1
        starts = ends - [len(surface) for surface in surfaces]
        texts = Texts([EncodedText(self._model.tokenizer.read(" ".join(surfaces)), [], [])], [[]])
        proposals = Proposals(starts, ends, np.full(len(starts), GIVEN), [{}])
        mentions = read(self._model, texts, proposals, (vectors, class_probabilities))
        settings = self._model.settings.model_copy(update={"candidate_limit": self._config.hard_negatives})
        options = replace(settings.defaults, class_filter=self._config.techniques.candidate_filter)
        setting = Setting(replace(self._model, settings=settings, token_table=None), self.kb, options)
        return np.concatenate([retrieve(setting, group).pairs.rows for group in groups_of(texts, mentions)])

    def random(self, gold: Array, generator: np.random.Generator) -> Array:
        """With NER4EL's negative sampling, from the classes of the gold entities."""
        count = self._config.random_negatives
        if not self._config.techniques.negative_sampling:
            return generator.integers(len(self.kb), size=count)
        classes = self.kb.classes.numbers[generator.choice(gold, count)]
        return np.array([generator.choice(self._by_class[number]) for number in classes], np.int64)
