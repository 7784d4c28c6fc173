from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class OffsetUnit(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    OFFSET_UNIT_UNSPECIFIED: _ClassVar[OffsetUnit]
    OFFSET_UNIT_CODE_POINTS: _ClassVar[OffsetUnit]
    OFFSET_UNIT_UTF16: _ClassVar[OffsetUnit]
    OFFSET_UNIT_UTF8: _ClassVar[OffsetUnit]

class CandidateMode(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    CANDIDATE_MODE_UNSPECIFIED: _ClassVar[CandidateMode]
    CANDIDATE_MODE_ALL: _ClassVar[CandidateMode]
    CANDIDATE_MODE_ALIASES: _ClassVar[CandidateMode]
    CANDIDATE_MODE_NONE: _ClassVar[CandidateMode]

class ClassDecoding(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    CLASS_DECODING_UNSPECIFIED: _ClassVar[ClassDecoding]
    CLASS_DECODING_OFF: _ClassVar[ClassDecoding]
    CLASS_DECODING_SOFT: _ClassVar[ClassDecoding]
    CLASS_DECODING_HARD: _ClassVar[ClassDecoding]

class Markup(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    MARKUP_UNSPECIFIED: _ClassVar[Markup]
    MARKUP_AUTO: _ClassVar[Markup]
    MARKUP_MARKDOWN: _ClassVar[Markup]
    MARKUP_NONE: _ClassVar[Markup]
OFFSET_UNIT_UNSPECIFIED: OffsetUnit
OFFSET_UNIT_CODE_POINTS: OffsetUnit
OFFSET_UNIT_UTF16: OffsetUnit
OFFSET_UNIT_UTF8: OffsetUnit
CANDIDATE_MODE_UNSPECIFIED: CandidateMode
CANDIDATE_MODE_ALL: CandidateMode
CANDIDATE_MODE_ALIASES: CandidateMode
CANDIDATE_MODE_NONE: CandidateMode
CLASS_DECODING_UNSPECIFIED: ClassDecoding
CLASS_DECODING_OFF: ClassDecoding
CLASS_DECODING_SOFT: ClassDecoding
CLASS_DECODING_HARD: ClassDecoding
MARKUP_UNSPECIFIED: Markup
MARKUP_AUTO: Markup
MARKUP_MARKDOWN: Markup
MARKUP_NONE: Markup

class LinkRequest(_message.Message):
    __slots__ = ("id", "text", "given_spans", "offset_unit", "options", "context")
    ID_FIELD_NUMBER: _ClassVar[int]
    TEXT_FIELD_NUMBER: _ClassVar[int]
    GIVEN_SPANS_FIELD_NUMBER: _ClassVar[int]
    OFFSET_UNIT_FIELD_NUMBER: _ClassVar[int]
    OPTIONS_FIELD_NUMBER: _ClassVar[int]
    CONTEXT_FIELD_NUMBER: _ClassVar[int]
    id: str
    text: str
    given_spans: SpanList
    offset_unit: OffsetUnit
    options: LinkOptions
    context: str
    def __init__(self, id: _Optional[str] = ..., text: _Optional[str] = ..., given_spans: _Optional[_Union[SpanList, _Mapping]] = ..., offset_unit: _Optional[_Union[OffsetUnit, str]] = ..., options: _Optional[_Union[LinkOptions, _Mapping]] = ..., context: _Optional[str] = ...) -> None: ...

class SpanList(_message.Message):
    __slots__ = ("spans",)
    SPANS_FIELD_NUMBER: _ClassVar[int]
    spans: _containers.RepeatedCompositeFieldContainer[Span]
    def __init__(self, spans: _Optional[_Iterable[_Union[Span, _Mapping]]] = ...) -> None: ...

class Span(_message.Message):
    __slots__ = ("start", "end")
    START_FIELD_NUMBER: _ClassVar[int]
    END_FIELD_NUMBER: _ClassVar[int]
    start: int
    end: int
    def __init__(self, start: _Optional[int] = ..., end: _Optional[int] = ...) -> None: ...

class LinkOptions(_message.Message):
    __slots__ = ("min_confidence", "top_k", "candidates", "candidate_set", "classes", "class_filter", "class_decoding", "class_threshold", "class_top_k", "explain", "markup", "kbs", "where", "descriptions")
    class WhereEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: ValueList
        def __init__(self, key: _Optional[str] = ..., value: _Optional[_Union[ValueList, _Mapping]] = ...) -> None: ...
    MIN_CONFIDENCE_FIELD_NUMBER: _ClassVar[int]
    TOP_K_FIELD_NUMBER: _ClassVar[int]
    CANDIDATES_FIELD_NUMBER: _ClassVar[int]
    CANDIDATE_SET_FIELD_NUMBER: _ClassVar[int]
    CLASSES_FIELD_NUMBER: _ClassVar[int]
    CLASS_FILTER_FIELD_NUMBER: _ClassVar[int]
    CLASS_DECODING_FIELD_NUMBER: _ClassVar[int]
    CLASS_THRESHOLD_FIELD_NUMBER: _ClassVar[int]
    CLASS_TOP_K_FIELD_NUMBER: _ClassVar[int]
    EXPLAIN_FIELD_NUMBER: _ClassVar[int]
    MARKUP_FIELD_NUMBER: _ClassVar[int]
    KBS_FIELD_NUMBER: _ClassVar[int]
    WHERE_FIELD_NUMBER: _ClassVar[int]
    DESCRIPTIONS_FIELD_NUMBER: _ClassVar[int]
    min_confidence: float
    top_k: int
    candidates: CandidateMode
    candidate_set: str
    classes: ClassList
    class_filter: bool
    class_decoding: ClassDecoding
    class_threshold: float
    class_top_k: int
    explain: bool
    markup: Markup
    kbs: _containers.RepeatedScalarFieldContainer[str]
    where: _containers.MessageMap[str, ValueList]
    descriptions: bool
    def __init__(self, min_confidence: _Optional[float] = ..., top_k: _Optional[int] = ..., candidates: _Optional[_Union[CandidateMode, str]] = ..., candidate_set: _Optional[str] = ..., classes: _Optional[_Union[ClassList, _Mapping]] = ..., class_filter: bool = ..., class_decoding: _Optional[_Union[ClassDecoding, str]] = ..., class_threshold: _Optional[float] = ..., class_top_k: _Optional[int] = ..., explain: bool = ..., markup: _Optional[_Union[Markup, str]] = ..., kbs: _Optional[_Iterable[str]] = ..., where: _Optional[_Mapping[str, ValueList]] = ..., descriptions: bool = ...) -> None: ...

class ValueList(_message.Message):
    __slots__ = ("values",)
    VALUES_FIELD_NUMBER: _ClassVar[int]
    values: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, values: _Optional[_Iterable[str]] = ...) -> None: ...

class ClassList(_message.Message):
    __slots__ = ("names",)
    NAMES_FIELD_NUMBER: _ClassVar[int]
    names: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, names: _Optional[_Iterable[str]] = ...) -> None: ...

class LinkResponse(_message.Message):
    __slots__ = ("id", "mentions", "error", "model_version", "kb_version", "kb_versions")
    class KbVersionsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    ID_FIELD_NUMBER: _ClassVar[int]
    MENTIONS_FIELD_NUMBER: _ClassVar[int]
    ERROR_FIELD_NUMBER: _ClassVar[int]
    MODEL_VERSION_FIELD_NUMBER: _ClassVar[int]
    KB_VERSION_FIELD_NUMBER: _ClassVar[int]
    KB_VERSIONS_FIELD_NUMBER: _ClassVar[int]
    id: str
    mentions: _containers.RepeatedCompositeFieldContainer[Mention]
    error: Error
    model_version: str
    kb_version: str
    kb_versions: _containers.ScalarMap[str, str]
    def __init__(self, id: _Optional[str] = ..., mentions: _Optional[_Iterable[_Union[Mention, _Mapping]]] = ..., error: _Optional[_Union[Error, _Mapping]] = ..., model_version: _Optional[str] = ..., kb_version: _Optional[str] = ..., kb_versions: _Optional[_Mapping[str, str]] = ...) -> None: ...

class LinkBatchRequest(_message.Message):
    __slots__ = ("documents", "options")
    DOCUMENTS_FIELD_NUMBER: _ClassVar[int]
    OPTIONS_FIELD_NUMBER: _ClassVar[int]
    documents: _containers.RepeatedCompositeFieldContainer[LinkRequest]
    options: LinkOptions
    def __init__(self, documents: _Optional[_Iterable[_Union[LinkRequest, _Mapping]]] = ..., options: _Optional[_Union[LinkOptions, _Mapping]] = ...) -> None: ...

class LinkBatchResponse(_message.Message):
    __slots__ = ("documents",)
    DOCUMENTS_FIELD_NUMBER: _ClassVar[int]
    documents: _containers.RepeatedCompositeFieldContainer[LinkResponse]
    def __init__(self, documents: _Optional[_Iterable[_Union[LinkResponse, _Mapping]]] = ...) -> None: ...

class GetEntitiesRequest(_message.Message):
    __slots__ = ("ids", "options")
    IDS_FIELD_NUMBER: _ClassVar[int]
    OPTIONS_FIELD_NUMBER: _ClassVar[int]
    ids: _containers.RepeatedScalarFieldContainer[str]
    options: LinkOptions
    def __init__(self, ids: _Optional[_Iterable[str]] = ..., options: _Optional[_Union[LinkOptions, _Mapping]] = ...) -> None: ...

class GetEntitiesResponse(_message.Message):
    __slots__ = ("entities", "unknown_ids")
    ENTITIES_FIELD_NUMBER: _ClassVar[int]
    UNKNOWN_IDS_FIELD_NUMBER: _ClassVar[int]
    entities: _containers.RepeatedCompositeFieldContainer[Entity]
    unknown_ids: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, entities: _Optional[_Iterable[_Union[Entity, _Mapping]]] = ..., unknown_ids: _Optional[_Iterable[str]] = ...) -> None: ...

class SearchEntitiesRequest(_message.Message):
    __slots__ = ("prefix", "limit", "options")
    PREFIX_FIELD_NUMBER: _ClassVar[int]
    LIMIT_FIELD_NUMBER: _ClassVar[int]
    OPTIONS_FIELD_NUMBER: _ClassVar[int]
    prefix: str
    limit: int
    options: LinkOptions
    def __init__(self, prefix: _Optional[str] = ..., limit: _Optional[int] = ..., options: _Optional[_Union[LinkOptions, _Mapping]] = ...) -> None: ...

class SearchEntitiesResponse(_message.Message):
    __slots__ = ("entities",)
    ENTITIES_FIELD_NUMBER: _ClassVar[int]
    entities: _containers.RepeatedCompositeFieldContainer[Entity]
    def __init__(self, entities: _Optional[_Iterable[_Union[Entity, _Mapping]]] = ...) -> None: ...

class Mention(_message.Message):
    __slots__ = ("start", "end", "text", "entity", "confidence", "ner_class", "predicted_class", "candidates", "found_by")
    START_FIELD_NUMBER: _ClassVar[int]
    END_FIELD_NUMBER: _ClassVar[int]
    TEXT_FIELD_NUMBER: _ClassVar[int]
    ENTITY_FIELD_NUMBER: _ClassVar[int]
    CONFIDENCE_FIELD_NUMBER: _ClassVar[int]
    NER_CLASS_FIELD_NUMBER: _ClassVar[int]
    PREDICTED_CLASS_FIELD_NUMBER: _ClassVar[int]
    CANDIDATES_FIELD_NUMBER: _ClassVar[int]
    FOUND_BY_FIELD_NUMBER: _ClassVar[int]
    start: int
    end: int
    text: str
    entity: Entity
    confidence: float
    ner_class: str
    predicted_class: str
    candidates: _containers.RepeatedCompositeFieldContainer[Candidate]
    found_by: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, start: _Optional[int] = ..., end: _Optional[int] = ..., text: _Optional[str] = ..., entity: _Optional[_Union[Entity, _Mapping]] = ..., confidence: _Optional[float] = ..., ner_class: _Optional[str] = ..., predicted_class: _Optional[str] = ..., candidates: _Optional[_Iterable[_Union[Candidate, _Mapping]]] = ..., found_by: _Optional[_Iterable[str]] = ...) -> None: ...

