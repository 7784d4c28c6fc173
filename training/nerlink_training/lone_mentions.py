"""Cuts single mentions out of longer texts, for the ranker.

Users often send one name in one short sentence, which corpora hardly have. Without such
examples, the ranker would take the lack of other names for a sign of NIL.
"""

from dataclasses import replace

import numpy as np

from nerlink.model.mentions import Mentions
from nerlink.model.tokens import Tokens
from nerlink_training.examples import UNLINKED
from nerlink_training.ranker_cases import RankedText

_PER_TEXT = 2
_LEAST_MENTIONS = 5
_MOST_TOKENS_A_SIDE = 14


def lone_mentions(text: RankedText, generator: np.random.Generator) -> list[RankedText]:
    """Some of the text's labelled mentions, each with only a few tokens around it."""
    if len(text.mentions) < _LEAST_MENTIONS:
        return []
    chosen = generator.permutation(np.flatnonzero(text.example.rows != UNLINKED))[:_PER_TEXT]
    return [
        RankedText(
            replace(text.example, rows=text.example.rows[[position]]),
            _alone(text.mentions, text.mentions.asked[position], generator),
            (text.views + 1) // 2,
        )
        for position in chosen
    ]


def _alone(mentions: Mentions, row: int, generator: np.random.Generator) -> Mentions:
    before, after = generator.integers(_MOST_TOKENS_A_SIDE + 1, size=2)
    kept = slice(max(mentions.token_starts[row] - before, 0), mentions.token_stops[row] + after)
    tokens = mentions.tokens
    columns = (tokens.ids, tokens.shapes, tokens.starts, tokens.ends, tokens.begins_word)
    return Mentions(
        Tokens(tokens.text, *(column[kept] for column in columns)),
        [mentions.spans[row]],
        mentions.token_starts[[row]] - kept.start,
        mentions.token_stops[[row]] - kept.start,
        mentions.name_tokens[[row]],
        mentions.vectors[[row]],
        mentions.class_probabilities[[row]],
        [0],
        mentions.respelled,
    )
