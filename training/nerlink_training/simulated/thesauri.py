"""Rewrites a catalogue as a thesaurus, whose headings are seldom the words that people use."""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from random import Random

from nerlink.entities import Entity
from nerlink.formats.documents import Document
from nerlink_training.simulated import restyling
from nerlink_training.simulated.catalogue import STRINGS, Catalogue, whole_string
from nerlink_training.simulated.ontologies import Synset

_CASES: tuple[Callable[[str], str], ...] = (str.title, str.title, str.capitalize, str)
_NARROWER = (
    *("{0}, {1}", "{0}, {1}", "{1} {0}", "{1} {0}", "{0}, {1}, {2}", "{0} {3}", "{0}, Type {3}"),
    *("{0} with {2}", "{0}, {1}, {3}", "{2} {0}"),
)
_KINDS = (
    *("Primary", "Secondary", "Atypical", "Early", "Late", "Mixed", "Partial", "Industrial", "Domestic"),
    *("Northern", "Tropical", "Juvenile", "Synthetic", "Regional", "Modified", "Compact", "Hereditary"),
)


def synonyms_in(synsets: list[Synset]) -> dict[str, list[str]]:
    """Of the nouns that have one sense."""
    nouns = [each for each in synsets if each.id.startswith("noun")]
    senses = Counter(lemma.lower() for each in nouns for lemma in each.lemmas)
    return {
        lemma.lower(): each.lemmas for each in nouns for lemma in each.lemmas if senses[lemma.lower()] == 1
    }


def as_thesaurus(catalogue: Catalogue, synonyms: dict[str, list[str]], random: Random) -> Catalogue:
    """Each row lists its terms in many forms. Those that the texts name get narrower rows beside them."""
    documents = [document for each in catalogue.texts.values() for document in each]
    named = {mention.entity for document in documents for mention in document.mentions}
    written = " ".join(document.text for document in documents).lower()
    taken = {name.lower() for entity in catalogue.entities for name in (entity.name, *entity.aliases)}
    recased, richness = random.choice(_CASES), random.uniform(0.3, 1)
    rows, narrower = [], []
    for entity in catalogue.entities:
        others = [each for each in synonyms.get(entity.name.lower(), ()) if each.lower() not in taken]
        terms = [
            recased(each) if each.islower() else each for each in (entity.name, *entity.aliases, *others)
        ]
        heading = random.choice([each for each in terms if len(each) > 4] or terms)
        if random.random() < 0.25:
            heading = restyling.inverted(heading, random)
        forms = [form for term in terms for form in _forms_of(term, random) if random.random() < richness]
        aliases = dict.fromkeys(each for each in (*terms, *forms) if each != heading)
        rows.append(replace(entity, name=heading, aliases=aliases))
        for _ in range(random.choice([0, 0, 1, 2, 4]) if entity.id in named else random.random() < 0.1):
            stranger = random.choice(catalogue.entities)
            words = random.choice(_KINDS), recased(stranger.name), random.randint(1, 9)
            name = random.choice(_NARROWER).format(random.choice([terms[0], *terms]), *words)
            if name.lower() not in taken and name.lower() not in written:
                taken.add(name.lower())
                own = dict.fromkeys(_forms_of(name, random)[: random.randint(0, 2)])
                narrower.append(replace(entity, id=name, name=name, aliases=own, description=""))
    strings = [_asked_for(each, random) for each in random.sample(narrower, min(len(narrower), 40))]
    texts = catalogue.texts | {STRINGS: [*catalogue.texts.get(STRINGS, ()), *strings]}
    return Catalogue(rows + narrower, texts)


def _forms_of(term: str, random: Random) -> list[str]:
    plural = term.removesuffix("s") if term.endswith("s") else f"{term}s"
    inverted = [restyling.inverted(each, random) for each in (term, plural)]
    return [each for each in (*inverted, plural, term.replace(" ", "-", 1)) if each != term]


def _asked_for(row: Entity, random: Random) -> Document:
    text = " ".join(reversed(row.name.split(", "))) if random.random() < 0.7 else row.name
    return whole_string(text.lower(), row.id)
