"""Runs the encoder on batches of windows from many requests."""

import asyncio
from collections.abc import Callable, Hashable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

from nerlink.model.model import EncodedWindow
from nerlink.model.windows import Window
from nerlink_server.window_queue import Waiting, WindowQueue

Encode = Callable[[Sequence[Window]], list[EncodedWindow]]


@dataclass(eq=False, kw_only=True)
class _Text(Waiting):
    windows: Sequence[Window]
    done: asyncio.Future[None]
    encoded: dict[int, EncodedWindow] = field(default_factory=dict)


_Batch = list[tuple[_Text, int]]


class Batcher:
    """A free encoder takes whatever is waiting, so batches grow with load and an idle server adds no wait."""

    def __init__(self, encode: Encode, batch_tokens: int, concurrent_batches: int) -> None:
        self.texts = 0
        """How many texts wait for the encoder or are in it."""
        self._encode = encode
        self._batch_tokens = batch_tokens
        self._queue: WindowQueue[_Text] = WindowQueue()
        self._added = asyncio.Event()
        self._threads = ThreadPoolExecutor(concurrent_batches, "nerlink-encoder")
        self._pullers = [asyncio.create_task(self._pull()) for _ in range(concurrent_batches)]

    async def encode(self, windows: Sequence[Window], caller: Hashable) -> list[EncodedWindow]:
        """The windows' encodings, in order. Cancelling drops those that are still waiting."""
        if not windows:
            return []
        text = _Text(caller=caller, windows=windows, done=asyncio.get_running_loop().create_future())
        self._queue.add(text)
        self.texts += 1
        self._added.set()
        try:
            await text.done
        finally:
            self._queue.discard(text)
            self.texts -= 1
        return [text.encoded[number] for number in range(len(windows))]

    def close(self) -> None:
        for puller in self._pullers:
            puller.cancel()
        self._threads.shutdown(wait=False, cancel_futures=True)

    async def _pull(self) -> None:
        while True:
            while self._queue:
                await self._run(self._queue.take(self._batch_tokens))
            self._added.clear()
            await self._added.wait()

    async def _run(self, batch: _Batch) -> None:
        batch = [(text, number) for text, number in batch if not text.done.done()]
        if not batch:
            return
        windows = [text.windows[number] for text, number in batch]
        try:
            encoded = await asyncio.get_running_loop().run_in_executor(self._threads, self._encode, windows)
            for (text, number), encoding in zip(batch, encoded, strict=True):
                text.encoded[number] = encoding
                if len(text.encoded) == len(text.windows) and not text.done.done():
                    text.done.set_result(None)
        except Exception as error:
            await self._isolate(batch, error)

    async def _isolate(self, batch: _Batch, error: Exception) -> None:
        """Run each text of a failed batch alone, so that only the one at fault fails."""
        texts = list(dict.fromkeys(text for text, _ in batch))
        if len(texts) > 1:
            for text in texts:
                await self._run([(owner, number) for owner, number in batch if owner is text])
        elif not texts[0].done.done():
            texts[0].done.set_exception(error)
