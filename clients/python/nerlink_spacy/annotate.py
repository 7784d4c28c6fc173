"""Writes mentions into a document, whose entities must be whole tokens and must not overlap."""

from collections.abc import Sequence
from typing import Any

from spacy.tokens import Doc, Span

from nerlink_client.document_form import MentionLike, document_record


def annotate(doc: Doc, mentions: Sequence[MentionLike]) -> None:
    """Where spans meet, the surest link stays, then the pipeline's own entity, then a name with no link."""
    # Plain dictionaries, which `Doc.to_bytes` and `DocBin` can store.
    doc._.nerlink = records = document_record("", "", mentions)["mentions"]
    own = {(ent.start, ent.end): ent for ent in doc.ents}
    linked: list[Span] = []
    unlinked: list[Span] = []
    record_at: dict[tuple[int, int, str], dict[str, Any]] = {}
    for record in sorted(records, key=lambda each: -each["confidence"]):
        if not (tokens := doc.char_span(record["start"], record["end"], alignment_mode="expand")):
            continue
        same = own.get((tokens.start, tokens.end))
        label, span_id = (same.label_, same.id_) if same else (record["ner_class"], "")
        span = Span(doc, tokens.start, tokens.end, label, kb_id=record["entity"] or "", span_id=span_id)
        (linked if span.kb_id else unlinked).append(span)
        record_at.setdefault((span.start, span.end, span.kb_id_), record)

    is_taken = bytearray(len(doc))
    chosen = []
    for span in (*linked, *own.values(), *unlinked):
        if not any(is_taken[span.start : span.end]):
            is_taken[span.start : span.end] = b"\1" * len(span)
            chosen.append(span)
    # spaCy would leave the ids of a displaced entity on its tokens.
    for ent in own.values():
        for token in ent:
            token.ent_id_ = token.ent_kb_id_ = ""
    doc.set_ents(chosen)
    for span in chosen:
        if record := record_at.get((span.start, span.end, span.kb_id_)):
            span._.nerlink = record
