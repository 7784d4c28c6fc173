"""The data and the steps of one training run."""

import copy
import functools
import logging
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from nerlink.errors import InputError
from nerlink.formats.table_files import TableFile
from nerlink.kb.build.classing import UNKNOWN, KnownClasses, complete_classes
from nerlink.kb.folder import StoredVersion
from nerlink.kb.labels import LabelCounts, count_labels
from nerlink.kb.store import EntityTables, KnowledgeBase
from nerlink_training.checkpoint import Checkpoint
from nerlink_training.config import Config, RankerStage, Stage
from nerlink_training.corpus import Labeller, Split, read_source, split_source
from nerlink_training.dev import Reading, choose_thresholds, dev_scores, read_examples
from nerlink_training.encoder_training import EncoderTraining, listed
from nerlink_training.examples import UNLINKED, Example, is_one_mention
from nerlink_training.initial import start_token_tables
from nerlink_training.knowledge import (
    cached_tables,
    embedded,
    stored_tables,
    with_counts,
    without_descriptions,
)
from nerlink_training.name_training import train_name_classifier
from nerlink_training.networks.linker import Weights
from nerlink_training.ranking.cases import NO_LINKS, Case, Plan, cases_of, has_links, varied_examples
from nerlink_training.ranking.fitting import fit_rankers

log = logging.getLogger("nerlink.train")


