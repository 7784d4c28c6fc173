"""What a KB remembers of how it was built, so that an update needs no flags."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from nerlink.formats.columns import ALL, SHOW
from nerlink.formats.files import field_name


@dataclass(frozen=True)
class KbSettings:
    columns: dict[str, list[str]] = field(default_factory=dict)
    """The headings that feed each field, where they are not its own name; and those to `show` or `ignore`."""
    url_prefix: str = ""

    def shows(self, heading: str) -> bool:
        """Whether callers get this attribute."""
        return ALL in self._shown or field_name(heading) in self._shown

    def shown_of(self, attributes: Mapping[str, str]) -> dict[str, str]:
        return {heading: text for heading, text in attributes.items() if self.shows(heading)}

    @cached_property
    def _shown(self) -> frozenset[str]:
        return frozenset(map(field_name, self.columns.get(SHOW, ())))


def settings_of(columns: Mapping[str, Sequence[str]], url_prefix: str) -> KbSettings:
    listed = {use: [each] if isinstance(each, str) else list(each) for use, each in columns.items() if each}
    return KbSettings(listed, url_prefix)