class Entity(_message.Message):
    __slots__ = ("id", "name", "ner_class", "url", "attributes", "qid", "description", "kb")
    class AttributesEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    ID_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    NER_CLASS_FIELD_NUMBER: _ClassVar[int]
    URL_FIELD_NUMBER: _ClassVar[int]
    ATTRIBUTES_FIELD_NUMBER: _ClassVar[int]
    QID_FIELD_NUMBER: _ClassVar[int]
    DESCRIPTION_FIELD_NUMBER: _ClassVar[int]
    KB_FIELD_NUMBER: _ClassVar[int]
    id: str
    name: str
    ner_class: str
    url: str
    attributes: _containers.ScalarMap[str, str]
    qid: str
    description: str
    kb: str
    def __init__(self, id: _Optional[str] = ..., name: _Optional[str] = ..., ner_class: _Optional[str] = ..., url: _Optional[str] = ..., attributes: _Optional[_Mapping[str, str]] = ..., qid: _Optional[str] = ..., description: _Optional[str] = ..., kb: _Optional[str] = ...) -> None: ...

class Candidate(_message.Message):
    __slots__ = ("entity", "confidence", "explanation")
    ENTITY_FIELD_NUMBER: _ClassVar[int]
    CONFIDENCE_FIELD_NUMBER: _ClassVar[int]
    EXPLANATION_FIELD_NUMBER: _ClassVar[int]
    entity: Entity
    confidence: float
    explanation: Explanation
    def __init__(self, entity: _Optional[_Union[Entity, _Mapping]] = ..., confidence: _Optional[float] = ..., explanation: _Optional[_Union[Explanation, _Mapping]] = ...) -> None: ...

