"""Trains and runs each row on one frozen encoder."""

import copy
import functools
import logging
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import torch

from nerlink.arrays import Array
from nerlink.errors import InputError
from nerlink.formats.documents import Document
from nerlink.kb.store import EntityTables, KnowledgeBase
from nerlink.model.encoded import EncodedText
from nerlink.model.model import Model
from nerlink.model.pooling import TokenSpans
from nerlink.model.settings import RankerColumns
from nerlink.options import LinkOptions
from nerlink.pipeline.group import groups_of
from nerlink.pipeline.read import Mentions
from nerlink.pipeline.retrieve import retrieve
from nerlink.pipeline.setting import Setting
from nerlink.pipeline.stages import answer_groups, rank
from nerlink.results import Mention
from nerlink_training.ablation.frozen import FourClasses, GivenMentions, given_only
from nerlink_training.ablation.rows import Heads, Row
from nerlink_training.checkpoint import Checkpoint
from nerlink_training.config import Config, RankerStage, Stage, Techniques
from nerlink_training.dev import Reading, read_examples
from nerlink_training.encoder_training import EncoderTraining
from nerlink_training.knowledge import embedded
from nerlink_training.losses import SpanCache
from nerlink_training.networks.pooled import PooledEntityEncoder
from nerlink_training.ranking.cases import NO_LINKS, Case, Plan, has_links, views_of
from nerlink_training.ranking.fitting import fit_rankers
from nerlink_training.train import train_until_ranker

log = logging.getLogger("nerlink.train")

Answers = dict[str, list[list[Mention]]]
"""For each corpus and document."""

_HEAD_LINKS = 50_000
"""The heads learn from about this many links, shared among the sources as the ranker's views are."""
_MOST_PASSES = 4
_TEXTS_PER_VIEW = 4
# A recipe's rate is for a ranker that has already learned.
_LEAST_RANKER_RATE = 3e-3
_NO_COLUMNS = RankerColumns(of_mentions=(), of_pairs=(), of_context=())


@dataclass(frozen=True)
class _System:
    checkpoint: Checkpoint
    kb: KnowledgeBase


