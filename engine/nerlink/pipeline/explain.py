"""Says where candidates came from, and what each kind of evidence added to their scores.

The ranker is not a sum, so a kind's part is what the score loses when that evidence is made the same for
all the mention's candidates. What is left, `base`, is the score of a candidate that stands out in nothing.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from nerlink.arrays import Array
from nerlink.model.model import Model
from nerlink.pipeline.describe import verdict_columns
from nerlink.pipeline.retrieve import SOURCES
from nerlink.pipeline.score import RankerInputs, Scored, run_ranker
from nerlink.pipeline.setting import Setting
from nerlink.results import Explanation

PARTS = ("base", "prior", "name", "vector", "meaning", "description", "class", "document", "detection")


def score_parts(model: Model, scored: Scored) -> Array:
    """By pair and `PARTS`."""
    columns, inputs, shortlist = model.settings.ranker, scored.inputs, scored.shortlist
    assert columns
    parts = np.zeros((len(inputs.owners), len(PARTS)), np.float32)
    whole = _scores(model, scored, inputs, scored.context)
    for number, kind in enumerate(PARTS[1:], 1):
        # All candidates share the span, so that is held against one that nothing has found.
        mentions = inputs.mentions * ~_are_of(kind, columns.of_mentions)
        pairs = _levelled(inputs.pairs, inputs.owners, _are_of(kind, columns.of_pairs))
        context = _levelled(scored.context, shortlist.owners, _are_of(kind, columns.of_context))
        parts[:, number] = whole - _scores(
            model, scored, replace(inputs, mentions=mentions, pairs=pairs), context
        )
    parts[:, 0] = whole - parts.sum(axis=1)
    return parts


def explanation(setting: Setting, surface: str, row: int, evidence: Array, parts: Array) -> Explanation:
    from rapidfuzz import fuzz, process, utils  # here, since `nerlink link` must start at once

    entity = setting.kb.tables.records[row]
    names = [entity.name, *(entity.aliases if setting.uses_aliases else ())]
    closest = process.extractOne(surface, names, scorer=fuzz.ratio, processor=utils.default_process)
    named = {name: value for name, value in zip(PARTS, parts.tolist(), strict=True) if value}
    sources = dict.fromkeys(source for source, found in zip(SOURCES, evidence, strict=True) if found)
    return Explanation(tuple(sources), closest[0] if closest else entity.name, sum(named.values()), named)


def _scores(model: Model, scored: Scored, inputs: RankerInputs, context: Array) -> Array:
    """Both passes again, since the second reads the first's probabilities."""
    columns, shortlist = model.settings.ranker, scored.shortlist
    assert columns
    first = run_ranker(model, "ranker", inputs)
    own, nil = first.probabilities(inputs.owners)
    verdicts = verdict_columns(replace(shortlist, probabilities=own[shortlist.places]), nil)
    context = np.where(_are_of("first", columns.of_context), verdicts.select(columns.of_context), context)
    logits = first.corrected(
        shortlist, run_ranker(model, "context_ranker", inputs.shortlisted(shortlist, context))
    )
    return np.asarray(logits.of_pairs - logits.of_nil[inputs.owners])


def _are_of(kind: str, names: Sequence[str]) -> Array:
    return np.array([name.startswith(f"{kind}.") for name in names])


def _levelled(features: Array, owners: Array, columns: Array) -> Array:
    sums = np.zeros((owners.max(initial=0) + 1, np.count_nonzero(columns)), np.float32)
    np.add.at(sums, owners, features[:, columns])
    levelled = features.copy()
    levelled[:, columns] = sums[owners] / np.bincount(owners)[owners, None]
    return levelled
