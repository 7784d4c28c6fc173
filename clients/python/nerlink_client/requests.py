"""What a caller sends."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

Spans = Sequence[tuple[int, int]]


@dataclass(frozen=True, kw_only=True)
class LinkOptions:
    """The same choices as `nerlink.LinkOptions`. A field left at None takes the server's default."""

    min_confidence: float | None = None
    """A less probable best candidate gives NIL. 0 links wherever there is a candidate."""
    top_k: int | None = None
    """How many ranked candidates to return with each mention."""
    candidates: Literal["all", "aliases", "none"] | None = None
    """`aliases` keeps to the alias table and whole names; `none` uses no alias table and no prior."""
    candidate_set: str | None = None
    """The name of an outside table or a vocabulary that the server has loaded."""
    classes: tuple[str, ...] | None = None
    """Link only to entities of these classes. Other mentions come back unlinked."""
    class_filter: bool | None = None
    """Drop candidates of other classes than the predicted one before the list is cut."""
    class_decoding: Literal["off", "soft", "hard"] | None = None
    """Let only entities of the predicted class win."""
    class_threshold: float | None = None
    """In soft decoding, the probability above which the top class stands alone."""
    class_top_k: int | None = None
    """In soft decoding, how many classes may win when none is above the threshold."""
    explain: bool | None = None
    """Say how each mention was found, and what made each candidate's score. `top_k` 0 then means 5."""
    markup: Literal["auto", "markdown", "none"] | None = None
    """`auto` reads HTML tags and escapes, `markdown` reads Markdown as well, and `none` reads neither."""
    kbs: tuple[str, ...] | None = None
    """The names of the KBs to ask, in order of precedence."""
    where: Mapping[str, tuple[str, ...]] | None = field(default=None, hash=False)
    """Only entities that have, in each of these shown columns, one of its values."""
    descriptions: bool | None = None
    """Return each entity's `description`."""


@dataclass(frozen=True, slots=True)
class Request:
    """An item for `link_many` or `link_batch`, where a bare string is not enough."""

    text: str
    spans: Spans | None = None
    """Link exactly these `(start, end)` pairs, in code points. None lets the server find the names."""
    options: LinkOptions | None = None
    """Over the options given for all the items."""
    id: str | None = None
    """Comes back as `Result.id`; it need not be unique. None gives the item's position, from 0."""
    context: str = ""
    """Read as coming before the text, and not answered: a title, or a chat's earlier turns."""
