"""What speaks for a candidate, and what that is worth. The weighted sum is the log of its odds against NIL.

The weights below suit a KB that has no labels. Fine-tuning fits them, and stores them with the model.
"""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from nerlink.arrays import Array
from nerlink.kb.store import SURE_CLASS, KnowledgeBase
from nerlink.matching.candidates import Match
from nerlink.matching.english import FUNCTION_WORDS, is_ordinary
from nerlink.matching.lookup import Lookup
from nerlink.matching.pieces import cut, is_number
from nerlink.matching.places import Place
from nerlink.matching.proposals import ABBREVIATION, GIVEN, NAME, TAGGER
from nerlink.matching.variants import contradicts, goes_on_as_another_model

PROPER_CLASSES = frozenset(["PER", "ORG", "LOC", "MEDIA", "EVE"])
# A product or a person goes by a part of its name; but "insulin" is not "insulin resistance".
_TERM_CLASSES = frozenset(["DIS", "BIO", "PHYS"])
_WHOLE, _MOSTLY = 0.89, 0.7
_FEWEST_OF_A_KIND, _LEAST_SHARE_OF_A_KIND = 50, 0.03


class Feature(NamedTuple):
    part: str
    """What an explanation calls it."""
    weight: float


FEATURES = {
    "bias": Feature("base", -7.5),
    "given": Feature("base", 2.5),
    "same_name": Feature("name", 3.0),
    "misspelt_name": Feature("name", 1.0),
    "mention_share": Feature("name", 5.0),
    "name_share": Feature("name", 3.0),
    "whole_mention": Feature("name", 0.5),
    "whole_name": Feature("name", 0.5),
    "spelling": Feature("name", 0.0),
    "starts_name": Feature("name", 1.0),
    "several_words": Feature("name", 1.0),
    "unique_word": Feature("name", 1.0),
    "last_word": Feature("name", 0.5),
    "own_name": Feature("name", 0.7),
    "same_case": Feature("name", 0.3),
    "model_code": Feature("name", 2.0),
    "other_number": Feature("name", -1.0),
    "missing_number": Feature("name", -0.5),
    "swapped_word": Feature("name", -4.0),
    "defined_otherwise": Feature("name", -6.0),
    "described_next": Feature("description", 2.0),
    "described_near": Feature("description", 1.5),
    "described_far": Feature("description", 0.3),
    "related_words": Feature("description", 3.0),
    "name_vector": Feature("vector", 0.5),
    "context_vector": Feature("vector", 1.0),
    "ranker": Feature("ranker", 15.0),
    "ranker_among_namesakes": Feature("ranker", 2.0),
    "class_fit": Feature("class", 0.5),
    "label_share": Feature("prior", 3.0),
    "labels": Feature("prior", 0.3),
    "entity_labels": Feature("prior", 0.2),
    "popularity": Feature("prior", 0.3),
    "alias_count": Feature("prior", 0.2),
    "named_elsewhere": Feature("document", 2.5),
    "tagged": Feature("detection", 0.0),
    "tagged_elsewhere": Feature("detection", 0.0),
    "tagger_probability": Feature("detection", 0.0),
    "whole_name_found": Feature("detection", 0.0),
    "abbreviation": Feature("detection", 0.0),
    "only_a_part": Feature("detection", -2.0),
    "part_of_term": Feature("detection", -8.0),
    "kind_of_thing": Feature("detection", -12.0),
    "ordinary_word": Feature("detection", -9.0),
    # More than the whole name, the vectors and the class can give together.
    "ordinary_phrase": Feature("detection", -7.8),
    "inside_name": Feature("detection", -8.0),
}
COLUMNS = {name: column for column, name in enumerate(FEATURES)}


def columns_of(*parts: str) -> list[int]:
    return [COLUMNS[name] for name, feature in FEATURES.items() if feature.part in parts]


def weights_of(fitted: Mapping[str, float]) -> Array:
    return np.array([fitted.get(name, feature.weight) for name, feature in FEATURES.items()], np.float32)


def is_impossible(place: Place, match: Match) -> bool:
    """The rules that no other evidence outweighs."""
    likeness, entry = match.likeness, match.entry
    name = likeness.name
    if len(place.text) == 1 and place.text.isascii() and GIVEN not in place.found_by:
        return True
    if GIVEN not in place.found_by and goes_on_as_another_model(match.mention, place.following, entry):
        return True
    if not likeness.is_same:
        # "iPhone", where the text goes on with "15", is not the iPhone 14.
        is_part = likeness.name_share < _WHOLE
        is_other_model = is_part and place.widened is not None and contradicts(place.widened, name, entry)
        return is_other_model or (entry.is_acronym(name) and not match.mention.text.isupper())
    if place.text != match.mention.text or match.labels:
        return False
    if place.is_ordinary and entry.is_acronym(name):
        return not place.shows_capitals and (place.plainness > 0 or len(place.text) <= 3)
    # Spacing is free, but "an ion" is no "anion".
    little_words = FUNCTION_WORDS.intersection(place.text.split()) if len(place.words) > 1 else frozenset()
    return bool(little_words and little_words.difference(cut(name.text).words))