class Explanation(_message.Message):
    __slots__ = ("sources", "matched_name", "score", "parts")
    class PartsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: float
        def __init__(self, key: _Optional[str] = ..., value: _Optional[float] = ...) -> None: ...
    SOURCES_FIELD_NUMBER: _ClassVar[int]
    MATCHED_NAME_FIELD_NUMBER: _ClassVar[int]
    SCORE_FIELD_NUMBER: _ClassVar[int]
    PARTS_FIELD_NUMBER: _ClassVar[int]
    sources: _containers.RepeatedScalarFieldContainer[str]
    matched_name: str
    score: float
    parts: _containers.ScalarMap[str, float]
    def __init__(self, sources: _Optional[_Iterable[str]] = ..., matched_name: _Optional[str] = ..., score: _Optional[float] = ..., parts: _Optional[_Mapping[str, float]] = ...) -> None: ...

class Error(_message.Message):
    __slots__ = ("code", "reason", "message")
    CODE_FIELD_NUMBER: _ClassVar[int]
    REASON_FIELD_NUMBER: _ClassVar[int]
    MESSAGE_FIELD_NUMBER: _ClassVar[int]
    code: int
    reason: str
    message: str
    def __init__(self, code: _Optional[int] = ..., reason: _Optional[str] = ..., message: _Optional[str] = ...) -> None: ...

