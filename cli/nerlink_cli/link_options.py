"""The flags that say how to link, shared by the commands that do."""

import argparse
import os
import re
from dataclasses import fields, replace
from pathlib import Path
from typing import TYPE_CHECKING, get_args

from nerlink.errors import InputError
from nerlink.formats.files import field_name
from nerlink.options import KB_NAME, CandidateMode, ClassDecoding, LinkOptions, Markup
from nerlink.storage.urls import place_of
from nerlink_cli.table_flags import add_table_flags, table_file

if TYPE_CHECKING:
    from nerlink.linker import Linker

_STARTER = "starter"


def add_option_flags(parser: argparse.ArgumentParser, title: str = "linking options") -> None:
    """One flag for each field of LinkOptions; `options_from` reads them."""
    flag = parser.add_argument_group(title).add_argument
    flag(
        "--min-confidence",
        type=float,
        metavar="X",
        help="leave a name unlinked below this probability; 0 links wherever there is a candidate",
    )
    flag("--top-k", type=int, metavar="N", help="also give the N best candidates of each name")
    flag(
        "--candidates",
        choices=get_args(CandidateMode),
        help="aliases: only the alias table and whole names; none: no alias table and no prior",
    )
    flag("--candidate-set", metavar="NAME", help="use this --candidate-table or --vocabulary")
    flag("--classes", type=_class_names, metavar="A,B", help="link only to entities of these classes")
    flag(
        "--class-filter",
        action=argparse.BooleanOptionalAction,
        help="drop candidates of other classes than the predicted one before the list is cut",
    )
    flag(
        "--class-decoding",
        choices=get_args(ClassDecoding),
        help="let only entities of the predicted class (hard) or the likeliest classes (soft) win",
    )
    flag(
        "--class-threshold",
        type=float,
        metavar="X",
        help="in soft decoding, the probability above which the top class stands alone",
    )
    flag("--class-top-k", type=int, metavar="N", help="in soft decoding, how many classes may win otherwise")
    flag(
        "--explain",
        action=argparse.BooleanOptionalAction,
        help="say where each candidate came from, and what made its score",
    )
    flag(
        "--markup",
        choices=get_args(Markup),
        help="auto (the default): read HTML tags and escapes; markdown: Markdown as well; none: neither",
    )
    flag("--kbs", type=_names, metavar="A,B", help="the names of the KBs to ask, in order of precedence")
    flag(
        "--where",
        type=_condition,
        action="append",
        default=[],
        metavar="HEADING=VALUE",
        help="only entities with this value in this shown column; repeat it for more values or columns",
    )
    flag("--descriptions", action=argparse.BooleanOptionalAction, help="give each entity's description")


def options_from(arguments: argparse.Namespace) -> LinkOptions:
    chosen = {field.name: getattr(arguments, field.name) for field in fields(LinkOptions)}
    where: dict[str, list[str]] = {}
    for heading, value in arguments.where:
        where.setdefault(field_name(heading), []).append(value)
    chosen["where"] = where or None
    return LinkOptions(**chosen)


def in_any_case(options: LinkOptions, linker: "Linker") -> LinkOptions:
    """For a KB's owner, who filters as in a spreadsheet. To a server, tenant `a` is not tenant `A`."""
    from nerlink.kb.filters import spellings_of

    where = {}
    for heading, values in (options.where or {}).items():
        spelt = (each for kb in linker.kbs.values() for v in values for each in spellings_of(kb, heading, v))
        where[heading] = tuple(dict.fromkeys([*values, *spelt]))
    return replace(options, where=where or None)


def add_kb_flag(parser: argparse.ArgumentParser, use: str = f"default: `{_STARTER}`") -> None:
    """`kbs_from` reads it."""
    parser.add_argument(
        "--kb",
        action="append",
        default=[],
        metavar="[NAME=]DIR",
        help=f"a knowledge-base folder or URL, or `{_STARTER}`; repeat it with a name for each; {use}",
    )


def kbs_from(arguments: argparse.Namespace) -> dict[str, str | None]:
    """The places of the KBs by name, for `Linker.load`. None is the starter KB."""
    places: dict[str, str | None] = {}
    for written in arguments.kb or [None]:
        named = (
            written and not os.path.exists(written) and re.fullmatch(f"({KB_NAME})=(.*)", written, re.DOTALL)
        )
        name, place = named.groups() if named else ("", written)
        if place == "":
            raise InputError(f"--kb {written} names no folder")
        if not name and len(arguments.kb) > 1:
            raise InputError(f"each of several KBs needs a name, as in --kb firms={place_of(written)}")
        if name in places:
            raise InputError(f"two KBs are named {name}; give each its own name")
        places[name] = None if place == _STARTER and not os.path.exists(place) else place
    return places


def load_linker(arguments: argparse.Namespace, threads: int | None = None) -> "Linker":
    """For one command, so each KB that it is given is asked."""
    from nerlink.linker import Linker

    places = kbs_from(arguments)
    linker = Linker.load(
        arguments.model,
        places,
        threads=threads,
        int8=arguments.int8,
        small=arguments.small,
        defaults=LinkOptions(kbs=tuple(places)),
    )
    load_candidate_sets(arguments, linker)
    return linker


def add_candidate_set_flags(parser: argparse.ArgumentParser) -> None:
    """`--candidate-table` and `--vocabulary`; `load_candidate_sets` reads them."""
    group = parser.add_argument_group("candidate sets (repeatable; choose one with --candidate-set)")
    for flag, description in (
        ("--candidate-table", "an outside table of names and their candidates"),
        ("--vocabulary", "a list of the only entities that may be linked"),
    ):
        group.add_argument(
            flag, type=_named_file, action="append", default=[], metavar="NAME=FILE", help=description
        )
    add_table_flags(parser)


def load_candidate_sets(arguments: argparse.Namespace, linker: "Linker") -> None:
    from nerlink.kb.candidate_sets import read_candidate_table, read_vocabulary

    names = [name for name, _ in arguments.candidate_table + arguments.vocabulary]
    for name in names:
        if names.count(name) > 1:
            raise InputError(f"two candidate sets are named {name}; give each its own name")
    for name, path in arguments.candidate_table:
        linker.add_candidate_set(name, read_candidate_table(table_file(path, arguments)))
    for name, path in arguments.vocabulary:
        linker.add_candidate_set(name, read_vocabulary(table_file(path, arguments)))


def _names(written: str) -> tuple[str, ...]:
    return tuple(name.strip() for name in written.split(",") if name.strip())


def _class_names(written: str) -> tuple[str, ...]:
    return _names(written.upper())


def _condition(written: str) -> tuple[str, str]:
    heading, sign, value = written.partition("=")
    if not heading or not sign:
        raise argparse.ArgumentTypeError(f"expected HEADING=VALUE, got {written!r}")
    return heading, value


def _named_file(written: str) -> tuple[str, Path]:
    name, _, file = written.partition("=")
    if not name or not file:
        raise argparse.ArgumentTypeError(f"expected NAME=FILE, got {written!r}")
    return name, Path(file)
