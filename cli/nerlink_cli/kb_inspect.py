"""nerlink kb info, lookup and rollback."""

import argparse
import io
import json
import re
import sys
import textwrap
from pathlib import Path
from typing import Any

_CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]")


def add_commands(kb: Any) -> None:
    info = kb.add_parser("info", help="check a knowledge base, and show what it holds and its versions")
    lookup = kb.add_parser("lookup", help="show the entities that have a name, an alias or an id")
    rollback = kb.add_parser("rollback", help="go back to an earlier version")
    for parser, run in ((info, _info), (lookup, _lookup), (rollback, _rollback)):
        parser.add_argument("kb", type=Path, metavar="DIR")
        parser.set_defaults(run=run)
    lookup.add_argument("name", metavar="NAME")
    lookup.add_argument("--limit", type=count, default=20, metavar="N", help="default: 20")
    info.add_argument("--format", choices=("text", "json"), default="text")
    lookup.add_argument("--format", choices=("text", "jsonl"), default="text")
    rollback.add_argument("--to", metavar="VERSION", help="any kept version; default: the one before")


def count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError("must be a whole number of at least 1")
    return int(text)


def _info(arguments: argparse.Namespace) -> None:
    from nerlink.kb.rollback import describe_kb

    kb = describe_kb(arguments.kb)
    if arguments.format == "json":
        print(json.dumps(kb, indent=2))
        return
    classes = sorted(kb["classes"].items(), key=lambda pair: -pair[1])
    facts = {
        "version": f"{kb['version']} (format {kb['format']}; every checksum matches)",
        "entities": f"{kb['entities']:,}",
        "size": f"{kb['bytes'] / 1e6:,.1f} MB",
        "model": kb["model"],
        "meanings of": kb["meanings"],
        "index": "exact" if kb["index"] == "IndexFlatIP" else "compressed",
        "classes": ", ".join(f"{name} {number:,}" for name, number in classes),
        "columns": ", ".join(f"{field}={h!r}" for field, each in kb["columns"].items() for h in each),
        "shown": ", ".join(map(repr, kb["shown"])),
        "hidden": ", ".join(map(repr, kb["hidden"])),
        "URL prefix": kb["url_prefix"],
        "corrections": _corrections(kb["corrections"], kb["stranded_corrections"]),
    }
    print_table([[name, text] for name, text in facts.items() if text])
    print(f"\nversions, of which {kb['keep']} are kept:")
    print_table([_version_cells(each, kb["version"]) for each in kb["versions"]])


def _corrections(total: int, stranded: int) -> str:
    return f"{total:,}" * bool(total) + f", of which {stranded:,} with an entity that has gone" * bool(
        stranded
    )


def _version_cells(version: dict[str, Any], current: str) -> list[str]:
    size = f"{version['entities']:,} entities" if version["entities"] else "damaged"
    state = "current" if version["version"] == current else "rolled back" if version["withdrawn"] else ""
    return [version["version"], version["created"], size, f"model {version['model'] or 'unknown'}", state]


def _lookup(arguments: argparse.Namespace) -> int:
    from nerlink.kb.lookup import look_up

    found = look_up(arguments.kb, arguments.name, arguments.limit)
    if not found:
        print(f"nerlink: {arguments.kb} has no entity of that name, alias or id", file=sys.stderr)
        return 1
    if arguments.format == "jsonl":
        prepare_output("utf-8")
        for each in found:
            more = {"ner_class": each.ner_class, "matched": each.matched, "count": each.count}
            print(json.dumps(each.entity.to_dict() | more, ensure_ascii=False))
        return 0
    rows = [["id", "name", "class", "matched", "count", "description"]]
    for each in found:
        entity, counted = each.entity, f"{each.count:,.0f}" if each.count else ""
        description = textwrap.shorten(entity.description[:200], 60, placeholder="…")
        rows.append([entity.id, entity.name, each.ner_class, each.matched, counted, description])
    print_table(rows)
    return 0


def _rollback(arguments: argparse.Namespace) -> None:
    from nerlink.kb.rollback import rollback_kb

    stored = rollback_kb(arguments.kb, arguments.to)
    print(f"{arguments.kb} has {stored.manifest['entities']:,} entities in version {stored.version}")
    print_columns_of(arguments.kb)


def print_columns_of(kb: Path) -> None:
    from nerlink.kb.folder import with_current
    from nerlink_cli.kb_columns import print_shown

    print_shown(*with_current(kb, lambda stored: (stored.settings, stored.filled().attributes), verify=False))


def prepare_output(encoding: str | None = None) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding=encoding, errors="backslashreplace")


def print_table(rows: list[list[str]]) -> None:
    prepare_output()
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        line = "  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True))
        print(_CONTROLS.sub(" ", line).rstrip())
