"""What the second ranking pass knows: how each good candidate fits the other mentions' likely answers."""

from dataclasses import dataclass

import numpy as np

from nerlink.arrays import Array, expand_ranges
from nerlink.kb.store import KnowledgeBase
from nerlink.linking.features import below_best, stack_features
from nerlink.linking.passages import Passage
from nerlink.model.model import Model
from nerlink.model.tokens import NAME

COHERENCE_COUNT = 31
_LEAST_BELIEF = 0.06
# Two first names alone each look like NIL, so their best candidates must be heard even then.
_HEARD_OF_NIL = 0.5
# A word in more of the answers' descriptions tells little, and its pairs would cost much.
_MOST_SHARERS = 24
_TINY = np.float32(1e-6)


@dataclass(frozen=True)
class Shortlist:
    """The first pass's best candidates, best first. Arrays of mentions by places."""

    columns: Array
    """Their places among all the candidates."""
    present: Array
    rows: Array
    probabilities: Array
    nil_probabilities: Array


@dataclass(frozen=True)
class FirstAnswers:
    """For each mention of a document; filled in passage by passage. The last slot stands for no mention."""

    rows: Array
    probabilities: Array
    nil_probabilities: Array

    @classmethod
    def empty(cls, mention_count: int) -> "FirstAnswers":
        size = mention_count + 1
        return cls(np.full(size, -1), np.zeros(size, np.float32), np.zeros(size, np.float32))

    def record(self, passage: Passage, shortlist: Shortlist) -> None:
        self.rows[passage.rows] = shortlist.rows[:, 0]
        self.probabilities[passage.rows] = shortlist.probabilities[:, 0]
        self.nil_probabilities[passage.rows] = shortlist.nil_probabilities


def coherence_features(
    passage: Passage, shortlist: Shortlist, answers: FirstAnswers, kb: KnowledgeBase, model: Model
) -> Array:
    """Mentions by places by `COHERENCE_COUNT`."""
    likely, beliefs = _likely_answers(shortlist)
    same_name = passage.core_keys[:, None] == passage.core_keys
    numbers = np.arange(len(passage), dtype=np.float32)
    steps = np.abs(numbers[:, None] - numbers)
    repeats = (same_name & (steps > 0)).astype(np.float32)
    repeat_counts = repeats.sum(axis=1)
    repeats /= repeat_counts[:, None] + _TINY
    # A repeated name has one vote in all, and none on itself.
    votes = (~same_name / (repeat_counts + 1)) @ beliefs
    near_votes = (~same_name * np.exp(-steps / 2)) @ beliefs
    strongest = np.minimum(votes, 1)
    shares = np.stack(
        [each / (each.sum(axis=1, keepdims=True) + 0.3) for each in (votes, near_votes)], axis=-1
    )

    is_same = shortlist.rows[..., None] == likely
    ties = _ties(passage, shortlist.rows, likely, kb, model)
    on_average, nearby = np.moveaxis(ties @ shares, -1, 0)
    at_most = (ties * strongest[:, None]).max(axis=-1, initial=0)
    chosen = is_same.astype(np.float32) @ np.stack([strongest, repeats @ beliefs], axis=-1)
    return stack_features(
        [
            chosen[..., 0],
            chosen[..., 1],
            repeats @ shortlist.nil_probabilities,
            np.log1p(repeat_counts) / 2,
            (shortlist.rows == answers.rows[passage.fuller, None])
            * answers.probabilities[passage.fuller, None],
            answers.nil_probabilities[passage.fuller],
            np.log1p(votes.sum(axis=1)) / 3,
            np.minimum(steps, 1) @ shortlist.nil_probabilities / len(passage),
            *(2 * on_average),
            *(2 * nearby),
            *at_most,
            4 * below_best(on_average[0], shortlist.present),
            4 * below_best(nearby[0], shortlist.present),
        ],
        shortlist.present,
    )


def _likely_answers(shortlist: Shortlist) -> tuple[Array, Array]:
    """The entities that some mention may well mean; and by mention and entity, how much it is believed."""
    nil = shortlist.nil_probabilities[:, None]
    believed = shortlist.probabilities * (1 + _HEARD_OF_NIL * nil / (1.05 - nil))
    cells = np.nonzero((believed > _LEAST_BELIEF) & shortlist.present)
    likely, columns = np.unique(shortlist.rows[cells], return_inverse=True)
    beliefs = np.zeros((len(nil), len(likely)), np.float32)
    beliefs[cells[0], columns] = believed[cells]
    return likely, beliefs


def _ties(passage: Passage, rows: Array, likely: Array, kb: KnowledgeBase, model: Model) -> Array:
    """Seven ways in which a candidate may be tied to a likely answer, by mention, place and answer."""
    ours, theirs, split = kb.vectors[rows.ravel()], kb.vectors[likely], model.settings.name_dim
    ties = np.empty((7, rows.size, len(likely)), np.float32)
    ties[0] = ours[:, split:] @ theirs[:, split:].T
    ties[1] = ours[:, :split] @ theirs[:, :split].T
    ties[2] = kb.classes.numbers[rows.reshape(-1, 1)] == kb.classes.numbers[likely]
    ties[2] *= model.settings.ranks_by_class
    ties[3:] = _shared_words(
        passage, kb.catalogue.tokens[rows], kb.catalogue.tokens[likely], model.token_weights
    )
    return ties.reshape(len(ties), *rows.shape, len(likely))


def _shared_words(passage: Passage, ours: Array, theirs: Array, token_weights: Array) -> Array:
    """Words in both names ("cricket team"), in a name and the other's description, or in both descriptions.

    A description that names another entity stands in for the link graph, which a KB need not have.
    """
    ours = ours.copy()
    for column in range(np.count_nonzero(passage.name_tokens.any(axis=0))):
        ours[ours == passage.name_tokens[:, column, None, None]] = 0
    if len(theirs) > _MOST_SHARERS:
        described = theirs[:, NAME.stop :]
        is_boilerplate = np.bincount(described.ravel())[described] > _MOST_SHARERS
        theirs = np.concatenate([theirs[:, NAME], np.where(is_boilerplate, 0, described)], axis=1)
    ours = ours.reshape(-1, ours.shape[-1])
    candidates, our_columns = np.nonzero(ours)
    answers, their_columns = np.nonzero(theirs)
    our_words, their_words = ours[candidates, our_columns], theirs[answers, their_columns]
    order = np.argsort(their_words)
    their_words = their_words[order]
    pairs = len(ours) * len(theirs)
    our_cells = candidates * len(theirs) + 2 * pairs * (our_columns >= NAME.stop)
    their_cells = (answers + pairs * (their_columns >= NAME.stop))[order]
    hits, places = expand_ranges(
        their_words.searchsorted(our_words), their_words.searchsorted(our_words, "right")
    )
    shared = np.bincount(
        our_cells[hits] + their_cells[places], token_weights[our_words][hits] ** 2, 4 * pairs
    )
    sums = shared.astype(np.float32).reshape(4, len(ours), len(theirs))
    # Of a name, the share that is found matters.
    sums[1] /= (token_weights[ours[:, NAME]] ** 2).sum(axis=1, keepdims=True) + 0.1
    sums[2] /= (token_weights[theirs[:, NAME]] ** 2).sum(axis=1) + 0.1
    return np.sqrt(sums)
