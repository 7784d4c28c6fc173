"""The class that a Wikipedia-style title gives away by its shape."""

import re

from nerlink.classes.definitions import phrase_class
from nerlink.text.lexicon import noun_class

_YEAR_LED = re.compile(r"(?:1[5-9]|20)\d\d(?:[–-]\d{2,4})? ")
_DATE = re.compile(
    r"[12]\d{3}|\d{2,3}0s(?: BC)?|\d{1,4} BC|AD \d{1,4}|\d\d?(?:st|nd|rd|th) century(?: BC)?"
    r"|(?:January|February|March|April|May|June|July|August|September|October|November|December) \d\d?"
)
_AT_GAMES = re.compile(r" at the \d{4} .{0,40}(?:Olympics|Paralympics|Games|Championships|Universiade)")
_CLUB = re.compile(r"(?:^| )(?:A?\.?F\.C\.|A?FC|FK|RFC|S\.C\.|C\.F\.|Inc\.|Ltd\.?|plc|GmbH|LLC)(?: |$)")
_SHIP = re.compile(r"(?:USS|HMS|HMAS|HMCS|HMNZS|USNS|USCGC|RMS|SMS) [A-Z]|(?:German|Japanese) submarine ")
_ROAD = re.compile(r"\b(?:Route|Highway|Interstate|State Road) \d")
_CALL_SIGN = re.compile(r"[KWC][A-Z]{2,3}(?:-(?:FM|TV|LP|CD|DT|LD)| \((?:AM|FM|TV)\))")
_PREPOSITION = re.compile(r" (?:of|in|for|at|on|to|from|by|with|and the|v\.?) ")
_ABOUT = ("List of ", "Lists of ", "History of ", "Timeline of ", "Outline of ", "Politics of ")

# Heads that are safe in a capitalised name. Most nouns are not: Hill, Church and King are surnames too.
_LAST_WORDS = re.compile(
    r"Airport|Stadium|Arena|County|Province|District|Township|Municipality|Region|Prefecture|Governorate"
    r"|Oblast|Voivodeship|River|Creek|Islands?|Mountains|Peninsula|Glacier|Reservoir|Cathedral|Museum|Station"
    r"|Cemetery|Highway|Expressway|Avenue|Dam|Canal|Lighthouse|Hospital|Building|University|College|School"
    r"|Academy|Institute|Party|Association|Federation|Corporation|Company|Airlines|Council|Committee"
    r"|Commission|Agency|Orchestra|Regiment|Battalion|Brigade|Squadron|Club|League|Championships?|Cup"
    r"|Tournament|Festival|Awards?|Prize|Olympics|Prix"
)
_BEFORE_OF = re.compile(
    r"Battle|Siege|University|College|Institute|Academy|Ministry|Party|Association|Federation|Bank|Kingdom"
    r"|Republic|Province|Duchy|Diocese|Archdiocese|Gulf|Museum|Council|Society"
)
_LOWER_LAST_WORDS = re.compile(
    r"team|station|district|constituency|province|line|language|languages|people|dynasty|season|election"
    r"|elections|referendum|massacre|earthquake|syndrome|disease|motorway|road"
)
# After a capitalised name, a sport most often marks one of its players.
_SPORT = re.compile(
    r"(?:(?:American|Canadian|Australian) football|baseball|basketball|ice hockey|field hockey|soccer"
    r"|rugby union|rugby league|tennis)(?:, born \d{4})?|(?:born|died) \d{4}"
)
# These qualifiers name a subject, not a kind of thing.
_FIELDS = frozenset(
    {"medicine", "pathology", "food", "computer", "train", "forest", "weather", "electricity"}
)
_TV_SEASON = re.compile(r"(?:^| )(?:season|series|cycle) \w{1,8}$")
_WORKS = ("film", "album", "song", "series", "game", "novel")
_REGIONS = frozenset(
    """Alabama, Alaska, Arizona, Arkansas, California, Colorado, Connecticut, Delaware, Florida, Georgia,
    Hawaii, Idaho, Illinois, Indiana, Iowa, Kansas, Kentucky, Louisiana, Maine, Maryland, Massachusetts,
    Michigan, Minnesota, Mississippi, Missouri, Montana, Nebraska, Nevada, New Hampshire, New Jersey,
    New Mexico, New York, North Carolina, North Dakota, Ohio, Oklahoma, Oregon, Pennsylvania, Rhode Island,
    South Carolina, South Dakota, Tennessee, Texas, Utah, Vermont, Virginia, Washington, West Virginia,
    Wisconsin, Wyoming, Alberta, British Columbia, Manitoba, New Brunswick, Nova Scotia, Ontario, Quebec,
    Saskatchewan, New South Wales, Queensland, South Australia, Tasmania, Victoria, Western Australia,
    New Zealand, Cornwall, Cumbria, Devon, Essex, Kent, London, Norfolk, Somerset, Suffolk, Surrey,
    Iran, India, Pakistan, Mexico, Brazil, Poland, Germany, France, Spain, Italy, Norway, Sweden,
    Japan""".replace("\n    ", " ").split(", ")
)


