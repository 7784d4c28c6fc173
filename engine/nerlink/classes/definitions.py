"""The class that a definition gives, by its head noun. Word lists stand in for a parser."""

import re
from collections.abc import Sequence

from nerlink.text.lexicon import noun_class

_MAX_CHARACTERS = 500
_MAX_FRAGMENT_CHARACTERS = 150
_MAX_WORDS = 24
_BRACKETS = re.compile(r"\([^()]*\)|\[[^\[\]]*\]")
_WORD = re.compile(r"\w[\w'’.&–-]*|[,;:/]")
_COPULA = re.compile(r" (?:is|was|are|were|will be) ")
_SENTENCE_END = re.compile(r"[a-z0-9]{4}\. [A-Z]")
_LIFE_DATES = re.compile(r"[(;,] ?(?:born|née|b\.) ")
_DETERMINER = re.compile(r"(?:an?|the|one of the|any of the|any of|any) ", re.IGNORECASE)
_HE = re.compile(r"\. (?:He|His|She was born) ")
_TEAM = re.compile(r"The .{1,100} team represent(?:s|ed) ")
_YEAR = re.compile(r"\b(?:18|19|20)\d\d\b")
_EDITION = re.compile(r"the \w+ (?:edition|running|staging) of ")
_JOINERS = frozenset({"and", "or", ",", "/"})


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_ENDS_PHRASE = _words(
    """; : a an the of in on at by for from with within without to into as near between about along across
    around under over through throughout during since until after before against among off outside via per
    that which who whose whom where when while but is was are were has had have it he she its his her their
    also currently formerly originally primarily mainly mostly often commonly usually widely now located
    situated based born known written directed produced released founded established formed built held made
    used found named published developed created starring featuring serving playing representing competing
    consisting comprising containing including operating running connecting linking spanning covering
    providing offering specializing specialising focusing living lying flowing belonging affecting causing
    involving using following depicting working broadcasting airing originating occurring resulting
    headquartered owned operated licensed spoken native endemic famous notable active responsible best
    characterized caused associated like than just approximately given opposite beside behind upon inside
    towards set sung drawn taken grown sold shown run led chosen designed"""
)
# These also come before the noun: "the best selling album", "an operating system", "a licensed pilot".
_ALSO_MODIFIERS = _words(
    """operating running broadcasting playing living working serving best famous native active notable
    licensed owned based born known held operated used spoken set run released produced published
    currently now"""
)
# "A species of frog" is a frog.
_TRANSPARENT = _words(
    """species subspecies genus family subfamily order type kind variety form breed brand class series model
    line range group pair chain piece style"""
)
_TAXA = _words("species subspecies genus family subfamily order")
_LIVING = frozenset({"ANIM", "PLANT", "BIO"})
_PRODUCTS = frozenset({"FOOD", "INST", "VEHI", "DIS", "MEDIA"})


def _ends_phrase(words: Sequence[str], index: int) -> bool:
    word = words[index]
    following = words[index + 1] if index + 1 < len(words) else ";"
    if word in _ALSO_MODIFIERS:
        after_noun = index > 0 and words[index - 1].islower() and noun_class(words[:index]) is not None
        compound = word.endswith("ing") and following in ("system", "back", "company", "game")
        return following in _ENDS_PHRASE or (after_noun and not compound)
    if word in _ENDS_PHRASE:
        return True
    # Any other participle or adverb ends the phrase when a preposition follows it: "a film shot in".
    return (
        word.endswith(("ed", "ly", "ing"))
        and following in _ENDS_PHRASE
        and index > 0
        and word not in _TRANSPARENT
        and noun_class(words[: index + 1]) is None
    )


