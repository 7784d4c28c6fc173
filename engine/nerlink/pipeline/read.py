"""Reads the proposed spans as mentions: their vectors and classes, their fuller names, and their passages."""

import functools
import re
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from nerlink.arrays import Array, stacked_tables
from nerlink.kernels import Struct, lib, run
from nerlink.model.model import Model
from nerlink.model.pooling import TokenSpans
from nerlink.pipeline.propose import GIVEN, TAGGER, Proposals
from nerlink.pipeline.texts import Texts
from nerlink.text.words import Words

_READ_AT_ONCE, _MOST_CHARS = 1024, 512
_WORD_BREAK = re.compile(r"_+|(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])")


@dataclass(frozen=True)
class Mentions:
    """A row for each proposal. Offsets and ranges are the batch's."""

    starts: Array
    ends: Array
    found_by: Array
    documents: Array
    passages: Array
    surfaces: Array
    """The text that each is read as."""
    token_first: Array
    token_stop: Array
    word_first: Array
    word_stop: Array
    name_tokens: Array
    vectors: Array
    class_probabilities: Array
    fuller: Array
    """The mention that may spell this one out ("Angela Merkel" for "Merkel"), or -1."""
    fuller_kinds: Array
    fuller_keys: Array
    fuller_core_keys: Array
    fuller_class_fit: Array

    def __len__(self) -> int:
        return len(self.starts)

    @functools.cached_property
    def struct(self) -> Struct:
        return Struct("Mentions", self)

    @functools.cached_property
    def are_names(self) -> Array:
        """Those that are answered even with no entity, and make up a text's context."""
        return np.asarray(self.found_by & (GIVEN | TAGGER) > 0)


def token_spans(texts: Texts, starts: Array, ends: Array) -> list[TokenSpans]:
    """For each text. The spans must be in order."""
    offsets, bounds = texts.offsets.tolist(), starts.searchsorted(texts.offsets).tolist()
    return [
        TokenSpans(text, *text.tokens.covering(starts[first:stop] - offset, ends[first:stop] - offset))
        for text, offset, first, stop in zip(texts.encoded, offsets, bounds, bounds[1:], strict=False)
    ]


def read(
    model: Model,
    texts: Texts,
    proposals: Proposals,
    reading: tuple[Array, Array] | None = None,
    between_blocks: Callable[[], None] | None = None,
) -> Mentions:
    """There must be a proposal. `reading` holds the vectors and class probabilities, if they are known."""
    starts, ends, found_by = proposals.starts, proposals.ends, proposals.found_by
    documents, blocks = texts.documents_at(starts), []
    for first in range(0, len(starts), _READ_AT_ONCE):
        if between_blocks:
            between_blocks()
        rows = slice(first, first + _READ_AT_ONCE)
        known = reading and (reading[0][rows], reading[1][rows])
        blocks.append(_read_block(model, texts, starts[rows], ends[rows], proposals, known))
    own = stacked_tables(blocks)
    count, token_offsets = len(starts), texts.token_bounds[documents]
    mentions = Mentions(
        *(starts, ends, found_by, documents, np.empty(count, np.int64), own.surfaces),
        *(own.token_first + token_offsets, own.token_stop + token_offsets, *texts.words_in(starts, ends)),
        *(own.name_tokens, own.vectors, own.classes),
        *(np.empty(count, kind) for kind in (np.int64, np.int64, np.uint64, np.uint64, np.float32)),
    )
    keys = own.keys, own.core_keys, own.shortenings, np.empty_like(own.shortenings)
    run("find_fuller", mentions.struct, own.classes.shape[1], own.is_defined, *keys)
    run("cut_passages", mentions.struct)
    return mentions


@dataclass(frozen=True)
class _Block:
    """What each mention tells by itself. Its keys are those of the text as written."""

    surfaces: Array
    is_defined: Array
    token_first: Array
    token_stop: Array
    name_tokens: Array
    vectors: Array
    classes: Array
    keys: Array
    core_keys: Array
    shortenings: Array
    """The keys of its first words, its last words and its initials, or 0."""


def _read_block(
    model: Model,
    texts: Texts,
    starts: Array,
    ends: Array,
    proposals: Proposals,
    reading: tuple[Array, Array] | None,
) -> _Block:
    written, surfaces, is_defined = [], [], []
    for start, end, document in zip(
        starts.tolist(), ends.tolist(), texts.documents_at(starts).tolist(), strict=True
    ):
        written.append(text := texts.joined[start : min(end, start + _MOST_CHARS)])
        defined = proposals.long_forms[document]
        long_form = defined.get(text) or defined.get(text.removesuffix("s"))
        is_tag = text[0] in "#@" or texts.joined[start - 1 : start] in ("#", "@")
        surfaces.append(
            long_form or proposals.completed.get((start, end)) or (_spaced(text) if is_tag else text)
        )
        is_defined.append(long_form is not None)
    spans, name_tokens = token_spans(texts, starts, ends), model.tokenizer.name_rows(surfaces)
    keys, core_keys = np.empty((2, len(written)), np.uint64)
    shortenings = np.zeros((len(written), lib.SHORTENING_COUNT), np.uint64)
    run("shorten_names", Words.of(written, as_names=True).struct, len(written), keys, core_keys, shortenings)
    return _Block(
        np.array(surfaces, object),
        np.array(is_defined),
        np.concatenate([each.first for each in spans]),
        np.concatenate([each.stop for each in spans]),
        name_tokens,
        *(reading or model.reader.read_spans(spans, name_tokens)),
        keys,
        core_keys,
        shortenings,
    )


def _spaced(tag: str) -> str:
    """A hashtag or a handle, by its capitals."""
    return _WORD_BREAK.sub(" ", tag.lstrip("#@")) or tag
