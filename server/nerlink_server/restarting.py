"""Starts the serving process anew when its KB's files have been written over.

Reading a mapped file that has been cut short raises SIGBUS, and the thread cannot go on. The process
replaces itself, so it keeps its id, its standard streams and its ports' numbers, and needs no supervisor.
"""

import ctypes
import json
import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import NoReturn

from nerlink.errors import InputError
from nerlink.linker import Linker
from nerlink_server.logs import logger
from nerlink_server.settings import ServerSettings

_PORTS_VARIABLE = "_NERLINK_RESTARTED_ON"
_FAULTS = (signal.SIGBUS, signal.SIGSEGV)
_RETRY_SECONDS = 1
_Handler = ctypes.CFUNCTYPE(None, ctypes.c_int)


def was_restarted() -> bool:
    return _PORTS_VARIABLE in os.environ


def with_earlier_ports(settings: ServerSettings) -> ServerSettings:
    """Port 0 would otherwise become another."""
    return replace(settings, **json.loads(os.environ.get(_PORTS_VARIABLE, "{}")))


def load_when_whole(load: Callable[[], Linker]) -> Linker:
    """A first start fails on a damaged KB. After a restart, the copy may still be under way."""
    reported = None
    while True:
        try:
            return load()
        except InputError as error:
            if not was_restarted():
                raise
            if str(error) != reported:
                logger.error("waiting for the KB to be whole: %s", reported := str(error))
        time.sleep(_RETRY_SECONDS)


class Restarter:
    def __init__(
        self, ports: Mapping[str, int], is_stopping: Callable[[], bool], end_workers: Callable[[], None]
    ) -> None:
        self._ports = ports
        self._is_stopping = is_stopping
        self._end_workers = end_workers
        self._once = threading.Lock()

    def restart(self, file: Path | None) -> NoReturn:
        """From any thread. Calls in progress are cut off, since their answers could be wrong."""
        self._once.acquire()
        try:
            logger.error(
                "%s was written over or cut short while in use; restarting", file or "a mapped file of the KB"
            )
            self._end_workers()
            if not self._is_stopping():
                # A handler's own signal is blocked, and the new program would inherit that.
                signal.pthread_sigmask(signal.SIG_SETMASK, ())
                environment = {**os.environ, _PORTS_VARIABLE: json.dumps(self._ports)}
                os.execve(sys.executable, [sys.executable, *sys.orig_argv[1:]], environment)
        finally:
            os._exit(1)

    @contextmanager
    def on_faults(self, overwritten: Callable[[], Path | None]) -> Iterator[None]:
        """Python's own handlers run later and on the main thread, while the fault repeats for ever."""
        set_handler = ctypes.CDLL(None).signal
        set_handler.argtypes, set_handler.restype = (ctypes.c_int, ctypes.c_void_p), ctypes.c_void_p

        def on_fault(number: int) -> None:
            if (file := overwritten()) or number == signal.SIGBUS:
                self.restart(file)
            # It has nothing to do with the KB, and takes its usual course.
            set_handler(number, before[number])
            signal.raise_signal(number)

        handler = _Handler(on_fault)
        before: dict[int, int | None] = {number: set_handler(number, handler) for number in _FAULTS}
        try:
            yield
        finally:
            for number, earlier in before.items():
                set_handler(number, earlier)
