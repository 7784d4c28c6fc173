"""All the labelled mentions of one ranking pass, as flat arrays from which batches are drawn."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from nerlink.arrays import Array, bounds_of, members_of, ranks_in_groups
from nerlink.pipeline.score import Logits, RankerInputs
from nerlink_training.examples import UNLINKED
from nerlink_training.networks.ranker import Ranker
from nerlink_training.ranking.cases import Case

_ABSENT = -1e4
_SCORED_AT_ONCE = 2048
# Kinds of evidence that some KBs lack, each with the share of mentions that are taught to do without it.
_DROPPED = {"meaning": 0.06, "description": 0.04, "document": 0.03}
# There are few KBs to learn from, and the ranker must not know them by their figures.
_BLURRED = {"kb.size": 0.12, "kb.proper_names": 0.12, "kb.largest_class": 0.12, "mention.text_words": 0.1}
# Most candidates are soon hopeless. A sample of them, weighed up, teaches as much.
_HOPELESS, _HOPELESS_SHARE = 5e-4, 0.15
_DROPOUT = 0.2
_LEAST_SPREAD = 0.3
_REPORTED_THRESHOLD = 0.4

Scales = list[tuple[Tensor, Tensor]]
"""The mean and the spread of the mentions' columns, and of the pairs'."""


@dataclass(frozen=True)
class Part:
    inputs: RankerInputs
    rows: Array
    gold: Array
    is_found: Array
    """Whether the right entity is among a mention's candidates. If not, NIL is the right choice."""
    earlier: Logits
    left_out: Array
    """The probability of each mention's candidates that this pass does not see."""


