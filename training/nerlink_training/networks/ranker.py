"""Scores (mention, entity) pairs, and NIL for each mention, from their features."""

import torch
from torch import Tensor, nn
from torch.nn import functional


class Ranker(nn.Module):
    def __init__(self, mention_columns: int, pair_columns: int) -> None:
        super().__init__()
        wide, narrow = 160, 64
        self.of_mention, self.of_pair = nn.Linear(mention_columns, wide), nn.Linear(pair_columns, wide)
        self.alone = nn.Linear(wide, narrow)
        self.own, self.rivals = nn.Linear(narrow, narrow), nn.Linear(2 * narrow, narrow)
        self.span = nn.Linear(wide, narrow)
        self.score, self.direct = nn.Linear(narrow, 1), nn.Linear(pair_columns, 1)
        self.nil = nn.Sequential(nn.Linear(2 * narrow, narrow), nn.ReLU(), nn.Linear(narrow, 1))

    def forward(
        self, mentions: Tensor, pairs: Tensor, owners: Tensor, slots: Tensor, kept: Tensor | None = None
    ) -> tuple[Tensor, Tensor]:
        """The logits of the pairs and of NIL. `slots` holds each mention's pairs from 1, filled out with 0.

        `kept` is a mask for dropout, which a mention's candidates share so that they stay comparable.
        """
        shared = self.of_mention(mentions)
        states = torch.relu(self.of_pair(pairs) + shared.index_select(0, owners))
        if kept is not None:
            states = states * kept.index_select(0, owners)
        states = torch.relu(self.alone(states))
        if torch.onnx.is_in_onnx_export():
            field = functional.pad(states, (0, 0, 1, 0))[slots].amax(dim=1)
        else:  # the same, with a much faster gradient
            field = functional.embedding_bag(
                slots, functional.pad(states, (0, 0, 1, 0)), mode="max", padding_idx=0
            )
        field = torch.cat([field, torch.relu(self.span(torch.relu(shared)))], dim=1)
        compared = torch.relu(self.own(states) + self.rivals(field).index_select(0, owners))
        return (self.score(compared) + self.direct(pairs)).squeeze(-1), self.nil(field).squeeze(-1)
