"""What the ranker knows of each candidate, from its own mention and the words of the text.

No feature says whether an entity has a description: in a benchmark KB that gives the answer away.
"""

import numpy as np

from nerlink.arrays import Array, expand_ranges
from nerlink.kb.store import BASE_KEY, CORE_KEY, FULL_KEY, INITIALS_KEY, KnowledgeBase
from nerlink.linking.candidates import COUNTED, FULLER_COUNTED, LABELLED, SYNONYM, Candidates
from nerlink.linking.passages import FULLER_ENDS_SO, FULLER_HAS_INITIALS, FULLER_STARTS_SO, Passage
from nerlink.model.model import Model
from nerlink.model.tokens import KEYWORDS, NAME, QUALIFIER

FEATURE_COUNT = 58
FEATURE_GROUPS = {
    "prior": slice(0, 13),
    "name": slice(13, 25),
    "vector": slice(25, 31),
    "description": slice(31, 40),
    "class": slice(40, 49),
}
"""The rest are the same for all of a mention's candidates."""
_NEAR_TOKENS = 12
_TINY = np.float32(1e-6)


def candidate_features(passage: Passage, candidates: Candidates, kb: KnowledgeBase, model: Model) -> Array:
    """Mentions by candidates by `FEATURE_COUNT`."""
    tokens = kb.catalogue.tokens[candidates.rows].astype(np.intp)
    return stack_features(
        [
            *_counts(candidates, kb),
            *_names(passage, candidates, kb, tokens, model),
            *_similarities(passage, candidates, model),
            *_words_in_text(passage, tokens, model.token_weights),
            *_class_fit(passage, candidates, kb, model),
            *_mention(passage, model.token_weights),
        ],
        candidates.present,
    )


def stack_features(columns: list[Array], present: Array) -> Array:
    """A column may hold one value for each mention."""
    features = np.empty((len(columns), *present.shape), np.float32)
    for target, column in zip(features, columns, strict=True):
        target[...] = column[:, None] if column.ndim == 1 else column
    features *= present
    return np.ascontiguousarray(features.transpose(1, 2, 0))


def below_best(values: Array, present: Array) -> Array:
    best: Array = values.max(axis=1, keepdims=True, where=present, initial=-10)
    return np.asarray(values - best)


def _counts(candidates: Candidates, kb: KnowledgeBase) -> list[Array]:
    columns = []
    for kind in (COUNTED, LABELLED, FULLER_COUNTED):
        counts, total = candidates.evidence[..., kind], candidates.evidence_totals[:, kind]
        columns += [counts / (total[:, None] + _TINY), np.log1p(counts) / 4, np.log1p(total) / 4]
    for priors in (kb.catalogue.counted, kb.catalogue.labelled):
        in_use = candidates.uses_priors and len(priors.aliases) > 0
        columns += [np.log1p(priors.totals[candidates.rows]) / 4 * in_use, np.array([in_use])]
    return columns


def _names(
    passage: Passage, candidates: Candidates, kb: KnowledgeBase, tokens: Array, model: Model
) -> list[Array]:
    keys = kb.catalogue.name_keys[candidates.rows]
    same_core = keys[..., CORE_KEY] == passage.core_keys[:, None]
    same_base = keys[..., BASE_KEY] == passage.keys[:, None]
    same_full = keys[..., FULL_KEY] == passage.keys[:, None]

    theirs, ours = kb.catalogue.spellings[candidates.rows], passage.spellings[:, None]
    shared = np.bitwise_count(theirs & ours).sum(axis=-1, dtype=np.float32)
    spelling_kept = shared / (np.bitwise_count(ours).sum(axis=-1) + _TINY)
    spelling_covered = shared / (np.bitwise_count(theirs).sum(axis=-1) + _TINY)

    name, mention = tokens[..., NAME], passage.name_tokens
    in_mention = np.zeros(name.shape, bool)
    kept = np.zeros(name.shape[:2], np.float32)
    mention_weights = model.token_weights[mention]
    for column in range(np.count_nonzero(mention.any(axis=0))):
        equal = name == mention[:, column, None, None]
        in_mention |= equal
        kept += equal.any(axis=-1) * mention_weights[:, column, None]
    name_weights = model.token_weights[name]
    last_of_name = np.take_along_axis(name, np.count_nonzero(name, axis=-1)[..., None] - 1, axis=-1)[..., 0]
    last_of_mention = mention[np.arange(len(mention)), np.count_nonzero(mention, axis=-1) - 1]

    agreement = [
        same_full,
        same_base,
        same_core,
        spelling_kept,
        spelling_covered,
        kept / (mention_weights.sum(axis=1, keepdims=True) + _TINY),
        (name_weights * in_mention).sum(axis=-1) / (name_weights.sum(axis=-1) + _TINY),
        name[..., 0] == mention[:, :1],
        last_of_name == last_of_mention[:, None],
    ]
    # A synonym that the KB lists is as good as the name itself.
    is_synonym = candidates.evidence[..., SYNONYM] > 0
    namesakes = ((same_core | same_full | is_synonym) & candidates.present).sum(axis=1)
    return [
        *(np.maximum(column, is_synonym) for column in agreement),
        keys[..., INITIALS_KEY] == passage.keys[:, None],
        keys[..., CORE_KEY] == passage.fuller_core_keys[:, None],
        np.log1p(namesakes) / 2,
    ]


