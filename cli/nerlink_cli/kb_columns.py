"""The --column flags of nerlink kb build and update, joined with what the KB remembers."""

import contextlib
import sys
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from nerlink.entities import Entity, read_entities
from nerlink.errors import InputError
from nerlink.formats.columns import COLUMN_HINT, IGNORE, SHOW, Columns, parse_columns
from nerlink.formats.files import field_name, listed
from nerlink.formats.table_files import TableFile
from nerlink.kb.settings import KbSettings


@dataclass(frozen=True)
class ColumnChoice:
    flags: Sequence[str]
    remembered: Columns
    known: Iterable[str] | None
    """The headings of the KB's attributes."""

    @property
    def columns(self) -> dict[str, list[str]]:
        return parse_columns(self.flags, self.remembered)

    def read(self, path: TableFile) -> Iterator[Entity]:
        hint = COLUMN_HINT
        if flags := [f"{use}={heading}" for use, each in self.remembered.items() for heading in each]:
            hint += f"; the KB remembers {listed(flags)}, and --column FIELD= forgets one"
        may_lack = [*self.remembered.get(IGNORE, ()), *self.remembered.get(SHOW, ()), *(self.known or ())]
        return read_entities(
            path, self.columns, check_ids=False, may_lack=may_lack, hint=hint, known=self.known
        )

    def fitted_to(self, path: TableFile) -> "ColumnChoice":
        """For a build: a file with other headings is read without those that fed the KB's fields."""
        chosen = {use: each for use, each in self.remembered.items() if use in (IGNORE, SHOW)}
        plain = ColumnChoice(self.flags, chosen, self.known)
        # A pipe can be read only once.
        if chosen != self.remembered and path.path.is_file() and not self._fits(path) and plain._fits(path):
            return plain
        return self

    def _fits(self, path: TableFile) -> bool:
        with contextlib.suppress(InputError):
            return bool(next(self.read(path)))
        return False

    def warn_of_unignored(self) -> None:
        still_ignored = set(map(field_name, self.columns.get(IGNORE, [])))
        if taken := [h for h in self.remembered.get(IGNORE, ()) if field_name(h) not in still_ignored]:
            print(f"nerlink: this did not ignore {listed(taken)}, which was ignored before", file=sys.stderr)


def print_shown(settings: KbSettings, headings: Iterable[str]) -> None:
    shown, hidden = ([h for h in sorted(headings) if settings.shows(h) == wanted] for wanted in (True, False))
    if shown or hidden:
        print(f"columns shown to callers: {listed(shown, len(shown)) or 'none'}")
    if hidden:
        print(f"columns hidden, unless --column show=HEADING names them: {listed(hidden)}")
