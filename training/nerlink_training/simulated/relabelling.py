"""Texts for KBs that exist already: the starter KB, Wikipedia's, and any list that has aliases."""

import re
from dataclasses import replace
from random import Random

from nerlink.entities import Entity
from nerlink.formats.documents import Annotation, Document
from nerlink.text.names import split_qualifier
from nerlink_training.simulated import restyling
from nerlink_training.simulated.catalogue import MARKED, STRINGS, Catalogue, label, rewritten, whole_string
from nerlink_training.simulated.encyclopedia import Encyclopedia
from nerlink_training.simulated.slots import Form, Slots, listed, with_name

_UMLAUTS = str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue", "Ö": "Oe", "Ü": "Ue", "ß": "ss"})
_JOINER = re.compile(" (and|in|for|of the|on) ")
_DEFINITION = re.compile(r"(?:^|(?<=[a-z] ))[A-Z][a-z]+ [a-z][^.]{25,}")
_DEFINED_ROWS, _ROWS_WITH_CELLS, _ABSENT_ROWS = 4000, 3000, 80
_RESPELLED, _STRINGS, _ODD_FORMS, _LISTS = 450, 900, (700, 350, 250), 120


def for_starter(entities: list[Entity], documents: list[Document], encyclopedia: Encyclopedia) -> Catalogue:
    """An entity that Wikipedia's KB lacks under its id may be there under an older title."""
    ids = {entity.id for entity in entities}
    retitled = {
        name.lower()
        for entity in entities
        if entity.id not in encyclopedia.articles
        for name in (split_qualifier(entity.name)[0], *entity.aliases)
    }

    def relabelled(text: str, mention: Annotation) -> Annotation:
        if (
            mention.entity not in ids
            and not mention.is_nil
            and (not mention.entity or text[mention.start : mention.end].lower() in retitled)
        ):
            return Annotation(mention.start, mention.end)
        return label(mention.start, mention.end, mention.entity if mention.entity in ids else None)

    texts = [
        replace(each, mentions=tuple(relabelled(each.text, m) for m in each.mentions)) for each in documents
    ]
    return Catalogue(entities, {MARKED: texts})


def respelled(documents: list[Document], encyclopedia: Encyclopedia, random: Random) -> list[Document]:
    """Some whose names are inverted or shortened, and some whose umlauts are spelled out."""
    documents = random.sample(documents, len(documents))
    with_umlauts = [
        d for d in documents if any((text := d.text[a:b]) != text.translate(_UMLAUTS) for a, b in d.spans)
    ]
    found = []
    for document in [*with_umlauts[: _RESPELLED // 2], *documents[:_RESPELLED]]:
        forms = {}
        for mention in document.mentions:
            written, article = (
                document.text[mention.start : mention.end],
                encyclopedia.articles.get(mention.entity or ""),
            )
            is_hurried = article and written == article.base and random.random() < 0.4
            forms[mention] = (
                restyling.hurried(written, article.ner_class, random) if article and is_hurried else written
            ).translate(_UMLAUTS)
        found.append(rewritten(document, forms))
    return found


def in_odd_forms(entities: list[Entity], slots: Slots, random: Random) -> list[Document]:
    """Well-known names as the tagger has seldom seen them: long, inverted, misspelt, or in a bare list."""

    def form_of(entity: Entity) -> Form:
        name = split_qualifier(entity.name)[0]
        if name == name.translate(_UMLAUTS) and not _JOINER.search(name) and random.random() < 0.7:
            is_inverted = entity.ner_class == "PER" and random.random() < 0.5
            name = (restyling.inverted if is_inverted else restyling.with_slip)(name, random)
        return name.translate(_UMLAUTS), entity.id

    pools = [
        entities,
        [each for each in entities if _JOINER.search(split_qualifier(each.name)[0])],
        [each for each in entities if each.name != each.name.translate(_UMLAUTS)],
    ]
    texts = []
    for pool, count in zip(pools, _ODD_FORMS, strict=True):
        for entity in random.sample(pool, min(count, len(pool))):
            sentence, slot = slots.drawn(entity.ner_class, random)
            unlabelled = tuple(Annotation(each.start, each.end) for each in sentence.mentions)
            texts.append(with_name(replace(sentence, mentions=unlabelled), slot, form_of(entity)))
    plain = [each for each in entities if not split_qualifier(each.name)[1]]
    return texts + [listed([(e.name, e.id) for e in random.sample(plain, 3)], random) for _ in range(_LISTS)]


def with_definitions_held_out(entities: list[Entity], random: Random) -> Catalogue:
    """For a list whose descriptions end in a definition. The first words of that are a paraphrase."""
    rows, strings = [], []
    for entity in random.sample(entities, min(len(entities), _DEFINED_ROWS)):
        if found := _DEFINITION.search(entity.description):
            rows.append(replace(entity, description=entity.description[: found.start()].strip()))
            words = found[0].lower().split()[: random.randint(4, 9)]
            strings.append(whole_string(" ".join(words).rstrip(",."), entity.id))
    return Catalogue(rows, {STRINGS: strings[:_STRINGS]})


def with_next_cell(entities: list[Entity], random: Random) -> Catalogue:
    """Names as `nerlink match --context` sends them, with another cell of their row after a comma."""
    rows, texts = random.sample(entities, min(len(entities), _ROWS_WITH_CELLS)), []
    for number, entity in enumerate(rows[: _STRINGS // 2 + _ABSENT_ROWS]):
        name = random.choice(
            [entity.name, restyling.hurried(entity.name, "ORG", random), *list(entity.aliases)[:1]]
        )
        cells = random.sample(list(entity.attributes.values()), min(len(entity.attributes), 2))
        text = whole_string(name, entity.id if number >= _ABSENT_ROWS else None)
        texts.append(replace(text, text=", ".join([name, *cells[: random.randint(1, 2)]])))
    return Catalogue(rows[_ABSENT_ROWS:], {STRINGS: random.sample(texts, len(texts))})


def with_aliases_held_out(entities: list[Entity], random: Random) -> Catalogue:
    """Each row keeps a few of its aliases. The others are other people's words for it."""
    rows, strings = [], []
    for entity in entities:
        aliases, is_listed = random.sample(list(entity.aliases), len(entity.aliases)), random.random() < 0.93
        if is_listed:
            rows.append(replace(entity, aliases=dict.fromkeys(aliases[1 : random.choice([1, 3, 6])])))
        if aliases:
            strings.append(
                whole_string(
                    random.choice([aliases[0], f"{aliases[0].title()}s"]), entity.id if is_listed else None
                )
            )
    return Catalogue(rows, {STRINGS: random.sample(strings, min(len(strings), _STRINGS))})
