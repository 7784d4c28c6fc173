"""What HTTP callers get, for /openapi.json. Mentions are written by `document_form`, which is faster."""

from pydantic import BaseModel, ConfigDict


class _Form(BaseModel):
    model_config = ConfigDict(use_attribute_docstrings=True, protected_namespaces=())


class Entity(_Form):
    """An entry of a KB."""

    id: str
    name: str
    ner_class: str
    url: str | None
    qid: str | None
    """Its Wikidata QID."""
    attributes: dict[str, str] = {}
    """Its shown columns, by their headings."""
    description: str = ""
    """With the option `descriptions`."""
    kb: str = ""
    """The name of its KB, if that has one."""


class Entities(_Form):
    entities: list[Entity]
    """The best first."""


class KnownEntities(_Form):
    entities: list[Entity]
    """One for each id that is not in `unknown_ids`, in order."""
    unknown_ids: list[str]
    """Those that no entity has, or whose entity the options leave out."""


class Explanation(_Form):
    """Where a candidate came from, and what made its score."""

    sources: list[str]
    matched_name: str
    """The entity's name or alias that is most like the mention."""
    score: float
    """The log of its odds against NIL."""
    parts: dict[str, float]
    """What each kind of evidence added. They sum to `score`."""


class _Link(_Form):
    entity: str | None
    """The entity's id. Null is NIL: no entry is probable enough."""
    name: str | None
    url: str | None
    qid: str | None
    """Its Wikidata QID."""
    attributes: dict[str, str] = {}
    """Its shown columns, by their headings."""
    description: str = ""
    """With the option `descriptions`."""
    kb: str = ""
    """The name of its KB, if that has one."""
    ner_class: str
    confidence: float
    """The probability of `entity`; for NIL, that the KB lacks the entity."""


class Candidate(_Link):
    """An entity that a mention might mean."""

    explanation: Explanation | None = None


class Mention(_Link):
    """A name in the text. Offsets are in the request's `offset_unit`, with `end` exclusive."""

    start: int
    end: int
    text: str
    predicted_class: str
    """What the NER classifier makes of the mention in its context."""
    found_by: list[str] = []
    """With the option `explain`."""
    candidates: list[Candidate] = []
    """With the option `top_k` or `explain`, the best first."""


class LinkedDocument(_Form):
    id: str
    text: str
    mentions: list[Mention]
    """Found names in text order, without overlaps; or one for each given span."""
    model_version: str
    kb_version: str
    """Of several KBs, the first that was asked."""
    kb_versions: dict[str, str] = {}
    """Of each KB that was asked, if they have names."""


class Error(_Form):
    code: int
    """A canonical gRPC status code."""
    reason: str
    """A stable name for programs to test, such as INVALID_INPUT."""
    message: str
    """For people. It never quotes the text."""


class Refusal(_Form):
    error: Error


class FailedDocument(Refusal):
    id: str


class LinkedBatch(_Form):
    documents: list[LinkedDocument | FailedDocument]
    """One for each document sent, in order."""
