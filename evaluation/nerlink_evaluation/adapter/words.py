"""Where a text's words are, by CoNLL-2003's conventions, which most linkers were trained on."""

import re

from nltk.tokenize import NLTKWordTokenizer
from nltk.tokenize.punkt import PunktParameters, PunktSentenceTokenizer

# They stand in for Punkt's trained model, which would be a download.
_ABBREVIATIONS = """mr mrs ms dr prof st mt ft jr sr gen gov sen rep rev lt col sgt capt inc corp co ltd bros
    vs jan feb aug sept oct nov dec u.s u.n u.k u.s.a d.c n.y l.a a.m p.m e.g i.e""".split()  # noqa: SIM905
_INITIALS = re.compile(r"(?:[^\W\d_]\.)+[^\W\d_]")
_INNER_AMPERSAND = re.compile(r"(?<=\w)&(?=\w)")

_PARAMETERS = PunktParameters()
_PARAMETERS.abbrev_types = set(_ABBREVIATIONS)
_SENTENCES = PunktSentenceTokenizer(_PARAMETERS)
_WORDS = NLTKWordTokenizer()


def whitespace_words(text: str) -> list[tuple[int, int]]:
    return [match.span() for match in re.finditer(r"\S+", text)]


def conll_words(text: str) -> list[tuple[int, int]]:
    """Punctuation and `'s` stand alone; hyphenated words, `AT&T` and `U.S.` stay whole."""
    plain = _INNER_AMPERSAND.sub("x", text.replace("’", "'").replace("”", '"'))
    return [
        span for start, end in _SENTENCES.span_tokenize(plain) for span in _sentence_words(plain, start, end)
    ]


def _sentence_words(text: str, start: int, end: int) -> list[tuple[int, int]]:
    # NLTK rewrites a straight quote as two characters, and its own span_tokenize can then fail.
    # It leaves a curly one alone, so that every token is as long as its source.
    spans: list[tuple[int, int]] = []
    position, previous = start, ""
    for token in _WORDS.tokenize(text[start:end].replace('"', "”")):
        while text[position].isspace():
            position += 1
        abbreviated = previous.lower() in _PARAMETERS.abbrev_types or _INITIALS.fullmatch(previous)
        joins = token == "." and abbreviated and spans[-1][1] == position
        spans.append((spans.pop()[0] if joins else position, position + len(token)))
        position, previous = position + len(token), token
    return spans
