"""The default architecture's heads, and its entity side: pooled token embeddings under a small network."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from nerlink.model.tokens import KEYWORDS, NAME, QUALIFIER

# Brings the parts of a unit vector near the size of a transformer's states.
_INPUT_GAIN = 6.0


class TokenBag(nn.Module):
    """The direction of the sum of some tokens' embeddings. Token 0 is padding."""

    def __init__(self, vocabulary_size: int, dim: int) -> None:
        super().__init__()
        self.table = nn.Embedding(vocabulary_size, dim, padding_idx=0)

    def start_from(self, pretrained: Tensor, token_weights: Tensor) -> None:
        """The main components of the pretrained embeddings, longer for rarer tokens."""
        weight = self.table.weight.data
        centred = pretrained[: len(weight)] - pretrained.mean(dim=0)
        components = torch.linalg.eigh(centred.T @ centred).eigenvectors.flip(1)[:, : weight.shape[1]]
        reduced = functional.pad(centred @ components, (0, weight.shape[1] - components.shape[1]))
        weight.copy_(2 * functional.normalize(reduced, dim=1) * token_weights.unsqueeze(1))

    def forward(self, tokens: Tensor) -> Tensor:
        if torch.onnx.is_in_onnx_export():  # ONNX would make a slow loop of embedding_bag
            summed = self.table(tokens).sum(dim=1)
        else:
            summed = functional.embedding_bag(tokens, self.table.weight, mode="sum", padding_idx=0)
        return functional.normalize(summed, dim=-1, eps=1e-6)


def _perceptron(inputs: int, hidden: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(nn.Linear(inputs, hidden), nn.GELU(), nn.Linear(hidden, outputs))


class SpanEncoder(nn.Module):
    """A mention's vector. Its first half is the entity side's own name vector, which ties the two sides."""

    def __init__(self, bag: TokenBag, state_dim: int, hidden: int) -> None:
        super().__init__()
        dim = bag.table.embedding_dim
        self.bag = bag
        self.context = _perceptron(2 * state_dim + dim, hidden, dim)
        self.name_share = nn.Parameter(torch.zeros(1))

    def forward(self, spans: Tensor, names: Tensor) -> Tensor:
        name = self.bag(names)
        context = functional.normalize(
            self.context(torch.cat([spans, _INPUT_GAIN * name], dim=-1)).float(), dim=-1
        )
        share = torch.sigmoid(self.name_share)
        return torch.cat([share * name, (1 - share) * context], dim=-1)


class SpanClassifier(nn.Module):
    """The joint NER head."""

    def __init__(self, state_dim: int, hidden: int, class_count: int) -> None:
        super().__init__()
        self.layers = _perceptron(2 * state_dim, hidden, class_count)

    def forward(self, spans: Tensor) -> Tensor:
        logits: Tensor = self.layers(spans)
        return logits


class PooledEntityEncoder(nn.Module):
    def __init__(self, bag: TokenBag, hidden: int, class_count: int, uses_class: bool) -> None:
        super().__init__()
        dim = bag.table.embedding_dim
        self.bag = bag
        self.class_weight = float(uses_class)
        self.classes = nn.Embedding(class_count, dim)
        nn.init.normal_(self.classes.weight, std=dim**-0.5)
        self.context = _perceptron(4 * dim, hidden, dim)

    def forward(self, tokens: Tensor, classes: Tensor) -> Tensor:
        parts = [self.bag(tokens[:, columns]) for columns in (NAME, QUALIFIER, KEYWORDS)]
        inputs = _INPUT_GAIN * torch.cat([*parts, self.class_weight * self.classes(classes)], dim=-1)
        return torch.cat([parts[0], functional.normalize(self.context(inputs).float(), dim=-1)], dim=-1)


class NameClassifier(nn.Module):
    """Guesses the class of an entity that has little but a name."""

    def __init__(self, vocabulary_size: int, class_count: int) -> None:
        super().__init__()
        dim, hidden = 24, 128
        self.bag = TokenBag(vocabulary_size, dim)
        self.trigrams = nn.Linear(3 * dim, hidden)
        self.output = _perceptron(hidden + 3 * dim, hidden, class_count)

    def forward(self, tokens: Tensor) -> Tensor:
        name = tokens[:, NAME]
        embedded = functional.pad(self.bag.table(name), (0, 0, 1, 1))
        trigrams = torch.cat([embedded[:, :-2], embedded[:, 1:-1], embedded[:, 2:]], dim=-1)
        found = (torch.relu(self.trigrams(trigrams)) * (name > 0).unsqueeze(-1).float()).amax(dim=1)
        bags = [self.bag(tokens[:, columns]) for columns in (NAME, QUALIFIER, KEYWORDS)]
        logits: Tensor = self.output(torch.cat([found, *bags], dim=-1))
        return logits
