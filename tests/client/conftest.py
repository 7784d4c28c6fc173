import asyncio
import threading
from contextlib import ExitStack

import pytest

from nerlink_client import AsyncClient, Client


class BlockingAsyncClient:
    """An AsyncClient on a loop of its own, behind Client's methods, so that one test serves both."""

    def __init__(self, *arguments, **settings):
        async def create():
            return AsyncClient(*arguments, **settings)

        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        self._client = self._wait(create())

    def __getattr__(self, method):
        return lambda *arguments, **settings: self._wait(
            getattr(self._client, method)(*arguments, **settings)
        )

    def link_many(self, *arguments, **settings):
        results = self._client.link_many(*arguments, **settings)
        while (result := self._wait(anext(results, None))) is not None:
            yield result

    def close(self):
        self._wait(self._loop.shutdown_asyncgens())
        self._wait(self._client.close())
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def _wait(self, awaitable):
        async def run():
            return await awaitable

        return asyncio.run_coroutine_threadsafe(run(), self._loop).result(120)


@pytest.fixture(params=[Client, BlockingAsyncClient], ids=["sync", "async"])
def connect(request):
    """Makes a client of each kind, which is closed after the test."""
    with ExitStack() as cleanup:

        def make(*arguments, **settings):
            client = request.param(*arguments, **settings)
            cleanup.callback(client.close)
            return client

        yield make
