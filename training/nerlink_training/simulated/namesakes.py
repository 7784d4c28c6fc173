"""Texts for Wikipedia's KB and the starter KB, in which a well-known name is not what it usually is."""

import functools
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from random import Random

from nerlink.entities import Entity
from nerlink.formats.documents import Annotation, Document
from nerlink.text.lexicon import noun_class
from nerlink.text.names import split_qualifier
from nerlink_training.simulated import restyling
from nerlink_training.simulated.encyclopedia import Encyclopedia
from nerlink_training.simulated.frames import FRAMES, framed, untested
from nerlink_training.simulated.slots import Form, Slots, filled, joined, sentences_of, with_name

_TWO_WORDS = re.compile(r"[A-Z][a-z]+ [A-Z][a-z]+")
_TEAM = " national football team"
_OF_BRANDS = ("ORG", "MEDIA", "VEHI", "INST")
_PEOPLE, _COUNTRIES, _CITED, _BRANDS, _RIVALLED = 500, 450, 450, 700, 1000
_SURNAMES, _LINKS_OF_FAMOUS = 600, 25


class Namesakes:
    def __init__(
        self, encyclopedia: Encyclopedia, starter: list[Entity], slots: Slots, random: Random
    ) -> None:
        self._encyclopedia, self._slots, self._random = encyclopedia, slots, random
        self._starter = {entity.id: entity for entity in starter}
        # Only these have the same id in both KBs.
        self._famous = [each for each in starter if each.id in encyclopedia.articles]
        self._people = [e for e in self._famous if e.ner_class == "PER" and _TWO_WORDS.fullmatch(e.name)]
        self._places = [e for e in self._famous if e.ner_class == "LOC" and e.name.isalpha()]

    def for_both(self) -> list[Document]:
        return untested([*self._private_people(), *self._countries(), *self._cited()])

    def _private_people(self) -> Iterator[Document]:
        random = self._random
        first_names = {each.name.split()[0] for each in self._people} | self._encyclopedia.first_names
        borrowed = [each.name for each in self._starter.values() if each.name in first_names]

        def colleague() -> Form:
            name = random.choice(self._people).name
            return random.choice(
                [random.choice(borrowed)] * 3 + [name.split()[0], name.split()[-1], name]
            ), None

        for _ in range(_PEOPLE):
            person, place = random.choice(self._people), random.choice(self._places)
            genus = next(
                (w for w in re.findall("[a-z]+", person.description) if noun_class([w]) == "PER"), ""
            )
            yield framed("letters", colleague, random)
            yield framed("acquaintances", (person.name, None), random)
            yield framed("admirers", (person.name, person.id), random, Genus=genus or "thinker")
            if random.random() < 0.5:
                yield framed("travellers", (place.name, place.id), random)

    def _countries(self) -> Iterator[Document]:
        random, ids = self._random, {each.id for each in self._famous}
        countries = [each.name for each in self._places if each.name + _TEAM in ids]

        def named(suffix: str = "") -> Form:
            return (country := random.choice(countries)), country + suffix

        for _ in range(_COUNTRIES):
            acts = [
                filled(f"{{}} {act}.", [named()])
                for act in random.sample(FRAMES["acts"], random.randint(1, 3))
            ]
            opening = [Document("", random.choice(FRAMES["openings"]))] * (random.random() < 0.5)
            yield functools.reduce(joined, [*opening, *acts])
            if random.random() < 0.3:
                yield framed("results", lambda: named(_TEAM), random)

    def _cited(self) -> Iterator[Document]:
        """Hardest where the first name is a well-known name in itself."""
        random = self._random
        hard = [each for each in self._people if each.name.split()[0] in self._starter]

        def form() -> Form:
            person = random.choice(random.choice([self._people, self._people, hard]))
            return restyling.inverted(person.name, random), person.id

        return (framed("citations", form, random) for _ in range(_CITED))

    def metonyms(self) -> list[Document]:
        """For the starter KB. A firm and its product share a name, and the less famous one may be meant."""
        named = defaultdict(list)
        for entity in self._starter.values():
            if entity.ner_class != "PER" and " national " not in entity.name:
                for name in dict.fromkeys([split_qualifier(entity.name)[0], *entity.aliases]):
                    named[name].append(entity)
        texts = []
        for name, entities in named.items():
            if len({each.ner_class for each in entities}) == len(entities) > 1:
                for entity in (each for each in entities * 2 if each.ner_class != "LOC"):
                    sentence, slot = self._slots.drawn(entity.ner_class, self._random)
                    texts.append(with_name(_only(sentence), slot, (name, entity.id)))
                    if entity.ner_class == "ORG" and re.search("compan|maker|group", entity.description):
                        texts.append(framed("earnings", (name, entity.id), self._random))
        return untested(texts)

    def surnames(self) -> list[Document]:
        """After a full name, a surname is that person's, though a more famous one bears it too."""
        random, bearers = self._random, defaultdict(list)
        for article in self._encyclopedia.articles.values():
            if article.ner_class == "PER" and article.links > 1 and not article.qualifier:
                bearers[article.base.split()[-1]].append(article)
        titled, aliased = list[Form](), list[Form]()
        for surname, articles in bearers.items():
            first, *others = sorted(articles, key=lambda each: -each.links)
            for article in others[:3] if first.links > _LINKS_OF_FAMOUS else ():
                for name in (article.base, *self._encyclopedia.other_names(article, 1)):
                    if _TWO_WORDS.fullmatch(name) and name.endswith(f" {surname}"):
                        (titled if name == article.base else aliased).append((name, article.entity.id))

        def sentence(form: Form) -> Document:
            if random.random() < 0.5:
                return framed("remarks", form, random)
            text, slot = self._slots.drawn("PER", random)
            return with_name(_only(text), slot, form)

        forms = (random.choice(random.choice([titled, aliased])) for _ in range(_SURNAMES))
        return untested(
            joined(sentence((name, id_)), sentence((name.split()[1], id_))) for name, id_ in forms
        )

    def brands(self) -> list[Document]:
        """A common noun as the name of something that Wikipedia's KB lacks."""
        random, namesakes, texts = self._random, self._encyclopedia.namesakes, list[Document]()
        nouns = [
            each
            for each in self._encyclopedia.articles.values()
            if each.is_concept and each.base.isalpha() and len(each.base) < 11 and each.links > 1
            if not any(
                rival.ner_class in _OF_BRANDS and not rival.is_concept for rival in namesakes[each.base]
            )
        ]
        things = [each for each in nouns if each.ner_class in _OF_BRANDS]
        while len(texts) < _BRANDS:
            noun = random.choice(random.choice([nouns, things]))
            ner_class = noun.ner_class if noun.ner_class in _OF_BRANDS else random.choice(_OF_BRANDS)
            sentence, slot = self._slots.drawn(ner_class, random)
            if slot.start and sentence.text[slot.start].isupper():
                texts.append(with_name(_only(sentence), slot, (noun.base, None)))
        return untested(texts)

    def titles(self) -> list[Document]:
        """A common noun with a capital is the work or firm of that name, even among the noun's own words."""
        random, texts = self._random, list[Document]()
        for entity in (each for each in self._famous if each.ner_class in _OF_BRANDS):
            name = split_qualifier(entity.name)[0]
            nouns = [e for e in self._encyclopedia.namesakes[name] if e.entity.id == name != entity.id]
            for noun in (each for each in nouns * 5 if each.ner_class not in ("PER", "LOC")):
                field = [
                    w for w in re.findall(r" ([a-z]{5,})", noun.entity.description[:300]) if w != name.lower()
                ]
                kind = "reports" if field and random.random() < 0.6 else "remarks"
                texts.append(framed(kind, (name, entity.id), random, Noun=random.choice(field or ["news"])))
        return untested(texts)

    def rivalled(self, documents: list[Document]) -> list[Document]:
        """Sentences that name a well-known work or firm. Where it is hidden, none of its rivals is right."""
        wanted = {each.id for each in self._famous if each.ner_class not in ("PER", "LOC")}
        wanted = {each for each in wanted if split_qualifier(each)[0].count(" ") < 2}
        by_entity: dict[str, list[Document]] = {}
        for sentence in (each for document in documents for each in sentences_of(document)):
            for mention in sentence.mentions:
                written = sentence.text[mention.start : mention.end]
                if (
                    mention.entity in wanted
                    and written[0].isupper()
                    and written == split_qualifier(mention.entity)[0]
                ):
                    by_entity.setdefault(mention.entity, []).append(_only(sentence, mention))
        texts = []
        for entity, own in by_entity.items():
            has_rivals = len(self._encyclopedia.namesakes[split_qualifier(entity)[0]]) > 1
            texts += self._random.sample(own, min(len(own), 4 if has_rivals else 1))
        texts = untested(texts)
        return self._random.sample(texts, min(len(texts), _RIVALLED))


def _only(sentence: Document, kept: Annotation | None = None) -> Document:
    """Its other names have no label."""
    return replace(
        sentence, mentions=tuple(m if m == kept else Annotation(m.start, m.end) for m in sentence.mentions)
    )
