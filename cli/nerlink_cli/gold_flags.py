"""The flags that say what to score against, shared by the commands that do."""

import argparse
from pathlib import Path

from nerlink.corpora import FORMS
from nerlink.errors import InputError
from nerlink.formats.documents import Document
from nerlink_cli.table_flags import add_table_flags, table_file
from nerlink_evaluation.gold import corpus_name, read_gold, read_redirects


def add_corpus_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--form", choices=FORMS, help="the corpus form (default: told from the file's start)")
    parser.add_argument(
        "--redirects",
        type=Path,
        action="append",
        default=[],
        metavar="TSV",
        help="ids to read as others: the columns from and to, or qid and title (repeatable)",
    )
    add_table_flags(parser)


def redirects_from(arguments: argparse.Namespace) -> dict[str, str]:
    return read_redirects(*(table_file(path, arguments) for path in arguments.redirects))


def add_corpora_flags(parser: argparse.ArgumentParser) -> None:
    """Several gold files; `corpora_from` reads them."""
    parser.add_argument(
        "--gold",
        type=Path,
        nargs="+",
        action="extend",
        required=True,
        metavar="FILE",
        help="labelled corpora, each known by its file name up to the first dot",
    )
    add_corpus_flags(parser)


def corpora_from(arguments: argparse.Namespace) -> dict[str, list[Document]]:
    corpora: dict[str, list[Document]] = {}
    for path in arguments.gold:
        if corpus_name(path) in corpora:
            raise InputError(
                f"two corpora are named {corpus_name(path)!r}; their names must differ before the first dot"
            )
        corpora[corpus_name(path)] = read_gold(path, arguments.form)
    return corpora
