"""The flags that say how to reach `--target`, shared by the commands that have it."""

import argparse
import os
from pathlib import Path
from typing import TYPE_CHECKING

from nerlink.errors import InputError
from nerlink.formats.files import read_lines

if TYPE_CHECKING:
    from nerlink_client import Client, Tls

# Not --tls-cert and --tls-key: their variables name the server's own, perhaps in the same shell.
_FLAGS_WITH_VALUES = (
    ("--tls-ca", "FILE", "use TLS, trusting the authorities in this PEM file"),
    ("--tls-client-cert", "FILE", "a certificate for mutual TLS"),
    ("--tls-client-key", "FILE", "its private key"),
    ("--tls-server-name", "NAME", "the name in the server's certificate, if not the target's host"),
    ("--token-file", "FILE", "send the bearer token in this file (default: the value of NERLINK_TOKEN)"),
)
_FLAGS = ("--tls", "--allow-plaintext-token", *(flag for flag, _, _ in _FLAGS_WITH_VALUES))
_SWITCH_OF_WORD = {"1": True, "true": True, "yes": True, "0": False, "false": False, "no": False}


def add_target_flags(parser: argparse.ArgumentParser) -> None:
    """`check_target_flags` and `client_from` read them."""
    add = parser.add_argument_group("reaching --target (or set NERLINK_TLS_CA and so on)").add_argument
    add("--tls", action="store_const", const="true", help="use TLS, trusting the public authorities")
    add(
        "--allow-plaintext-token",
        action="store_const",
        const="true",
        help="send the token to another machine without TLS",
    )
    for flag, metavar, description in _FLAGS_WITH_VALUES:
        add(flag, metavar=metavar, help=description)


def check_target_flags(arguments: argparse.Namespace) -> None:
    for flag in _FLAGS:
        value = getattr(arguments, _name(flag))
        if value is not None and arguments.target is None:
            raise InputError(f"{flag} has no effect without --target")
        if value == "":  # such as an unset shell variable, which must not turn TLS off
            raise InputError(f"{flag} is empty")


def client_from(arguments: argparse.Namespace) -> "Client":
    from nerlink_client import Client
    from nerlink_client.connection import PlaintextTokenError

    try:
        return Client(
            arguments.target,
            tls=_tls(arguments),
            token=_token(arguments),
            allow_plaintext_token=_switch(arguments, "--allow-plaintext-token"),
        )
    except PlaintextTokenError as error:
        raise InputError(str(PlaintextTokenError(error.target, "--tls", "--allow-plaintext-token"))) from None
    except ValueError as error:
        raise InputError(str(error)) from None
    except OSError as error:
        raise InputError(f"{error.filename}: {error.strerror}") from None


def _tls(arguments: argparse.Namespace) -> "Tls | None":
    from nerlink_client import Tls

    tls = Tls(
        ca=_setting(arguments, "--tls-ca"),
        cert=_setting(arguments, "--tls-client-cert"),
        key=_setting(arguments, "--tls-client-key"),
        server_name=_setting(arguments, "--tls-server-name"),
    )
    return tls if _switch(arguments, "--tls") or tls != Tls() else None


def _switch(arguments: argparse.Namespace, flag: str) -> bool:
    switch = _SWITCH_OF_WORD.get((_setting(arguments, flag) or "false").lower())
    if switch is None:
        raise InputError(f"NERLINK_{_name(flag).upper()} must be true or false")
    return switch


def _token(arguments: argparse.Namespace) -> str | None:
    if (path := _setting(arguments, "--token-file")) is None:
        return os.environ.get("NERLINK_TOKEN") or None
    for _, line in read_lines(Path(path)):
        if line.strip():
            return line
    raise InputError(f"{path}: there is no token in it")


def _setting(arguments: argparse.Namespace, flag: str) -> str | None:
    return getattr(arguments, _name(flag)) or os.environ.get(f"NERLINK_{_name(flag).upper()}") or None


def _name(flag: str) -> str:
    return flag.removeprefix("--").replace("-", "_")
