"""`nerlink link`."""

import argparse
import io
import itertools
import json
import sys
from collections import deque
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

from nerlink.errors import InputError, NerlinkError
from nerlink.formats.items import Item
from nerlink.options import LinkOptions, Request
from nerlink_cli.link_input import STANDARD_INPUT, items_of_argument, items_of_file
from nerlink_cli.link_options import (
    add_candidate_set_flags,
    add_kb_flag,
    add_option_flags,
    in_any_case,
    load_linker,
    options_from,
)
from nerlink_cli.link_table import mention_table, one_line
from nerlink_cli.link_target import add_target_flags, check_target_flags, client_from
from nerlink_cli.model_flags import add_int8_flag
from nerlink_cli.places import fetched_model

if TYPE_CHECKING:  # the client imports gRPC, which takes a tenth of a second
    from nerlink_client.document_form import MentionLike

# Each item with its mentions, or with why it has none.
Answers = Generator[tuple[Item, Sequence["MentionLike"] | str], None, None]


def add_commands(commands: Any) -> None:
    summary = "link the names in a text, a file or standard input"
    parser = commands.add_parser("link", help=summary, description=summary)
    source = parser.add_mutually_exclusive_group().add_argument
    source("text", nargs="?", metavar="TEXT", help="the text to link (default: standard input)")
    source("--input", type=Path, metavar="FILE", help="JSON Lines of documents, or one .txt; gzip too")
    flag = parser.add_argument
    flag("--format", choices=("text", "jsonl"), default="text", help="a table (default), or JSON Lines")
    flag("--given-mentions", action="store_true", help="link exactly the spans that the input gives")
    flag("--model", type=fetched_model, metavar="DIR", help="a model folder (default: the packaged one)")
    add_kb_flag(parser)
    flag(
        "--context", default="", metavar="TEXT", help="read as coming before a text that has none of its own"
    )
    add_int8_flag(parser)
    flag("--small", action="store_true", help="run the small tier: faster, and less accurate")
    flag("--target", metavar="HOST:PORT", help="ask this server (or several, with commas); load no model")
    add_target_flags(parser)
    add_option_flags(parser)
    add_candidate_set_flags(parser)
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> int:
    check_target_flags(arguments)
    options = options_from(arguments)
    items = _items(arguments)
    link = _link_here if arguments.target is None else _link_at_target
    if isinstance(sys.stdout, io.TextIOWrapper):
        encoding = "utf-8" if arguments.format == "jsonl" else None
        sys.stdout.reconfigure(encoding=encoding, errors="backslashreplace")

    failed = False
    with closing(link(items, options, arguments)) as answers:
        for item, answer in answers:
            if isinstance(answer, str):
                failed = True
                print(f"nerlink: {item.place}: {answer}", file=sys.stderr)
            elif arguments.format == "jsonl":
                from nerlink_client.document_form import document_record

                record = document_record(item.id, item.text, answer, bool(options.top_k))
                print(json.dumps(record, ensure_ascii=False), flush=True)
            elif item.is_one_of_many:
                print(f"# {one_line(item.id)}\n{mention_table(answer)}\n", flush=True)
            else:
                print(mention_table(answer))
    return int(failed)


def _items(arguments: argparse.Namespace) -> Iterable[Item]:
    if arguments.text not in (None, "-"):
        return items_of_argument(arguments.text, arguments.given_mentions)
    if arguments.input is None and arguments.text is None and sys.stdin.isatty():
        raise InputError("there is nothing to link; give TEXT or --input FILE, or pipe text in")
    return items_of_file(arguments.input or STANDARD_INPUT, arguments.given_mentions, arguments.encoding)


def _link_here(items: Iterable[Item], options: LinkOptions, arguments: argparse.Namespace) -> Answers:
    from nerlink.linker import BATCH_TEXTS

    linker = load_linker(arguments)
    options = in_any_case(options, linker)
    linker.resolve(options)  # a bad option is one error, not one for each document
    # A pipe's next line may be long in coming, and this one's answer must not wait for it.
    batch_size = BATCH_TEXTS if arguments.input and arguments.input.is_file() else 1
    items, sent = itertools.tee(items)
    requests = (Request(item.text, item.spans, context=item.context or arguments.context) for item in sent)
    answers = linker.link_many(requests, options, return_errors=True, batch_size=batch_size)
    for answer, item in zip(answers, items, strict=True):
        yield item, item.problem or (str(answer) if isinstance(answer, InputError) else answer)


def _link_at_target(items: Iterable[Item], options: LinkOptions, arguments: argparse.Namespace) -> Answers:
    import nerlink_client

    for name in ("model", "kb", "int8", "small", "candidate_table", "vocabulary"):
        if getattr(arguments, name) or (name == "int8" and arguments.int8 is False):
            raise InputError(
                f"--{name.replace('_', '-')} has no effect with --target; give it to `nerlink serve`"
            )
    blank = nerlink_client.Request("", spans=[])
    sent: deque[Item] = deque()

    def requests() -> Iterator[nerlink_client.Request]:
        yield blank
        for item in items:
            sent.append(item)
            context = item.context or arguments.context
            # An unreadable line goes as a blank, which costs nothing and keeps its report in order.
            yield blank if item.problem else nerlink_client.Request(item.text, item.spans, context=context)

    try:
        with client_from(arguments) as client:
            results = client.link_many(requests(), nerlink_client.LinkOptions(**asdict(options)))
            with closing(results):
                # The leading blank makes a bad option one error, not one for each document.
                if error := next(results).error:
                    raise error
                for result in results:
                    item = sent.popleft()
                    yield item, item.problem or (str(result.error) if result.error else result.mentions)
    except nerlink_client.LinkError as error:
        raise NerlinkError(str(error)) from error
