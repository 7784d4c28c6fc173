"""Real sentences, into which other names are put. The encoder cannot have learned those by heart."""

import re
from collections import defaultdict
from dataclasses import replace
from random import Random

from nerlink.formats.documents import Annotation, Document
from nerlink_training.simulated.catalogue import label, rewritten
from nerlink_training.simulated.encyclopedia import Encyclopedia

_SENTENCE = re.compile(r"\S.*?(?:[a-z ]{2}[.!?](?= |$)|$)", re.MULTILINE)
_LISTS = ("{}\n\n{}\n\n{}", "To: {}, {} and {}", "{}\t{}\t{}", "Seen so far: {}; {}; {}.")
Form = tuple[str, str | None]
"""A name as it is written, and its entity."""


class Slots:
    def __init__(self, encyclopedia: Encyclopedia, documents: list[Document]) -> None:
        """`documents` have all their names marked."""
        self._encyclopedia = encyclopedia
        self.sentences = [sentence for document in documents for sentence in sentences_of(document)]
        self._slots: dict[str, list[tuple[Document, Annotation]]] = defaultdict(list)
        for sentence in self.sentences:
            for mention in sentence.mentions:
                self._slots[self.class_of(mention)].append((sentence, mention))

    def class_of(self, mention: Annotation) -> str:
        article = self._encyclopedia.articles.get(mention.entity or "")
        return article.ner_class if article else mention.ner_class or ""

    def drawn(self, ner_class: str, random: Random) -> tuple[Document, Annotation]:
        """A sentence without the label of one name of this class, and that name."""
        sentence, slot = random.choice(self._slots[ner_class] or self._slots["ORG"])
        return replace(sentence, mentions=tuple(each for each in sentence.mentions if each != slot)), slot


def with_name(sentence: Document, slot: Annotation, form: Form) -> Document:
    own = label(slot.start, slot.end, form[1])
    return rewritten(replace(sentence, mentions=(*sentence.mentions, own)), {own: form[0]})


def listed(forms: list[Form], random: Random) -> Document:
    """Three names, with no sentence around them."""
    return filled(random.choice(_LISTS), forms)


def filled(pattern: str, forms: list[Form]) -> Document:
    text, *afters = pattern.split("{}")
    mentions = []
    for (written, entity), after in zip(forms, afters, strict=True):
        mentions.append(label(len(text), len(text) + len(written), entity))
        text += written + after
    return Document("", text, tuple(mentions))


def joined(first: Document, second: Document) -> Document:
    shift = len(first.text) + 1
    moved = (replace(each, start=each.start + shift, end=each.end + shift) for each in second.mentions)
    return Document("", f"{first.text} {second.text}", (*first.mentions, *moved))


def sentences_of(document: Document) -> list[Document]:
    sentences = []
    for found in _SENTENCE.finditer(document.text):
        start, end = found.span()
        inside = [m for m in document.mentions if m.start < end and start < m.end]
        if 20 < end - start < 220 and all(start <= m.start and m.end <= end for m in inside):
            mentions = tuple(replace(m, start=m.start - start, end=m.end - start) for m in inside)
            sentences.append(Document("", found[0], mentions))
    return sentences
