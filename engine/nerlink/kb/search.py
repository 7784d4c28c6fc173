"""Completes what a user has typed: the entities with a name or alias whose words start so."""

from collections.abc import Callable

import numpy as np

from nerlink.arrays import Array
from nerlink.entities import Entity
from nerlink.kb.directory import IN_ALIAS, IN_NAME, STARTS_ALIAS, STARTS_NAME
from nerlink.kb.store import KnowledgeBase
from nerlink.text.names import keys_of, split_qualifier
from nerlink.text.words import folded_words

# What a name gains by being typed in full, on the scale of the log of a link count.
_WHOLE = 2.0
_FAME_WEIGHT = 0.6
_LEAST_COUNT, _LEAST_SHARE = 2, 0.02
_MOST_WORDS = 8
# The tables rank well enough that few records are read for each result, and at most so many are tried.
_MATCHES_A_RESULT, _TRIES_A_RESULT, _LEAST_RESULTS = 3, 20, 10


def searched_aliases(entity: Entity) -> list[str]:
    """A link's words are a name only if they are a fair share of the entity's links."""
    least = max(_LEAST_COUNT, _LEAST_SHARE * sum(filter(None, entity.aliases.values())))
    return [alias for alias, count in entity.aliases.items() if count is None or count >= least]


def search_rows(kb: KnowledgeBase, prefix: str, limit: int, passes: Callable[[Array], Array]) -> list[int]:
    """The best first, of the rows that `passes` marks."""
    if not (typed := folded_words(prefix)):
        return []
    rows, weights = _likely(kb, prefix, typed)
    stays = passes(rows)
    rows, weights, tables = rows[stays], weights[stays], kb.tables
    priors = np.log1p(tables.counted.totals[rows] + tables.labelled.totals[rows])
    priors += _FAME_WEIGHT * tables.popularity.fame[rows]

    wanted, scores = max(limit, _LEAST_RESULTS), {}
    for place in _highest(weights + priors, _TRIES_A_RESULT * wanted).tolist():
        if (row := int(rows[place])) not in scores and (fit := _fit(tables.records[row], prefix, typed)):
            scores[row] = fit + priors[place]
            if len(scores) == _MATCHES_A_RESULT * wanted:
                break
    return sorted(scores, key=lambda row: (-scores[row], row))[:limit]


def _likely(kb: KnowledgeBase, prefix: str, typed: list[str]) -> tuple[Array, Array]:
    """The entities that have each word in some name, with a guess at their fit. A row may be repeated."""
    directory, tables = kb.whole_directory, kb.tables
    entries = directory.words_starting(typed[0])
    for word in sorted(set(typed[1:]), key=lambda word: (-len(word), word))[:_MOST_WORDS]:
        has_word = np.zeros(len(kb), bool)
        has_word[directory.words_starting(word).rows] = True
        entries = entries[has_word[entries.rows]]
    of_id, key = tables.records.rows_of([prefix.strip()]), keys_of([prefix])
    whole = np.concatenate([of_id[of_id >= 0], tables.names.find(key)[1], tables.synonyms.find(key)[1]])
    weights = np.full(len(whole), STARTS_NAME + _WHOLE, np.float32)
    return np.concatenate([whole, entries.rows]), np.concatenate([weights, entries.counts])


def _highest(scores: Array, count: int) -> Array:
    places = np.argpartition(-scores, count)[:count] if len(scores) > count else np.arange(len(scores))
    return np.asarray(places[np.lexsort((places, -scores[places]))])


def _fit(entity: Entity, prefix: str, typed: list[str]) -> float:
    """0 if no one name has all the words."""
    fits = [
        _fit_of_name(name, typed, STARTS_NAME, IN_NAME)
        for name in {entity.name, split_qualifier(entity.name)[0]}
    ]
    if entity.id == prefix.strip():
        fits.append(STARTS_NAME + _WHOLE)
    if max(fits) < STARTS_NAME:
        fits += [_fit_of_name(alias, typed, STARTS_ALIAS, IN_ALIAS) for alias in searched_aliases(entity)]
    return max(fits) and max(fits) + 0.1 / len(entity.name)


def _fit_of_name(name: str, typed: list[str], of_start: float, of_words: float) -> float:
    words = folded_words(name)
    letters, start = "".join(words), "".join(typed)
    if letters.startswith(start):
        return of_start + _WHOLE * (letters == start)
    for part in sorted(typed, key=len, reverse=True):
        if (word := next((word for word in words if word.startswith(part)), None)) is None:
            return 0
        words.remove(word)
    return of_words