def _phrase_class(words: Sequence[str]) -> str | None:
    conjuncts: list[list[str]] = [[]]
    rest: Sequence[str] = ()
    for index, word in enumerate(words):
        if _ends_phrase(words, index):
            rest = words[index:]
            break
        if word in _JOINERS:
            conjuncts.append([])
        else:
            conjuncts[-1].append(word)
    conjuncts = [conjunct for conjunct in conjuncts if conjunct]
    if not conjuncts:
        return None
    head = conjuncts[-1][-1].lower()
    if head in _TRANSPARENT and rest and rest[0] == "of":
        inner = _phrase_class(rest[1:])
        if inner in _LIVING or (inner in _PRODUCTS and head not in _TAXA):
            return inner
        if head == "group" and inner == "LOC":
            return inner
        return noun_class(conjuncts[-1]) if head in ("breed", "chain") and inner != "LOC" else None
    if head in _TAXA and (inner := noun_class(conjuncts[-1][:-1])) in _LIVING:
        return inner
    # The last conjunct holds the head in "film and television actor"; the first may in "poet and peer".
    label = noun_class(conjuncts[-1])
    if len(conjuncts) > 1 and conjuncts[0][-1].islower():
        first = noun_class(conjuncts[0])
        if first == "PER" or (label is None and first in ("LOC", "ORG") and len(conjuncts[-1]) < 3):
            return first
    return label


def phrase_class(text: str) -> str | None:
    """The class of the noun phrase that begins `text`, such as "Country in the Caucasus"."""
    words: list[str] = []
    for word in _WORD.findall(_without_brackets(text))[:_MAX_WORDS]:
        words.append(word.rstrip("."))
        if word.endswith(".") and len(word) > 4 and word.count(".") == 1:
            break
    return _phrase_class(words)


def _without_brackets(text: str) -> str:
    return _BRACKETS.sub("", _BRACKETS.sub("", text[:_MAX_CHARACTERS]))


def description_class(name: str, description: str) -> str | None:
    """The class of "X is a ..." or of a bare noun phrase. Other sentences say nothing."""
    text = _without_brackets(description)
    if _TEAM.match(text):
        return "ORG"
    label = _definition_class(name, text)
    if label is None and (_LIFE_DATES.search(description, 0, 120) or _HE.search(text, 0, 200)):
        # Only a name in capitals: the page on a theory or a deed soon speaks of its author too.
        words = name.partition(" (")[0].split()
        if len(words) > 1 and words[0] != "The" and words[-1].istitle() and words[0] in text[:60]:
            return "PER"
    return label


def _definition_class(name: str, text: str) -> str | None:
    copula = _COPULA.search(text)
    if copula is None or _SENTENCE_END.search(text, 0, copula.start()):
        return _fragment_class(name, text)
    subject, predicate = text[: copula.start()], text[copula.end() :].lstrip()
    determiner = _DETERMINER.match(predicate)
    if determiner is None:
        # Titles take no article: "was King of Naples".
        titled = predicate[:1].isupper() and not subject.startswith("The ")
        return "PER" if titled and phrase_class(predicate) == "PER" else None
    if _EDITION.match(predicate) and _YEAR.search(name):
        return "EVE"
    label = phrase_class(predicate[determiner.end() :])
    if subject.startswith(("A ", "An ")) and not name.startswith(("A ", "An ")):
        if name.partition(" ")[0].lower() not in subject.lower():
            return _fragment_class(name, text)
        # "An actor is a person who" defines a concept, not somebody.
        return None if label in ("PER", "ORG", "LOC", "EVE", "MEDIA") else label
    if label == "PER" and subject.startswith("The ") and not name.startswith("The "):
        return None  # an office: "The Mayor of Paris is the chief executive"
    return label


def _fragment_class(name: str, text: str) -> str | None:
    determiner = _DETERMINER.match(text)
    phrase = text[determiner.end() :] if determiner else text
    # Text that starts with the name, or with "The", is a sentence with some other verb.
    if text.startswith("The ") or phrase.lower().startswith(name.partition(" (")[0].lower()):
        return None
    label = phrase_class(phrase)
    # A long text without an article is prose, where "In mathematics, a ..." would mislead.
    return label if determiner or len(text) < _MAX_FRAGMENT_CHARACTERS else None
