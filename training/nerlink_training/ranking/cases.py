"""The choices that the ranker learns from: labelled texts, taken through the pipeline as in serving.

On its own training documents the encoder is nearly always right, and a ranker fitted there would trust it too
much, so the texts should be new to it. Each is seen under several views, so that one ranker serves every KB.
"""

import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from nerlink.arrays import Array, bounds_of
from nerlink.kb.candidate_sets import CandidateSet
from nerlink.kb.labels import labelled_priors
from nerlink.kb.store import KnowledgeBase
from nerlink.model.model import Model
from nerlink.model.settings import RankerColumns
from nerlink.pipeline.describe import CONTEXT_COLUMNS, describe
from nerlink.pipeline.group import Group, groups_of
from nerlink.pipeline.propose import TAGGER, propose, span_keys
from nerlink.pipeline.read import Mentions, read
from nerlink.pipeline.retrieve import retrieve
from nerlink.pipeline.score import RankerInputs
from nerlink.pipeline.setting import Setting
from nerlink.pipeline.texts import Texts
from nerlink_training.config import Section, Share, Variety
from nerlink_training.dev import Reading, read_examples
from nerlink_training.examples import NIL, UNLINKED, Example
from nerlink_training.variation import excerpts, misspelt, varied

NO_LINKS = "the ranker needs links to the KB's entities in the held-out and the dev documents"
_BATCH_CHARS = 5000


class Plan(Section):
    """How a corpus is shown to the ranker."""

    views: int = 1
    given: Share = 0.35
    """The share of views in which the labelled spans are given."""
    hide_gold: Share = 0.08
    """The share of gold entities taken out of the KB, so that NIL is right."""
    hide_given: Share = 0.1
    """As many more where the spans are given."""
    no_aliases: Share = 0.15
    no_labels: Share = 0.25
    misspelt: Share = 0.02
    excerpts: int = 1
    """How many of a text's sentences are also shown alone."""
    weight: float = 1.0


@dataclass(frozen=True)
class LabelledGroup:
    group: Group
    """Without its texts."""
    inputs: RankerInputs
    """In float16."""
    rows: Array
    gold: Array
    """For each mention, a row, `NIL` or `UNLINKED`."""


@dataclass(frozen=True)
class Case:
    """A few texts under one view."""

    kb: Callable[[], KnowledgeBase] | None
    """It gives the KB, since hundreds cannot be open at once. None while the case is stored."""
    columns: RankerColumns
    groups: list[LabelledGroup]
    is_given: bool
    link_count: int
    """Those that no proposal has are among them."""
    weight: float = 1.0
    nil_weight: float = 1.0
    source: str = ""


def has_links(cases: Sequence[Case]) -> bool:
    return any(case.link_count for case in cases)


def varied_examples(
    examples: Sequence[Example], model: Model, variety: Variety, plan: Plan, generator: np.random.Generator
) -> list[Example]:
    sentences = [each for example in examples for each in excerpts(example, plan.excerpts, generator)]
    return [
        misspelt(varied(each, model, variety, generator), plan.misspelt, generator)
        for each in [*examples, *sentences]
    ]


def cases_of(
    model: Model, kb: KnowledgeBase, examples: Sequence[Example], plan: Plan, generator: np.random.Generator
) -> Iterator[Case]:
    # A text's few links must not share their fate with those of a hundred short texts.
    batches = np.cumsum([len(example.text) + 200 for example in examples]) // _BATCH_CHARS
    for _, members in itertools.groupby(range(len(examples)), batches.__getitem__):
        yield from views_of(
            model, kb, read_examples(model, [examples[each] for each in members]), plan, generator
        )


