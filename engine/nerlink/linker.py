"""The engine's front door."""

import itertools
import threading
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal, overload

from nerlink.errors import InputError, LimitError, NerlinkError
from nerlink.formats.files import field_name, listed
from nerlink.jobs import Job, Spans, check_input, check_text, lead_in
from nerlink.kb.candidate_sets import CandidateSet, CandidateSetMaker
from nerlink.kb.folder import open_kb
from nerlink.kb.mirror import KbMirror
from nerlink.kb.starter import starter_kb
from nerlink.kb.store import KnowledgeBase
from nerlink.knowledge import Knowledge, check_kb_names
from nerlink.limits import MAX_NAME_CHARS, MAX_SEARCH_RESULTS
from nerlink.model.encoded import EncodedText, EncodedWindow
from nerlink.model.fetching import local_model
from nerlink.model.folder import load_model
from nerlink.model.model import Model
from nerlink.model.windows import Window
from nerlink.options import LinkOptions, Request
from nerlink.pipeline.corrections import link_corrected
from nerlink.pipeline.precedence import merged
from nerlink.pipeline.setting import Setting
from nerlink.results import LinkedEntity, Mention
from nerlink.storage.cache import OnStoreError
from nerlink.storage.urls import Place, Url, place_of
from nerlink.text.english import is_ordinary
from nerlink.text.visible import read_visible

__all__ = ["CandidateSetMaker", "Job", "KbInfo", "Linker", "LinkerInfo", "Spans"]

BATCH_TEXTS = 64
_BATCH_TOKENS = 16_384


@dataclass(frozen=True)
class KbInfo:
    name: str
    version: str
    entity_count: int
    columns: tuple[str, ...]
    """The headings of the shown columns."""


@dataclass(frozen=True)
class LinkerInfo:
    model_version: str
    kb_version: str
    """Of the first KB, as `entity_count` is."""
    entity_count: int
    device: str
    """`cpu` or `cuda`: where the encoder really runs."""
    classes: tuple[str, ...]
    candidate_sets: tuple[str, ...]
    kbs: tuple[KbInfo, ...]
    precision: str
    """What the encoder computes in: `int8`, `float16` or `float32`."""


