"""Cuts Wikipedia down to a list of one kind. Every other name in its linked texts is then a true NIL."""

import math
import re
from dataclasses import dataclass, replace
from random import Random

from nerlink.entities import Entity
from nerlink.formats.documents import Annotation, Document
from nerlink.text.english import is_ordinary
from nerlink_training.simulated import restyling
from nerlink_training.simulated.catalogue import (
    LINKED,
    MARKED,
    STRINGS,
    Catalogue,
    label,
    rewritten,
    whole_string,
)
from nerlink_training.simulated.encyclopedia import Article, Encyclopedia, Texts

_MARKED_CHARS, _LINKED_CHARS, _STRINGS = 75_000, 50_000, 200
_WORD = re.compile(r"\w+")
_LONGEST_NAME = 5


@dataclass(frozen=True)
class Kind:
    classes: tuple[str, ...] = ()
    """Any, if empty."""
    genus: str = ""
    """A pattern."""
    are_concepts: bool = False
    most: int = 5000

    def holds(self, article: Article) -> bool:
        if self.classes and article.ner_class not in self.classes:
            return False
        if self.genus and not re.search(
            self.genus, f"{article.genus} {article.qualifier} {article.base}", re.IGNORECASE
        ):
            return False
        return article.is_concept == self.are_concepts or (self.are_concepts and bool(self.classes))


_COMPANY = (
    r"compan|corporation|manufacturer|bank\b|airline|retailer|conglomerate|firm\b|maker|brand|inc\b"
    r"|group\b|chain"
)
KINDS = {
    "companies": Kind(("ORG",), _COMPANY),
    "towns": Kind(("LOC",), r"city|town|village|municipality|commune|capital|borough|census", most=40_000),
    "places": Kind(("LOC",), most=60_000),
    "people": Kind(("PER",), most=20_000),
    "works": Kind(("MEDIA",)),
    "software": Kind(
        ("MEDIA", "INST"), r"software|video game|operating system|computer|language|console|browser"
    ),
    "schools": Kind(("ORG",), r"universit|college|school|institute|hospital|agency|museum"),
    "teams": Kind(("ORG",), r"club|team|band|party"),
    "things": Kind(("VEHI", "INST", "EVE", "CEL", "SUPER")),
    "famous": Kind(most=8000),
    "species": Kind(("ANIM", "PLANT"), are_concepts=True),
    "medicine": Kind(("DIS", "BIO", "FOOD"), are_concepts=True),
    "equipment": Kind(("INST", "VEHI", "FOOD", "PHYS"), are_concepts=True),
    "concepts": Kind(are_concepts=True),
}


@dataclass(frozen=True)
class _Style:
    description: str
    aliases: str
    popularity: str
    case: str
    keeps_qualifier: bool
    inverts: bool
    has_legal_forms: bool
    gives_class: bool

    @classmethod
    def drawn(cls, name: str, random: Random) -> "_Style":
        is_famous, is_ranked = name == "famous", name in ("famous", "towns", "places")
        return cls(
            random.choice(["none", "whole", "genus", "column"] + ["whole"] * 6 * is_famous),
            random.choice(["none", "listed", "listed"] + ["listed", "counted"] * 2 * is_famous),
            random.choice(
                ["none"] * (1 if is_ranked else 8) + ["count", "count", "steps"] + ["steps"] * 4 * is_famous
            ),
            random.choice(
                ["kept"] * 7
                + ["upper", "lower"]
                + ["lower", "title"] * 2 * KINDS[name].are_concepts
                + ["kept"] * 20 * is_famous
            ),
            random.random() < (0.8 if is_famous else 0.15),
            random.random() < 0.3 and not is_famous,
            name == "companies" and random.random() < 0.8,
            random.random() < (0.7 if is_famous else 0.15),
        )


