"""Wikipedia's entities with their classes, and the linked texts that slices of it are matched with."""

import functools
import re
from collections import Counter, defaultdict
from dataclasses import dataclass
from pathlib import Path

from nerlink.classes.rules import rule_class
from nerlink.corpora import read_corpus
from nerlink.entities import Entity, read_entities
from nerlink.formats.documents import Document
from nerlink.text.names import split_qualifier

_GENUS = re.compile(
    r"\b(?:is|was|are|were) (?:an?|the) ([^,.;()]+?)(?: (?:in|of|from|that|who|which|by|with|and)\b|[,.;(]|$)"
)
_DOMINANT_SHARE = 0.6
_BEARERS_OF_FIRST_NAME = 12


@dataclass(frozen=True)
class Article:
    entity: Entity
    ner_class: str
    base: str
    qualifier: str
    genus: str
    """What its description says that it is, as in "Dutch brewing company"."""
    links: float
    is_concept: bool
    """Whether text writes its name in lower case."""


class Encyclopedia:
    def __init__(self, entities: Path) -> None:
        self.articles = {entity.id: _article(entity) for entity in read_entities(entities, check_ids=False)}
        self.namesakes: dict[str, list[Article]] = defaultdict(list)
        self._uses: Counter[str] = Counter()
        for article in self.articles.values():
            self.namesakes[article.base].append(article)
            for alias, count in article.entity.aliases.items():
                self._uses[alias] += int(count or 0)

    @functools.cached_property
    def first_names(self) -> set[str]:
        names = (each.base.split() for each in self.articles.values() if each.ner_class == "PER")
        counts = Counter(words[0] for words in names if len(words) == 2 and words[0].isalpha())
        return {name for name, count in counts.items() if count >= _BEARERS_OF_FIRST_NAME}

    def other_names(self, article: Article, least_count: int) -> list[str]:
        """The aliases that mostly mean this entity, as a list's keeper would give them."""
        return [
            alias
            for alias, count in article.entity.aliases.items()
            if count and count >= max(least_count, _DOMINANT_SHARE * self._uses[alias])
            if alias.lower() not in (article.base.lower(), article.entity.name.lower()) and len(alias) < 80
        ]


def _article(entity: Entity) -> Article:
    base, qualifier = split_qualifier(entity.name)
    genus, aliases = _GENUS.search(entity.description[:240]), entity.aliases
    lowered = base[0].lower() + base[1:]
    lower_uses = sum(aliases.get(form) or 0 for form in (lowered, f"{lowered}s")) * (lowered != base)
    return Article(
        entity,
        rule_class(entity.name, entity.description, entity.types) or "",
        base,
        qualifier,
        genus[1] if genus else "",
        sum(count or 0 for count in aliases.values()),
        lower_uses > (aliases.get(base) or 0) / 2,
    )


class Texts:
    """Documents, found by the entities that they link."""

    def __init__(self, paths: list[Path]) -> None:
        self.documents: list[Document] = [document for path in paths for document in read_corpus(path)]
        self.linking: dict[str, list[int]] = defaultdict(list)
        for number, document in enumerate(self.documents):
            for entity in dict.fromkeys(mention.entity for mention in document.mentions if mention.entity):
                self.linking[entity].append(number)
