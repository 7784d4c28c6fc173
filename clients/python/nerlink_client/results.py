"""What a server answers. Mentions have the same fields as those of the in-process linker."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from nerlink_client.errors import LinkError
from nerlink_client.requests import LinkOptions


@dataclass(frozen=True, slots=True)
class LinkedEntity:
    """An entry of the knowledge base. `url` is empty where it has none."""

    id: str
    name: str
    ner_class: str
    url: str = ""
    attributes: Mapping[str, str] = field(default_factory=dict, hash=False)
    """The entity file's shown columns, by their headings."""
    qid: str = ""
    """Its Wikidata QID, where it has one."""
    description: str = ""
    """With the `descriptions` option."""
    kb: str = ""
    """The name of its knowledge base; empty for one with no name."""


@dataclass(frozen=True, slots=True)
class Explanation:
    """Where a candidate came from, and what made its score."""

    sources: tuple[str, ...]
    matched_name: str
    """The entity's name or alias that is most like the mention."""
    score: float
    """The log of its odds against NIL."""
    parts: Mapping[str, float] = field(hash=False)
    """What each kind of evidence added. They sum to `score`."""


@dataclass(frozen=True, slots=True)
class Candidate:
    entity: LinkedEntity
    confidence: float
    explanation: Explanation | None = None
    """With the `explain` option."""


@dataclass(frozen=True, slots=True)
class Mention:
    """A name in the text. Offsets are code points, and `end` is exclusive."""

    start: int
    end: int
    text: str
    entity: LinkedEntity | None
    """None is NIL: no entry of the knowledge base is probable enough."""
    confidence: float
    ner_class: str
    predicted_class: str
    candidates: tuple[Candidate, ...] = ()
    found_by: tuple[str, ...] = ()
    """With the `explain` option: `given`, or any of `tagger`, `name` and `abbreviation`."""


@dataclass(frozen=True, slots=True)
class Result:
    """What became of one item of `link_many` or `link_batch`."""

    id: str
    outcome: list[Mention] | LinkError
    model_version: str = ""
    kb_version: str = ""
    kb_versions: Mapping[str, str] = field(default_factory=dict, hash=False)
    """Of each named knowledge base that was asked."""

    @property
    def error(self) -> LinkError | None:
        return self.outcome if isinstance(self.outcome, LinkError) else None

    @property
    def mentions(self) -> list[Mention]:
        """Raises `error` if the item failed, so that a failure cannot pass for a text without names."""
        if isinstance(self.outcome, LinkError):
            raise self.outcome
        return self.outcome


@dataclass(frozen=True, slots=True)
class Limits:
    """See `Limits` in linker.proto."""

    max_text_chars: int
    max_spans: int
    max_span_chars: int
    max_top_k: int
    max_request_bytes: int
    max_pending_requests: int
    max_pending_bytes: int
    max_stream_requests: int
    batch_tokens: int
    max_batch_documents: int
    max_entity_ids: int
    max_search_results: int


@dataclass(frozen=True, slots=True)
class KbInfo:
    name: str
    version: str
    entity_count: int
    columns: tuple[str, ...]
    """The headings of its shown columns, which `LinkOptions.where` can take."""


@dataclass(frozen=True, slots=True)
class ServerInfo:
    server_version: str
    model_version: str
    kb_version: str
    entity_count: int
    device: str
    """`cpu` or `cuda`: where the encoder really runs."""
    classes: tuple[str, ...]
    candidate_sets: tuple[str, ...]
    defaults: LinkOptions
    limits: Limits
    precision: str
    """What the encoder computes in: `int8`, `float16` or `float32`."""
    kbs: tuple[KbInfo, ...]
    """The first is the default; `kb_version` and `entity_count` are its."""
    workers: int