class Slicer:
    def __init__(self, encyclopedia: Encyclopedia, marked: Texts, linked: Texts) -> None:
        self._encyclopedia, self._marked, self._linked = encyclopedia, marked, linked
        self._members: dict[str, list[Article]] = {}

    def slice(self, name: str, random: Random) -> Catalogue:
        kind, style = KINDS[name], _Style.drawn(name, random)
        if name not in self._members:
            fitting = filter(kind.holds, self._encyclopedia.articles.values())
            self._members[name] = sorted(fitting, key=lambda article: -article.links)
        members = self._members[name]
        size = round(
            math.exp(
                random.uniform(math.log(kind.most / (3 if name == "famous" else 200)), math.log(kind.most))
            )
        )
        marked = self._chosen(
            self._marked, members, _MARKED_CHARS // (4 if kind.are_concepts else 1), size, random
        )
        linked = self._chosen(
            self._linked, members, _LINKED_CHARS * (2 if kind.are_concepts else 1), size, random
        )
        kept = self._kept(members, marked + linked, size, name == "famous", random)
        entities = [self._entity(article, style, random) for article in kept.values()]
        texts = [[self._relabelled(document, kept, random) for document in each] for each in (marked, linked)]
        if kind.are_concepts:
            named = _by_name(entities)
            texts = [[_with_plain_uses(each, named, bool(kind.classes)) for each in texts[0] + texts[1]], []]
        strings = self._strings(members, kept, entities, random)
        return Catalogue(entities, {MARKED: texts[0], LINKED: texts[1], STRINGS: strings})

    def _chosen(
        self, texts: Texts, members: list[Article], chars: int, size: int, random: Random
    ) -> list[Document]:
        """Two in three name some member. A small list is seldom named, so it gets fewer."""
        named = [article.entity.id for article in members if article.entity.id in texts.linking]
        named = random.sample(named, min(len(named), size))
        chosen: dict[int, Document] = {}
        for _ in range(4 * size):
            is_named = named and random.random() < 0.67
            number = (
                random.choice(texts.linking[random.choice(named)])
                if is_named
                else random.randrange(len(texts.documents))
            )
            if number not in chosen and len(texts.documents[number].text) < 4000:
                chosen[number] = texts.documents[number]
                if (chars := chars - len(chosen[number].text)) < 0:
                    break
        return list(chosen.values())

    def _kept(
        self, members: list[Article], documents: list[Document], size: int, by_fame: bool, random: Random
    ) -> dict[str, Article]:
        ids, share = (
            {article.entity.id: article for article in members},
            random.uniform(0.45, 0.95) / (1 + 2 * by_fame),
        )
        named = dict.fromkeys(
            m.entity for document in documents for m in document.mentions if m.entity in ids
        )
        kept = [ids[each] for each in named if each and random.random() < share][:size]
        # Namesakes of any name in the texts are what a real list gets wrong.
        written = dict.fromkeys(d.text[m.start : m.end] for d in documents for m in d.mentions)
        rivals = [
            each
            for name in written
            for each in self._encyclopedia.namesakes.get(name, ())
            if each.entity.id in ids
        ]
        kept += [each for each in rivals if each.entity.id not in named and not by_fame][: size // 2]
        kept += [
            each
            for each in members[: size if by_fame else size // 3]
            if by_fame or each.entity.id not in named
        ]
        kept += [
            each for each in random.sample(members, min(size, len(members))) if each.entity.id not in named
        ]
        return dict(list({article.entity.id: article for article in kept}.items())[:size])

    def _entity(self, article: Article, style: _Style, random: Random) -> Entity:
        name = article.entity.name if style.keeps_qualifier else article.base
        entity = Entity(article.entity.id, name, ner_class=article.ner_class * style.gives_class)
        aliases = [each for each in self._encyclopedia.other_names(article, 2) if random.random() < 0.6]
        if style.has_legal_forms:
            name = restyling.with_legal_form(name, random) if random.random() < 0.7 else name
            aliases = [restyling.ticker(name, random), *aliases[: random.random() < 0.2]]
        elif style.inverts and (article.ner_class == "PER" or (article.is_concept and random.random() < 0.5)):
            name = restyling.inverted(name, random)
        recased = {"upper": str.upper, "lower": str.lower, "title": str.title}.get(style.case, str)
        entity.name = recased(name)
        if style.aliases == "listed":
            entity.aliases = dict.fromkeys(aliases[:12])
        elif style.aliases == "counted":
            # Less one, which may be this text's own link.
            entity.aliases = {
                alias: count - 1 for alias, count in article.entity.aliases.items() if count and count > 1
            }
        qualifier = article.qualifier * (not style.keeps_qualifier)
        if style.description == "whole":
            entity.description = article.entity.description[: random.choice([120, 400])] * (
                random.random() < 0.85
            )
        elif style.description == "genus":
            entity.description = " in ".join(filter(None, [article.genus, qualifier]))
        if qualifier and style.description != "genus":
            entity.attributes["where"] = qualifier
        if style.description == "column" and article.genus:
            entity.attributes["kind"] = article.genus.title()
        fame = (article.links + 1) * math.exp(random.gauss(0, 0.7))
        entity.popularity = {
            "count": round(300 * fame**1.3),
            "steps": min(max(round(math.log(fame) * 1.3), 1), 10),
        }.get(style.popularity)
        return entity

    def _relabelled(self, document: Document, kept: dict[str, Article], random: Random) -> Document:
        mentions: list[Annotation] = []
        forms: dict[Annotation, str] = {}
        for mention in document.mentions:
            written, article = (
                document.text[mention.start : mention.end],
                self._encyclopedia.articles.get(mention.entity or ""),
            )
            own = label(mention.start, mention.end, mention.entity if mention.entity in kept else None)
            has_namesake = any(
                each.entity.id in kept for each in self._encyclopedia.namesakes.get(written, ())
            )
            # A title that the KB lacks may be an old name of a member, and a team may stand for its place.
            is_doubtful = (article is None and not mention.is_nil) or (
                article and re.search(" (national|at the) ", article.entity.name)
            )
            if own.is_nil and has_namesake and is_doubtful:
                own = Annotation(mention.start, mention.end)
            elif article and article.ner_class == "LOC" and written == f"{article.base}, {article.qualifier}":
                own = replace(own, end=mention.start + len(article.base))
                mentions.append(region := Annotation(own.end + 2, mention.end))
                if random.random() < 0.5:
                    forms[region] = restyling.region_code(article.qualifier, random)
            elif article and written == article.base and random.random() < 0.1:
                forms[own] = restyling.hurried(written, article.ner_class, random)
            mentions.append(own)
        return rewritten(replace(document, mentions=tuple(mentions)), forms)

    def _strings(
        self, members: list[Article], kept: dict[str, Article], entities: list[Entity], random: Random
    ) -> list[Document]:
        """Cells of another list: other names of members, and names that this list lacks."""
        listed, strings = {entity.id: entity for entity in entities}, []
        absent = [
            each for each in random.sample(members, min(len(members), _STRINGS)) if each.entity.id not in kept
        ]
        present = random.sample(list(kept.values()), min(len(kept), _STRINGS))
        for article in present + absent[: len(present) // 3]:
            entity = listed.get(article.entity.id)
            others = [
                each
                for each in self._encyclopedia.other_names(article, 1)
                if not entity or each not in entity.aliases
            ]
            text = (
                random.choice(others)
                if others and random.random() < 0.8
                else restyling.hurried(article.base, article.ner_class, random)
            )
            if article.ner_class == "LOC" and article.qualifier and "," not in text and random.random() < 0.6:
                text += ", " + random.choice(
                    [article.qualifier, restyling.region_code(article.qualifier, random)]
                )
            strings.append(whole_string(text, entity.id if entity else None))
        return strings


def _by_name(entities: list[Entity]) -> dict[str, set[str]]:
    found: dict[str, set[str]] = {}
    for entity in entities:
        for name in (entity.id, entity.name, *entity.aliases):
            found.setdefault(" ".join(_WORD.findall(name.lower())).removesuffix("s"), set()).add(entity.id)
    return found


def _with_plain_uses(document: Document, named: dict[str, set[str]], is_concrete: bool) -> Document:
    """Editors leave most common nouns unlinked. One that can hardly mean anything else is labelled here."""
    words, mentions = list(_WORD.finditer(document.text)), list(document.mentions)
    linked, done = {mention.entity for mention in mentions}, 0
    for first, word in enumerate(words):
        for stop in range(min(first + _LONGEST_NAME, len(words)), first, -1):
            start, end = word.start(), words[stop - 1].end()
            name = " ".join(each[0].lower() for each in words[first:stop]).removesuffix("s")
            if (
                start < done
                or name not in named
                or any(m.start < end and start < m.end for m in document.mentions)
            ):
                continue
            entity, written, done = min(named[name]), document.text[start:end], end
            is_plain = stop - first > 1 or not is_ordinary(written.lower()) or entity in linked
            is_plain |= is_concrete and written.islower() and entity.lower().removesuffix("s") == name
            mentions.append(Annotation(start, end, entity if is_plain and len(named[name]) == 1 else None))
    return replace(document, mentions=tuple(mentions))
