"""Scores a mention's candidates, and NIL, from their features."""

import torch
from torch import Tensor, nn

ABSENT = -1e4


class Ranker(nn.Module):
    def __init__(self, feature_count: int, hidden: int = 64) -> None:
        super().__init__()
        self.alone = nn.Sequential(
            nn.Linear(feature_count, hidden), nn.ReLU(), nn.Linear(hidden, hidden), nn.ReLU()
        )
        self.rivals = nn.Linear(hidden, hidden)
        self.own = nn.Linear(hidden, hidden)
        self.score = nn.Linear(hidden, 1)
        self.direct = nn.Linear(feature_count, 1)
        self.nil = nn.Sequential(nn.Linear(hidden, hidden), nn.ReLU(), nn.Linear(hidden, 1))

    def forward(self, features: Tensor, present: Tensor) -> Tensor:
        """Mentions by candidates by features in; mentions by candidates out, with NIL last."""
        states = self.alone(features) * present.unsqueeze(-1).float()
        field = states.amax(dim=1)
        compared = torch.relu(self.own(states) + self.rivals(field).unsqueeze(1))
        scores = (self.score(compared) + self.direct(features)).squeeze(-1)
        return torch.cat([scores.masked_fill(~present, ABSENT), self.nil(field)], dim=1)
