"""One stage of encoder training: epochs of batches, with saved progress and early stopping."""

import logging
import math
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from tqdm import tqdm

from nerlink.kb.store import EntityClasses, EntityTables, KnowledgeBase
from nerlink_training.batches import make_batches
from nerlink_training.checkpoint import Checkpoint
from nerlink_training.config import Config, Stage
from nerlink_training.examples import Example
from nerlink_training.knowledge import embedded, for_negatives
from nerlink_training.losses import Losses, SpanCache
from nerlink_training.negatives import Negatives
from nerlink_training.progress import Groups, load_progress, save_progress
from nerlink_training.variation import varied

log = logging.getLogger("nerlink.train")

_WARM_UP_SHARE = 0.06
_LOG_STEPS = 50
OWN_TRAINING = ("graphs.ranker", "graphs.context_ranker", "graphs.name_classifier", "graphs.meaning")


@dataclass
class EncoderTraining:
    checkpoint: Checkpoint
    config: Config
    stage: Stage
    tables: EntityTables
    classes: EntityClasses
    sources: Mapping[str, Sequence[Example]]
    measure: Callable[[KnowledgeBase], dict[str, float]]
    """Dev scores, whose mean chooses the epoch."""
    progress_file: Path
    cache: SpanCache | None
    """Used if the stage freezes the encoder."""

    def run(self) -> None:
        """Leaves the best epoch's weights in the checkpoint."""
        network, stage = self.checkpoint.network, self.stage
        epochs = [self._batches(epoch) for epoch in range(stage.epochs)]
        plan = [(epoch, batch) for epoch, batches in enumerate(epochs) for batch in batches][
            : stage.max_steps
        ]
        optimizer = self._optimizer()
        best: dict[str, Tensor] = {}
        done, best_score, best_epoch = 0, -math.inf, 0
        if self.progress_file.exists():
            tensors, facts = load_progress(self.progress_file)
            network.load_weights(tensors.pop("weights"))
            best, (done, best_score, best_epoch) = tensors.pop("best", {}), facts["place"]
            state = {int(number): values for number, values in tensors.items()}
            optimizer.load_state_dict({**optimizer.state_dict(), "state": state})
            log.info("%s: going on from step %d", stage.name, done)

        losses: Losses | None = None
        kb: KnowledgeBase | None = None
        recent = defaultdict(list)
        for step in tqdm(range(done, len(plan)), stage.name, len(plan), initial=done, disable=None):
            epoch, batch = plan[step]
            losses = losses or self._losses(kb)
            for name, value in self._step(losses, batch, optimizer, step, len(plan)).items():
                recent[name].append(value)
            ends_epoch = step + 1 == len(plan) or plan[step + 1][0] != epoch
            if (step + 1) % _LOG_STEPS == 0 or ends_epoch:
                means = {name: float(np.mean(values)) for name, values in recent.items()}
                log.info("%s: step %d of %d, loss %s", stage.name, step + 1, len(plan), listed(means, 3))
                recent.clear()
            if not ends_epoch and (step + 1) % self.config.save_steps:
                continue

            # Negatives are mined afresh exactly where progress is saved, so a resumed run repeats this one.
            kb = losses = None
            if ends_epoch:
                kb = embedded(self.tables, self.classes, self.checkpoint.model())
                scores = self.measure(kb)
                log.info("%s: epoch %d, dev %s", stage.name, epoch + 1, listed(scores))
                if (score := float(np.mean(list(scores.values()) or [0]))) > best_score:
                    best, best_score, best_epoch = network.copy_weights(), score, epoch
                if epoch - best_epoch >= stage.patience:
                    log.info("%s: stopping early; epoch %d was best", stage.name, best_epoch + 1)
                    break
            if step + 1 < len(plan):
                groups: Groups = {
                    str(number): values for number, values in optimizer.state_dict()["state"].items()
                }
                groups |= {"weights": network.weights(), "best": best}
                save_progress(self.progress_file, groups, place=(step + 1, best_score, best_epoch))
        if best:
            network.load_weights(best)

    def _losses(self, kb: KnowledgeBase | None) -> Losses:
        model = self.checkpoint.model()
        if kb is None or not model.reader.embeds_cheaply:
            kb = for_negatives(self.tables, self.classes, model)
        cache = None if self.stage.learning_rate else self.cache
        negatives = Negatives(kb, model, self.config)
        network, dropped = self.checkpoint.network, self.config.drop_descriptions
        return Losses(network, model, negatives, dropped, cache, self.stage.learns)

    def _step(
        self,
        losses: Losses,
        batch: Sequence[Example],
        optimizer: torch.optim.Optimizer,
        step: int,
        steps: int,
    ) -> dict[str, float]:
        network, config = self.checkpoint.network, self.config
        generator = self._generator(1, step)
        torch.manual_seed(int(generator.integers(2**31)))
        if losses.cache is None:
            batch = [varied(example, losses.model, config, generator) for example in batch]
        network.train()
        with network.autocast():
            parts = losses(batch, generator)
        if not parts:
            return {}
        torch.stack(list(parts.values())).sum().backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 5.0)
        warm_up = _WARM_UP_SHARE * steps
        share = min((step + 1) / warm_up, (steps - step) / (steps - warm_up), 1.0)
        for group in optimizer.param_groups:
            group["lr"] = group["peak"] * (share if self.stage.schedule == "linear" else 1)
        optimizer.step()
        network.zero_grad()
        return {name: value.item() for name, value in parts.items()}

    def _optimizer(self) -> torch.optim.Optimizer:
        named = [
            (name, parameter)
            for name, parameter in self.checkpoint.network.named_parameters()
            if parameter.requires_grad and not name.startswith(OWN_TRAINING)
        ]
        stage = self.stage
        # The scale and the name's share are single numbers that must move far.
        rates = {
            "encoder": stage.learning_rate,
            "head": stage.head_learning_rate,
            "scalar": 4 * stage.head_learning_rate,
        }
        groups = defaultdict(list)
        for name, parameter in named:
            if stage.learning_rate or ".text." not in name:
                kind = "encoder" if ".pretrained." in name else "head" if parameter.numel() > 1 else "scalar"
                groups[kind].append(parameter)
        return torch.optim.Adam(
            [{"params": group, "peak": rates[kind]} for kind, group in groups.items()], fused=True
        )

    def _batches(self, epoch: int) -> list[list[Example]]:
        examples: list[Example] = []
        for name, passes in self.stage.mix.items():
            source = self.sources[name]
            # Each epoch takes the next stretch of one order, so a fraction of a pass repeats nothing.
            order = self._generator(2, len(source)).permutation(len(source))
            count = math.ceil(passes * len(source))
            examples += [
                source[position] for position in np.resize(order, count * (epoch + 1))[count * epoch :]
            ]
        return make_batches(examples, self.checkpoint.model(), self.config, self._generator(0, epoch))

    def _generator(self, purpose: int, number: int) -> np.random.Generator:
        return np.random.default_rng([self.config.seed, purpose, number, *self.stage.name.encode()])


def listed(values: Mapping[str, float], decimals: int = 1) -> str:
    return ", ".join(f"{name} {value:.{decimals}f}" for name, value in values.items())