def _similarities(passage: Passage, candidates: Candidates, model: Model) -> list[Array]:
    split = model.settings.name_dim
    name_share = np.linalg.norm(passage.vectors[:, :split], axis=1, keepdims=True)
    context_share = np.linalg.norm(passage.vectors[:, split:], axis=1, keepdims=True)
    by_name = candidates.products[..., 0] / (name_share + _TINY)
    by_name = np.maximum(by_name, candidates.evidence[..., SYNONYM] > 0)
    by_context = candidates.products[..., 1] / (context_share + _TINY)
    whole = name_share * by_name + context_share * by_context
    gap = below_best(whole, candidates.present)
    odds = np.exp(model.settings.similarity_scale * np.minimum(gap, 0)) * candidates.present
    return [
        by_name,
        2 * by_context,
        2 * whole,
        4 * gap,
        odds,
        odds / (odds.sum(axis=1, keepdims=True) + _TINY),
    ]


def _words_in_text(passage: Passage, tokens: Array, token_weights: Array) -> list[Array]:
    """How many of the entity's words, other than the mention's own, stand in the text or near the mention."""
    vocabulary, text = np.unique(passage.text_tokens, return_inverse=True)
    slots = np.full(len(token_weights), len(vocabulary))
    slots[vocabulary] = np.arange(len(vocabulary))
    mentions = np.arange(len(passage))

    # 1 for a token of the passage, 2 for one near the mention, 0 for the mention's own and the absent.
    closeness = np.ones((len(passage), len(vocabulary) + 1), np.int8)
    starts = np.maximum(passage.token_starts - _NEAR_TOKENS, 0)
    owners, positions = expand_ranges(starts, np.minimum(passage.token_stops + _NEAR_TOKENS, len(text)))
    closeness[owners, text[positions]] = 2
    closeness[mentions[:, None], slots[passage.name_tokens]] = 0
    closeness[:, -1] = 0

    found = closeness[mentions[:, None, None], slots[tokens]]
    weights = token_weights[tokens]
    in_text, near = weights * (found > 0), weights * (found > 1)
    qualifier_weight = weights[..., QUALIFIER].sum(axis=-1)
    return [
        qualifier_weight > 0,
        np.log1p(weights[..., NAME].sum(axis=-1)),
        in_text[..., NAME].sum(axis=-1),
        near[..., NAME].sum(axis=-1),
        in_text[..., QUALIFIER].sum(axis=-1) / (qualifier_weight + _TINY),
        near[..., QUALIFIER].sum(axis=-1) / (qualifier_weight + _TINY),
        np.log1p(in_text[..., KEYWORDS].sum(axis=-1)),
        np.log1p(near[..., KEYWORDS].sum(axis=-1)),
        np.array([np.log1p(len(vocabulary)) / 5]),
    ]


def _class_fit(passage: Passage, candidates: Candidates, kb: KnowledgeBase, model: Model) -> list[Array]:
    classes = kb.classes.numbers[candidates.rows]
    probabilities = passage.class_probabilities
    fit = np.take_along_axis(probabilities, classes.astype(np.intp), axis=1)
    columns = [fit, np.log(fit + 1e-4) / 5, passage.fuller_class_fit]
    # The first classes of a set are its common ones, and names of each are shortened in their own way.
    for number in range(3):
        columns += [classes == number, probabilities[:, number : number + 1].sum(axis=1)]
    return [column * model.settings.ranks_by_class for column in columns]


def _mention(passage: Passage, token_weights: Array) -> list[Array]:
    return [
        passage.word_counts == 1,
        np.log1p(passage.word_counts),
        passage.is_upper,
        passage.is_lower,
        token_weights[passage.name_tokens].max(axis=1),
        np.count_nonzero(passage.name_tokens, axis=1) / np.maximum(passage.word_counts, 1) / 2,
        *(passage.fuller_kinds == kind for kind in (FULLER_STARTS_SO, FULLER_ENDS_SO, FULLER_HAS_INITIALS)),
    ]