def split_title(title: str) -> tuple[str, str]:
    """The title without its closing parenthesis, and what that held."""
    base, bracket, qualifier = title.rpartition(" (")
    return (base, qualifier[:-1]) if bracket and title.endswith(")") else (title, "")


def is_overview(title: str) -> bool:
    """Whether the page is about things ("List of rivers"), and so is none of them."""
    base, qualifier = split_title(title)
    return (base.startswith(_ABOUT) and not qualifier) or qualifier in ("disambiguation", "surname", "name")


def qualifier_class(title: str) -> str | None:
    """The class in "Heroes (1977 album)"."""
    base, qualifier = split_title(title)
    if not qualifier:
        return None
    if _TV_SEASON.search(qualifier):
        return "MEDIA"
    if _SPORT.fullmatch(qualifier):
        return None
    head = _PREPOSITION.split(qualifier.partition(",")[0])[0].rpartition(" ")[2]
    # Capitals mark a name, as in "(Long Island)", and a plural marks a subject, as in "(comics)".
    if head.istitle() or head in _FIELDS or (head.endswith("s") and not head.endswith(("series", "ss"))):
        return None
    if _YEAR_LED.match(base) and not qualifier.endswith(_WORKS):
        return None
    return phrase_class(qualifier)


def firm_shape_class(title: str) -> str | None:
    """Shapes that outrank a description, whose first sentence often defines something else."""
    base, qualifier = split_title(title)
    if _DATE.fullmatch(title):
        return "TIME"
    if _AT_GAMES.search(base):
        return "EVE"
    if _YEAR_LED.match(base):
        head = _PREPOSITION.split(base.partition(" – ")[0])[0].split()[1:]
        # A team's year ("2008 Ohio Bobcats football team") is a season.
        if head and (head[-1] in ("team", "League", "Open") or noun_class(head) == "EVE"):
            return "EVE"
    return "VEHI" if _SHIP.match(base) and not qualifier.endswith(_WORKS) else None


def shape_class(title: str) -> str | None:
    """Shapes that are right far more often than not, for entities that have nothing else."""
    if _CALL_SIGN.fullmatch(title):
        return "ORG"
    base, qualifier = split_title(title)
    first, comma, after = base.partition(", ")
    if _YEAR_LED.match(base):
        return None
    if label := _kind_class(first):
        return label
    words = base.split()
    if 1 < len(words) < 5 and all(word[0].isupper() for word in words) and _SPORT.fullmatch(qualifier):
        could_be_team = len(words) > 2 and words[-1].endswith("s")
        return "EVE" if words[-1] in ("Open", "Slam") else None if could_be_team else "PER"
    region = after.rpartition(", ")[2]
    if comma and (region in _REGIONS or region.endswith("shire")) and " of " not in base:
        return "LOC" if all(word[0].isupper() for word in first.split()) else None
    return None


def _kind_class(name: str) -> str | None:
    before, *after = _PREPOSITION.split(name)
    words = before.split()
    if not words:
        return None
    if after:
        followed_by_of = name.startswith(" of ", len(before))
        safe = (followed_by_of and _BEFORE_OF.fullmatch(words[-1])) or words[-1] in ("election", "elections")
        return noun_class(words) if safe else None
    if len(words) < 2:
        return None
    if _LAST_WORDS.fullmatch(words[-1]) or _LOWER_LAST_WORDS.fullmatch(words[-1]):
        return noun_class(words)
    if _CLUB.search(name):
        return "ORG"
    return "LOC" if _ROAD.search(name) else None
