"""Write the simulated catalogues that recipes/ranker.yaml learns from.

    python -m nerlink_training.simulated DATA WORDNET EVERYDAY OUT

DATA is the folder of corpora, WORDNET holds WordNet 3.0's `data.*` files, and EVERYDAY is recipes/everyday.
"""

import argparse
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from random import Random

from nerlink.corpora import read_corpus
from nerlink.entities import Entity, read_entities
from nerlink.starter import STARTER_ENTITIES
from nerlink_training.simulated.catalogue import LINKED, MARKED, Catalogue
from nerlink_training.simulated.directories import DIRECTORIES, Directories
from nerlink_training.simulated.encyclopedia import Encyclopedia, Texts
from nerlink_training.simulated.lookalikes import LOOKALIKES, Lookalikes
from nerlink_training.simulated.namesakes import Namesakes
from nerlink_training.simulated.ontologies import BRANCHES, branch, read_wordnet, vocabulary
from nerlink_training.simulated.relabelling import (
    for_starter,
    in_odd_forms,
    respelled,
    with_aliases_held_out,
    with_definitions_held_out,
    with_next_cell,
)
from nerlink_training.simulated.shops import Shop
from nerlink_training.simulated.slices import KINDS, Slicer
from nerlink_training.simulated.slots import Slots

_SLICES = dict.fromkeys(KINDS, 2) | {
    "companies": 7,
    "towns": 5,
    "places": 3,
    "famous": 5,
    "people": 3,
    "works": 3,
    "medicine": 3,
}
_SHOPS, _LABELLED_SHOPS, _VOCABULARIES = 52, 5, 3
_FOREIGN = ("mintaka-de", "mintaka-fr", "meantime-es", "meantime-nl")


def catalogues(data: Path, wordnet: Path, everyday: Path) -> Iterator[tuple[str, Catalogue]]:
    """Each has its own seed, so that changing one kind leaves the others as they were."""
    foreign = [data / "languages" / f"{name}.jsonl.gz" for name in _FOREIGN]
    chats = [
        line for each in read_corpus(data / "english/conel-train.jsonl.gz") for line in each.text.splitlines()
    ]
    fillers = [*chats * 2, *(each.text for path in foreign[:2] for each in list(read_corpus(path))[:300])]
    fillers += [each.text for name in ("tweets", "terms") for each in read_corpus(everyday / f"{name}.jsonl")]
    for number in range(_SHOPS):
        yield (name := f"shop-{number}"), Shop(fillers, Random(name)).catalogue()
    for number in range(_LABELLED_SHOPS):
        yield (name := f"labelled-{number}"), Shop(fillers, Random(name), has_nicknames=True).catalogue()
    occupations = list(read_entities(data / "domains/esco-occupations-en/entities.jsonl.gz"))
    yield "esco-aliases", with_aliases_held_out(occupations, Random(0))
    skills = list(read_entities(data / "domains/esco-skills/entities.jsonl.gz"))
    yield "esco-definitions", with_definitions_held_out(skills, Random(0))
    organisations = list(read_entities(data / "domains/ror-affiliations/entities.jsonl.gz"))
    yield "ror-cells", with_next_cell(organisations, Random(0))
    synsets = read_wordnet(wordnet)
    for name in BRANCHES:
        yield f"wordnet-{name}", branch(synsets, name, Random(name))

    encyclopedia = Encyclopedia(data / "wikipedia/entities.jsonl.gz")
    written = [everyday / f"{name}.jsonl" for name in ("news", "tweets", "short", "names")]
    marked = Texts([data / "benchmarks/aida-train.jsonl.gz", *written])
    linked = [
        *sorted(data.glob("wikipedia/linked-text-*.jsonl.gz")),
        data / "english/meantime-en.jsonl.gz",
        *foreign,
    ]
    slicer = Slicer(encyclopedia, marked, Texts([*linked, data / "english/mintaka-en.jsonl.gz"]))
    for kind, count in _SLICES.items():
        for number in range(count):
            yield (name := f"{kind}-{number}"), slicer.slice(kind, Random(name))
    slots = Slots(encyclopedia, [*marked.documents, *read_corpus(everyday / "terms.jsonl")])
    directories = Directories(encyclopedia, slots)
    for kind, count in DIRECTORIES.items():
        for number in range(count):
            yield (name := f"directory-{kind}-{number}"), directories.directory(kind, Random(name))
    news = [each for each in marked.documents if len(each.text) < 1200]
    starter = list(read_entities(STARTER_ENTITIES))
    yield "starter", for_starter(starter, news, encyclopedia)
    yield "starter-odd", Catalogue(starter, {MARKED: in_odd_forms(starter, slots, Random(0))})
    namesakes = Namesakes(encyclopedia, starter, slots, Random(0))
    yield "namesakes", Catalogue([], {MARKED: namesakes.for_both()})
    yield "brands", Catalogue([], {MARKED: namesakes.brands()})
    sources = {LINKED: Texts(linked[:2]), MARKED: Texts(written)}
    yield (
        "rivalled",
        Catalogue([], {kind: namesakes.rivalled(each.documents) for kind, each in sources.items()}),
    )
    yield "surnames", Catalogue([], {MARKED: namesakes.surnames()})
    yield "metonyms", Catalogue([], {MARKED: namesakes.metonyms()})
    yield "titles", Catalogue([], {MARKED: namesakes.titles()})
    lookalikes = Lookalikes(encyclopedia, starter, slots, synsets)
    for kind, count in LOOKALIKES.items():
        for number in range(count):
            yield (name := f"lookalike-{kind}-{number}"), lookalikes.lookalike(kind, Random(name))
    known = [
        replace(each.entity, ner_class=each.ner_class)
        for each in encyclopedia.articles.values()
        if each.links > 4 and each.ner_class and not each.is_concept
    ]
    yield "wikipedia-odd", Catalogue([], {MARKED: in_odd_forms(known, slots, Random(0))})
    paragraphs = list(read_corpus(data / "wikipedia/linked-text-general.jsonl.gz"))
    yield "wikipedia", Catalogue([], {LINKED: respelled(paragraphs, encyclopedia, Random(0))})
    abstracts = list(read_corpus(data / "domains/ncbi-disease/train.jsonl.gz"))
    diseases = [
        Entity(each.entity.id, each.base, aliases=dict.fromkeys(encyclopedia.other_names(each, 1)))
        for each in encyclopedia.articles.values()
        if each.ner_class == "DIS"
    ]
    for number in range(_VOCABULARIES):
        yield (name := f"ncbi-{number}"), vocabulary(abstracts, diseases, Random(name))


def main() -> None:
    parser = argparse.ArgumentParser(description="Write simulated catalogues, a folder for each.")
    for name in ("data", "wordnet", "everyday", "out"):
        parser.add_argument(name, type=Path, metavar=name.upper())
    arguments = parser.parse_args()
    for name, catalogue in catalogues(arguments.data, arguments.wordnet, arguments.everyday):
        catalogue.write(arguments.out / name)
        print(
            f"{name}: {len(catalogue.entities):,} entities, {sum(map(len, catalogue.texts.values())):,} texts"
        )


if __name__ == "__main__":
    main()
