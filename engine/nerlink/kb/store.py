"""An open knowledge base. Entities are known by their row."""

import functools
from dataclasses import dataclass, field

import numpy as np

from nerlink.arrays import Array
from nerlink.errors import InputError
from nerlink.kb.corrections import CorrectionTable
from nerlink.kb.directory import Directory
from nerlink.kb.index.spellings import Spellings
from nerlink.kb.index.vectors import VectorIndex, Vectors
from nerlink.kb.records import Records
from nerlink.kb.settings import KbSettings
from nerlink.kernels import Struct, lib
from nerlink.results import LinkedEntity
from nerlink.storage.postings import Postings
from nerlink.storage.sparse_rows import SparseRows
from nerlink.storage.term_postings import TermPostings
from nerlink.text.cues import NOUN_NUMBERS

# The counts in `EntityTables.loose_names`.
OF_ALIAS, OF_OWN_NAME = lib.OF_ALIAS, lib.OF_OWN_NAME

UNMEANING_CLASSES = ("PER", "LOC")
"""A proper name of these means nothing, and gets no sentence vector."""
SURE_CLASS: float = lib.SURE_CLASS_PERCENT / 100
"""A guessed class that is less probable than this counts as unknown in every class rule."""
_CLASS_KINDS = {
    "PER": lib.OF_PER,
    "ORG": lib.OF_ORG,
    "LOC": lib.OF_LOC,
    "MEDIA": lib.OF_MEDIA,
    "TIME": lib.OF_TIME,
    "NUM": lib.OF_AMOUNTS,
    "MON": lib.OF_AMOUNTS,
}


@dataclass(frozen=True)
class Priors:
    """How often each name means each entity."""

    aliases: Postings
    totals: Array


@dataclass(frozen=True)
class Popularity:
    """Both are 0 for an entity that has none."""

    logs: Array
    fame: Array
    """Minus the log of the share of entities that are at least as popular, and a little more."""


@dataclass(frozen=True)
class Meanings:
    """Sentence vectors of each entity's names and of its description. An entity may have none."""

    bounds: Array
    kinds: Array
    vectors: Vectors


@dataclass(frozen=True)
class EntityTables:
    """All that stays the same while a model is trained."""

    records: Records
    tokens: Array
    """In a very large KB, `SparseRows`: index it by an array of rows only."""
    name_keys: Array
    """Of each entity's whole name, its base, its core and its initials."""
    names: Postings
    synonyms: Postings
    """Listed aliases and item numbers, which are as good as a name."""
    loose_names: Postings
    phrases: Postings
    """Parts of names, and their initials."""
    terms: TermPostings
    spellings: Spellings
    meanings: Meanings
    counted: Priors
    labelled: Priors
    popularity: Popularity

    @functools.cached_property
    def is_counted(self) -> bool:
        return is_counted(self.counted.totals)

    @functools.cached_property
    def has_popularity(self) -> bool:
        return bool(self.popularity.fame.any())


def is_counted(totals: Array) -> bool:
    """Whether most entities have link counts, which already tell how people write their names."""
    return bool(2 * np.count_nonzero(totals) >= len(totals))


@dataclass(frozen=True)
class EntityClasses:
    numbers: Array
    """Positions in the model's classes."""
    confidences: Array
    """1 where the user or a rule gave the class."""


@dataclass(frozen=True)
class KnowledgeBase:
    tables: EntityTables
    class_names: tuple[str, ...]
    classes: EntityClasses
    vectors: Vectors
    index: VectorIndex
    meaning_index: VectorIndex
    version: str = "unsaved"
    settings: KbSettings = field(default_factory=KbSettings)
    directory: Directory | None = None
    """None in a KB that is only for training."""
    corrections: CorrectionTable | None = None
    name: str = ""
    """What its linker calls it."""

    def __len__(self) -> int:
        return len(self.tables.records)

    @functools.cached_property
    def class_shares(self) -> Array:
        """Of the entities, with an unsure class counting for less. What is left of 1 is the doubt."""
        sums = np.bincount(self.classes.numbers, self.classes.confidences, len(self.class_names))
        return (sums / len(self)).astype(np.float32)

    @functools.cached_property
    def struct(self) -> Struct:
        """As the kernels read it."""
        rows: Array | SparseRows = self.tables.tokens
        values, masks, starts = (
            (rows.values, rows.masks, rows.starts) if isinstance(rows, SparseRows) else (rows, None, None)
        )
        tokens = Struct(
            "EntityTokens", values=values, value_bytes=values.itemsize, masks=masks, starts=starts
        )
        return Struct(
            "Kb",
            self,
            tables=Struct("EntityTables", self.tables, tokens=tokens),
            class_count=len(self.class_names),
            class_kinds=[_CLASS_KINDS.get(name, lib.OF_OTHERS) for name in self.class_names],
            class_nouns=[NOUN_NUMBERS.get(name, 0) for name in self.class_names],
        )

    @property
    def columns(self) -> tuple[str, ...]:
        """The headings of the shown columns."""
        return self.directory.columns if self.directory else ()

    @property
    def whole_directory(self) -> Directory:
        if self.directory is None:
            raise InputError("only a KB that was built into a folder can look entities up")
        return self.directory

    def linked_entity(self, row: int, described: bool | None = False) -> LinkedEntity:
        """All that a caller may see of an entity."""
        entity = self.tables.records[row]
        ner_class = self.class_names[self.classes.numbers[row]]
        shown = self.settings.shown_of(entity.attributes)
        description = entity.description if described else ""
        return LinkedEntity(
            entity.id, entity.name, ner_class, entity.url, shown, entity.qid, description, self.name
        )

    def class_of(self, entity_id: str) -> str | None:
        (row,) = self.tables.records.rows_of([entity_id])
        return self.class_names[self.classes.numbers[row]] if row >= 0 else None
