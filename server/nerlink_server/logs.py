"""The server's log: a message and named fields, as text or JSON, and never a caller's text."""

import json
import logging
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import Any

LOG_FORMATS = ("text", "json")
LOG_LEVELS = ("debug", "info", "warning", "error")

logger = logging.getLogger("nerlink_server")

_NOT_FIELDS = {*vars(logging.makeLogRecord({})), "message", "asctime"}


def where_raised(error: BaseException) -> dict[str, str]:
    """Fields for an exception. Its message is left out, as that may quote a caller's text."""
    return {
        "error": type(error).__name__,
        "stack": "".join(traceback.format_tb(error.__traceback__)).rstrip(),
    }


def without_exception_message(record: logging.LogRecord) -> bool:
    """A filter for what libraries log. aiohttp, for one, quotes the bytes that it could not parse."""
    if record.exc_info and (error := record.exc_info[1]):
        vars(record).update(where_raised(error), exc_info=None, exc_text=None)
        # gRPC and asyncio repeat the exception's message in their own.
        if record.name.startswith(("grpc", "asyncio")):
            record.msg, record.args = "an exception was not handled", ()
    return True


class _Formatter(logging.Formatter):
    def __init__(self, log_format: str) -> None:
        super().__init__()
        self.log_format = log_format

    def format(self, record: logging.LogRecord) -> str:
        time = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
        fields: dict[str, Any] = {k: v for k, v in vars(record).items() if k not in _NOT_FIELDS}
        if self.log_format == "json":
            head = {"time": time, "level": record.levelname.lower(), "logger": record.name}
            return json.dumps(head | {"message": record.getMessage()} | fields, default=str)
        stack = fields.pop("stack", None)
        pairs = "".join(f" {name}={value}" for name, value in fields.items())
        return f"{time} {record.levelname} {record.getMessage()}{pairs}" + (f"\n{stack}" if stack else "")


def log_format_in_use() -> str:
    formatters = (handler.formatter for handler in logging.root.handlers)
    return next((each.log_format for each in formatters if isinstance(each, _Formatter)), "text")


@contextmanager
def logging_to_stderr(log_format: str, level: str) -> Iterator[None]:
    """`level` is for the server's own lines. Libraries log only warnings and errors, whatever it is."""
    handler = logging.StreamHandler()
    handler.setFormatter(_Formatter(log_format))
    handler.addFilter(without_exception_message)
    handler.setLevel(level.upper())
    # It warns of each malformed literal or URI, which it quotes.
    handler.addFilter(lambda record: not record.name.startswith("rdflib"))
    level_before = logger.level
    logger.setLevel(level.upper())
    logging.root.addHandler(handler)
    logging.captureWarnings(True)
    try:
        yield
    finally:
        logging.captureWarnings(False)
        logging.root.removeHandler(handler)
        logger.setLevel(level_before)
