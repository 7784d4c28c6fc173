"""Short lists whose rows look like something else: a first name, a word, a month or another product."""

import re
from collections import defaultdict
from dataclasses import replace
from random import Random

from nerlink.entities import Entity
from nerlink.formats.documents import Annotation, Document
from nerlink.text.cues import DATE, cues_of
from nerlink.text.english import FUNCTION_WORDS, is_ordinary
from nerlink.text.lexicon import noun_class
from nerlink_training.simulated import restyling
from nerlink_training.simulated.catalogue import MARKED, Catalogue, label
from nerlink_training.simulated.encyclopedia import Encyclopedia
from nerlink_training.simulated.frames import FRAMES, framed, is_tested, untested
from nerlink_training.simulated.ontologies import Synset
from nerlink_training.simulated.slices import KINDS
from nerlink_training.simulated.slots import Form, Slots, filled, joined, with_name

LOOKALIKES = {
    "towns": 26,
    "regions": 8,
    "brands": 20,
    "firms": 14,
    "acronyms": 14,
    "staff": 6,
    "software": 14,
    "things": 20,
    "synonyms": 24,
}
_WORD = re.compile(r"(?<![\w'-])[A-Za-z][a-z]{2,}(?![\w'-])")
_SHORT_WORD = re.compile(r"(?<= )[a-z]{2,4}(?= )")
_PHRASE = re.compile(r"(?<= )(?=([a-z]{3,} [a-z]{3,})\b)")
_ARTICLE = re.compile(r"(?:The|A|An|My|Our|This|the|my) (?=[a-z]{3})")
_PROGRAM = re.compile("software|video game|operating system|browser|programming")
_THINGS = ("INST", "VEHI", "FOOD", "DIS")
_LONGER = (
    "{}",
    "{}",
    "Acute {}",
    "Essential {}",
    "{}, unspecified",
    "{}, not otherwise specified",
    "Other {}",
)


