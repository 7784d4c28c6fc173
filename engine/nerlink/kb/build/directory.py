"""Files entities under the words of their names, their QIDs and the values of their shown columns."""

from collections.abc import Iterable, Sequence

import numpy as np

from nerlink.arrays import Array
from nerlink.entities import Entity
from nerlink.formats.columns import SHOW
from nerlink.kb import directory
from nerlink.kb.directory import ANY_VALUE, VALUES, caseless_key, prefix_keys, qid_key, value_key
from nerlink.kb.folder import map_records
from nerlink.kb.records import entity_of
from nerlink.kb.search import searched_aliases
from nerlink.kb.settings import KbSettings
from nerlink.storage.array_files import ArrayFiles
from nerlink.storage.postings import Postings
from nerlink.storage.sorting import DiskSorter
from nerlink.text.words import folded_words

_RECORDS_AT_ONCE = 8192


def prefix_table(entities: Sequence[Entity], rows: Array) -> Postings:
    keys: list[int] = []
    owners, weights, sizes = [], [], []
    for entity, row in zip(entities, rows.tolist(), strict=True):
        kinds = directory.STARTS_NAME, directory.IN_NAME
        for name in (entity.name, *searched_aliases(entity)):
            for position, word in enumerate(folded_words(name)):
                keys += (own := prefix_keys(word))
                owners.append(row)
                weights.append(kinds[position > 0] + 1 / len(name))
                sizes.append(len(own))
            kinds = directory.STARTS_ALIAS, directory.IN_ALIAS
    return Postings.of(
        np.array(keys, np.uint64), np.array(owners, int).repeat(sizes), np.repeat(weights, sizes), np.maximum
    )


def write_values(
    files: ArrayFiles, settings: KbSettings, rows: Array, kept: tuple[Postings, Array] | None = None
) -> None:
    """File the records of `rows`. `kept` is an older table, with the new row of each of its own, or -1."""
    records, spill_file = map_records(files), files.path(f"{VALUES}.unsorted")
    sorter = DiskSorter(spill_file, Postings)
    if kept:
        sorter.keep(*kept)
    for start in range(0, len(rows), _RECORDS_AT_ONCE):
        some = rows[start : start + _RECORDS_AT_ONCE]
        lines = zip(some.tolist(), records.stored_each(some), strict=True)
        sorter.add(_value_table(lines, settings))
    for piece in sorter.pieces():
        files.append(VALUES, piece)
    spill_file.unlink()


def _value_table(lines: Iterable[tuple[int, bytes]], settings: KbSettings) -> Postings:
    keys, rows, shows_any = [], [], bool(settings.columns.get(SHOW))
    any_value_keys: dict[str, int | None] = {}
    for row, line in lines:
        if not shows_any and b'"qid":' not in line:
            continue
        entity = entity_of(line)
        own = [qid_key(entity.qid)] if entity.qid else []
        for heading, value in entity.attributes.items():
            if heading not in any_value_keys:
                any_value_keys[heading] = value_key(heading, ANY_VALUE) if settings.shows(heading) else None
            if (any_value := any_value_keys[heading]) is not None and value:
                own += (value_key(heading, value), caseless_key(heading, value), any_value)
        keys += own
        rows += [row] * len(own)
    return Postings.of(np.array(keys, np.uint64), np.array(rows, int), np.ones(len(keys)), np.maximum)
