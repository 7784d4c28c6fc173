"""Fits the two ranking passes, one after the other."""

import copy
import logging
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from nerlink.arrays import Array
from nerlink.linking.coherence import FirstAnswers
from nerlink.linking.ranking import second_pass
from nerlink.model.model import Model
from nerlink_training.checkpoint import Checkpoint
from nerlink_training.config import RankerStage
from nerlink_training.networks.ranker import ABSENT
from nerlink_training.ranker_cases import NO_CANDIDATE, Case

log = logging.getLogger("nerlink.train")

_BATCH = 128


@dataclass(frozen=True)
class _Table:
    """A row for each mention. Its choices are its candidates, NIL, and any candidate that is left out."""

    features: Tensor
    present: Tensor
    earlier: Tensor
    """Each choice's logit before this pass."""
    targets: Tensor

    def logits(self, ranker: torch.nn.Module, rows: Tensor) -> Tensor:
        scores = ranker(self.features[rows].float(), self.present[rows])
        return self.earlier[rows] + functional.pad(scores, (0, 1))


# The columns of a `_Table`, for one passage. Of its targets, -2 is NIL and -1 a candidate that is left out.
_Part = tuple[Array, Array, Array, Array]


def train_ranker(
    checkpoint: Checkpoint, training: Sequence[Case], dev: Sequence[Case], stage: RankerStage, seed: int
) -> None:
    checkpoint.update(has_ranker=True)
    model = checkpoint.model()
    for graph, parts_of in (("ranker", _first_parts), ("context_ranker", _second_parts)):
        tables = (
            _table(checkpoint, [part for case in cases for part in parts_of(model, case)])
            for cases in (training, dev)
        )
        _fit(checkpoint.network.graphs[graph], graph, next(tables), next(tables), stage, seed)


def _first_parts(_: Model, case: Case) -> Iterator[_Part]:
    for each in case.passages:
        present = each.candidates.present
        earlier = np.zeros((len(present), present.shape[1] + 2), np.float32)
        earlier[:, -1] = ABSENT
        targets = np.where(each.targets == NO_CANDIDATE, -2, each.targets)
        used = each.is_labelled
        yield each.features[used], present[used], earlier[used], targets[used]


def _second_parts(model: Model, case: Case) -> Iterator[_Part]:
    answers = FirstAnswers.empty(sum(len(each.passage) for each in case.passages))
    for each in case.passages:
        features = each.features.astype(np.float32)
        (logits,) = model.run("ranker", features=features, present=each.candidates.present)
        second = second_pass(each.passage, each.candidates, logits, answers, case.kb, model)
        columns = second.shortlist.columns
        left_out = logits[:, :-1].copy()
        np.put_along_axis(left_out, columns, ABSENT, axis=1)
        earlier = np.column_stack(
            [
                np.take_along_axis(logits, columns, axis=1),
                logits[:, -1],
                np.logaddexp.reduce(left_out, axis=1),
            ]
        )
        hits = columns == each.targets[:, None]
        targets = np.where(
            hits.any(axis=1), hits.argmax(axis=1), np.where(each.targets == NO_CANDIDATE, -2, -1)
        )
        used = each.is_labelled
        inputs = second.inputs(features, logits).astype(np.float16)
        yield inputs[used], second.shortlist.present[used], earlier[used], targets[used]


def _table(checkpoint: Checkpoint, parts: Sequence[_Part]) -> _Table:
    targets = np.concatenate([part[-1] for part in parts])
    width = max(part[1].shape[1] for part in parts)
    features = np.zeros((len(targets), width, parts[0][0].shape[-1]), np.float16)
    present, earlier = np.zeros((len(targets), width), bool), np.zeros((len(targets), width + 2), np.float32)
    done = 0
    for own_features, own_present, own_earlier, _ in parts:
        rows, columns = slice(done, done := done + len(own_present)), slice(own_present.shape[1])
        features[rows, columns], present[rows, columns] = own_features, own_present
        earlier[rows, columns], earlier[rows, -2:] = own_earlier[:, :-2], own_earlier[:, -2:]
    columns_of_table = (features, present, earlier, targets % (width + 2))
    return _Table(*(torch.from_numpy(each).to(checkpoint.network.device) for each in columns_of_table))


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
            functional.cross_entropy(training.logits(ranker, batch), training.targets[batch]).backward()
            optimizer.step()
            schedule.step()
            optimizer.zero_grad()
        with torch.no_grad():
            logits = torch.cat(
                [dev.logits(ranker, rows) for rows in torch.arange(len(dev.targets)).split(_BATCH)]
            )
        loss = functional.cross_entropy(logits, dev.targets).item()
        accuracy = 100 * (logits.argmax(dim=1) == dev.targets).float().mean().item()
        log.info("%s: epoch %d, dev loss %.4f, accuracy over all views %.1f", name, epoch + 1, loss, accuracy)
        if loss < best_loss:
            best, best_loss, best_epoch = copy.deepcopy(ranker.state_dict()), loss, epoch
        # Until the rate has fallen, a worse epoch is only noise.
        if epoch - best_epoch >= stage.patience and epoch >= 0.75 * stage.epochs:
            break
    ranker.load_state_dict(best)
