"""Trains the two ranking passes on documents that the encoder has not seen.

On its own training documents the encoder's cosines and classes are nearly always right,
and a ranker fitted there would trust them too much. Each document is ranked under several
views of the KB, so that one ranker serves a KB with counts, one without, and a small one.
"""

import copy
import logging
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from nerlink.arrays import Array
from nerlink.kb.candidate_sets import CandidateSet, vocabulary_of
from nerlink.kb.catalogue import labelled_priors
from nerlink.kb.store import KnowledgeBase
from nerlink.linking.features import FEATURE_COUNT
from nerlink.linking.ranking import rank_mentions
from nerlink.model.mentions import Mentions
from nerlink.options import CandidateMode
from nerlink_training.checkpoint import Checkpoint
from nerlink_training.config import RankerStage
from nerlink_training.examples import NIL, UNLINKED, Example

log = logging.getLogger("nerlink.train")

_BATCH = 128
_SMALL_KB = 6000


@dataclass(frozen=True)
class RankedText:
    example: Example
    mentions: Mentions
    views: int


@dataclass(frozen=True)
class _View:
    share: float
    kb: KnowledgeBase
    mode: CandidateMode
    entities: CandidateSet


@dataclass(frozen=True)
class _Table:
    features: Tensor
    present: Tensor
    targets: Tensor


def train_ranker(
    checkpoint: Checkpoint,
    kb: KnowledgeBase,
    texts: Sequence[RankedText],
    dev: Sequence[RankedText],
    stage: RankerStage,
    seed: int,
) -> None:
    checkpoint.update(has_ranker=True)
    views = _views(kb, [*texts, *dev], np.random.default_rng(seed))
    # The second pass's features depend on the first pass, so they are computed again once it has learned.
    for graph, width in (("ranker", FEATURE_COUNT), ("context_ranker", None)):
        generator = np.random.default_rng(seed)
        tables = [_table(checkpoint, part, views, stage.hide_gold, generator) for part in (texts, dev)]
        training, check = (replace(table, features=table.features[..., :width]) for table in tables)
        _fit(checkpoint.network.graphs[graph], graph, training, check, stage, seed)


def _views(kb: KnowledgeBase, texts: Sequence[RankedText], generator: np.random.Generator) -> list[_View]:
    unlabelled = replace(
        kb, catalogue=replace(kb.catalogue, labelled=labelled_priors({}, kb.catalogue.records))
    )
    whole = CandidateSet(allowed=np.ones(len(kb), bool))
    gold = np.unique(np.concatenate([text.example.rows[text.example.rows >= 0] for text in texts]))
    popular = np.argsort(-kb.catalogue.counted.totals, kind="stable")[: min(_SMALL_KB, len(kb) // 4 + 1)]
    small = vocabulary_of(np.union1d(popular, gold[generator.random(len(gold)) < 0.5]), kb)
    return [
        _View(0.38, kb, "all", whole),
        _View(0.15, unlabelled, "all", whole),
        _View(0.23, kb, "none", whole),
        _View(0.04, kb, "aliases", whole),
        _View(0.12, unlabelled, "all", small),
        _View(0.08, kb, "none", small),
    ]


def _table(
    checkpoint: Checkpoint,
    texts: Sequence[RankedText],
    views: Sequence[_View],
    hide_gold: float,
    generator: np.random.Generator,
) -> _Table:
    parts = []
    for text in texts:
        shares = [view.share for view in views]
        for number in generator.choice(len(views), min(text.views, len(views)), replace=False, p=shares):
            gold = np.unique(text.example.rows[text.example.rows >= 0])
            parts += _rank(checkpoint, text, views[number], gold[generator.random(len(gold)) < hide_gold])
    features, present, targets = (np.concatenate(column) for column in zip(*parts, strict=True))
    return _Table(*map(checkpoint.network.tensor, (features, present, targets)))


def _rank(
    checkpoint: Checkpoint, text: RankedText, view: _View, hidden: Array
) -> list[tuple[Array, Array, Array]]:
    model, allowed = checkpoint.model(), view.entities.allowed
    assert allowed is not None
    options = replace(model.settings.defaults, candidates=view.mode)
    # A name that the detector found in fully marked text, and the labels do not have, is no link.
    rows = np.full(len(text.mentions), NIL if text.example.is_fully_marked else UNLINKED)
    rows[text.mentions.asked] = text.example.rows

    def labelled_passages() -> Iterator[tuple[Array, Array, Array]]:
        limit = model.settings.candidate_limit
        for ranked in rank_mentions(model, view.kb, text.mentions, options, view.entities):
            assert ranked.features is not None
            gold, candidates = rows[ranked.passage.rows], ranked.candidates
            hits = (candidates.rows == gold[:, None]) & candidates.present
            targets = np.where(hits.any(axis=1), hits.argmax(axis=1), limit)
            used, missing = gold != UNLINKED, limit - hits.shape[1]
            features = np.pad(ranked.features[used], ((0, 0), (0, missing), (0, 0)))
            yield (
                features.astype(np.float16),
                np.pad(candidates.present[used], ((0, 0), (0, missing))),
                targets[used],
            )

    hidden = hidden[allowed[hidden]]
    allowed[hidden] = False
    try:
        return list(labelled_passages())
    finally:
        allowed[hidden] = True


def _fit(
    ranker: torch.nn.Module, name: str, training: _Table, dev: _Table, stage: RankerStage, seed: int
) -> None:
    torch.manual_seed(seed)
    steps = math.ceil(len(training.targets) / _BATCH)
    optimizer = torch.optim.AdamW(ranker.parameters(), stage.learning_rate, weight_decay=0.05, fused=True)
    schedule = torch.optim.lr_scheduler.LinearLR(optimizer, 1.0, 0.0, steps * stage.epochs)
    best, best_loss, best_epoch = copy.deepcopy(ranker.state_dict()), math.inf, 0
    for epoch in range(stage.epochs):
        for batch in torch.randperm(len(training.targets)).split(_BATCH):
            logits = ranker(training.features[batch].float(), training.present[batch])
            functional.cross_entropy(logits, training.targets[batch]).backward()
            optimizer.step()
            schedule.step()
            optimizer.zero_grad()
        with torch.no_grad():
            parts = zip(dev.features.split(_BATCH), dev.present.split(_BATCH), strict=True)
            logits = torch.cat([ranker(features.float(), present) for features, present in parts])
        loss = functional.cross_entropy(logits, dev.targets).item()
        accuracy = 100 * (logits.argmax(dim=1) == dev.targets).float().mean().item()
        log.info("%s: epoch %d, dev loss %.4f, accuracy over all views %.1f", name, epoch + 1, loss, accuracy)
        if loss < best_loss:
            best, best_loss, best_epoch = copy.deepcopy(ranker.state_dict()), loss, epoch
        # Until the rate has fallen, a worse epoch is only noise.
        if epoch - best_epoch >= stage.patience and epoch >= 0.75 * stage.epochs:
            break
    ranker.load_state_dict(best)
