"""`nerlink check`."""

import argparse
import io
import sys
from collections import Counter
from pathlib import Path
from typing import Any

from nerlink.entities import read_entities
from nerlink.formats.table_files import TableFile
from nerlink_cli.gold_flags import add_corpus_flags, redirects_from
from nerlink_cli.places import fetched_kb
from nerlink_cli.table_flags import table_file


def add_commands(commands: Any) -> None:
    summary = "report bad offsets, unknown ids, and documents that are in two corpora"
    parser = commands.add_parser("check", help=summary, description=summary)
    parser.add_argument(
        "corpora", type=Path, nargs="+", metavar="CORPUS", help="such as a train and a test file"
    )
    parser.add_argument(
        "--kb", type=fetched_kb, metavar="PATH", help="the known ids: a KB folder or an entity file"
    )
    add_corpus_flags(parser)
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> int:
    from nerlink_evaluation.corpus_check import CorpusCheck

    known_ids = _ids_in(table_file(arguments.kb, arguments)) if arguments.kb else None
    check = CorpusCheck(known_ids, redirects_from(arguments))
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # findings quote names that the terminal may lack
    counts: Counter[str] = Counter()
    for path in arguments.corpora:
        for finding in check.findings(path, arguments.form):
            counts["warnings" if finding.is_warning else "errors"] += 1
            print(f"{finding.message} (warning)" if finding.is_warning else finding.message)
    unchecked = "" if arguments.kb else "; ids are checked only with --kb"
    print(
        f"documents: {check.documents:,}, "
        f"errors: {counts['errors']:,}, warnings: {counts['warnings']:,}{unchecked}"
    )
    return int(counts["errors"] > 0)


def _ids_in(kb: TableFile) -> set[str]:
    if not kb.path.is_dir():
        return {entity.id for entity in read_entities(kb)}

    from nerlink.kb.folder import read_entities_of

    return {entity.id for entity in read_entities_of(kb.path)}