def name_features(match: Match, kb: KnowledgeBase, lookup: Lookup) -> dict[str, float]:
    """The same wherever in the document the mention's text stands."""
    likeness, mention, entry = match.likeness, match.mention, match.entry
    features = {
        "bias": 1,
        "same_name": likeness.is_same,
        "misspelt_name": likeness.is_misspelt,
        "mention_share": likeness.mention_share,
        "name_share": likeness.name_share,
        "whole_mention": likeness.mention_share >= _WHOLE,
        "whole_name": likeness.name_share >= _WHOLE,
        "spelling": likeness.spelling,
        "last_word": likeness.is_same or not set(mention.words[-1:]).isdisjoint(likeness.name.words),
        "own_name": likeness.is_own_name * likeness.name_share,
        "same_case": mention.text == likeness.name.text,
        "model_code": any(not is_number(code) for code in mention.codes & entry.codes),
        "other_number": not likeness.is_same and bool(mention.numbers - entry.numbers),
        "missing_number": not likeness.is_same and bool(entry.names[0].numbers - mention.numbers),
        # "Jennifer Lopez" for Maria Lopez, or "Google Drive" for Google Chrome.
        "swapped_word": len(mention.words) > 1
        and 0 < max(likeness.mention_share, likeness.name_share) < _MOSTLY
        and not _is_term(match, kb),
        "defined_otherwise": match.is_literal,
        "label_share": match.label_share,
        "labels": math.log1p(match.labels),
        "entity_labels": math.log1p(kb.catalogue.labelled.totals[match.row]),
        "popularity": math.log1p(kb.catalogue.counted.totals[match.row]),
        "alias_count": math.log(len(entry.names) - entry.own_names + 1),
    }
    if likeness.mention_share >= _WHOLE and likeness.name_share < _WHOLE and not _is_term(match, kb):
        features |= {
            "starts_name": mention.words[:1] == likeness.name.words[:1],
            "several_words": len(mention.words) > 1 and not mention.codes,
            "unique_word": any(
                lookup.count(w) == 1 and w in entry.words and not is_ordinary(w) for w in mention.words
            ),
        }
    return features


def place_features(
    place: Place, near: set[str], far: set[str], match: Match, kb: KnowledgeBase, lookup: Lookup
) -> dict[str, float]:
    described_by = match.entry.described_by
    # Beside another word of its own name, a span is only cut short.
    is_described_next = bool(
        place.next_words.intersection(described_by).difference(match.likeness.name.words)
    )
    features: dict[str, float] = {
        "described_next": is_described_next,
        "described_near": math.log1p(len(near & described_by)),
        "described_far": math.log1p(len(far & described_by)),
    }
    if GIVEN in place.found_by:
        return features | {"given": 1}
    is_whole = match.likeness.is_same or match.likeness.is_misspelt
    is_proper = _sure_class(match, kb) in PROPER_CLASSES
    could_be_part = not is_described_next and not match.mention.codes and (place.is_one_word or is_proper)
    features |= {
        "part_of_term": _is_term(match, kb) and match.likeness.name_share < _WHOLE,
        "tagged": TAGGER in place.found_by,
        "whole_name_found": NAME in place.found_by,
        "abbreviation": ABBREVIATION in place.found_by,
        "only_a_part": not is_whole and not match.mention.codes & match.entry.codes,
        "inside_name": place.adjoins_name and could_be_part,
    }
    if place.is_ordinary and place.plainness:
        ner_class = kb.class_names[kb.classes.numbers[match.row]]
        is_that_noun = not is_proper and (
            place.noun_class == ner_class or match.entry.common_words.issuperset(match.mention.words)
        )
        plainness = place.plainness if TAGGER in place.found_by else 1
        plainness *= not (is_that_noun or match.labels)
        features["ordinary_word"] = plainness * place.is_one_word
        features["ordinary_phrase"] = plainness * (not place.is_one_word and is_proper)
        # A word that very many names hold, as "disease" or "cable", speaks of them all.
        holders = min(map(lookup.count, match.mention.words), default=0) * place.is_one_word
        features["kind_of_thing"] = holders > max(_FEWEST_OF_A_KIND, _LEAST_SHARE_OF_A_KIND * len(kb))
    return features


def _sure_class(match: Match, kb: KnowledgeBase) -> str | None:
    is_sure = kb.classes.confidences[match.row] >= SURE_CLASS
    return kb.class_names[kb.classes.numbers[match.row]] if is_sure else None


def _is_term(match: Match, kb: KnowledgeBase) -> bool:
    return _sure_class(match, kb) in _TERM_CLASSES
