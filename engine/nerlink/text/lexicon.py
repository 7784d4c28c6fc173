"""The class of a common noun, from the lexicon generated out of WordNet."""

from collections.abc import Container, Sequence
from functools import cache
from pathlib import Path

LEXICON_FILE = Path(__file__).with_name("lexicon.tsv")
NO_CLASS = "-"
_PLURALS = (("", ""), ("s", ""), ("ies", "y"), ("es", ""))


@cache
def _lexicon() -> dict[str, str]:
    lines = LEXICON_FILE.read_text(encoding="utf-8").splitlines()
    return dict(line.split("\t") for line in lines if not line.startswith("#"))


def last_words(classes: Container[str]) -> list[str]:
    """Of the nouns of these classes."""
    return [noun.rpartition(" ")[2] for noun, label in _lexicon().items() if label in classes]


def noun_class(words: Sequence[str]) -> str | None:
    """The class of the noun that ends `words`; a compound ("radio station") wins over its last word."""
    lexicon = _lexicon()
    for noun in (" ".join(words[-2:]).lower(), "".join(words[-1:]).lower()):
        for plural, singular in _PLURALS:
            if noun.endswith(plural) and (label := lexicon.get(noun.removesuffix(plural) + singular)):
                # Many people ("the ancient warriors of") are not a person.
                return None if label == NO_CLASS or (plural and label == "PER") else label
    return None
