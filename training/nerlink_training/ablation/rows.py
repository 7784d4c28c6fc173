"""The systems to compare: two linkers, each under every rule."""

from dataclasses import dataclass, field

from nerlink.options import LinkOptions

BASELINE, WITH_CLASSES = "baseline", "R + NS"
BY_FREQUENCY = "most frequent candidate"


@dataclass(frozen=True)
class Row:
    linker: str
    rule: str = ""
    options: LinkOptions = field(default_factory=LinkOptions)
    knows_gold_class: bool = False
    trusts_guesses: bool = True
    """As in the paper, each entity has a class. A KB by itself lets those of a doubtful class pass."""

    @property
    def label(self) -> str:
        if not self.rule:
            return self.linker
        return self.rule if self.linker == BASELINE else f"{self.linker} + {self.rule}"


ROWS = tuple(
    row
    for linker in (BASELINE, WITH_CLASSES)
    for row in (
        Row(linker),
        Row(linker, "CG", LinkOptions(class_filter=True)),
        Row(linker, "CD", LinkOptions(class_decoding="soft")),
        Row(linker, "CD, hard", LinkOptions(class_decoding="hard")),
        Row(linker, "CD, sure classes", LinkOptions(class_decoding="soft"), trusts_guesses=False),
        Row(linker, "CD, gold class", LinkOptions(class_decoding="hard"), knows_gold_class=True),
    )
)