class Lookalikes:
    def __init__(
        self, encyclopedia: Encyclopedia, starter: list[Entity], slots: Slots, synsets: list[Synset]
    ) -> None:
        self._slots = slots
        articles = [
            each for each in encyclopedia.articles.values() if len(each.base) < 24 and each.base.isascii()
        ]
        self._of_kind = {
            kind: [each for each in articles if KINDS[kind].holds(each) and not is_tested(each.base)]
            for kind in ("towns", "software", "people")
        }
        self._of_kind["software"] = [
            e for e in self._of_kind["software"] if _PROGRAM.search(e.genus + e.qualifier)
        ]
        self._first_names = sorted(name for name in encyclopedia.first_names if not is_tested(name))
        self._countries = [
            e.name for e in starter if e.description.startswith("Country") and not is_tested(e.name)
        ]
        self._cities = [
            (entity.name, others)
            for entity in starter
            if entity.ner_class == "LOC" and re.search("city|[Cc]apital", entity.description)
            if (others := [e for e in encyclopedia.namesakes.get(entity.name, ()) if ", " in e.entity.name])
        ]
        # Ordinary words and phrases, with the sentences that use them as such.
        self._openers, self._dates, self._uses, self._phrases = (
            defaultdict[str, list[Document]](list) for _ in range(4)
        )
        for sentence in untested(slots.sentences):
            self._index(sentence)
        self._synsets: dict[str, list[Synset]] = defaultdict(list)
        for synset in synsets:
            lemmas = [each for each in synset.lemmas if each.islower() and each.count(" ") < 3]
            classes = {noun_class(each.split()) for each in lemmas}
            if (
                synset.id.startswith("noun")
                and lemmas
                and len(classes) == 1
                and not is_tested(" / ".join(lemmas))
            ):
                self._synsets[classes.pop() or ""].append(replace(synset, lemmas=lemmas))

    def _index(self, sentence: Document) -> None:
        def is_plain(found: re.Match[str], group: int) -> bool:
            start, end = found.span(group)
            is_named = any(m.start < end and start < m.end for m in sentence.mentions)
            return not is_named and FUNCTION_WORDS.isdisjoint(found[group].lower().split())

        article = _ARTICLE.match(sentence.text)
        for word in _WORD.finditer(sentence.text):
            if (
                cues_of(word[0].lower(), is_ordinary=False)[0] & DATE
                and word[0].istitle()
                and is_plain(word, 0)
            ):
                self._dates[word[0]].append(sentence)
            elif is_plain(word, 0) and is_ordinary(word[0].lower()):
                if not word.start():
                    self._openers[word[0].title()].append(sentence)
                elif article and word.start() == article.end():
                    self._openers[word[0].title()].append(_as_headline(sentence, article.end()))
                elif word[0].islower():
                    self._uses[word[0].title()].append(sentence)
        for phrase in _PHRASE.finditer(sentence.text):
            if is_plain(phrase, 1):
                self._phrases[phrase[1].title()].append(sentence)

    def lookalike(self, kind: str, random: Random) -> Catalogue:
        rows, texts = getattr(self, f"_{kind}")(random)
        return Catalogue(list({row.id: row for row in rows}.values()), {MARKED: untested(texts)})

    def _in_slot(self, ner_class: str, form: Form, rows: list[Entity], random: Random) -> Document:
        sentence, slot = self._slots.drawn(ner_class, random)
        return with_name(_of_others(sentence, rows), slot, form)

    def _as_word(self, name: str, rows: list[Entity], random: Random) -> Document:
        pools = [
            self._dates.get(name),
            self._openers.get(name),
            self._openers.get(name),
            self._phrases.get(name),
        ]
        pool = random.choice([each for each in (*pools, self._uses.get(name)) if each])
        return _of_others(random.choice(pool), rows)

    def _towns(self, random: Random) -> tuple[list[Entity], list[Document]]:
        """With no description, each is classed by its look."""
        people = random.sample(self._first_names, random.choice([0, 1, 3, 6]))
        words = random.sample(sorted(self._openers), random.choice([1, 3, 6]))
        dates = random.sample(sorted(self._dates), random.randint(0, 2))
        plain = [each.base for each in random.sample(self._of_kind["towns"], random.choice([1, 2, 4, 30]))]
        plain += [name for name, _ in random.sample(self._cities, 2) if not is_tested(name)]
        rows, style = [Entity(name, name) for name in [*people, *words, *dates, *plain]], random.random()
        for row in rows:
            row.popularity = round(random.lognormvariate(11.5, 1.3)) if style < 0.85 else None
            row.attributes = {"country": random.choice(self._countries)} if style > 0.15 else {}
        texts = [self._as_word(name, rows, random) for name in words + dates for _ in range(5)]
        for name in people:
            texts += [framed("letters", lambda: (random.choice(people), None), random) for _ in range(3)]
            surname = random.choice(self._of_kind["people"]).base.split()[-1]
            texts.append(framed("remarks", (name, None), random))
            texts += [
                self._in_slot("PER", (each, None), rows, random) for each in (name, f"{name} {surname}")
            ]
        for name in [*people, *words * 2, *plain[-4:] * 3]:
            travelled = framed("travellers", (name, name), random)
            texts.append(random.choice([travelled, *[self._in_slot("LOC", (name, name), rows, random)] * 2]))
        return rows, texts

    def _regions(self, random: Random) -> tuple[list[Entity], list[Document]]:
        """A great city, and the small towns that are named after it."""
        rows, texts = [], []
        for name, others in random.sample(self._cities, random.choice([3, 6, 10])):
            if is_tested(name):
                continue
            country = random.choice(self._countries)
            rows.append(
                Entity(
                    name,
                    name,
                    popularity=round(random.lognormvariate(14, 1)),
                    attributes={"country": country},
                )
            )
            written = [(name, "")] * 2 + [(name, f", {country}")]
            for town in random.sample(others, min(len(others), 2)):
                where = {"country": "United States", "state": town.qualifier}
                rows.append(
                    Entity(
                        town.entity.id,
                        name,
                        popularity=round(random.lognormvariate(10.3, 1)),
                        attributes=where,
                    )
                )
                regions = [town.qualifier, *(restyling.region_code(town.qualifier, random) for _ in range(2))]
                written += [(town.entity.id, f", {region}") for region in regions]
            for entity, region in written:
                text = framed("addresses", (name + region, entity), random)
                start, end = text.spans[0]
                after = [Annotation(start + len(name) + 2, end)] * bool(region)
                texts.append(replace(text, mentions=(label(start, start + len(name), entity), *after)))
        return rows, texts

    def _brands(self, random: Random) -> tuple[list[Entity], list[Document]]:
        """Firms and programs named with ordinary words. A text may use both the name and the words."""
        ner_class, kinds = random.choice(
            [
                ("ORG", ("A retailer", "A company", "An American chain of stores")),
                ("MEDIA", ("Business software", "An app")),
            ]
        )
        names = random.sample(sorted(self._phrases), 6) + random.sample(sorted(self._uses), 3)
        names += random.sample(sorted(self._openers), 2)
        rows, texts = [Entity(name, name, random.choice(kinds)) for name in names], []
        if random.random() < 0.6:  # in a list of all sorts
            others = random.sample(self._synsets["INST"], random.choice([5, 25]))
            rows += [Entity(each.id, each.lemmas[0].title(), each.gloss) for each in others]
        for name in names * 3:
            pair = [self._in_slot(ner_class, (name, name), rows, random), self._as_word(name, rows, random)]
            texts += [joined(*random.sample(pair, 2))] if random.random() < 0.6 else pair
        return rows, texts

    def _firms(self, random: Random) -> tuple[list[Entity], list[Document]]:
        """Named with a word, which may open the sentence. One word of the description tells two apart."""
        others = random.sample(self._synsets["INST"], random.choice([0, 5, 25]))
        rows, texts = [Entity(each.id, each.lemmas[0].title(), each.gloss) for each in others], []
        nouns = [e for each in ("LOC", "CEL", "ANIM", "PHYS") for s in self._synsets[each] for e in s.lemmas]
        for name in random.sample([each.title() for each in nouns if each.isalpha() and len(each) < 10], 12):
            for number in range(random.randint(1, 2)):
                drawn = [self._slots.drawn("ORG", random) for _ in range(3)]
                sentence, slot = min(drawn, key=lambda each: len(each[0].text) + 3 * each[1].start)
                if words := [
                    w for w in _WORD.findall(sentence.text) if w.islower() and w.title() in self._uses
                ]:
                    genus = random.choice(["A company", "A firm", "A studio", "An agency", "A club"])
                    about = f"{random.choice(words)} and {random.choice(sorted(self._uses)).lower()}"
                    rows.append(Entity(f"{name} {number}", name, f"{genus} for {about}"))
                    texts.append(with_name(_of_others(sentence, rows), slot, (name, rows[-1].id)))
        return rows, texts

    def _acronyms(self, random: Random) -> tuple[list[Entity], list[Document]]:
        """Aliases that are short words too. Capitals make them names, but not where the writer shouts."""
        rows, texts = list[Entity](), []
        for synset in random.sample(self._synsets["INST"], random.choice([6, 12])):
            sentence = _of_others(random.choice(self._slots.sentences), [])
            words = [w for w in _SHORT_WORD.finditer(sentence.text) if not is_tested(w[0])]
            if not words or not sentence.text.isascii():
                continue
            word = random.choice(words)
            name = f"{random.choice(sorted(self._uses))} {synset.lemmas[0].title()}"
            rows.append(Entity(synset.id, name, synset.gloss.capitalize(), {word[0].upper(): None}))
            text, start = sentence.text, word.start()
            end = random.choice([len(text), (text + " ").find(" ", word.end() + 1)])
            shouted = replace(sentence, text=text[:start] + text[start:end].upper() + text[end:])
            for plain in (sentence, shouted, _as_headline(sentence, start)):
                named = framed(random.choice(["things", "tools"]), (word[0].upper(), synset.id), random)
                texts += (
                    [joined(*random.sample([named, plain], 2))] if random.random() < 0.5 else [named, plain]
                )
        return rows, texts

    def _staff(self, random: Random) -> tuple[list[Entity], list[Document]]:
        """In a list of one's own people, a private person is the one to link."""
        people = [each.base for each in random.sample(self._of_kind["people"], random.choice([5, 12, 40]))]
        description = random.choice(["", "An employee", "A customer"])
        rows = [Entity(name, name, description) for name in people[2:]]

        def form(inverts: bool = False) -> Form:
            name = random.choice(people)
            return restyling.inverted(name, random) if inverts else name, name if name in people[2:] else None

        texts = [framed(kind, form, random) for kind in ("letters", "acquaintances") * 20]
        return rows, texts + [framed("citations", lambda: form(inverts=True), random) for _ in range(10)]

    def _software(self, random: Random) -> tuple[list[Entity], list[Document]]:
        """Products under their makers' names, and add-ons that borrow a product's name."""

        def word() -> str:
            other = random.choice(self._of_kind["software"]).base.split()[0]
            return random.choice([other, random.choice(FRAMES["add_ons"])])

        products = [
            each.base
            for each in self._of_kind["software"]
            if re.fullmatch(r"[A-Za-z]+( [A-Z]\w+)?", each.base)
        ]
        rows, forms = [], list[Form]()
        kinds = [
            "Business software",
            "Data analysis software",
            "Design and drawing software",
            "Development software",
        ]
        for name in random.sample(products, random.choice([3, 5, 12])):
            maker = random.choice(self._of_kind["people"]).base.split()[-1].title() + random.choice(
                ["", "", " Systems"]
            )
            own = [f"{maker} {name}"] * (random.random() < 0.6)
            add_ons = [f"{name} {word()}", f"{name} {word()} {word()}"][: random.randint(0, 2) * len(own)]
            add_ons += [f"{word()} for {name}"] * (not own or random.random() < 0.4)
            rows += [Entity(each, each, random.choice(kinds)) for each in own + add_ons]
            forms += [(name, own[0] if own else None)] * 3 + [(each, each) for each in (own + add_ons)[-2:]]
        texts = [framed("tools", lambda: random.choice(forms), random) for _ in range(40)]
        return rows, texts + [self._in_slot("MEDIA", random.choice(forms), rows, random) for _ in range(20)]

    def _things(self, random: Random) -> tuple[list[Entity], list[Document]]:
        """Namesakes that the class of the next noun tells apart, and models that differ by a letter."""

        def noun(ner_class: str) -> str:
            known = [e for s in self._synsets[ner_class] for e in s.lemmas if e.title() in self._uses]
            return random.choice(known)

        rows, texts = [], []
        for name in random.sample(sorted(self._uses), 4):
            classes = random.sample(("INST", "VEHI", "FOOD"), 2)
            rows += [Entity(f"{name} {each}", name, f"A {noun(each)} in three sizes") for each in classes]
            for each in classes * 3:
                texts.append(framed("possessions", (name, f"{name} {each}"), random, Noun=noun(each)))
        for _ in range(4):
            line = " ".join(
                [random.choice(self._of_kind["towns"]).base.split()[0], random.choice(sorted(self._uses))]
            )
            model, letter = (
                f"{line} {random.choice([*range(1, 13), 20, 45, 300])}",
                random.choice("SSSXXTEiCR"),
            )
            own, sister = random.sample([model, model + letter], 2)
            rows.append(Entity(own, own, f"A {noun('INST')}"))
            texts += [framed("things", each, random) for each in [(own, own), (sister, None)] * 2]
        drugs = [
            e for s in self._synsets["FOOD"] for e in s.lemmas if re.fullmatch("[a-z]{6,}(ne|ol|in|ide)", e)
        ]
        for name in random.sample(drugs, 3):  # a syllable more makes another drug, and a letter only a slip
            at = random.randint(4, len(name) - 2)
            longer = name[:at] + random.choice(["ol", "al", "ox", "ri", "di", "en", "am"]) + name[at:]
            own, sister = random.sample([name, longer], 2)
            rows.append(Entity(own, own.title(), random.choice(["A medicine", "A drug", "An antibiotic"])))
            forms = [(own, own), (restyling.with_slip(own, random), own), (sister, None), (sister, None)]
            texts += [framed("things", each, random) for each in forms]
        return rows, texts

    def _synonyms(self, random: Random) -> tuple[list[Entity], list[Document]]:
        """Common nouns, which the texts call by their other names, among nouns of the same class."""
        classes, rows, texts = random.sample(_THINGS, random.randint(1, 3)), [], []
        is_described = random.random() < 0.5
        for ner_class in classes:
            synsets = self._synsets[ner_class]
            rich = [each for each in synsets if len(each.lemmas) > 1]
            chosen = random.sample(rich, random.choice([2, 4, 12]))
            forms = list[Form]()
            for synset in chosen:
                own, *others = random.sample(synset.lemmas, len(synset.lemmas))
                name = random.choice(_LONGER).format(own) if ner_class == "DIS" else own
                rows.append(Entity(synset.id, name.capitalize(), synset.gloss.capitalize() * is_described))
                # Neighbours in WordNet's file are close kin.
                at = synsets.index(synset)
                kin = [random.choice(synsets[max(at - 12, 0) : at + 12]), random.choice(synsets)]
                forms += [(each, synset.id) for each in (own, *others[:2])]
                forms += [(random.choice(each.lemmas), None) for each in kin if each not in chosen]
            if ner_class == "DIS":
                texts += _numbered(random.choice(random.choice(synsets).lemmas), rows, random)
            for form in forms * (1 + (len(forms) < 20)):
                if random.random() < 0.6:
                    texts.append(framed("ailments" if ner_class == "DIS" else "things", form, random))
                else:
                    texts.append(self._in_slot(ner_class, form, rows, random))
        return rows, texts + [_of_others(each, rows) for each in random.sample(self._slots.sentences, 10)]