class Choices:
    def __init__(
        self, parts: Sequence[tuple[Case, Part]], of_mentions: Sequence[str], of_pairs: Sequence[str]
    ) -> None:
        self._cases = list({id(case): case for case, _ in parts}.values())
        self._of_mentions, self._of_pairs = of_mentions, of_pairs
        self.scales: Scales | None = None
        kept = []
        for case, part in parts:
            counts = np.bincount(part.inputs.owners, minlength=len(part.gold))
            is_used = (part.gold != UNLINKED) & (counts > 0)
            of_used, size = is_used[part.inputs.owners], np.count_nonzero(is_used)
            is_right = part.rows == part.gold[part.inputs.owners]
            by_mention = (part.inputs.mentions, counts, part.is_found, part.earlier.of_nil, part.left_out)
            kept.append(
                (
                    *(column[is_used] for column in by_mention),
                    *(
                        column if of_used.all() else column[of_used]
                        for column in (part.inputs.pairs, is_right, part.earlier.of_pairs)
                    ),
                    np.where(part.is_found[is_used], case.weight, case.weight * case.nil_weight).astype(
                        np.float32
                    ),
                    np.full(size, _label(case), object),
                )
            )
        columns = map(np.concatenate, zip(*kept, strict=True))
        self.mentions, counts, self._is_found, self._earlier_nil, self._left_out = (
            next(columns) for _ in range(5)
        )
        self.pairs, self._is_right, self._earlier, self.weights, self._labels = columns
        self._bounds, self._is_rival = bounds_of(counts), np.ones(len(self.pairs), bool)

    def __len__(self) -> int:
        return len(self.mentions)

    def standard_scales(self) -> Scales:
        samples = (
            torch.from_numpy(each[:: len(each) // 100_000 + 1]).float()
            for each in (self.mentions, self.pairs)
        )
        return [
            (each.mean(dim=0), each.std(dim=0, correction=0).clamp(min=_LEAST_SPREAD)) for each in samples
        ]

    def fold_scales_into(self, ranker: Ranker) -> None:
        """So that it reads the columns as they are."""
        if self.scales:
            for layer, (mean, spread) in zip(
                (ranker.of_mention, ranker.of_pair, ranker.direct),
                (*self.scales, self.scales[1]),
                strict=True,
            ):
                layer.weight.data /= spread
                layer.bias.data -= layer.weight.data @ mean
        self.scales = None

    def losses(self, ranker: Ranker, batch: Array, noise: np.random.Generator | None = None) -> Tensor:
        return functional.cross_entropy(*self._logits(ranker, batch, noise), reduction="none")

    def loss(self, ranker: Ranker) -> float:
        with torch.no_grad():
            losses = np.concatenate([self.losses(ranker, batch).numpy() for batch in self._in_order()])
        return float(np.average(losses, weights=self.weights))

    def report(self, ranker: Ranker) -> Iterator[str]:
        """For each source. Overlapping links are all counted, so F1 is a little low."""
        outcomes = []
        with torch.no_grad():
            for batch in self._in_order():
                logits, targets = self._logits(ranker.cpu(), batch, None)
                confidences, best = logits.softmax(dim=1)[:, 2:].max(dim=1)
                losses = functional.cross_entropy(logits, targets, reduction="none")
                outcomes.append(np.stack([confidences, best + 2 == targets, losses]))
        confidence, rightness, loss = np.concatenate(outcomes, axis=1)
        is_linked, is_right = confidence > _REPORTED_THRESHOLD, rightness > 0
        for label in sorted(set(self._labels)):
            own, links = (
                self._labels == label,
                max(sum(case.link_count for case in self._cases if _label(case) == label), 1),
            )
            hits, made = (own & is_linked & is_right).sum(), (own & is_linked).sum()
            yield (
                f"{label}: candidates {(own & self._is_found).sum() / links:.1%}, "
                f"best {(own & is_right).sum() / links:.1%}, "
                f"loss {loss[own].mean():.3f}, "
                f"confidence {confidence[own & is_linked].sum() / max(made, 1):.1%}, "
                f"precision {hits / max(made, 1):.1%}, "
                f"F1 {2 * hits / (made + links):.1%}, of {links} links"
            )

    def _in_order(self) -> list[Array]:
        return np.array_split(np.arange(len(self)), len(self) // _SCORED_AT_ONCE + 1)

    def _logits(
        self, ranker: Ranker, batch: Array, noise: np.random.Generator | None
    ) -> tuple[Tensor, Tensor]:
        """By mention: NIL, the candidates left out, and each candidate. And the right one's place."""
        owners, positions = members_of(self._bounds, batch)
        earlier = self._earlier[positions]
        if noise:
            is_rival = self._is_rival[positions]
            is_seen = is_rival | (noise.random(len(positions)) < _HOPELESS_SHARE)
            earlier = (earlier - np.log(np.float32(_HOPELESS_SHARE)) * ~is_rival)[is_seen]
            owners, positions = owners[is_seen], positions[is_seen]
        inputs = {
            name: torch.from_numpy(each)
            for name, each in RankerInputs(self.mentions[batch], self.pairs[positions], owners)
            .for_graph()
            .items()
        }
        mentions, pairs = inputs["mentions"].float(), inputs["pairs"].float()
        if noise:
            spreads = np.array([_BLURRED.get(name, 0) for name in self._of_mentions], np.float32)
            blurred = np.flatnonzero(spreads)
            mentions[:, blurred] += torch.from_numpy(
                noise.standard_normal((len(batch), len(blurred)), np.float32) * spreads[blurred]
            )
            for kind, share in _DROPPED.items():
                dropped = np.flatnonzero((noise.random(len(batch)) < share)[owners])
                pairs.numpy()[
                    np.ix_(dropped, np.flatnonzero(np.strings.startswith(self._of_pairs, kind)))
                ] = 0
        for values, (mean, spread) in zip((mentions, pairs), self.scales or (), strict=False):
            values.sub_(mean).div_(spread)
        kept = None
        if noise:
            is_kept = noise.random((len(batch), ranker.of_pair.out_features), np.float32) > _DROPOUT
            kept = torch.from_numpy(is_kept / np.float32(1 - _DROPOUT))
        of_pairs, of_nil = ranker(mentions, pairs, inputs["owners"], inputs["slots"], kept)
        of_pairs = functional.pad(of_pairs + torch.from_numpy(earlier), (1, 0), value=_ABSENT)
        others = [
            of_nil + torch.from_numpy(self._earlier_nil[batch]),
            torch.from_numpy(np.log(self._left_out[batch] + 1e-20)),
        ]
        targets, hits = self._is_found[batch].astype(np.int64), np.flatnonzero(self._is_right[positions])
        targets[owners[hits]] = 2 + (ranks := ranks_in_groups(owners))[hits]
        by_slot = of_pairs.index_select(0, inputs["slots"].ravel()).view(len(batch), -1)
        logits = torch.cat([torch.stack(others, dim=1), by_slot], dim=1)
        if noise:
            probabilities = logits.detach().softmax(dim=1)[:, 2:].numpy()
            is_rival = probabilities >= probabilities.max(axis=1, keepdims=True).clip(max=_HOPELESS)
            self._is_rival[positions] = is_rival[owners, ranks] | self._is_right[positions]
        return logits, torch.from_numpy(targets)


def _label(case: Case) -> str:
    return f"{case.source} {'given' if case.is_given else 'raw'}".strip()
