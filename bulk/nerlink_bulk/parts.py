"""Links one part and writes it. Nothing here knows Ray."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

from nerlink.errors import InputError, NerlinkError
from nerlink.formats.items import Item, item_of_line
from nerlink.linker import Linker
from nerlink.options import LinkOptions, Request
from nerlink.results import Mention
from nerlink.storage.urls import Place
from nerlink_bulk.output import Output, Record
from nerlink_bulk.sources import Row
from nerlink_client.document_form import document_record

_MOST_DEATHS = 4


@dataclass(frozen=True)
class Task:
    """What to make of each row. It is sent to the workers, so its paths must hold on their machines."""

    output: Output
    load_linker: Callable[..., Linker] = Linker.load
    """Takes `device` and `threads`."""
    options: LinkOptions = field(default_factory=LinkOptions)
    given_mentions: bool = False
    part_rows: int = 1000
    batch_size: int = 32
    """Documents that are linked at once."""
    candidate_set_checksum: str | None = None

    def settings(self, linker: Linker) -> dict[str, Any]:
        """All that the output depends on, but for rounding. Raises InputError for a bad option."""
        options = linker.resolve(self.options)
        # The starter KB is built on opening, and its version follows the device's rounding.
        versions = (kb.version if name in linker.kb_folders else "starter" for name, kb in linker.kbs.items())
        return {
            "model": linker.model.version,
            "small": linker.model.is_small,
            "kb": ", ".join(versions),
            **asdict(options),
            "kbs": options.kbs or tuple(linker.kbs)[:1],
            "candidate_set_checksum": self.candidate_set_checksum,
            "given_mentions": self.given_mentions,
            "part_rows": self.part_rows,
        }


def link_part(task: Task, linker: Linker, name: str, path: Place | str, rows: Sequence[Row]) -> int:
    """Each row becomes a document or a rejection. Returns the number of documents."""
    with task.output.attempt(name) as deaths:
        # Ray would hand it to new workers without end.
        if deaths >= _MOST_DEATHS:
            raise NerlinkError(
                f"{path}:{rows[0].number}-{rows[-1].number}: {deaths} workers died with these rows; "
                "they may need more memory"
            )
        documents, rejected = _link_rows(task, linker, path, rows)
        task.output.write(name, documents, rejected)
    return len(documents)


def _link_rows(
    task: Task, linker: Linker, path: Place | str, rows: Sequence[Row]
) -> tuple[list[Record], list[Record]]:
    documents: list[Record] = []
    rejected: list[Record] = []
    for start in range(0, len(rows), task.batch_size):
        batch = rows[start : start + task.batch_size]
        items = [_item(row, path, task.given_mentions) for row in batch]
        answers = iter(_answers(linker, [item for item in items if not item.problem], task.options))
        for row, item in zip(batch, items, strict=True):
            answer = item.problem or next(answers)
            if isinstance(answer, str):
                rejected.append({"file": str(path), "line": row.number, "error": answer, "row": row.line})
            else:
                documents.append(document_record(item.id, item.text, answer, bool(task.options.top_k)))
    return documents, rejected


def _item(row: Row, path: Place | str, given_mentions: bool) -> Item:
    if row.problem or row.line is None:
        return Item(str(path), problem=row.problem)
    return item_of_line(row.line, row.number, str(path), given_mentions)


def _answers(linker: Linker, items: Sequence[Item], options: LinkOptions) -> list[list[Mention] | str]:
    """The mentions of each item, or why it has none."""
    try:
        requests = [Request(item.text, item.spans, context=item.context) for item in items]
        return list(linker.link_many(requests, options, batch_size=max(1, len(items))))
    except Exception as error:
        if len(items) > 1:
            return [answer for item in items for answer in _answers(linker, [item], options)]
        if isinstance(error, InputError):
            return [str(error)]
        # If this fails too, the fault is the worker's and not the row's, and the part stays undone.
        linker.link("Paris", [(0, 5)], options)
        return [str(error) if isinstance(error, NerlinkError) else f"linking failed: {error!r}"]
