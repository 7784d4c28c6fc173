"""Tells ordinary English words from names, acronyms and typos."""

import itertools
import re
from functools import cache
from pathlib import Path

WORDS_FILE = Path(__file__).with_name("english.txt")

FUNCTION_WORDS = frozenset(
    "a about after again all also am an and another any are as at be because been before being both but by"  # noqa: SIM905
    " can cannot could did do does due during each either else for from had has have he her here hers him his"
    " how i if in into is it its me may might must my neither no nor not of off on onto or other our ours out"
    " over per s shall she should since so some such than that the their theirs them then there these they"
    " this those though through to too toward towards under unless until up upon us very via was we were what"
    " when where whether which while who whom whose why will with within without would yet"
    " you your yours above across against along although among around behind below beside beyond despite"
    " except whereas".split()
)
# WordNet lacks these, or has them among symbols and units of two letters.
_OTHER_WORDS = frozenset(
    "ad ah anybody anyone anything arent asap btw cant couldnt didnt doesnt dont eg etc everybody everyone"  # noqa: SIM905
    " everything ex fyi go hadnt hasnt havent herself hey hi himself id ie im isnt itself ive lol mr mrs ms"
    " myself oh ok ourselves ox pls pm re shouldnt something themselves thx vs wasnt werent"
    " wouldnt yourself".split()
)
JOINERS = frozenset("of the and for on in de to".split())  # noqa: SIM905
"""Left out of initials, and free to come and go when a name's words change places."""
OPENERS = frozenset("the fc afc fk sc".split())  # noqa: SIM905
LEGAL_FORMS = frozenset(
    "inc corp corporation incorporated co cos company ltd limited plc llc llp lp ag nv bv sa sas sarl"  # noqa: SIM905
    " srl spa se gmbh kg kgaa ab asa oy oyj aps pty pte pvt bhd kk ltda"
    " group holding holdings fc afc cf sc fk".split()
)
"""With the initials of clubs. Texts add these to a name's end and leave them out freely."""
VARIANT_WORDS = (
    "pro max plus ultra mini lite super air sport premium deluxe ti xt xl xs mark mk gen"
    " black white gray grey silver gold red blue navy green yellow orange pink purple brown beige"
)
"""What makers add to a model's name to name another model."""
_ENDINGS = (
    *(("s", ""), ("es", ""), ("ies", "y"), ("ed", ""), ("ed", "e"), ("ing", ""), ("ing", "e")),
    *(("er", ""), ("er", "e"), ("est", ""), ("est", "e")),
)
_BRITISH = re.compile("our$|(?<=[bt])re$|ae(?=[md])|oe(?=[ads])|is(?=e[dr]$|ation$)")
_AMERICAN = {"our": "or", "re": "er", "ae": "e", "oe": "e", "is": "iz"}
_SPELLED_UMLAUT = re.compile(r"(?<=\w[aou])e(?=\w)|(?<=^[aou])e(?=\w)")
_ROMAN = {"ii": "2", "iii": "3", "iv": "4", "vii": "7", "viii": "8"}


@cache
def _words() -> frozenset[str]:
    lines = WORDS_FILE.read_text(encoding="utf-8").splitlines()
    words = itertools.dropwhile(lambda line: line.startswith("#"), lines)
    return FUNCTION_WORDS.union(_OTHER_WORDS, words)


def is_ordinary(word: str) -> bool:
    """`word` is in lower case, and may be inflected."""
    words = _words()
    return word in words or any(
        len(base := word.removesuffix(ending) + restored) > 2 and base in words
        for ending, restored in _ENDINGS
        if word.endswith(ending)
    )


def stem_of(word: str) -> str:
    """Singular, and spelled as in America. It need not be right, only the same for a word's forms."""
    word = _singular(word)
    if len(word) > 4:
        word = _BRITISH.sub(lambda match: _AMERICAN[match[0]], word)
    return _ROMAN.get(word) or _SPELLED_UMLAUT.sub("", word)


def _singular(word: str) -> str:
    if len(word) < 4 or word[-1] != "s" or word.endswith(("ss", "us", "is")):
        return word
    if word.endswith("ies") and len(word) > 4:
        return word[:-3] + "y"
    return word[:-2] if word.endswith(("sses", "xes", "tches", "shes", "uses")) else word[:-1]
