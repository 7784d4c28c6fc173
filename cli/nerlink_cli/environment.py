"""Lets NERLINK_* variables stand in for a command's flags."""

import argparse
import os
from collections.abc import Collection
from typing import Any

from nerlink.errors import InputError

_SWITCH_OF_WORD = {"1": True, "true": True, "yes": True, "0": False, "false": False, "no": False}


def fill_from_environment(
    parser: argparse.ArgumentParser, arguments: argparse.Namespace, never_empty: Collection[str] = ()
) -> None:
    """Give each flag that was left out its variable's value: NERLINK_HTTP_PORT for `--http-port`.

    An empty variable counts as unset, but is an error for the settings in `never_empty`.
    """
    for action in parser._actions:
        variable = f"NERLINK_{action.dest.upper()}"
        written = os.environ.get(variable)
        if written is None or getattr(arguments, action.dest, "no setting") not in (None, []):
            continue
        written = written.strip()
        if not written and action.dest in never_empty:
            raise InputError(f"{variable} is empty; give it a value, or unset it")
        # Kubernetes sets NERLINK_PORT=tcp://… in every pod beside a service named nerlink.
        if written and not (action.dest.endswith("port") and written.startswith("tcp://")):
            setattr(arguments, action.dest, _value(action, variable, written))


def _value(action: argparse.Action, variable: str, written: str) -> Any:
    if isinstance(action, argparse.BooleanOptionalAction):
        if written.lower() not in _SWITCH_OF_WORD:
            raise InputError(f"{variable} is {written!r}; it must be true or false")
        return _SWITCH_OF_WORD[written.lower()]
    if action.choices:
        if written.lower() not in action.choices:
            raise InputError(f"{variable} is {written!r}; it must be one of {', '.join(action.choices)}")
        return written.lower()
    convert = action.type if callable(action.type) else str
    try:
        if action.default == []:  # a repeatable flag
            parts = [written] if os.path.exists(written) else written.split(",")
            return [convert(part.strip()) for part in parts if part.strip()]
        return convert(written)
    except argparse.ArgumentTypeError as error:
        raise InputError(f"{variable}: {error}") from None
    except ValueError:
        kind = "a whole number" if convert is int else "a number"
        raise InputError(f"{variable} is {written!r}; it must be {kind}") from None
