"""The engine's front door."""

import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from nerlink.errors import InputError, LimitError, NerlinkError
from nerlink.formats.documents import check_span
from nerlink.kb.candidate_sets import CandidateSet
from nerlink.kb.folder import open_kb, stored_version
from nerlink.kb.starter import starter_kb
from nerlink.kb.store import KnowledgeBase
from nerlink.limits import MAX_SPAN_CHARS, MAX_SPANS, MAX_TEXT_CHARS
from nerlink.model.encoded import EncodedText, EncodedWindow
from nerlink.model.folder import load_model
from nerlink.model.model import Model
from nerlink.model.tokens import Tokens
from nerlink.model.windows import Window
from nerlink.options import LinkOptions
from nerlink.pipeline.setting import Setting
from nerlink.pipeline.stages import link_texts
from nerlink.results import Mention
from nerlink.text.english import is_ordinary
from nerlink.text.visible import VisibleText, read_visible

Spans = Sequence[tuple[int, int]]
CandidateSetMaker = Callable[[KnowledgeBase], CandidateSet]


@dataclass(frozen=True)
class _Knowledge:
    """Replaced as one, since candidate sets hold the rows of one version of the KB."""

    kb: KnowledgeBase
    candidate_sets: Mapping[str, CandidateSet]


@dataclass(frozen=True)
class Job:
    """A checked and tokenized text, whose windows wait for the encoder."""

    tokens: Tokens
    spans: Spans | None
    options: LinkOptions
    windows: list[Window]
    kb: KnowledgeBase
    """The version that answers, even if the linker takes another meanwhile."""
    candidate_set: CandidateSet | None
    visible: VisibleText
    """`tokens` and `spans` refer to its text, and not to the text as sent."""


@dataclass(frozen=True)
class LinkerInfo:
    model_version: str
    kb_version: str
    entity_count: int
    device: str
    """`cpu` or `cuda`: where the encoder really runs."""
    classes: tuple[str, ...]
    candidate_sets: tuple[str, ...]


