"""Fits the two ranking passes, one after the other."""

import copy
import logging
import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import torch
from threadpoolctl import threadpool_limits

from nerlink.arrays import sums_by
from nerlink.model.model import Model
from nerlink.model.settings import RANKERS
from nerlink.pipeline.describe import FirstAnswers, coherence_columns
from nerlink.pipeline.score import Logits, RankerInputs, run_ranker, shortlist_of
from nerlink.pipeline.setting import Setting
from nerlink_training.checkpoint import Checkpoint
from nerlink_training.config import RankerStage
from nerlink_training.networks.ranker import Ranker
from nerlink_training.ranking.cases import Case
from nerlink_training.ranking.choices import Choices, Part

log = logging.getLogger("nerlink.train")

_BATCH, _LEAST_STEPS = 384, 16
_WEIGHT_DECAY = 0.2
# A ranker that is fitted again is drawn towards what it was, and fewer labels pull less against that.
_ANCHOR = 10.0
# Most spans are soon easy. A sample of them, weighed up, teaches as much.
_EASY_LOSS, _EASY_SHARE = 0.02, 0.2


def fit_rankers(
    checkpoint: Checkpoint,
    training: Sequence[Case],
    dev: Sequence[Case],
    stage: RankerStage,
    seed: int,
    *,
    is_new: bool,
) -> None:
    """An earlier ranker stays as it is unless some epoch does better on `dev`."""
    torch.manual_seed(seed)
    columns = training[0].columns
    if is_new:
        checkpoint.start_rankers(columns)
    model, names = checkpoint.model(), (columns.of_pairs, columns.of_pairs + columns.of_context)
    for graph, parts_of, of_pairs in zip(RANKERS, (_first_parts, _second_parts), names, strict=True):
        with threadpool_limits(1):
            tables = [
                Choices(
                    [(case, part) for case in cases for part in parts_of(model, case)],
                    columns.of_mentions,
                    of_pairs,
                )
                for cases in (training, dev)
            ]
        ranker = checkpoint.network.graphs[graph]
        assert isinstance(ranker, Ranker)
        log.info("%s: %d mentions, %d pairs", graph, len(tables[0]), len(tables[0].pairs))
        _fit(ranker.cpu(), graph, tables[0], tables[1], stage, np.random.default_rng(seed), is_new)
        ranker.to(checkpoint.network.device)
        if is_new:  # the second pass has less to learn, and would soon trust the first too much
            stage = stage.model_copy(update={"epochs": (stage.epochs + 1) // 2})
        for line in tables[1].report(ranker):
            log.info("%s: %s", graph, line)
        del tables  # gigabytes, which the next pass's must not lie beside


def _first_parts(_: Model, case: Case) -> Iterator[Part]:
    for each in case.groups:
        earlier = Logits(np.zeros(len(each.rows), np.float32), np.zeros(len(each.gold), np.float32))
        is_found = sums_by(each.inputs.owners, each.rows == each.gold[each.inputs.owners], len(each.gold)) > 0
        yield Part(each.inputs, each.rows, each.gold, is_found, earlier, np.zeros(len(each.gold), np.float32))


def _second_parts(model: Model, case: Case) -> Iterator[Part]:
    answers = FirstAnswers.empty(sum(len(each.gold) for each in case.groups))
    assert case.kb
    setting = Setting(model, case.kb(), model.settings.defaults)
    for each, first_part in zip(case.groups, _first_parts(model, case), strict=True):
        inputs = RankerInputs(
            each.inputs.mentions.astype(np.float32), each.inputs.pairs.astype(np.float32), each.inputs.owners
        )
        first = run_ranker(model, RANKERS[0], inputs)
        shortlist, nil = shortlist_of(each.group, inputs.owners, each.rows, first)
        columns = coherence_columns(setting, each.group, shortlist, nil, answers)
        context = columns.select(case.columns.of_context).astype(np.float16)
        left_out = 1 - nil - sums_by(shortlist.owners, shortlist.probabilities, len(nil))
        yield replace(
            first_part,
            inputs=each.inputs.shortlisted(shortlist, context),
            rows=shortlist.rows,
            earlier=Logits(np.log(shortlist.probabilities + 1e-20), np.log(nil + 1e-20)),
            left_out=left_out.clip(0),
        )


def _fit(
    ranker: Ranker,
    name: str,
    training: Choices,
    dev: Choices,
    stage: RankerStage,
    generator: np.random.Generator,
    is_new: bool,
) -> None:
    if is_new:
        training.scales = dev.scales = training.standard_scales()
    start = [parameter.detach().clone() for parameter in ranker.parameters()]
    optimizer = torch.optim.AdamW(
        ranker.parameters(), stage.learning_rate, weight_decay=_WEIGHT_DECAY * is_new, fused=True
    )
    best, best_loss, best_epoch = (
        copy.deepcopy(ranker.state_dict()),
        math.inf if is_new else dev.loss(ranker),
        0,
    )
    losses = np.full(len(training), np.inf, np.float32)
    # The running mean of a new ranker's weights owes less to chance than any one step's do.
    judged = copy.deepcopy(ranker) if is_new else ranker
    for epoch in range(stage.epochs):
        shares = (
            np.where(losses < _EASY_LOSS, _EASY_SHARE, 1).astype(np.float32)
            if is_new
            else np.ones_like(losses)
        )
        chosen = generator.permutation(np.flatnonzero(generator.random(len(losses)) < shares))
        batches = np.array_split(chosen, min(max(len(chosen) // _BATCH, _LEAST_STEPS), len(chosen)))
        for step, batch in enumerate(batches):
            done = (epoch + step / len(batches)) / stage.epochs
            optimizer.param_groups[0]["lr"] = stage.learning_rate * min(30 * done + 0.01, 1 - done)
            own = training.losses(ranker, batch, generator if is_new else None)
            losses[batch] = own.detach().numpy()
            loss = (own * torch.from_numpy(training.weights[batch] / shares[batch])).mean()
            if not is_new:
                drift = sum(
                    (now - was).square().sum() for now, was in zip(ranker.parameters(), start, strict=True)
                )
                loss = loss + _ANCHOR * drift / len(training)
            loss.backward()
            torch.nn.utils.clip_grad_norm_(ranker.parameters(), 1.0)
            optimizer.step()
            optimizer.zero_grad()
            for mean, now in zip(judged.parameters(), ranker.parameters(), strict=True):
                mean.data.lerp_(now.data, 1 / len(batches) if epoch else 1.0)
        dev_loss = dev.loss(judged)
        log.info(
            "%s: epoch %d, loss %.4f, dev loss %.4f", name, epoch + 1, losses.clip(max=20).mean(), dev_loss
        )
        if dev_loss < best_loss:
            best, best_loss, best_epoch = copy.deepcopy(judged.state_dict()), dev_loss, epoch
        # Until the rate has fallen, a worse epoch is only noise.
        if epoch - best_epoch >= stage.patience and epoch >= 0.75 * stage.epochs:
            break
    ranker.load_state_dict(best)
    training.fold_scales_into(ranker)
    dev.scales = None
