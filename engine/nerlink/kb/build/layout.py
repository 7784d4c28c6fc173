"""The names of a version's files. Those under `given` serve only later updates."""

from dataclasses import fields

from nerlink.kb.directory import PREFIXES
from nerlink.kb.index.spellings import Details, NameWords
from nerlink.storage.postings import Postings
from nerlink.storage.sorting import Table
from nerlink.storage.term_postings import TermPostings

IDS, NAMES, SYNONYMS = "tables.records.ids", "tables.names", "tables.synonyms"
LOOSE_NAMES, PHRASES, TERMS = "tables.loose_names", "tables.phrases", "tables.terms"
COUNTED = "tables.counted.aliases"
SORTED_TABLES: dict[str, type[Table]] = {
    **dict.fromkeys((IDS, NAMES, SYNONYMS, LOOSE_NAMES, PHRASES, COUNTED, PREFIXES), Postings),
    TERMS: TermPostings,
}

TOKENS, NAME_KEYS = "tables.tokens", "tables.name_keys"
POPULARITY, KNOWN_CLASSES = "given.popularity", "given.classes"
EMBEDDED = ("classes.numbers", "classes.confidences", "vectors.codes", "vectors.scales")
ENTITY_ARRAYS = (TOKENS, NAME_KEYS, POPULARITY, KNOWN_CLASSES, *EMBEDDED)
"""Those with one row for each entity."""

SPELLINGS, MEANINGS = "tables.spellings", "tables.meanings"
NAME_COUNTS, WORD_COUNTS, TRIGRAM_COUNTS = "given.names", "given.words", "given.trigrams"
DETAIL_COUNTS, MEANING_COUNTS = "given.details", "given.meanings"
WORDS_OF_NAMES, TRIGRAMS_OF_NAMES = "given.words_of_names", "given.trigrams_of_names"
RAGGED_ARRAYS = {
    NAME_COUNTS: (
        *(f"{SPELLINGS}.{name}" for name in ("kinds", "keys", "core_keys")),
        WORDS_OF_NAMES,
        TRIGRAMS_OF_NAMES,
    ),
    WORD_COUNTS: tuple(f"{SPELLINGS}.words.{field.name}" for field in fields(NameWords)),
    TRIGRAM_COUNTS: (f"{SPELLINGS}.trigrams",),
    DETAIL_COUNTS: tuple(f"{SPELLINGS}.details.{field.name}" for field in fields(Details)),
}
"""Under the array that counts each entity's rows in them."""
MEANING_ARRAYS = tuple(f"{MEANINGS}.{name}" for name in ("kinds", "vectors.codes", "vectors.scales"))
BOUNDS = {
    f"{SPELLINGS}.name_bounds": NAME_COUNTS,
    f"{SPELLINGS}.word_bounds": WORDS_OF_NAMES,
    f"{SPELLINGS}.trigram_bounds": TRIGRAMS_OF_NAMES,
    f"{SPELLINGS}.detail_bounds": DETAIL_COUNTS,
    f"{MEANINGS}.bounds": MEANING_COUNTS,
}
"""With the counts that each one sums."""
