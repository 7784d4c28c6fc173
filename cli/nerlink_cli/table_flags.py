"""The flags that say how to open a table, shared by the commands that read one."""

import argparse
from pathlib import Path

from nerlink.errors import InputError
from nerlink.formats.files import known_encoding
from nerlink.formats.table_files import TableFile


def add_table_flags(parser: argparse.ArgumentParser) -> None:
    """`table_file` reads them. A command gets them once, however many of its flags name tables."""
    if any(action.dest == "sheet" for action in parser._actions):
        return
    flag = parser.add_argument_group("reading files").add_argument
    flag("--sheet", metavar="NAME", help="of a workbook (default: the one that has the columns)")
    flag(
        "--encoding",
        type=_encoding,
        metavar="NAME",
        help="of a text file, such as cp1252 (default: UTF-8, or what a byte order mark says)",
    )


def table_file(path: Path, arguments: argparse.Namespace) -> TableFile:
    return TableFile(path, arguments.sheet, arguments.encoding)


def _encoding(name: str) -> str:
    try:
        return known_encoding(name)
    except InputError as error:
        raise argparse.ArgumentTypeError(str(error)) from None