class GetInfoRequest(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class GetInfoResponse(_message.Message):
    __slots__ = ("server_version", "model_version", "kb_version", "entity_count", "device", "classes", "candidate_sets", "defaults", "limits", "precision", "kbs", "workers")
    SERVER_VERSION_FIELD_NUMBER: _ClassVar[int]
    MODEL_VERSION_FIELD_NUMBER: _ClassVar[int]
    KB_VERSION_FIELD_NUMBER: _ClassVar[int]
    ENTITY_COUNT_FIELD_NUMBER: _ClassVar[int]
    DEVICE_FIELD_NUMBER: _ClassVar[int]
    CLASSES_FIELD_NUMBER: _ClassVar[int]
    CANDIDATE_SETS_FIELD_NUMBER: _ClassVar[int]
    DEFAULTS_FIELD_NUMBER: _ClassVar[int]
    LIMITS_FIELD_NUMBER: _ClassVar[int]
    PRECISION_FIELD_NUMBER: _ClassVar[int]
    KBS_FIELD_NUMBER: _ClassVar[int]
    WORKERS_FIELD_NUMBER: _ClassVar[int]
    server_version: str
    model_version: str
    kb_version: str
    entity_count: int
    device: str
    classes: _containers.RepeatedScalarFieldContainer[str]
    candidate_sets: _containers.RepeatedScalarFieldContainer[str]
    defaults: LinkOptions
    limits: Limits
    precision: str
    kbs: _containers.RepeatedCompositeFieldContainer[KbInfo]
    workers: int
    def __init__(self, server_version: _Optional[str] = ..., model_version: _Optional[str] = ..., kb_version: _Optional[str] = ..., entity_count: _Optional[int] = ..., device: _Optional[str] = ..., classes: _Optional[_Iterable[str]] = ..., candidate_sets: _Optional[_Iterable[str]] = ..., defaults: _Optional[_Union[LinkOptions, _Mapping]] = ..., limits: _Optional[_Union[Limits, _Mapping]] = ..., precision: _Optional[str] = ..., kbs: _Optional[_Iterable[_Union[KbInfo, _Mapping]]] = ..., workers: _Optional[int] = ...) -> None: ...

class KbInfo(_message.Message):
    __slots__ = ("name", "version", "entity_count", "columns")
    NAME_FIELD_NUMBER: _ClassVar[int]
    VERSION_FIELD_NUMBER: _ClassVar[int]
    ENTITY_COUNT_FIELD_NUMBER: _ClassVar[int]
    COLUMNS_FIELD_NUMBER: _ClassVar[int]
    name: str
    version: str
    entity_count: int
    columns: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, name: _Optional[str] = ..., version: _Optional[str] = ..., entity_count: _Optional[int] = ..., columns: _Optional[_Iterable[str]] = ...) -> None: ...

