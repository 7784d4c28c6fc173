"""A document's mentions, as the model has read them."""

from dataclasses import dataclass

from nerlink.arrays import Array
from nerlink.model.tokens import Tokens


@dataclass(frozen=True)
class Mentions:
    """One row for each distinct span, in the order of the text."""

    tokens: Tokens
    spans: list[tuple[int, int]]
    token_starts: Array
    token_stops: Array
    name_tokens: Array
    vectors: Array
    class_probabilities: Array
    asked: list[int]
    """The rows to answer for, in order. Other rows are names found beside given spans, as context."""

    def __len__(self) -> int:
        return len(self.spans)

    @property
    def surfaces(self) -> list[str]:
        return [self.tokens.text[start:end] for start, end in self.spans]
