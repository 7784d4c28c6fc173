"""Sentence vectors of short texts, from the encoder's layers as they were before fine-tuning."""

import itertools
import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from nerlink.arrays import Array, bounds_of, padded
from nerlink.kernels import run
from nerlink.model.encoded import BATCH_TOKENS, PACKED_TOKENS, Networks, PackedEncoder, checked, run_checked
from nerlink.model.settings import MEANING_ENCODER, ModelSettings
from nerlink.model.tokens import Tokenizer
from nerlink.model.windows import runs_within

TokenTable = Callable[[Array], Array]
"""Gives the embeddings of token ids. The two encoders share them."""

# A model code means nothing, and takes many tokens.
_CODE = re.compile(r"(?<![\w-])(?=[\w-]{3})(?=[\w-]{0,30}\d)[\w-]+")
_MOST_TOKENS, _MOST_CHARS = 40, 320
_LENGTH_STEP = 2


@dataclass(frozen=True)
class MeaningEncoder:
    settings: ModelSettings
    tokenizer: Tokenizer
    networks: Networks
    token_table: TokenTable
    open_packed: Callable[[], PackedEncoder | None]
    """Called only when there is a text to read, since many KBs have no meanings."""

    def embed(self, texts: Sequence[str]) -> Array:
        """Unit vectors, or zeros for a text with no word."""
        numbers: dict[str, int] = {}
        order = [numbers.setdefault(_CODE.sub(" ", text[:_MOST_CHARS]), len(numbers)) for text in texts]
        texts, special = list(numbers), self.settings.special_tokens
        worded = [number for number, text in enumerate(texts) if any(map(str.isalpha, text))]
        vectors = np.zeros((len(texts), self.settings.meaning_dim), np.float32)
        if worded:
            ids = self.tokenizer.ids([texts[number] for number in worded])
            rows = [[special.first, *each[: _MOST_TOKENS - 2], special.last] for each in ids]
            packed = self.open_packed()
            vectors[worded] = self._read_packed(packed, rows) if packed else self._read_padded(rows)
        return vectors[order]

    def _read_packed(self, encoder: PackedEncoder, rows: list[list[int]]) -> Array:
        lengths = [len(row) for row in rows]
        sums = np.zeros((len(rows), self.settings.meaning_dim), np.float32)
        for part in runs_within(lengths, PACKED_TOKENS):
            ids, own = np.fromiter(itertools.chain(*rows[part]), np.int64), np.array(lengths[part])
            states, _ = checked(MEANING_ENCODER, encoder(self.token_table(ids), own))
            bounds = bounds_of(own)
            run("sum_rows", states, states.shape[1], len(own), bounds[:-1], bounds[1:], sums[part])
        return np.asarray(sums / np.linalg.norm(sums, axis=1, keepdims=True))

    def _read_padded(self, rows: list[list[int]]) -> Array:
        by_width = defaultdict(list)
        for number, row in enumerate(rows):
            # Rounding to int8 magnifies a sum's last digit, so padding must not depend on the batch.
            by_width[len(row) + -len(row) % _LENGTH_STEP].append(number)
        vectors = np.empty((len(rows), self.settings.meaning_dim), np.float32)
        for width, members in by_width.items():
            size = BATCH_TOKENS["cpu"] // width
            for start in range(0, len(members), size):
                places = members[start : start + size]
                own = [rows[place] for place in places]
                mask = np.arange(width) < np.array([len(row) for row in own])[:, None]
                inputs = {"embedded": self.token_table(padded(own, width)), "mask": mask.astype(np.int64)}
                (vectors[places],) = run_checked(self.networks, MEANING_ENCODER, **inputs)
        return vectors
