"""A thread of a worker, which takes one batch at a time from the front and does all of its work."""

import copy
import threading
import time
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from nerlink.errors import NerlinkError
from nerlink.linker import Linker
from nerlink.model.encoded import EncodedWindow
from nerlink.model.windows import Window
from nerlink_server.answer_size import check_answer_size
from nerlink_server.exchange import Exchange, Lookup
from nerlink_server.failures import Failure, failure_of
from nerlink_server.lane_messages import (
    Abandon,
    Answer,
    Batch,
    Broken,
    Channel,
    Done,
    Encode,
    KbVersions,
    LaneKind,
    Needs,
    Progress,
    Ready,
)
from nerlink_server.linking import InterruptedBatchError, Linking, Prepared
from nerlink_server.logs import logger, where_raised
from nerlink_server.machine import give_back_memory
from nerlink_server.memory_budget import working_bytes
from nerlink_server.settings import ServerSettings

LinkerOf = Callable[[KbVersions], Linker]
"""Gives a linker with these versions of the KBs."""
_T = TypeVar("_T")

_KNOWN_TEXT, _KNOWN_SPAN = "The ferry left Lisbon at dawn.", (15, 21)
# A span takes six bytes, so a small request can hold as many names as a large document.
_MANY_SPANS = 250
_LARGE_ANSWER_BYTES = 2_000_000
_MEMORY_WORTH_GIVING_BACK = 32_000_000
_PROGRESS_SECONDS = 0.05
# So many texts failing in a row put the encoder itself in doubt, as after a fault of the GPU.
_FAILURES_BEFORE_PROBE = 3
_PROBE_PAUSE_SECONDS = 1

_this_thread = threading.local()


def ask_front(order: object) -> Any:
    """For what the engine calls while a lane links: have the process that owns the device do this."""
    return _this_thread.lane.ask_front(order)


