"""`nerlink report`."""

import argparse
import sys
from pathlib import Path
from typing import Any

from nerlink_cli.gold_flags import add_corpora_flags, corpora_from, redirects_from


def add_commands(commands: Any) -> None:
    summary = "score stored predictions side by side, in one HTML page"
    parser = commands.add_parser("report", help=summary, description=summary)
    add_corpora_flags(parser)
    flag = parser.add_argument
    places: dict[str, Any] = {"type": Path, "nargs": "+", "action": "extend", "metavar": "PATH"}
    flag(
        "--predictions",
        required=True,
        help="files named SYSTEM.SETTING.CORPUS.jsonl[.gz], or folders",
        **places,
    )
    flag("--peers", default=[], help="the same, for systems whose documents are not shown", **places)
    flag("--out", type=Path, required=True, metavar="HTML")
    flag("--no-documents", action="store_true", help="leave the corpora's text out of the page")
    flag("--note", action="append", default=[], metavar="TEXT", help="a line under the table (repeatable)")
    flag("--markdown", type=Path, metavar="FILE", help="also write the tables as Markdown")
    flag("--plots", type=Path, metavar="DIR", help="also write the plots as SVG files")
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> None:
    from nerlink_evaluation.report.page import page
    from nerlink_evaluation.report.plots import plots
    from nerlink_evaluation.report.runs import Report
    from nerlink_evaluation.report.tables import markdown

    report = Report(corpora_from(arguments), redirects_from(arguments), arguments.note)
    for place in arguments.predictions:
        report.add_stored(place)
    for place in arguments.peers:
        report.add_stored(place, is_peer=True)
    drawings = plots(report)
    write_file(arguments.out, page(report, drawings, with_documents=not arguments.no_documents).encode())
    if arguments.markdown:
        write_file(arguments.markdown, markdown(report).encode())
    if arguments.plots:
        for name, drawing in drawings.items():
            write_file(arguments.plots / name, drawing)
        if not drawings:
            print(
                "nerlink: there are no plots, since no system ran with and without candidates",
                file=sys.stderr,
            )


def write_file(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
    print(f"wrote {path}", file=sys.stderr)
