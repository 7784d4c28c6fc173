"""What all the texts of a batch are linked with."""

import functools
from dataclasses import dataclass, field

import numpy as np

from nerlink.arrays import Array
from nerlink.kb.candidate_sets import CandidateSet
from nerlink.kb.store import KnowledgeBase
from nerlink.kernels import Struct
from nerlink.model.model import Model
from nerlink.options import LinkOptions
from nerlink.storage.postings import Postings
from nerlink.text.english import VARIANT_WORDS
from nerlink.text.words import Words

_NO_TABLE = Struct("Postings", Postings.empty())


@dataclass(frozen=True)
class Setting:
    model: Model
    kb: KnowledgeBase
    options: LinkOptions
    outside: CandidateSet = field(default_factory=CandidateSet)

    @property
    def uses_aliases(self) -> bool:
        """And with them counts and popularity."""
        return self.options.candidates != "none"

    @property
    def keeps_to_tables(self) -> bool:
        """Whether only whole names and aliases are looked up."""
        return self.options.candidates == "aliases" or self.outside.table is not None

    @functools.cached_property
    def struct(self) -> Struct:
        model, outside = self.model, self.outside
        narrowed = None if outside.index is None else outside.allowed
        return Struct(
            "Setting",
            model.settings,
            kb=self.kb.struct,
            uses_aliases=self.uses_aliases,
            keeps_to_tables=self.keeps_to_tables,
            cuts_by_vectors=model.reader.embeds_cheaply or not self.keeps_to_tables,
            drops_outsiders=bool(model.settings.ranker) and not self.keeps_to_tables,
            has_outside_table=outside.table is not None,
            outside_table=_NO_TABLE if outside.table is None else outside.table,
            allowed=outside.allowed,
            searched_entities=len(self.kb) if narrowed is None else np.count_nonzero(narrowed),
            token_weights=model.token_weights,
            variant_count=len(_variant_stems()),
            variant_stems=_variant_stems(),
        )


@functools.cache
def _variant_stems() -> Array:
    return Words.of([VARIANT_WORDS]).stems
