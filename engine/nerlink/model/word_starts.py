"""Tells where words begin from the characters alone, so that every tokenizer gives the same words."""

import numpy as np
from tokenizers.normalizers import BertNormalizer
from tokenizers.pre_tokenizers import BertPreTokenizer

from nerlink.arrays import Array
from nerlink.kernels import lib

_NORMALIZER, _SPLITTER = BertNormalizer(), BertPreTokenizer()
_MOST_REMEMBERED = 1 << 16


class _Kinds(dict[int, int]):
    def __missing__(self, code: int) -> int:
        """As BERT has it: each punctuation mark and each Chinese character is a word."""
        if len(self) > _MOST_REMEMBERED:
            self.clear()
        character = chr(code)
        words = len(_SPLITTER.pre_tokenize_str(_NORMALIZER.normalize_str(f"a{character}a")))
        kind: int = (
            min(words, lib.STANDS_ALONE)
            | lib.IS_SPACE * character.isspace()
            | lib.IS_UPPER * character.isupper()
        )
        self[code] = kind
        return kind


_KINDS = _Kinds()


def stands_alone(character: str) -> bool:
    return bool(_KINDS[ord(character)] & lib.STANDS_ALONE == lib.STANDS_ALONE)


def kinds_of_characters(text: str) -> Array:
    return np.frombuffer(text.translate(_KINDS).encode("ascii"), np.uint8)
