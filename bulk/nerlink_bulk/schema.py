"""The document form as Parquet columns. It is stated, so that a part without mentions has it too."""

from pyarrow import float64, int32, list_, map_, schema, string, struct

_ENTITY = {
    "entity": string(),
    "name": string(),
    "url": string(),
    "qid": string(),
    "kb": string(),
    "description": string(),
    "attributes": map_(string(), string()),
    "ner_class": string(),
    "confidence": float64(),
}
_EXPLANATION = {
    "sources": list_(string()),
    "matched_name": string(),
    "score": float64(),
    "parts": map_(string(), float64()),
}
_MENTION = {
    "start": int32(),
    "end": int32(),
    "text": string(),
    **_ENTITY,
    "predicted_class": string(),
    "found_by": list_(string()),
    "candidates": list_(struct({**_ENTITY, "explanation": struct(_EXPLANATION)})),
}
DOCUMENTS = schema({"id": string(), "text": string(), "mentions": list_(struct(_MENTION))})
