"""Scores `nerlink match` on the sets whose texts are whole mentions, and times it on a large workbook.

python benchmarks/match.py DATA KBS [--split dev] [--only SET...] [--cells 100000]

KBS holds the KBs that catalogues.py built. The timed cells are all distinct: affiliations made of the
departments of real ones, and of the names and towns of ror-affiliations' 24,788 organisations.
"""

import argparse
import random
import tempfile
from collections.abc import Iterable
from pathlib import Path

import openpyxl
from processes import run

from nerlink.corpora import read_corpus
from nerlink.entities import read_entities
from nerlink.formats.tables import read_table

_SETS = ("abt-buy", "amazon-google", "ror-affiliations", "esco-occupations-en", "esco-occupations-de")


def matched(rows: Iterable[tuple[str, str]], kb: Path, *flags: str) -> tuple[list[dict[str, str]], str]:
    """The rows that come back for pairs of a text and its entity, and what the command took."""
    book = openpyxl.Workbook()
    for row in (("text", "gold"), *rows):
        book.active.append(row)
    with tempfile.TemporaryDirectory() as folder:
        book.save(table := Path(folder, "cells.xlsx"))
        out = table.with_stem("matched")
        took = run("match", table, "--column", "text", "--kb", kb, "--out", out, *flags)
        return [row for _, row in read_table(out, [("gold",)])], str(took)


def share_right(rows: list[dict[str, str]]) -> str:
    return f"{100 * sum(row.get('entity_id') == row['gold'] for row in rows) / max(len(rows), 1):.1f}%"


def score(name: str, labelled: Path, kb: Path) -> None:
    pairs = [
        (document.text[each.start : each.end], each.entity)
        for document in read_corpus(labelled)
        for each in document.mentions
        if each.entity
    ]
    rows, _ = matched(pairs, kb, "--min-confidence", "0")
    sure = [row for row in rows if float(row.get("confidence") or 0) >= 0.9]
    print(
        f"{name}: {share_right(rows)} of {len(rows):,} right; of the {len(sure):,} sure, {share_right(sure)}"
    )


def affiliations(folder: Path, count: int) -> list[tuple[str, str]]:
    chance, entities = random.Random(0), list(read_entities(folder / "entities.jsonl.gz"))
    starts = (document.text.partition(",")[0] for document in read_corpus(folder / "train.jsonl.gz"))
    departments = sorted({start for start in starts if start.startswith(("Dep", "School", "Div", "Fac"))})
    cells: dict[str, str] = {}
    while len(cells) < count:
        entity = chance.choice(entities)
        parts = [chance.choice(departments), chance.choice([entity.name, entity.name, *entity.aliases])]
        parts += [entity.attributes.get(heading) for heading in ("city", "country") if chance.random() < 0.8]
        cells[", ".join(filter(None, parts))] = entity.id
    return list(cells.items())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("kbs", type=Path)
    parser.add_argument("--split", choices=("dev", "test"), default="test")
    parser.add_argument("--only", nargs="*", default=_SETS, metavar="SET")
    parser.add_argument("--cells", type=int, default=100_000)
    arguments = parser.parse_args()
    for name in arguments.only:
        if (labelled := arguments.data / "domains" / name / f"{arguments.split}.jsonl.gz").exists():
            score(name, labelled, arguments.kbs / name)
    if arguments.cells:
        cells = affiliations(arguments.data / "domains/ror-affiliations", arguments.cells)
        rows, took = matched(cells, arguments.kbs / "ror-affiliations")
        length = sum(len(text) for text, _ in cells) / len(cells)
        print(f"{len(cells):,} cells of {length:.0f} characters: {took}; {share_right(rows)} right")


if __name__ == "__main__":
    main()