class Lane:
    def __init__(
        self, kind: LaneKind, channel: Channel, linker_of: LinkerOf, settings: ServerSettings, device: str
    ) -> None:
        self._kind = kind
        self._channel = channel
        self._linker_of = linker_of
        self._shares_encoder = settings.shares_encoder_on(device)
        self._device = device
        self._batch_tokens = settings.capacity_on(device).batch_tokens
        self._linking = Linking(settings, self._batch_tokens, self._encode, self._checkpoint)
        self._encodings: list[tuple[int, int, float]] = []
        self._last_progress = 0.0
        self._is_abandoned = False

    def run(self, warm_up_on: KbVersions | None) -> None:
        """Until the front closes the channel. One lane of a worker warms it up, on the given versions."""
        _this_thread.lane = self
        try:
            if warm_up_on is not None:
                self._probe_until_sound(warm_up_on)
                give_back_memory()
                self._channel.send(Ready())
            while True:
                if isinstance(message := self._channel.receive(), Batch):
                    self._serve(message)
                del message  # or an idle lane would keep its last request
        except ConnectionError:
            pass
        except BaseException as error:
            logger.error("a worker has failed", extra=where_raised(error))
        finally:
            self._channel.close()

    def _serve(self, batch: Batch) -> None:
        self._is_abandoned, self._last_progress, self._encodings = False, time.perf_counter(), []
        try:
            done = self._work(self._linker_of(batch.kb_versions), batch)
        except InterruptedBatchError:
            done = Done(())
        # The next huge request may go to another worker.
        if any(memory > _MEMORY_WORTH_GIVING_BACK for _, memory in batch.requests):
            give_back_memory()
        if self._linking.failures_in_a_row < _FAILURES_BEFORE_PROBE:
            self._channel.send(done)
            return
        # Still as part of the batch, so that no other arrives among the shared encoder's replies.
        broken = self._probe(batch.kb_versions)
        self._channel.send(done)
        if broken:
            self._channel.send(broken)
            time.sleep(_PROBE_PAUSE_SECONDS)
            self._probe_until_sound(batch.kb_versions)
            self._channel.send(Ready())
        self._linking.failures_in_a_row = 0

    def _work(self, linker: Linker, batch: Batch) -> Done:
        if self._kind == "lookup":
            return Done([_guarded(_look_up, linker, *request) for request in batch.requests])
        began = time.perf_counter()
        calls = [_guarded(self._prepare, linker, *request) for request in batch.requests]
        prepared = time.perf_counter()
        self._linking.link(linker, [t for call in calls if isinstance(call, Prepared) for t in call.texts])
        outcomes = [
            _guarded(self._linking.answer, linker, call) if isinstance(call, Prepared) else call
            for call in calls
        ]
        encoded = prepared + sum(seconds for *_, seconds in self._encodings)
        return Done(outcomes, (began, prepared, encoded), () if self._shares_encoder else self._encodings)

    def _prepare(self, linker: Linker, exchange: Exchange, memory: int) -> Prepared | Needs:
        prepared = self._linking.prepare(linker, exchange)
        jobs, answer_bytes = [text.job for text in prepared.texts], prepared.answer_bytes
        is_heavy = answer_bytes > _LARGE_ANSWER_BYTES or sum(len(j.spans or ()) for j in jobs) > _MANY_SPANS
        if self._kind == "short" and not is_heavy:
            # A batch's own memory is small, so only the answer counts, which may long lie unread.
            return prepared if answer_bytes <= memory else Needs(answer_bytes, "short")
        needed = working_bytes(jobs, answer_bytes)
        if self._kind == "short" or needed > memory:
            return Needs(needed, "large")
        self._tell(Progress(needed))
        return prepared

    def _encode(self, linker: Linker, windows: Sequence[Window]) -> list[EncodedWindow]:
        started = time.perf_counter()
        encoded: list[EncodedWindow]
        encoded = self.ask_front(Encode(windows)) if self._shares_encoder else linker.encode(windows)
        if self._kind == "large":
            # A view would keep its whole batch alive, in memory that ONNX Runtime never gives back.
            encoded = copy.deepcopy(encoded)
        self._encodings.append((len(windows), sum(map(len, windows)), time.perf_counter() - started))
        return encoded

    def ask_front(self, order: object) -> Any:
        self._tell(order)
        try:
            while isinstance(reply := self._channel.receive(), Abandon):
                self._is_abandoned = True
        except ConnectionError:
            raise InterruptedBatchError from None
        if reply is None:
            raise NerlinkError("the shared device failed")
        return reply

    def _checkpoint(self) -> None:
        """Tell the front that the work goes on, and end it if nobody waits for it any more."""
        # During a batch, the front sends nothing unasked but Abandon.
        if self._is_abandoned or self._channel.has_message():
            raise InterruptedBatchError
        if (now := time.perf_counter()) - self._last_progress > _PROGRESS_SECONDS:
            self._last_progress = now
            self._tell(Progress())

    def _tell(self, message: object) -> None:
        try:
            self._channel.send(message)
        except ConnectionError:
            raise InterruptedBatchError from None

    def _probe_until_sound(self, kb_versions: KbVersions) -> None:
        while broken := self._probe(kb_versions):
            self._channel.send(broken)
            time.sleep(_PROBE_PAUSE_SECONDS)

    def _probe(self, kb_versions: KbVersions) -> Broken | None:
        try:
            linker = self._linker_of(kb_versions)
            # With a span, as every model can link one and it is sure to reach the index and the ranker.
            job = linker.prepare(_KNOWN_TEXT, [_KNOWN_SPAN])
            linker.finish_many([job], [self._encode(linker, job.windows) if job.windows else []])
            if self._device == "cuda" and job.windows:
                # A GPU takes its memory for the largest batch now, and not under the first load.
                window = linker.prepare(f"{_KNOWN_TEXT} " * 100, [_KNOWN_SPAN]).windows[0]
                self._encode(linker, [window] * max(1, self._batch_tokens // len(window)))
        except Exception as error:
            return Broken(str(error), where_raised(error))
        return None


def _look_up(linker: Linker, lookup: Lookup, memory: int) -> Answer | Needs:
    kbs, (body, options) = linker.kbs, lookup.answer(linker)
    check_answer_size(len(body), "Ask for fewer entities at a time")
    if len(body) > memory:
        return Needs(len(body), "lookup")
    return Answer(body, kbs[next(iter(linker.resolve(options).kbs or kbs))].version)


def _guarded(step: Callable[..., _T], *arguments: object) -> _T | Failure:
    try:
        return step(*arguments)
    except InterruptedBatchError:
        raise
    except BaseException as error:  # a panic in Rust is no Exception
        return failure_of(error)
