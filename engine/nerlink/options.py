"""What a caller can choose for one text."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, get_args

from nerlink.errors import InputError, LimitError
from nerlink.limits import MAX_CLASSES, MAX_KBS, MAX_TOP_K, MAX_WHERE_COLUMNS, MAX_WHERE_VALUES

CandidateMode = Literal["all", "aliases", "none"]
ClassDecoding = Literal["off", "soft", "hard"]
Markup = Literal["auto", "markdown", "none"]

KB_NAME = r"\w[\w-]{0,63}"
_EXPLAINED_BY_DEFAULT = 5


@dataclass(frozen=True, kw_only=True)
class LinkOptions:
    """A field left at None takes the linker's default, and failing that the model's."""

    min_confidence: float | None = None
    """A less probable best candidate gives NIL. 0 links wherever there is a candidate."""
    top_k: int | None = None
    """How many ranked candidates to return with each mention."""
    candidates: CandidateMode | None = None
    """`aliases` keeps to the alias table and whole names; `none` uses no alias table and no prior."""
    candidate_set: str | None = None
    """The name of an outside table or a vocabulary that was added to the linker."""
    classes: tuple[str, ...] | None = None
    """Link only to entities of these classes. Other mentions come back unlinked."""
    class_filter: bool | None = None
    """NER4EL's CG: drop candidates of other classes before the list is cut."""
    class_decoding: ClassDecoding | None = None
    """NER4EL's CD: only entities of the predicted class may win."""
    class_threshold: float | None = None
    """In soft decoding, the probability above which the top class stands alone."""
    class_top_k: int | None = None
    """In soft decoding, how many classes may win when none is above the threshold."""
    explain: bool | None = None
    """Say how each mention was found, and what made each candidate's score. `top_k` 0 then means 5."""
    markup: Markup | None = None
    """`auto` reads HTML tags and escapes, `markdown` reads Markdown as well, and `none` reads neither."""
    kbs: tuple[str, ...] | None = None
    """The names of the KBs to ask, in order of precedence. By default, only the linker's first."""
    where: Mapping[str, tuple[str, ...]] | None = field(default=None, hash=False)
    """Only entities with one of these values in each of these shown columns. "" stands for no value."""
    descriptions: bool | None = None
    """Give each entity's description."""

    def __post_init__(self) -> None:
        for name in ("min_confidence", "class_threshold"):
            value = getattr(self, name)
            if value is not None and not 0 <= value <= 1:
                raise InputError(f"{name} is {value}; it must be between 0 and 1")
        for name, least, most in (("top_k", 0, MAX_TOP_K), ("class_top_k", 1, MAX_CLASSES)):
            value = getattr(self, name)
            if value is not None and value < least:
                raise InputError(f"{name} is {value}; it must be at least {least}")
            if value is not None and value > most:
                raise LimitError(f"{name} is {value}; the limit is {most:,}")
        for name, choices in (
            ("candidates", CandidateMode),
            ("class_decoding", ClassDecoding),
            ("markup", Markup),
        ):
            if getattr(self, name) not in (None, *get_args(choices)):
                raise InputError(f"{name} must be one of {', '.join(get_args(choices))}")
        if isinstance(self.classes, str):
            raise InputError("classes must be a sequence of class names, not one string")
        if self.classes is not None:
            object.__setattr__(self, "classes", classes := tuple(self.classes))
            if len(classes) > MAX_CLASSES:
                raise LimitError(f"classes has {len(classes):,} names; the limit is {MAX_CLASSES:,}")
        if self.kbs is not None:
            object.__setattr__(self, "kbs", _checked_kbs(self.kbs) or None)
        if self.where is not None:
            object.__setattr__(self, "where", _checked_where(self.where))

    @property
    def candidate_count(self) -> int:
        """How many candidates come with each mention."""
        return self.top_k or _EXPLAINED_BY_DEFAULT * bool(self.explain)

    def over(self, defaults: "LinkOptions") -> "LinkOptions":
        """These options, with `defaults` filling the fields that are None."""
        chosen = {name: value for name, value in vars(self).items() if value is not None}
        return replace(defaults, **chosen) if chosen else defaults


@dataclass(frozen=True, slots=True)
class Request:
    """An item for `Linker.link_many`, where a bare string is not enough. The fields are those of `link`."""

    text: str
    spans: Sequence[tuple[int, int]] | None = None
    options: LinkOptions | None = None
    """Over those given to `link_many`."""
    context: str = ""


def _checked_kbs(names: Iterable[str]) -> tuple[str, ...]:
    if isinstance(names, str):
        raise InputError("kbs must be a sequence of KB names, not one string")
    distinct = tuple(dict.fromkeys(names))
    if len(distinct) > MAX_KBS:
        raise LimitError(f"kbs has {len(distinct):,} names; the limit is {MAX_KBS}")
    return distinct


def _checked_where(where: Mapping[str, Iterable[str]]) -> dict[str, tuple[str, ...]]:
    """A lone value stands for a list of one."""
    form = 'where must map headings to lists of strings, as in {"country": ["PT", "ES"]}'
    if not isinstance(where, Mapping) or not all(isinstance(each, Iterable) for each in where.values()):
        raise InputError(form)
    if len(where) > MAX_WHERE_COLUMNS:
        raise LimitError(f"where has {len(where):,} columns; the limit is {MAX_WHERE_COLUMNS}")
    checked = {heading: (each,) if isinstance(each, str) else tuple(each) for heading, each in where.items()}
    if (count := sum(map(len, checked.values()))) > MAX_WHERE_VALUES:
        raise LimitError(f"where has {count:,} values; the limit is {MAX_WHERE_VALUES:,}")
    if not all(isinstance(text, str) for heading, values in checked.items() for text in (heading, *values)):
        raise InputError(form)
    if not all(checked.values()):
        raise InputError("where needs at least one value for each of its columns")
    return checked
