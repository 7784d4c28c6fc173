"""What keeps a server from linking just now."""

import asyncio
from collections.abc import Callable, Hashable, Mapping

from nerlink_server.logs import logger


class Troubles:
    """True while there is any. Each is logged once, however often it is begun."""

    def __init__(self) -> None:
        self.changed = asyncio.Event()
        self.on_begin: list[Callable[[], None]] = []
        self._causes: set[Hashable] = set()

    def __bool__(self) -> bool:
        return bool(self._causes)

    def has_other_than(self, cause: Hashable) -> bool:
        return bool(self._causes - {cause})

    def begin(self, cause: Hashable, message: str, fields: Mapping[str, object]) -> None:
        if cause not in self._causes:
            logger.error(message, extra=fields)
            self._causes.add(cause)
            self.changed.set()
            for notify in self.on_begin:
                notify()

    def end(self, cause: Hashable) -> None:
        if cause in self._causes:
            self._causes.remove(cause)
            self.changed.set()
            if not self._causes:
                logger.warning("the server works again")
