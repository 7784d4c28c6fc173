"""A text on its way through the linker: as it is sent, as it is checked, and as its answers go back."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from nerlink.errors import InputError, LimitError
from nerlink.formats.documents import check_span
from nerlink.kb.store import KnowledgeBase
from nerlink.knowledge import Knowledge
from nerlink.limits import MAX_SPAN_CHARS, MAX_SPANS, MAX_TEXT_CHARS
from nerlink.model.tokens import Tokens
from nerlink.model.windows import Window
from nerlink.options import LinkOptions
from nerlink.results import Mention
from nerlink.text.english import is_ordinary
from nerlink.text.visible import VisibleText, read_visible

Spans = Sequence[tuple[int, int]]


@dataclass(frozen=True)
class Job:
    """A checked and tokenized text, whose windows wait for the encoder."""

    tokens: Tokens
    """Of the visible context and then the visible text. `spans` refer to the same string."""
    spans: Spans | None
    options: LinkOptions
    windows: list[Window]
    knowledge: Mapping[str, Knowledge]
    """The versions that answer, in order of precedence, even if the linker takes others meanwhile."""
    visible: VisibleText
    """The text without its context."""

    @property
    def kbs(self) -> dict[str, KnowledgeBase]:
        return {name: each.kb for name, each in self.knowledge.items()}

    @property
    def kb(self) -> KnowledgeBase:
        return next(iter(self.knowledge.values())).kb

    def as_sent(self, mentions: list[Mention]) -> list[Mention]:
        """Without those of the context, and with the offsets of the caller's text."""
        visible, start = self.visible, len(self.tokens.text) - len(self.visible.text)
        if visible.edited is None and not start:
            return mentions
        mentions = [mention for mention in mentions if mention.start >= start]
        spans = visible.as_sent([(mention.start - start, mention.end - start) for mention in mentions])
        return [
            replace(mention, start=start, end=end, text=visible.sent[start:end])
            for mention, (start, end) in zip(mentions, spans, strict=True)
        ]


def lead_in(context: str, options: LinkOptions) -> str:
    """What is read before the text. It is made visible apart, so that an open tag cannot hide the text."""
    if not (seen := context and read_visible(context, None, options.markup, is_ordinary).text.strip()):
        return ""
    # The encoder sees no line ends, and would take a title's last name and the text's first for one.
    return f"{seen}{'.' * seen[-1].isalnum()}\n\n"


def check_input(text: str, spans: Spans | None, context: str) -> None:
    for name, value in (("text", text), ("context", context)):
        if not isinstance(value, str):
            raise InputError(f"the {name} must be a str, not {type(value).__name__}")
    check_length(text, context, MAX_TEXT_CHARS)
    if context:
        check_text(context, "the context")
        check_text(text, "the text")
    if spans is None:
        return
    if len(spans) > MAX_SPANS:
        raise LimitError(f"{len(spans):,} spans were given; the limit is {MAX_SPANS:,}")
    for number, (start, end) in enumerate(spans, 1):
        check_span(start, end, len(text), f"span {number}")
        if end - start > MAX_SPAN_CHARS:
            raise LimitError(f"span {number} is longer than the limit of {MAX_SPAN_CHARS:,} characters")


def check_length(text: str, context: str, limit: int) -> None:
    if (length := len(text) + len(context)) > limit:
        subject = "the text and its context have" if context else "the text has"
        raise LimitError(f"{subject} {length:,} characters; the limit is {limit:,}")


def check_text(text: str, subject: str) -> None:
    if not isinstance(text, str):
        raise InputError(f"{subject} must be a str, not {type(text).__name__}")
    try:
        text.encode()
    except UnicodeEncodeError as error:
        raise InputError(f"{subject} has half of a surrogate pair at offset {error.start}") from None