def views_of(
    model: Model, kb: KnowledgeBase, readings: Sequence[Reading], plan: Plan, generator: np.random.Generator
) -> Iterator[Case]:
    rows = np.concatenate([reading.example.rows for reading in readings])
    gold = np.unique(rows[rows >= 0])
    for _ in range(plan.views):
        is_given = generator.random() < plan.given or not model.settings.finds_mentions
        allowed = np.ones(len(kb), bool)
        allowed[gold[generator.random(len(gold)) < plan.hide_gold + plan.hide_given * is_given]] = False
        draw, seen = generator.random(), kb
        options = replace(model.settings.defaults, candidates="none" if draw < plan.no_aliases else "all")
        if draw > 1 - plan.no_aliases / 6:
            options = replace(options, candidates="aliases")
        if len(kb.tables.labelled.aliases) and generator.random() < plan.no_labels:
            seen = replace(kb, tables=replace(kb.tables, labelled=labelled_priors({}, kb.tables.records)))
        if case := _case(Setting(model, seen, options, CandidateSet(allowed=allowed)), readings, is_given):
            yield replace(
                case, kb=lambda: kb, weight=plan.weight, link_count=int(allowed[rows[rows >= 0]].sum())
            )


def _case(setting: Setting, readings: Sequence[Reading], is_given: bool) -> Case | None:
    examples = [reading.example for reading in readings]
    texts = Texts([each.text for each in readings], [each.spans if is_given else None for each in examples])
    if not len(proposals := propose(setting, texts)):
        return None
    mentions = read(setting.model, texts, proposals)
    gold, groups, columns = _gold(texts, mentions, examples), [], setting.model.settings.ranker
    assert columns and setting.outside.allowed is not None
    gold = np.where((gold >= 0) & ~setting.outside.allowed[gold.clip(0)], NIL, gold)
    for group in groups_of(texts, mentions):
        candidates = retrieve(setting, group)
        features = describe(setting, group, candidates)
        if not columns.of_pairs:  # a new ranker reads all there is
            columns = RankerColumns(
                of_mentions=features.of_mentions.names,
                of_pairs=features.of_pairs.names,
                of_context=CONTEXT_COLUMNS,
            )
        inputs = RankerInputs.of(columns, features, candidates.pairs.owners)
        inputs = replace(
            inputs, mentions=inputs.mentions.astype(np.float16), pairs=inputs.pairs.astype(np.float16)
        )
        slim = Group(Texts([], []), replace(group.mentions, vectors=np.empty((len(group), 0))), group.first)
        groups.append(
            LabelledGroup(slim, inputs, candidates.pairs.rows, gold[group.first : group.first + len(group)])
        )
    return Case(None, columns, groups, is_given, 0)


def _gold(texts: Texts, mentions: Mentions, examples: Sequence[Example]) -> Array:
    """A span with other bounds than a label's is no link, nor is one where no name can be unmarked."""
    is_unsure, is_labelled, exact = np.zeros(texts.offsets[-1], bool), np.zeros(texts.offsets[-1], bool), {}
    for example, offset in zip(examples, texts.offsets.tolist(), strict=False):
        for start, end in example.unsure:
            is_unsure[offset + start : offset + end] = True
        for (start, end), row in zip(example.spans, example.rows.tolist(), strict=True):
            (is_unsure if row == UNLINKED else is_labelled)[offset + start : offset + end] = True
            exact[int(span_keys(offset + start, offset + end))] = row

    def touches(marks: Array) -> Array:
        sums = bounds_of(marks)
        return np.asarray(sums[mentions.ends] > sums[mentions.starts])

    # Where only some names are marked, their bounds follow no rule, and the tagger's may be as good.
    is_loose = np.array([not example.is_fully_marked for example in examples])[mentions.documents]
    is_open = np.where(touches(is_labelled), is_loose & (mentions.found_by & TAGGER > 0), touches(is_unsure))
    keys = span_keys(mentions.starts, mentions.ends).tolist()
    return np.array(
        [exact.get(key, UNLINKED if each else NIL) for key, each in zip(keys, is_open, strict=True)]
    )