class Linker:
    """Finds and links names. One linker can serve several threads.

    `link` is `prepare`, `encode` and `finish` in a row. A server calls them apart, to put
    the windows of many texts into one batch.
    """

    def __init__(
        self,
        model: Model,
        kb: KnowledgeBase,
        defaults: LinkOptions | None = None,
        kb_folder: Path | None = None,
    ) -> None:
        self.model = model
        self.kb_folder = kb_folder
        self.defaults = (
            (defaults or LinkOptions()).over(model.settings.defaults).over(LinkOptions(markup="auto"))
        )
        self._knowledge = _Knowledge(kb, {})
        self._set_makers: dict[str, CandidateSetMaker] = {}
        self._changing = threading.Lock()

    @classmethod
    def load(
        cls,
        model: str | Path | None = None,
        kb: str | Path | None = None,
        *,
        device: str = "auto",
        threads: int | None = None,
        defaults: LinkOptions | None = None,
        int8: bool | None = None,
        small: bool = False,
        overlap: bool = False,
    ) -> "Linker":
        """Open a model folder and a KB folder; None takes the packaged one.

        `small` runs fewer layers. `overlap` keeps a second copy of the encoder, for calls that meet on a CPU.
        """
        loaded = load_model(model, device=device, threads=threads, int8=int8, small=small, overlap=overlap)
        if kb is None:
            return cls(loaded, starter_kb(loaded), defaults)
        return cls(loaded, open_kb(Path(kb), loaded), defaults, Path(kb).absolute())

    @property
    def kb(self) -> KnowledgeBase:
        return self._knowledge.kb

    @property
    def info(self) -> LinkerInfo:
        knowledge = self._knowledge
        return LinkerInfo(
            self.model.version,
            knowledge.kb.version,
            len(knowledge.kb),
            self.model.device,
            self.model.settings.classes,
            tuple(knowledge.candidate_sets),
        )

    def add_candidate_set(self, name: str, candidate_set: CandidateSet | CandidateSetMaker) -> None:
        """Let requests choose `candidate_set` by name. For `refresh_kb`, give a function that makes it."""
        with self._changing:
            self._set_makers.pop(name, None)
            if callable(candidate_set):
                self._set_makers[name], candidate_set = candidate_set, candidate_set(self.kb)
            self._knowledge = _Knowledge(self.kb, {**self._knowledge.candidate_sets, name: candidate_set})

    def refresh_kb(self) -> bool:
        """Take the KB folder's current version, if it is another. On an error the old one stays in use."""
        with self._changing:
            if self.kb_folder is None or stored_version(self.kb_folder) == self.kb.version:
                return False
            names = self._knowledge.candidate_sets
            if fixed := sorted(set(names) - set(self._set_makers)):
                raise NerlinkError(
                    f"the candidate set {fixed[0]} fits only the KB's version {self.kb.version}"
                )
            kb = open_kb(self.kb_folder, self.model)
            self._knowledge = _Knowledge(kb, {name: self._set_makers[name](kb) for name in names})
            return True

    def link(
        self, text: str, spans: Spans | None = None, options: LinkOptions | None = None
    ) -> list[Mention]:
        """The names in `text`, in order; or with `spans`, one answer for each, in their order."""
        job = self.prepare(text, spans, options)
        return self.finish(job, self.encode(job.windows))

    def link_many(self, texts: Iterable[str], options: LinkOptions | None = None) -> Iterator[list[Mention]]:
        """`link` for each text, lazily."""
        return (self.link(text, options=options) for text in texts)

    def prepare(self, text: str, spans: Spans | None = None, options: LinkOptions | None = None) -> Job:
        """Check and tokenize. Raises InputError or LimitError."""
        _check_input(text, spans)
        options = self.resolve(options)
        if spans is None and not self.model.settings.finds_mentions:
            raise InputError("this model was trained on given mentions only; send the spans to link")
        visible = read_visible(text, spans, options.markup, is_ordinary)
        tokens = self.model.tokenizer.read(visible.text)
        knowledge = self._knowledge
        candidate_set = knowledge.candidate_sets.get(options.candidate_set or "")
        windows = self.model.windows(tokens, visible.spans)
        return Job(tokens, visible.spans, options, windows, knowledge.kb, candidate_set, visible)

    def resolve(self, options: LinkOptions | None = None) -> LinkOptions:
        """`options` over the defaults. Raises InputError if they name an unknown class or candidate set."""
        options = self.defaults if options is None else options.over(self.defaults)
        classes = self.model.settings.classes
        if any(name.upper() not in classes for name in options.classes or ()):
            raise InputError(f"classes must be among {', '.join(classes)}")
        if options.candidate_set and options.candidate_set not in self._knowledge.candidate_sets:
            known = ", ".join(self._knowledge.candidate_sets) or "none were loaded"
            raise InputError(f"candidate_set must be one of the loaded sets ({known})")
        return options

    def encode(self, windows: Sequence[Window]) -> list[EncodedWindow]:
        """Run the encoder on windows of any texts. A window costs `len(window)` tokens before padding."""
        return self.model.encode(windows)

    def finish(
        self, job: Job, encoded: Sequence[EncodedWindow], between_passages: Callable[[], None] | None = None
    ) -> list[Mention]:
        """Find, rank and answer, from the encodings of `job.windows` in their order.

        `between_passages` is called as the work goes on, and may raise to end it.
        """
        text = EncodedText(job.tokens, job.windows, encoded)
        setting = Setting(self.model, job.kb, job.options, job.candidate_set or CandidateSet())
        (mentions,) = link_texts(setting, [text], [job.spans], between_passages)
        return _as_sent(mentions, job.visible)


def _as_sent(mentions: list[Mention], visible: VisibleText) -> list[Mention]:
    if visible.edited is None:
        return mentions
    spans = visible.as_sent([(mention.start, mention.end) for mention in mentions])
    return [
        replace(mention, start=start, end=end, text=visible.sent[start:end])
        for mention, (start, end) in zip(mentions, spans, strict=True)
    ]


def _check_input(text: str, spans: Spans | None) -> None:
    if not isinstance(text, str):
        raise InputError(f"the text must be a str, not {type(text).__name__}")
    if len(text) > MAX_TEXT_CHARS:
        raise LimitError(f"the text has {len(text):,} characters; the limit is {MAX_TEXT_CHARS:,}")
    if spans is None:
        return
    if len(spans) > MAX_SPANS:
        raise LimitError(f"{len(spans):,} spans were given; the limit is {MAX_SPANS:,}")
    for number, (start, end) in enumerate(spans, 1):
        check_span(start, end, len(text), f"span {number}")
        if end - start > MAX_SPAN_CHARS:
            raise LimitError(f"span {number} is longer than the limit of {MAX_SPAN_CHARS:,} characters")