class Study:
    def __init__(
        self, config: Config, folder: Path, corpora: Mapping[str, Sequence[Document]], separate: Model | None
    ) -> None:
        """Takes the run in `folder` as it was before its ranker, and trains that far if it must."""
        self._ranker_stage = _checked_ranker_stage(config, separate)
        self._run, self._corpora, self._separate = train_until_ranker(config, folder), corpora, separate
        self.version = f"{self._run.checkpoint.fingerprint()} {self._ranker_stage.model_dump_json()}"
        self._four = FourClasses(config.model.classes)
        self._separate_probabilities = functools.cache(self._classify_separately)
        self._span_cache: SpanCache = {}
        self._heads = functools.lru_cache(1)(self._train_heads)
        self._system = functools.lru_cache(1)(self._train_ranker)

    def answers(self, rows: Sequence[Row]) -> list[Answers]:
        """For rows that differ only in their decoding, which needs no new ranking."""
        first = rows[0]
        log.info("row %s%s", first.label, f" and {len(rows) - 1} more" * (len(rows) > 1))
        system = self._system(first.heads, first.ranker_features)
        model, kb = given_only(system.checkpoint), system.kb
        if first.four_classes:
            kb = replace(kb, classes=self._four.of_entities(kb.classes))
        options = LinkOptions(min_confidence=0, class_filter=first.class_filter, class_decoding="off")
        setting = Setting(model, kb, options.over(model.settings.defaults))
        decodings = [replace(setting, options=row.decoding.over(setting.options)) for row in rows]
        found: list[Answers] = [{name: [] for name in self._corpora} for _ in rows]
        for name, readings in self._tests.items():
            for reading in readings:
                decoded = self._decoded(reading, first, setting, decodings)
                for answers, mentions in zip(found, decoded, strict=True):
                    answers[name].append(mentions)
        return found

    def _decoded(
        self, reading: Reading, row: Row, setting: Setting, decodings: Sequence[Setting]
    ) -> list[list[Mention]]:
        if not reading.example.spans:
            return [[] for _ in decodings]
        given = GivenMentions.of(setting, reading)
        mentions = self._four.of_mentions(given.mentions) if row.four_classes else given.mentions
        if row.separate_classifier:
            mentions = self._classed_separately(reading, mentions)
        groups = list(rank(setting, given.texts, mentions))
        return [answer_groups(decoding, given.texts, mentions, groups)[0] for decoding in decodings]

    def candidate_lists(self, limit: int, class_filter: bool) -> dict[str, tuple[float, float]]:
        """For each corpus, the baseline's candidate recall in percent and its mean list size.

        As in accuracy, a link to an entity that the KB lacks is a miss.
        """
        system = self._heads(Heads())
        model = given_only(system.checkpoint, candidate_limit=limit)
        kb = replace(system.kb, tables=self._test_tables)
        setting = Setting(model, kb, replace(model.settings.defaults, class_filter=class_filter))
        figures = {}
        for name, readings in self._tests.items():
            sizes: list[int] = []
            hits = 0
            for reading in _with_spans(readings):
                given = GivenMentions.of(setting, reading)
                gold = np.full(len(given.mentions), -1)
                gold[given.places] = reading.example.rows
                for group in groups_of(given.texts, given.mentions):
                    pairs, wanted = retrieve(setting, group).pairs, gold[group.first :][: len(group)]
                    hits += int((pairs.rows == wanted[pairs.owners]).sum())
                    sizes += np.bincount(pairs.owners, minlength=len(group))[wanted >= 0].tolist()
            links = sum(len({(m.start, m.end) for m in d.mentions if m.entity}) for d in self._corpora[name])
            figures[name] = 100 * hits / max(links, 1), sum(sizes) / max(len(sizes), 1)
        return figures

    def class_counts(self, corpus: str, separate: bool) -> dict[str, tuple[int, int]]:
        """For each class of the KB, commonest first: the links that a classifier gets right, and all."""
        labeller = self._run.labeller
        right: Counter[int] = Counter()
        total: Counter[int] = Counter()
        model = given_only(self._run.checkpoint)
        setting = Setting(model, self._untrained_kb, model.settings.defaults)
        for reading in _with_spans(self._tests[corpus]):
            given = GivenMentions.of(setting, reading)
            mentions = self._classed_separately(reading, given.mentions) if separate else given.mentions
            linked = reading.example.rows >= 0
            gold = labeller.classes.numbers[reading.example.rows[linked]]
            predicted = mentions.class_probabilities[given.places[linked]].argmax(axis=1)
            total.update(gold.tolist())
            right.update(gold[predicted == gold].tolist())
        return {labeller.class_names[number]: (right[number], count) for number, count in total.most_common()}

    def class_of(self, entity_id: str) -> str | None:
        labeller = self._run.labeller
        (row,) = labeller.tables.records.rows_of([entity_id])
        return labeller.class_names[labeller.classes.numbers[row]] if row >= 0 else None

    def _classed_separately(self, reading: Reading, mentions: Mentions) -> Mentions:
        spans = zip(mentions.starts.tolist(), mentions.ends.tolist(), strict=True)
        probabilities = self._separate_probabilities(reading.example.text, *spans)
        return replace(mentions, class_probabilities=probabilities)

    def _classify_separately(self, text: str, *spans: tuple[int, int]) -> Array:
        assert self._separate
        tokens = self._separate.tokenizer.read(text)
        marked = TokenSpans(EncodedText(tokens, [], []), *tokens.covering(*np.array(spans).T))
        return self._separate.reader.classify_marked([marked])

    @functools.cached_property
    def _test_tables(self) -> EntityTables:
        return self._run.tables(with_held_out=True)

    @functools.cached_property
    def _tests(self) -> dict[str, list[Reading]]:
        run, source = self._run, self._run.config.dev[0].model_copy(update={"spans": "none"})
        log.info("encoding the test documents")
        return {
            name: read_examples(run.checkpoint.model(), run.labeller.examples(documents, source))
            for name, documents in self._corpora.items()
        }

    @functools.cached_property
    def _ranker_texts(self) -> list[list[tuple[list[Reading], int]]]:
        """The held-out and the dev texts of each source, under half of the recipe's views."""
        run, model = self._run, self._run.checkpoint.model()
        held_out = [
            (_with_spans(read_examples(model, run.held_out(name))), max(views // 2, 1))
            for name, views in self._ranker_stage.mix.items()
            if views > 1 or max(self._ranker_stage.mix.values()) == 1
        ]
        return [held_out, [(_with_spans(read_examples(model, run.dev)), 1)]]

    @functools.cached_property
    def _untrained_kb(self) -> KnowledgeBase:
        """Every row mines its negatives here. Under new heads, only the names' half of a vector tells."""
        run = self._run
        model = _afresh(run.checkpoint, Heads(), run.config.seed).model()
        return embedded(run.tables(with_held_out=False), run.labeller.classes, model)

    def _train_heads(self, heads: Heads) -> _System:
        run = self._run
        log.info("training %s", heads)
        checkpoint = _afresh(run.checkpoint, heads, run.config.seed)
        techniques = Techniques(
            negative_sampling=heads.negative_sampling, candidate_filter=heads.candidate_filter
        )
        config = run.config.model_copy(update={"techniques": techniques, "save_steps": 10**9})
        sources = {name: run.examples(name, with_held_out=False) for name in self._ranker_stage.mix}
        links = {name: sum(int((e.rows >= 0).sum()) for e in examples) for name, examples in sources.items()}
        views = self._ranker_stage.mix
        per_view = _HEAD_LINKS / sum(views.values())
        mix = {
            name: min(per_view * views[name] / count, _MOST_PASSES) for name, count in links.items() if count
        }
        classes = self._four.of_entities(run.labeller.classes) if heads.four_classes else run.labeller.classes
        measured: list[KnowledgeBase] = []

        def keep(kb: KnowledgeBase) -> dict[str, float]:
            measured.append(kb)
            return {}

        stage = Stage(name="heads", mix=mix, learning_rate=0, head_learning_rate=3e-3)
        start = replace(self._untrained_kb, classes=classes)
        EncoderTraining(
            checkpoint, config, stage, start.tables, classes, sources, keep, cache=self._span_cache
        ).run(start)
        # All rows predict the same classes.
        classifier = run.checkpoint.network.graphs["ner_classifier"]
        checkpoint.network.graphs["ner_classifier"].load_state_dict(classifier.state_dict())
        return _System(checkpoint, measured[-1])

    def _train_ranker(self, heads: Heads, ranker_features: bool) -> _System:
        trained = self._heads(heads)
        checkpoint = replace(trained.checkpoint, network=copy.deepcopy(trained.checkpoint.network))
        checkpoint.update(ranks_by_class=ranker_features)
        # The packaged ranker has learned with classes, so each row's starts from nothing.
        model, stage, seed = (
            given_only(checkpoint, ranker=_NO_COLUMNS),
            self._ranker_stage,
            self._run.config.seed,
        )
        generator = np.random.default_rng(seed)

        def cases(sources: list[tuple[list[Reading], int]]) -> list[Case]:
            return [
                case
                for readings, views in sources
                for start in range(0, len(readings), _TEXTS_PER_VIEW)
                for case in views_of(
                    model,
                    trained.kb,
                    readings[start : start + _TEXTS_PER_VIEW],
                    Plan(views=views, hide_gold=stage.hide_gold, hide_given=0),
                    generator,
                )
            ]

        held_out, dev = map(cases, self._ranker_texts)
        if not has_links(held_out) or not has_links(dev):
            raise InputError(NO_LINKS)
        stage = stage.model_copy(update={"learning_rate": max(stage.learning_rate, _LEAST_RANKER_RATE)})
        fit_rankers(checkpoint, held_out, dev, stage, seed, is_new=True)
        return _System(checkpoint, replace(trained.kb, tables=self._test_tables))


def _with_spans(readings: Sequence[Reading]) -> list[Reading]:
    return [reading for reading in readings if reading.example.spans]


def _checked_ranker_stage(config: Config, separate: Model | None) -> RankerStage:
    # The heads and rankers of an earlier model have learned with the techniques, so would be no baseline.
    if config.init or config.model.classifier != "joint" or not config.ranker:
        raise InputError("the ablation needs a recipe with no `init`, a joint class head and a ranker")
    if separate and (
        separate.settings.classifier != "separate" or separate.settings.classes != config.model.classes
    ):
        raise InputError("the other model needs a separate classifier with the same classes")
    return config.ranker


def _afresh(trained: Checkpoint, heads: Heads, seed: int) -> Checkpoint:
    """New networks over the trained encoder and token table, both of which stay as they are."""
    checkpoint = replace(trained, network=copy.deepcopy(trained.network))
    torch.manual_seed(seed)
    graphs = checkpoint.network.graphs
    entity_encoder = graphs["entity_encoder"]
    assert isinstance(entity_encoder, PooledEntityEncoder)
    entity_encoder.class_weight = float(heads.representation)
    entity_encoder.bag.requires_grad_(False)
    torch.nn.init.normal_(entity_encoder.classes.weight, std=entity_encoder.classes.embedding_dim**-0.5)
    for module in [*entity_encoder.modules(), *graphs["span_encoder"].modules()]:
        if isinstance(module, torch.nn.Linear):
            module.reset_parameters()
    checkpoint.update(
        defaults=replace(checkpoint.settings.defaults, class_filter=False, class_decoding="off")
    )
    return checkpoint
