"""NER4EL's rules at linking time: candidate filtering (CG) and constrained decoding (CD).

Neither may lose a right answer to a missing class. So an entity whose class is unsure
always passes, and a rule is lifted for a mention when it would leave no candidate that
matches by name: vector search always finds something of the predicted class.
"""

import numpy as np

from nerlink.arrays import Array
from nerlink.kb.store import EntityClasses
from nerlink.kernels import Struct, run
from nerlink.options import LinkOptions


def allowed_classes(class_probabilities: Array, options: LinkOptions) -> Array:
    """For each mention and class: the top class where it is sure, and else the top few."""
    ranks = np.argsort(np.argsort(-class_probabilities, axis=1, kind="stable"), axis=1)
    threshold = 0 if options.class_decoding == "hard" else options.class_threshold or 0
    is_sure = class_probabilities.max(axis=1) > threshold
    allowed: Array = ranks < np.where(is_sure, 1, options.class_top_k or 1)[:, None]
    return allowed


def passes_class_rule(
    owners: Array, rows: Array, matches_name: Array, allowed: Array, classes: EntityClasses
) -> Array:
    """Whether each (mention, entity) pair stays. They are sorted by mention."""
    stays, struct = np.empty(len(rows), bool), Struct("EntityClasses", classes)
    run("apply_class_rule", struct, allowed.shape[1], allowed, len(rows), owners, rows, matches_name, stays)
    return stays
