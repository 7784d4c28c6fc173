"""The body and the answer of POST /nif, GERBIL's protocol."""

from collections.abc import Sequence
from dataclasses import replace

from nerlink.errors import InputError
from nerlink.formats.nif import NifContext, NifPhrase, parse_nif, write_nif
from nerlink.formats.uris import UriStyle, entity_uri, nil_uri
from nerlink.limits import MAX_SPANS
from nerlink.results import Mention
from nerlink_server.exchange import Linked, Query
from nerlink_server.failures import Failure

# Beside its phrases, a request may describe words and sentences.
_MOST_SUBJECTS = 4 * MAX_SPANS
_TURTLE_BYTES_A_PHRASE = 150


class NifExchange:
    """One context. With phrases, those are linked; without, the names are found."""

    is_batch = False

    def __init__(self, body: bytes, style: UriStyle, with_confidences: bool) -> None:
        self.body = body
        self._style = style
        self._with_confidences = with_confidences
        self._context = NifContext("", "")

    def read(self) -> list[Query]:
        contexts = parse_nif(self.body, most_subjects=_MOST_SUBJECTS)
        if len(contexts) > 1:
            raise InputError(f"the request has {len(contexts)} contexts; send one at a time")
        self._context = contexts[0]
        spans = [(phrase.start, phrase.end) for phrase in self._context.phrases] or None
        # Each phrase repeats the context's URI twice.
        more_bytes = _TURTLE_BYTES_A_PHRASE + 2 * len(self._context.uri.encode())
        return [Query(self._context.text, spans, more_bytes_a_mention=more_bytes)]

    def answer(self, results: Sequence[Linked | Failure]) -> bytes:
        (linked,) = results
        assert isinstance(linked, Linked)
        phrases = tuple(
            NifPhrase(m.start, m.end, (self._uri(m),), m.confidence if self._with_confidences else None)
            for m in linked.mentions
        )
        return write_nif([replace(self._context, phrases=phrases)]).encode()

    def _uri(self, mention: Mention) -> str:
        if mention.entity is None:
            return nil_uri(mention.text)
        return entity_uri(mention.entity.id, self._style, mention.entity.qid) or nil_uri(mention.text)