class Limits(_message.Message):
    __slots__ = ("max_text_chars", "max_spans", "max_span_chars", "max_top_k", "max_request_bytes", "max_pending_requests", "max_pending_bytes", "max_stream_requests", "batch_tokens", "max_batch_documents", "max_entity_ids", "max_search_results")
    MAX_TEXT_CHARS_FIELD_NUMBER: _ClassVar[int]
    MAX_SPANS_FIELD_NUMBER: _ClassVar[int]
    MAX_SPAN_CHARS_FIELD_NUMBER: _ClassVar[int]
    MAX_TOP_K_FIELD_NUMBER: _ClassVar[int]
    MAX_REQUEST_BYTES_FIELD_NUMBER: _ClassVar[int]
    MAX_PENDING_REQUESTS_FIELD_NUMBER: _ClassVar[int]
    MAX_PENDING_BYTES_FIELD_NUMBER: _ClassVar[int]
    MAX_STREAM_REQUESTS_FIELD_NUMBER: _ClassVar[int]
    BATCH_TOKENS_FIELD_NUMBER: _ClassVar[int]
    MAX_BATCH_DOCUMENTS_FIELD_NUMBER: _ClassVar[int]
    MAX_ENTITY_IDS_FIELD_NUMBER: _ClassVar[int]
    MAX_SEARCH_RESULTS_FIELD_NUMBER: _ClassVar[int]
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
    def __init__(self, max_text_chars: _Optional[int] = ..., max_spans: _Optional[int] = ..., max_span_chars: _Optional[int] = ..., max_top_k: _Optional[int] = ..., max_request_bytes: _Optional[int] = ..., max_pending_requests: _Optional[int] = ..., max_pending_bytes: _Optional[int] = ..., max_stream_requests: _Optional[int] = ..., batch_tokens: _Optional[int] = ..., max_batch_documents: _Optional[int] = ..., max_entity_ids: _Optional[int] = ..., max_search_results: _Optional[int] = ...) -> None: ...
