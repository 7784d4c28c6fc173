"""The KBs that a linker holds, each with what was made for its version."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from nerlink.arrays import Array
from nerlink.errors import InputError, NerlinkError
from nerlink.kb.candidate_sets import CandidateSet, CandidateSetMaker
from nerlink.kb.directory import qid_key
from nerlink.kb.filters import Where, rows_where, where_filter
from nerlink.kb.folder import open_kb, stored_version
from nerlink.kb.search import search_rows
from nerlink.kb.store import KnowledgeBase
from nerlink.limits import MAX_KBS
from nerlink.model.model import Model
from nerlink.options import KB_NAME, LinkOptions
from nerlink.results import LinkedEntity

_EVERYTHING = CandidateSet()


def check_kb_names(names: Sequence[str]) -> None:
    if not 0 < len(names) <= MAX_KBS:
        raise InputError(f"a linker takes from 1 to {MAX_KBS} KBs, not {len(names)}")
    for name in names:
        if not (isinstance(name, str) and re.fullmatch(KB_NAME, name)) and list(names) != [""]:
            raise InputError(f"{name!r} cannot name a KB; use up to 64 letters, digits, - and _")


@dataclass(frozen=True)
class Knowledge:
    """Replaced as one, since candidate sets hold the rows of one version of the KB."""

    kb: KnowledgeBase
    folder: Path | None = None
    candidate_sets: Mapping[str, CandidateSet] = field(default_factory=dict)
    set_makers: Mapping[str, CandidateSetMaker | None] = field(default_factory=dict)
    _filters: dict[str, Callable[[Where], CandidateSet]] = field(default_factory=dict, init=False)

    def with_candidate_set(self, name: str, given: CandidateSet | CandidateSetMaker) -> "Knowledge":
        maker, made = (given, given(self.kb)) if callable(given) else (None, given)
        sets, makers = {**self.candidate_sets, name: made}, {**self.set_makers, name: maker}
        return replace(self, candidate_sets=sets, set_makers=makers)

    def refreshed(self, model: Model) -> "Knowledge":
        """With the folder's current version; itself, if that is the one it has."""
        if self.folder is None or stored_version(self.folder) == self.kb.version:
            return self
        if fixed := sorted(name for name, maker in self.set_makers.items() if not maker):
            raise NerlinkError(f"the candidate set {fixed[0]} fits only the KB's version {self.kb.version}")
        kb = replace(open_kb(self.folder, model), name=self.kb.name)
        sets = {name: maker(kb) for name, maker in self.set_makers.items() if maker}
        return replace(self, kb=kb, candidate_sets=sets)

    def candidate_set(self, options: LinkOptions) -> CandidateSet:
        """What `candidate_set` and `where` leave of this KB. The same options give the same object."""
        name = next((each for each in self.candidate_sets if each == options.candidate_set), "")
        chosen = self.candidate_sets.get(name, _EVERYTHING)
        if not options.where:
            return chosen
        if name not in self._filters:
            self._filters[name] = where_filter(self.kb, chosen)
        return self._filters[name](options.where)

    def entities(self, ids: Sequence[str], options: LinkOptions) -> list[LinkedEntity | None]:
        """An id comes before another entity's QID."""
        passes, found = self.test_of_rows(options), np.full(len(ids), -1)
        keys = np.array(list(map(qid_key, ids)), np.uint64)
        rows = self.kb.tables.records.rows_of(ids)
        if (rows < 0).any() or not passes(rows).all():
            owners, of_qids, _ = self.kb.whole_directory.values.find(keys, None)
            stays = passes(of_qids)
            owners, firsts = np.unique(owners[stays], return_index=True)
            found[owners] = of_qids[stays][firsts]
        found = np.where((rows >= 0) & passes(rows), rows, found)
        return [
            None if row < 0 else self.kb.linked_entity(row, options.descriptions) for row in found.tolist()
        ]

    def search(self, prefix: str, limit: int, options: LinkOptions) -> list[LinkedEntity]:
        rows = search_rows(self.kb, prefix, limit, self.test_of_rows(options))
        return [self.kb.linked_entity(row, options.descriptions) for row in rows]

    def test_of_rows(self, options: LinkOptions) -> Callable[[Array], Array]:
        """Which rows `candidate_set`, `where` and `classes` let pass."""
        kb = self.kb
        masks = [
            self.candidate_sets.get(options.candidate_set or "", _EVERYTHING).allowed,
            rows_where(kb, options.where) if options.where else None,
        ]
        wanted = np.isin(kb.class_names, [name.upper() for name in options.classes or kb.class_names])

        def passes(rows: Array) -> Array:
            stays: Array = wanted[kb.classes.numbers[rows]]
            for mask in masks:
                stays &= True if mask is None else mask[rows]
            return stays

        return passes