class Run:
    def __init__(self, config: Config, checkpoint: Checkpoint, cache: Path, kb: StoredVersion | None) -> None:
        self.config = config
        self.checkpoint = checkpoint
        self._documents = {name: read_source(source) for name, source in config.sources.items()}
        self.splits = self._splits(config.folds - 1)
        self._dev_documents = [read_source(source)[: config.dev_documents] for source in config.dev]
        log.info("reading %s", config.entities)
        entities = TableFile(config.entities, config.sheet, config.encoding)
        self._tables, self.known_classes = (
            stored_tables(kb) if kb else cached_tables(entities, cache, checkpoint.model())
        )
        self.kb_version = kb.version if kb else ""
        # A built KB may already count the sources' labels, and the held-out ones must stay unknown.
        own = count_labels(document for documents in self._documents.values() for document in documents)
        self._kb_labels = Counter(kb.labels() if kb else {}) - own
        self._examples: dict[tuple[str, bool], list[Example]] = {}

    def in_fold(self, fold: int) -> "Run":
        """With the same checkpoint. A run itself is in the last fold."""
        other = copy.copy(self)
        other.splits, other._examples, other.labeller = self._splits(fold), {}, self.labeller
        return other

    def _splits(self, fold: int) -> dict[str, Split]:
        return {
            name: split_source(self._documents[name], source, fold, self.config.folds)
            for name, source in self.config.sources.items()
        }

    def learn_entity_classes(self) -> None:
        """Where neither its file nor a rule gives an entity a class, its labelled mentions may."""
        network, names = self.checkpoint.network, KnownClasses(self.checkpoint.settings.classes)
        start_token_tables(network, self._tables.tokens)
        mentions = [
            m for split in self.splits.values() for d in split.seen for m in d.mentions if m.ner_class
        ]
        rows = self._tables.records.rows_of([mention.entity or "" for mention in mentions])
        known = self.known_classes.copy()
        for mention, row in zip(mentions, rows, strict=True):
            if row >= 0 and known[row] == UNKNOWN:
                known[row] = names.number_of(mention.ner_class)
        train_name_classifier(network, self._tables.tokens, known, self.config.seed)

    @functools.cached_property
    def labeller(self) -> Labeller:
        """Only once the name classifier has learned."""
        classes = complete_classes(self.known_classes, self._tables.tokens, self.checkpoint.model())
        return Labeller(self._tables, self.checkpoint.settings.classes, classes)

    @functools.cached_property
    def dev(self) -> list[Example]:
        parts = zip(self._dev_documents, self.config.dev, strict=True)
        return [
            example for documents, source in parts for example in self.labeller.examples(documents, source)
        ]

    def examples(self, name: str, with_held_out: bool) -> list[Example]:
        if (name, with_held_out) not in self._examples:
            split, source = self.splits[name], self.config.sources[name]
            documents = split.seen + split.held_out if with_held_out else split.seen
            examples = self._examples[name, with_held_out] = self.labeller.training_examples(
                documents, source
            )
            rows = np.concatenate([[], *(example.rows for example in examples)])
            counts = len(examples), (rows >= 0).sum(), (rows == UNLINKED).sum()
            log.info("%s: %d documents, %d links, %d mentions with no entity in the KB", name, *counts)
        return self._examples[name, with_held_out]

    def held_out(self, name: str) -> list[Example]:
        source = self.config.sources[name]
        return self.labeller.examples(self.splits[name].held_out, source)

    def labels(self, with_held_out: bool) -> LabelCounts:
        """As `kb build --labelled` would count them."""
        documents = (
            document
            for name, split in self.splits.items()
            if self.config.sources[name].counts == "labelled"
            for document in split.seen + (split.held_out if with_held_out else [])
        )
        return count_labels(documents) + self._kb_labels

    def tables(self, with_held_out: bool) -> EntityTables:
        """With the alias counts that may be known while the held-out documents are unseen, or all."""
        in_kb = [split for name, split in self.splits.items() if self.config.sources[name].counts == "in_kb"]
        unseen = [] if with_held_out else [document for split in in_kb for document in split.held_out]
        return with_counts(self._tables, self.labels(with_held_out), unseen)

    def train_encoder(self, stage: Stage, with_held_out: bool, progress_file: Path) -> None:
        sources = {name: self.examples(name, with_held_out) for name in stage.mix}
        if not any(sources.values()):
            raise InputError(f"the stage {stage.name} has no documents; see its `mix`, `keep` and `held_out`")
        model = self.checkpoint.model()
        # Cached states cannot teach the detector, which a new model has yet to learn.
        may_cache = model.reader.reads_spans_from_windows and (
            self.config.init or not model.settings.finds_mentions
        )
        EncoderTraining(
            self.checkpoint,
            self.config,
            stage,
            self.tables(with_held_out),
            self.labeller.classes,
            sources,
            self._measure,
            progress_file,
            cache={} if may_cache else None,
        ).run()

    def train_ranker(self, stage: RankerStage, fold_weights: Sequence[Weights] = ()) -> None:
        """It starts from the packaged ranker, so that a new model also serves KBs of other kinds.

        With `fold_weights`, each fold's encoder reads the documents that it has not seen.
        """
        network, cases = self.checkpoint.network, []
        if not self.checkpoint.settings.ranker:
            self.checkpoint.take_packaged_rankers()
        for fold, weights in enumerate(fold_weights[:-1]):
            network.load_weights(network.weights() | weights)
            folded = {name: views for name, views in stage.mix.items() if self.config.sources[name].folded}
            cases += self.in_fold(fold)._cases(folded, stage.hide_gold, [])[0]
        if fold_weights:
            network.load_weights(network.weights() | fold_weights[-1])
        last, dev = self._cases(stage.mix, stage.hide_gold, self.dev)
        if not has_links(cases + last) or not has_links(dev):
            raise InputError(NO_LINKS)
        fit_rankers(self.checkpoint, cases + last, dev, stage, self.config.seed, is_new=False)

    def _cases(self, mix: Mapping[str, int], hide_gold: float, dev: list[Example]) -> list[list[Case]]:
        """Those of the held-out documents, and those of `dev`."""
        config, model = self.config, self.checkpoint.model()
        generator = np.random.default_rng(config.seed)
        tables = self.tables(with_held_out=False)
        kb = embedded(
            without_descriptions(tables, config.drop_descriptions / 2, generator),
            self.labeller.classes,
            model,
        )
        # Shortening as many as the encoder sees would teach that a bare surname is seldom NIL.
        variety = config.model_copy(update={"short_names": config.short_names / 3})

        def cases(examples: list[Example], views: int) -> list[Case]:
            found: list[Case] = []
            # A text that is one whole mention is linked as a given span.
            for is_whole, plan in ((False, Plan()), (True, Plan(given=1))):
                plan = plan.model_copy(update={"views": views, "hide_gold": hide_gold})
                some = [each for each in examples if is_one_mention(each.text, each.spans) == is_whole]
                found += cases_of(
                    model, kb, varied_examples(some, model, variety, plan, generator), plan, generator
                )
            return found

        return [
            [case for name, views in mix.items() for case in cases(self.held_out(name), views)],
            cases(dev, 2),
        ]

    def choose_thresholds(self) -> None:
        model = self.checkpoint.model()
        if not model.settings.finds_mentions:
            return
        kb = embedded(self.tables(with_held_out=True), self.labeller.classes, model)
        readings = self._read_dev()
        model, link_f1 = choose_thresholds(model, kb, readings)
        self.checkpoint.settings = model.settings
        scores = dev_scores(model, kb, readings) | ({} if link_f1 is None else {"raw-text F1": link_f1})
        thresholds = model.settings.mention_threshold, model.settings.defaults.min_confidence
        log.info("dev %s, with mention threshold %s and min confidence %s", listed(scores), *thresholds)

    def _measure(self, kb: KnowledgeBase) -> dict[str, float]:
        return dev_scores(self.checkpoint.model(), kb, self._read_dev())

    def _read_dev(self) -> list[Reading]:
        return read_examples(self.checkpoint.model(), self.dev)