def _numbered(head: str, rows: list[Entity], random: Random) -> list[Document]:
    """Adds rows such as "stage 2 X" and "stage 3 X", which the texts name with one head."""
    word, numbers = random.choice(["stage", "grade", "type", "class"]), random.choice(["345", "234", "ABC"])
    rows += [Entity(name := f"{word} {each} {head}", name, "A disease") for each in numbers]
    texts = []
    for _ in range(5):
        first, last = (f"{word} {each}" for each in sorted(random.sample(numbers, 2)))
        frame = random.choice(FRAMES["ailments"]).replace("{}", f"{{}} {random.choice(['and', 'or'])} {{}}")
        texts.append(filled(frame, [(first, f"{first} {head}"), (f"{last} {head}", f"{last} {head}")]))
    return texts


def _as_headline(sentence: Document, start: int) -> Document:
    """Without its article, so that an ordinary word comes first and has a capital."""
    moved = tuple(
        replace(m, start=m.start - start, end=m.end - start) for m in sentence.mentions if m.start >= start
    )
    return Document("", sentence.text[start].upper() + sentence.text[start + 1 :], moved)


def _of_others(sentence: Document, rows: list[Entity]) -> Document:
    """Its names are no rows. One that is spelled as a row may be that row, and has no label."""
    names = {row.name.lower() for row in rows}
    mentions = (
        Annotation(m.start, m.end)
        if sentence.text[m.start : m.end].lower() in names
        else label(m.start, m.end, None)
        for m in sentence.mentions
    )
    return replace(sentence, mentions=tuple(mentions))
