"""Reads the request of a single gRPC call, within a time and a bound on how many arrive slowly at once."""

import asyncio

import grpc

from nerlink_client.protocol import Reason
from nerlink_server.failures import OVERLOADED, TIMED_OUT, Failure

# gRPC does not tell a message's size until all of it is in memory. One that takes this long may be huge.
SLOW_SECONDS = 0.5
MOST_SLOW_UPLOADS = 32

_NO_REQUEST = Failure(Reason.INVALID_INPUT, "the call has no request")


class GrpcUploads:
    def __init__(self, read_seconds: float) -> None:
        self._read_seconds = read_seconds
        self._slow: set[asyncio.Timeout] = set()

    async def read(self, context: grpc.aio.ServicerContext) -> bytes | Failure:
        # One timer serves both limits, as nearly every request has come before the first.
        deadline, failure = asyncio.timeout(None), TIMED_OUT
        loop = asyncio.get_running_loop()
        too_late = loop.time() + self._read_seconds

        def on_slow() -> None:
            nonlocal failure
            if len(self._slow) < MOST_SLOW_UPLOADS:
                self._slow.add(deadline)
                deadline.reschedule(too_late)
            else:
                failure = OVERLOADED
                deadline.reschedule(0)

        alarm = loop.call_later(min(SLOW_SECONDS, self._read_seconds), on_slow)
        try:
            async with deadline:
                body = await context.read()
        except TimeoutError:
            return failure
        finally:
            alarm.cancel()
            self._slow.discard(deadline)
        return body if isinstance(body, bytes) else _NO_REQUEST
