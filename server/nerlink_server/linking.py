"""Takes a batch of requests from their bytes to their answers' bytes, on one thread."""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

from nerlink.errors import InputError, LimitError
from nerlink.jobs import check_length
from nerlink.linker import Job, Linker
from nerlink.model.encoded import EncodedWindow
from nerlink.model.windows import Window
from nerlink.results import Mention
from nerlink_server.answer_size import AnswerForecast, bytes_of_mentions, check_answer_size
from nerlink_server.exchange import Exchange, Linked, Query
from nerlink_server.failures import Failure, failure_of
from nerlink_server.lane_messages import Answer
from nerlink_server.offsets import mentions_in_unit, spans_in_code_points
from nerlink_server.settings import ServerSettings

_T = TypeVar("_T")

# All texts of a request are tokenized before any is linked.
_MOST_BATCH_TOKENS = 2_000_000


class InterruptedBatchError(Exception):
    """Nobody waits for the batch any more. Unlike any other exception, it is no fault of a text."""


@dataclass(eq=False)
class Text:
    query: Query
    job: Job
    result: list[Mention] | Failure = field(default_factory=list)


@dataclass(frozen=True)
class Prepared:
    exchange: Exchange
    items: list[Text | Failure]
    answer_bytes: int
    """A forecast."""

    @property
    def texts(self) -> list[Text]:
        return [each for each in self.items if isinstance(each, Text)]


class Linking:
    def __init__(
        self,
        settings: ServerSettings,
        batch_tokens: int,
        encode: Callable[[Linker, Sequence[Window]], list[EncodedWindow]],
        checkpoint: Callable[[], None],
    ) -> None:
        """`checkpoint` is called as the work goes on, and raises InterruptedBatchError to end it."""
        self.failures_in_a_row = 0
        self._settings = settings
        self._batch_tokens = batch_tokens
        self._encode = encode
        self._checkpoint = checkpoint
        self._forecast = AnswerForecast()

    def prepare(self, linker: Linker, exchange: Exchange) -> Prepared:
        items: list[Text | Failure] = []
        mention_bytes = tokens = 0
        for query in exchange.read():
            try:
                if isinstance(query, InputError):
                    raise query
                job = self._job(linker, query)
                check_answer_size(size := self._forecast.bytes_of(job, query.more_bytes_a_mention))
            except InputError as error:
                if not exchange.is_batch:
                    raise
                items.append(failure_of(error))
            else:
                items.append(Text(query, job))
                check_answer_size(mention_bytes := mention_bytes + size)
                if (tokens := tokens + len(job.tokens)) > _MOST_BATCH_TOKENS and exchange.is_batch:
                    raise LimitError(
                        f"the texts have over {_MOST_BATCH_TOKENS:,} tokens; send fewer at a time"
                    )
            self._checkpoint()
        # The id comes back, and over HTTP the text too.
        return Prepared(exchange, items, mention_bytes + len(exchange.body))

    def link(self, linker: Linker, texts: Sequence[Text]) -> None:
        """Give each text its result."""
        # A batch is formed by bytes, and may be somewhat over its tokens.
        for run in _runs(texts, lambda text: len(text.job.tokens), 2 * self._batch_tokens):
            self._link_apart_from_faults(linker, run)

    def link_together(self, linker: Linker, jobs: Sequence[Job]) -> list[list[Mention]]:
        encoded: list[EncodedWindow] = []
        for run in _runs([window for job in jobs for window in job.windows], len, self._batch_tokens):
            encoded += self._encode(linker, run)
            self._checkpoint()
        in_turn = iter(encoded)
        of_each = [[next(in_turn) for _ in job.windows] for job in jobs]
        return linker.finish_many(jobs, of_each, self._checkpoint)

    def answer(self, linker: Linker, prepared: Prepared) -> Answer | Failure:
        results: list[Linked | Failure] = []
        size = count = 0
        links_of_kb: Counter[str] = Counter()
        for item in prepared.items:
            if isinstance(item, Failure):
                results.append(item)
            elif isinstance(mentions := item.result, Failure):
                results.append(mentions)
            else:
                query = item.query
                check_answer_size(size := size + bytes_of_mentions(mentions, query.more_bytes_a_mention))
                count += len(mentions)
                links_of_kb.update(mention.entity.kb for mention in mentions if mention.entity)
                results.append(Linked(mentions_in_unit(query.text, mentions, query.offset_unit), item.job))
        if not prepared.exchange.is_batch and isinstance(results[0], Failure):
            return results[0]
        check_answer_size(len(body := prepared.exchange.answer(results)))
        kb = next((each.job.kb for each in results if isinstance(each, Linked)), linker.kb)
        reasons = [each.reason.value for each in results if isinstance(each, Failure)]
        return Answer(body, kb.version, count, dict(links_of_kb), reasons)

    def _job(self, linker: Linker, query: Query) -> Job:
        most_chars, most_tokens = self._settings.max_text_chars, self._settings.max_text_tokens
        check_length(query.text, query.context, most_chars)
        spans = query.spans and spans_in_code_points(query.text, query.spans, query.offset_unit)
        job = linker.prepare(query.text, spans, query.options, query.context)
        if len(job.tokens) > most_tokens:
            raise LimitError(f"the text has {len(job.tokens):,} tokens; the limit is {most_tokens:,}")
        return job

    def _link_apart_from_faults(self, linker: Linker, texts: Sequence[Text]) -> None:
        """Halve a failed batch until the text at fault is alone. That also mends a lack of memory."""
        try:
            for text, mentions in zip(texts, self.link_together(linker, [t.job for t in texts]), strict=True):
                _check_confidences(mentions)
                text.result = mentions
            self.failures_in_a_row = 0
            return
        except InterruptedBatchError:
            raise
        except BaseException as error:  # a panic in Rust is no Exception
            if len(texts) == 1:
                texts[0].result = failure_of(error)
                self.failures_in_a_row += 1
                return
        self._link_apart_from_faults(linker, texts[: len(texts) // 2])
        self._link_apart_from_faults(linker, texts[len(texts) // 2 :])


def _check_confidences(mentions: Sequence[Mention]) -> None:
    if not math.isfinite(sum(m.confidence + sum(c.confidence for c in m.candidates) for m in mentions)):
        raise FloatingPointError("the model gave a confidence that is not a number")


def _runs(items: Sequence[_T], size_of: Callable[[_T], int], budget: int) -> Iterator[Sequence[_T]]:
    """Consecutive items that fit the budget together; at least one."""
    start = used = 0
    for position, item in enumerate(items):
        used += (size := size_of(item))
        if used > budget and position > start:
            yield items[start:position]
            start, used = position, size
    if items:
        yield items[start:]
