"""The systems to compare."""

from dataclasses import dataclass, field, replace

from nerlink.options import LinkOptions


@dataclass(frozen=True)
class Heads:
    """What is switched on while the mention head and the entity encoder learn."""

    representation: bool = False
    negative_sampling: bool = False
    candidate_filter: bool = False
    four_classes: bool = False


@dataclass(frozen=True)
class Row:
    label: str
    heads: Heads = Heads()
    ranker_features: bool = False
    class_filter: bool = False
    decoding: LinkOptions = field(default_factory=LinkOptions)
    four_classes: bool = False
    separate_classifier: bool = False


def _soft(threshold: float = 0.5, top_k: int = 3) -> LinkOptions:
    return LinkOptions(class_decoding="soft", class_threshold=threshold, class_top_k=top_k)


_R, _NS = Heads(representation=True), Heads(negative_sampling=True)
_R_NS = Heads(representation=True, negative_sampling=True)

# Rows that share trained weights stand together, so that each set is trained once.
ROWS = (
    Row("baseline"),
    Row("CD", decoding=_soft()),
    Row("CD, hard", decoding=LinkOptions(class_decoding="hard")),
    Row("CD, top 3 only", decoding=_soft(threshold=1)),
    *(
        Row(f"threshold {threshold}, k {top_k}", decoding=_soft(threshold, top_k))
        for threshold in (0, 0.5, 0.8, 0.9, 0.99)
        for top_k in (2, 3, 4, 5)
    ),
    Row("CG", class_filter=True),
    Row("CD, 4 classes", decoding=_soft(), four_classes=True),
    Row("CG, 4 classes", class_filter=True, four_classes=True),
    Row("CD, separate classifier", decoding=_soft(), separate_classifier=True),
    Row("RF", ranker_features=True),
    Row("R + NS", _R_NS),
    Row("R + NS + CD", _R_NS, decoding=_soft()),
    Row("R + NS + RF", _R_NS, ranker_features=True),
    Row("R + NS + RF + CD", _R_NS, ranker_features=True, decoding=_soft()),
    Row("R", _R),
    Row("R + CD", _R, decoding=_soft()),
    Row("NS", _NS),
    Row("NS + CD", _NS, decoding=_soft()),
    Row("NS + CG", replace(_NS, candidate_filter=True), class_filter=True),
    Row("R, 4 classes", replace(_R, four_classes=True), four_classes=True),
    Row("NS, 4 classes", replace(_NS, four_classes=True), four_classes=True),
)
