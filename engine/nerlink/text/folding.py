"""The one normaliser: what is known of a word, whatever its case, accents and script."""

import re
import struct
import unicodedata

import numpy as np

from nerlink.kernels import lib
from nerlink.text.cues import cues_of
from nerlink.text.english import FUNCTION_WORDS, JOINERS, LEGAL_FORMS, OPENERS, is_ordinary, stem_of

ORDINARY, FUNCTION, JOINER, OPENER = lib.ORDINARY, lib.FUNCTION, lib.JOINER, lib.OPENER
LEGAL_FORM, NUMBER, CAPITAL, UPPER = lib.LEGAL_FORM, lib.NUMBER, lib.CAPITAL, lib.UPPER

_BASE: int = lib.HASH_BASE
_LONGEST_HASHED = 255
SPELLED_LETTERS, FIRST_LETTER_SHIFT = lib.SPELLED_LETTERS, lib.FIRST_LETTER_SHIFT

WORD = np.dtype(
    [
        ("hash", "<u8"),
        ("stem_hash", "<u8"),
        ("initial", "<u8"),
        ("bigrams", "<u8"),  # of the stem, as bits
        ("spelling", "u1", SPELLED_LETTERS),  # the stem, at one byte a letter
        ("letters", "<u4"),  # a bit for each of a to z, and above them the first letter's number
        ("characters", "<u4"),  # as written
        ("flags", "<u2"),
        ("length", "u1"),
        ("stem_length", "u1"),
        ("cues", "u1"),
        ("noun", "u1"),  # its class, if it is a common noun
        ("", "V2"),
    ]
)
_PACKED = struct.Struct(f"<4Q{SPELLED_LETTERS}s2IH4B2x")

_GREEK = (
    "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi omicron pi rho sigma sigma tau"
    " upsilon phi chi psi omega"
)
_GREEK_NAMES = {chr(ord("α") + number): name for number, name in enumerate(_GREEK.split())}
_SPOKEN = {"&": "and", "#": "sharp", **_GREEK_NAMES}
_UNDECOMPOSED = str.maketrans({**dict(zip("øłđðıħ", "olddih", strict=True)), "æ": "ae", "œ": "oe"})
_SILENT = re.compile(r"[\u0300-\u036f\u0591-\u05c7\u064b-\u065f\u00ad'’]|(?<=[^\W\d])\.")
_THOUSANDS = re.compile(r"[1-9][0-9]{0,2}([.,][0-9]{3})+")
_MOST_REMEMBERED = 40_000


def folded(word: str) -> str:
    if word.isascii():
        if word.isalnum():
            return word.lower()
        word = word.lower()
    else:
        word = unicodedata.normalize("NFKD", word).casefold().translate(_UNDECOMPOSED)
    if word[0] == "." and word[1:].isdigit():
        return f"0{word}"
    if _THOUSANDS.fullmatch(word):
        return word.replace(",", "").replace(".", "")
    word = _SILENT.sub("", word).replace(",", ".") or word
    return _SPOKEN.get(word, word)


def _hash(letters: str) -> int:
    total = 0
    for letter in reversed(letters):
        total = (total * _BASE + ord(letter) + 1) & 0xFFFFFFFFFFFFFFFF
    return total


def _record(written: str) -> bytes:
    word = folded(written)[:_LONGEST_HASHED]
    is_possessive = word == "s" and written[0] in "'’"
    stem = "" if is_possessive else stem_of(word)
    spelling = (
        stem.encode() if stem.isascii() else bytes(c if (c := ord(x)) < 128 else 128 + c % 127 for x in stem)
    )
    bigrams = letters = previous = 0
    for byte in (*spelling, 0):
        bigrams |= 1 << ((previous * 131 + byte) * 40503 >> 7) % 64
        letters |= 1 << byte % 32
        previous = byte
    letters = letters >> 1 & (1 << FIRST_LETTER_SHIFT) - 1 | ord(word[0]) % 32 << FIRST_LETTER_SHIFT
    flags = (
        ORDINARY * (is_possessive or is_ordinary(word))
        | FUNCTION * (word in FUNCTION_WORDS)
        | JOINER * (is_possessive or word in JOINERS)
        | OPENER * (word in OPENERS)
        | LEGAL_FORM * (word in LEGAL_FORMS)
        # The plus of "S24+" tells two models apart as a number does.
        | NUMBER * (stem[:1].isdigit() or written[0] in "+#")
        | CAPITAL * (written != written.lower())
        | UPPER * (written.isupper() and len(word) > 1)
    )
    hashed = _hash(word)
    hashes = hashed, hashed if stem == word else _hash(stem), _hash(word[0])
    sizes, cues = (len(word), len(stem)), cues_of(word, is_ordinary=bool(flags & ORDINARY))
    return _PACKED.pack(*hashes, bigrams, spelling, letters, len(written), flags, *sizes, *cues)


class _Records(dict[str, bytes]):
    def __missing__(self, written: str) -> bytes:
        if len(self) > _MOST_REMEMBERED:
            self.clear()
        record = _record(written)
        if len(written) <= SPELLED_LETTERS:
            self[written] = record
        return record


record_of = _Records().__getitem__
"""A word as written, to the bytes of its `WORD`."""