class Linker:
    """Finds and links names. One linker can serve several threads.

    `link` is `prepare`, `encode` and `finish` in a row. A server calls them apart, to put
    the windows of many texts into one batch.
    """

    def __init__(
        self,
        model: Model,
        kb: KnowledgeBase | Mapping[str, KnowledgeBase],
        defaults: LinkOptions | None = None,
        kb_folder: Path | Mapping[str, Path] | None = None,
    ) -> None:
        kbs = kb if isinstance(kb, Mapping) else {kb.name: kb}
        check_kb_names(list(kbs))
        folders = kb_folder if isinstance(kb_folder, Mapping) else {next(iter(kbs)): kb_folder}
        self.model = model
        self.defaults = (
            (defaults or LinkOptions()).over(model.settings.defaults).over(LinkOptions(markup="auto"))
        )
        # Its keys never change, so a reader needs no lock.
        self._knowledge = {
            name: Knowledge(each if each.name == name else replace(each, name=name), folders.get(name))
            for name, each in kbs.items()
        }
        self.kb_mirrors: Mapping[str, KbMirror] = {}
        """Of the KBs whose folders are copies of what a store holds."""
        self._changing = {name: threading.Lock() for name in kbs}

    @classmethod
    def load(
        cls,
        model: str | Place | None = None,
        kb: str | Place | Mapping[str, str | Place | None] | None = None,
        *,
        device: str = "auto",
        threads: int | None = None,
        defaults: LinkOptions | None = None,
        int8: bool | None = None,
        small: bool = False,
        on_store_error: OnStoreError | None = None,
    ) -> "Linker":
        """Open a model folder and a KB folder, or several KBs by name; None takes the packaged one.

        A folder may be the URL of an object store, of which a verified local copy is kept.
        `small` runs fewer layers.
        """
        places = kb if isinstance(kb, Mapping) else {"": kb}
        check_kb_names(list(places))
        model = None if model is None else local_model(place_of(model), on_store_error)
        loaded = load_model(model, device=device, threads=threads, int8=int8, small=small)
        given = {name: place_of(place) for name, place in places.items() if place is not None}
        mirrors = {name: KbMirror(place) for name, place in given.items() if isinstance(place, Url)}
        folders = {
            name: place if isinstance(place, Path) else mirrors[name].fetch_or_keep(on_store_error)
            for name, place in given.items()
        }
        kbs = {
            name: open_kb(folders[name], loaded) if name in folders else starter_kb(loaded) for name in places
        }
        linker = cls(loaded, kbs, defaults, {name: folder.absolute() for name, folder in folders.items()})
        linker.kb_mirrors = mirrors
        return linker

    @property
    def kb(self) -> KnowledgeBase:
        """The first, which answers a request that names no `kbs`."""
        return self._named(None).kb

    @property
    def kbs(self) -> dict[str, KnowledgeBase]:
        return {name: each.kb for name, each in self._knowledge.items()}

    @property
    def kb_folder(self) -> Path | None:
        return self._named(None).folder

    @property
    def kb_folders(self) -> dict[str, Path]:
        """Of the KBs that have one."""
        return {name: each.folder for name, each in self._knowledge.items() if each.folder}

    @property
    def set_makers(self) -> dict[str, CandidateSetMaker]:
        """Of the first KB's candidate sets, for another linker that is to have the same."""
        return {name: maker for name, maker in self._named(None).set_makers.items() if maker}

    @property
    def info(self) -> LinkerInfo:
        held = self._knowledge.values()
        kbs = tuple(KbInfo(each.kb.name, each.kb.version, len(each.kb), each.kb.columns) for each in held)
        return LinkerInfo(
            self.model.version,
            kbs[0].version,
            kbs[0].entity_count,
            self.model.device,
            self.model.settings.classes,
            tuple(dict.fromkeys(name for each in held for name in each.candidate_sets)),
            kbs,
            self.model.precision,
        )

    def add_candidate_set(self, name: str, candidate_set: CandidateSet | CandidateSetMaker) -> None:
        """Let requests choose `candidate_set` by name. For `refresh_kb`, give a function that makes it.

        It holds entities of the first KB, and does not limit the others.
        """
        self._change(None, lambda knowledge: knowledge.with_candidate_set(name, candidate_set))

    def refresh_kb(self, name: str | None = None) -> bool:
        """Take the current version of that KB's folder, or of each. On an error the old one stays in use."""
        changed, errors = False, []
        for each in self._knowledge if name is None else [name]:
            try:
                if each in self.kb_mirrors:
                    self.kb_mirrors[each].fetch()
                changed |= self._change(each, lambda old: old.refreshed(self.model))
            except NerlinkError as error:  # one damaged folder must not hold the others back
                errors.append(error)
        if errors:
            raise errors[0]
        return changed

    def link(
        self, text: str, spans: Spans | None = None, options: LinkOptions | None = None, context: str = ""
    ) -> list[Mention]:
        """The names in `text`, in order; or with `spans`, one answer for each, in their order.

        `context` is read as coming before the text, and is not answered.
        """
        job = self.prepare(text, spans, options, context)
        return self.finish(job, self.encode(job.windows))

    @overload
    def link_many(
        self,
        texts: Iterable[str | Request],
        options: LinkOptions | None = None,
        *,
        return_errors: Literal[False] = False,
        batch_size: int = BATCH_TEXTS,
    ) -> Iterator[list[Mention]]: ...

    @overload
    def link_many(
        self,
        texts: Iterable[str | Request],
        options: LinkOptions | None = None,
        *,
        return_errors: Literal[True],
        batch_size: int = BATCH_TEXTS,
    ) -> Iterator[list[Mention] | InputError]: ...

    def link_many(
        self,
        texts: Iterable[str | Request],
        options: LinkOptions | None = None,
        *,
        return_errors: bool = False,
        batch_size: int = BATCH_TEXTS,
    ) -> Iterator[list[Mention] | InputError]:
        """What `link` gives for each text, in order. It reads at most `batch_size` texts ahead.

        A bad text raises its InputError in its turn. With `return_errors`, that is its answer instead.
        """
        if isinstance(texts, str):
            raise InputError("link_many takes many texts; use link for one")
        if batch_size < 1:
            raise InputError(f"batch_size is {batch_size}; it must be at least 1")
        return self._answers(self._batches(texts, options, batch_size), return_errors)

    def get_entities(
        self, ids: Iterable[str], options: LinkOptions | None = None
    ) -> list[LinkedEntity | None]:
        """For each id or QID its entity, from the first of `kbs` that has it and lets it pass, or None."""
        if isinstance(ids, str):
            raise InputError("ids must be a sequence of ids, not one string")
        options, ids = self.resolve(options), list(ids)
        for number, each in enumerate(ids, 1):
            check_text(each, f"id {number}")
        answers = [knowledge.entities(ids, options) for knowledge in self._chosen(options)]
        return [next(filter(None, rivals), None) for rivals in zip(*answers, strict=True)]

    def search_entities(
        self, prefix: str, limit: int = 10, options: LinkOptions | None = None
    ) -> list[LinkedEntity]:
        """Those with a name or alias whose words start as those of `prefix`: by KB, and the best first."""
        check_text(prefix, "the prefix")
        if len(prefix) > MAX_NAME_CHARS:
            raise LimitError(f"the prefix is longer than the limit of {MAX_NAME_CHARS:,} characters")
        if limit < 1:
            raise InputError(f"limit is {limit}; it must be at least 1")
        if limit > MAX_SEARCH_RESULTS:
            raise LimitError(f"limit is {limit}; the most is {MAX_SEARCH_RESULTS}")
        options = self.resolve(options)
        found = (each for kb in self._chosen(options) for each in kb.search(prefix, limit, options))
        return list(itertools.islice(found, limit))

    def prepare(
        self, text: str, spans: Spans | None = None, options: LinkOptions | None = None, context: str = ""
    ) -> Job:
        """Check and tokenize. Raises InputError or LimitError."""
        check_input(text, spans, context)
        options = self.resolve(options)
        if spans is None and not self.model.settings.finds_mentions:
            raise InputError("this model was trained on given mentions only; send the spans to link")
        visible = read_visible(text, spans, options.markup, is_ordinary)
        before, spans = lead_in(context, options), visible.spans
        if before and spans is not None:
            spans = [(start + len(before), end + len(before)) for start, end in spans]
        tokens = self.model.tokenizer.read(before + visible.text)
        chosen = {each.kb.name: each for each in self._chosen(options)}
        return Job(tokens, spans, options, self.model.windows(tokens, spans), chosen, visible)

    def resolve(self, options: LinkOptions | None = None) -> LinkOptions:
        """`options` over the defaults. Raises InputError if they name what the linker does not have."""
        options = self.defaults if options is None else options.over(self.defaults)
        classes, chosen = self.model.settings.classes, self._chosen(options)
        if any(name.upper() not in classes for name in options.classes or ()):
            raise InputError(f"classes must be among {', '.join(classes)}")
        # The default set must not bar a request from the other KBs.
        owners = self._knowledge.values() if options.candidate_set == self.defaults.candidate_set else chosen
        sets = [name for each in owners for name in each.candidate_sets]
        if options.candidate_set and options.candidate_set not in sets:
            known = ", ".join(sets) or "none were loaded"
            raise InputError(f"candidate_set must be one of the loaded sets ({known})")
        if options.where:
            shown = list(dict.fromkeys(heading for each in chosen for heading in each.kb.columns))
            if not set(map(field_name, options.where)) <= set(map(field_name, shown)):
                raise InputError(
                    f"where takes only the KB's shown columns ({listed(shown) or 'it has none'})"
                )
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
        return self.finish_many([job], [encoded], between_passages)[0]

    def finish_many(
        self,
        jobs: Sequence[Job],
        encoded_of_each: Sequence[Sequence[EncodedWindow]],
        between_passages: Callable[[], None] | None = None,
    ) -> list[list[Mention]]:
        """`finish` for each job. Those with the same KB and options go through the pipeline together."""
        texts = [
            EncodedText(job.tokens, job.windows, encoded)
            for job, encoded in zip(jobs, encoded_of_each, strict=True)
        ]
        runs: defaultdict[tuple[str, int, Hashable, LinkOptions], list[int]] = defaultdict(list)
        for number, job in enumerate(jobs):
            where = tuple((job.options.where or {}).items())  # the options' own hash leaves it out
            for name, knowledge in job.knowledge.items():
                runs[name, id(knowledge), where, job.options].append(number)
        answers: dict[tuple[int, str], list[Mention]] = {}
        for (name, _, _, options), numbers in runs.items():
            # A `where` takes megabytes, so it is made only now: each text of a batch may have its own.
            knowledge = jobs[numbers[0]].knowledge[name]
            setting = Setting(self.model, knowledge.kb, options, knowledge.candidate_set(options))
            given = [jobs[number].spans for number in numbers]
            linked = link_corrected(setting, [texts[number] for number in numbers], given, between_passages)
            answers.update(zip(((number, name) for number in numbers), linked, strict=True))
        return [
            job.as_sent(
                merged(
                    [answers[number, name] for name in job.knowledge],
                    job.spans is not None,
                    job.options.candidate_count,
                )
            )
            for number, job in enumerate(jobs)
        ]

    def _batches(
        self, texts: Iterable[str | Request], options: LinkOptions | None, size: int
    ) -> Iterator[list[Job | InputError]]:
        batch: list[Job | InputError] = []
        tokens = 0
        try:
            for item in texts:
                request = item if isinstance(item, Request) else Request(item)
                own = request.options.over(options or LinkOptions()) if request.options else options
                try:
                    batch.append(job := self.prepare(request.text, request.spans, own, request.context))
                    tokens += len(job.tokens)
                except InputError as error:
                    batch.append(error)
                if len(batch) == size or tokens >= _BATCH_TOKENS:
                    yield batch
                    batch, tokens = [], 0
        except Exception:  # the texts that came before the source failed are still answered
            yield batch
            raise
        yield batch

    def _answers(
        self, batches: Iterable[list[Job | InputError]], return_errors: bool
    ) -> Iterator[list[Mention] | InputError]:
        for batch in filter(None, batches):
            jobs = [each for each in batch if isinstance(each, Job)]
            encoded = iter(self.encode([window for job in jobs for window in job.windows]))
            answers = iter(
                self.finish_many(jobs, [list(itertools.islice(encoded, len(job.windows))) for job in jobs])
            )
            for each in batch:
                if isinstance(each, InputError) and not return_errors:
                    raise each
                yield each if isinstance(each, InputError) else next(answers)

    def _chosen(self, options: LinkOptions) -> list[Knowledge]:
        return [self._named(name) for name in options.kbs or (None,)]

    def _named(self, name: str | None) -> Knowledge:
        held = self._knowledge
        if name is None:
            return next(iter(held.values()))
        if name not in held:
            raise InputError(f"kbs must be among the loaded KBs ({', '.join(held) or 'its one has no name'})")
        return held[name]

    def _change(self, name: str | None, change: Callable[[Knowledge], Knowledge]) -> bool:
        """Opening a large KB takes seconds, and holds up no other."""
        name = self._named(name).kb.name
        with self._changing[name]:
            old = self._knowledge[name]
            self._knowledge[name] = new = change(old)
        return new is not old
