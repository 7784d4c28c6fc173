"""nerlink kb wikipedia."""

import argparse
import dataclasses
import re
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

from nerlink.errors import InputError
from nerlink_cli.places import fetched_model

if TYPE_CHECKING:
    from nerlink.wikipedia.importing import Imported


def add_command(kb: Any) -> None:
    parser = kb.add_parser("wikipedia", help="build a knowledge base from a Wikipedia dump")
    add = parser.add_argument
    add(
        "dumps",
        nargs="+",
        metavar="DUMP",
        help="pages-articles XML files, or a wiki's name, as in simplewiki",
    )
    add("--out", type=Path, metavar="DIR", help="the knowledge base")
    add("--replace", action="store_true", help="even if --out holds another knowledge base")
    add("--wikidata", type=Path, metavar="FILE", help="add QIDs, aliases and types from a Wikidata JSON dump")
    add("--top", type=_positive, metavar="N", help="keep only the N most linked entities")
    add("--partial", action="store_true", help="import the given parts of a dump, though others are missing")
    add("--entities", type=Path, metavar="FILE", help="write the entities as .jsonl or .jsonl.gz")
    add("--linked-text", type=Path, metavar="FILE", help="write paragraphs with their links, for training")
    add(
        "--work",
        type=Path,
        metavar="DIR",
        help="for working state; default: beside the output, as DIR.import",
    )
    add("--workers", type=_positive, metavar="N", help="default: one for each core")
    add("--model", type=fetched_model, metavar="DIR", help="default: the packaged model")
    add("--device", choices=("auto", "cpu", "cuda"), default="auto")
    add = parser.add_argument_group("downloading").add_argument
    add("--mirror", metavar="URL", help="default: https://dumps.wikimedia.org")
    add("--contact", metavar="EMAIL", help="sent in the User-Agent header, as Wikimedia asks")
    add("--date", type=_date, metavar="YYYYMMDD", help="default: the newest complete dump")
    add("--downloads", type=Path, metavar="DIR", help="keep the files here; default: delete them at the end")
    parser.set_defaults(run=_import)


def _positive(written: str) -> int:
    if not re.fullmatch("[1-9][0-9]{0,11}", written):
        raise argparse.ArgumentTypeError("it must be a whole number of at least 1")
    return int(written)


def _date(written: str) -> str:
    if not re.fullmatch("[0-9]{8}", digits := written.replace("-", "")):
        raise argparse.ArgumentTypeError("it must be a date, as in 20250101")
    return digits


def _import(arguments: argparse.Namespace) -> None:
    from nerlink.wikipedia.importing import ImportOptions, import_wikipedia

    work = _work_folder(arguments)
    names = {field.name for field in dataclasses.fields(ImportOptions)} & vars(arguments).keys()
    options = ImportOptions(**{name: getattr(arguments, name) for name in names}, progress=True)
    if arguments.out:
        from nerlink.kb.build.whole import build_kb
        from nerlink.kb.build.workers import default_workers
        from nerlink.kb.versions.writer import check_writable
        from nerlink.model.folder import load_model

        # These fail now, and not after hours of reading.
        check_writable(arguments.out)
        model = load_model(arguments.model, device=arguments.device)
    with import_wikipedia(arguments.dumps, work, options) as imported:
        _report(imported, arguments)
        if arguments.out:
            workers = arguments.workers or default_workers()
            build_kb(
                imported.entities,
                arguments.out,
                model,
                replace=arguments.replace,
                progress=True,
                workers=workers,
            )
            print(f"wrote {imported.summary.entities:,} entities to {arguments.out}")


def _work_folder(arguments: argparse.Namespace) -> Path:
    output = arguments.out or arguments.entities or arguments.linked_text
    if not output:
        raise InputError(
            "give --out DIR for a knowledge base, or --entities or --linked-text for files alone"
        )
    work: Path = arguments.work or Path(f"{output.resolve()}.import")
    paths = {"--work": work}
    paths |= {
        f"--{name.replace('_', '-')}": path
        for name in ("out", "entities", "linked_text", "downloads")
        if (path := getattr(arguments, name))
    }
    for folder in paths.keys() & {"--out", "--work"}:
        for flag, path in paths.items():
            if flag != folder and path.resolve().is_relative_to(paths[folder].resolve()):
                raise InputError(f"{flag} {path} lies in {folder} {paths[folder]}; choose a place outside it")
    return work


def _report(imported: "Imported", arguments: argparse.Namespace) -> None:
    from nerlink.wikipedia.page_kinds import knows_language

    found, site = imported.summary, imported.site
    print(
        f"read {found.pages:,} pages of {site.name}: {found.articles:,} articles and {found.redirects:,} "
        f"redirects; dropped {found.disambiguations:,} disambiguation pages and {found.lists:,} lists"
    )
    qids = f"; {found.with_qid:,} have a QID" if arguments.wikidata else ""
    print(f"kept {found.entities:,} entities, with {found.links:,} links to them{qids}")
    warnings = []
    if found.unparsed:
        warnings.append(
            f"{found.unparsed:,} pages were too long or too tangled to parse, and gave no lead and no links: "
            + ", ".join(map(repr, found.first_unparsed))
        )
    if found.repeats:
        warnings.append(f"{found.repeats:,} pages repeat a title; only the newest of each was counted")
    if arguments.wikidata and not found.with_qid:
        warnings.append(f"{arguments.wikidata} has no item whose {site.name} page is among the entities")
    if not site.url_prefix:
        warnings.append("the dump does not give its wiki's address, so the entities have no URLs")
    if not arguments.wikidata and not knows_language(site.language):
        warnings.append("in this language, most disambiguation and list pages are found only with --wikidata")
    for warning in warnings:
        print(f"nerlink: {warning}", file=sys.stderr)
    if arguments.entities:
        print(f"wrote {found.entities:,} entities to {arguments.entities}")
    if arguments.linked_text:
        print(f"wrote {imported.paragraphs:,} paragraphs to {arguments.linked_text}")
