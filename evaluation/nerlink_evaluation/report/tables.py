"""The report's tables, as text cells that the page and Markdown both lay out."""

import re
from dataclasses import dataclass

from nerlink_evaluation.error_kinds import ERROR_KINDS, ERROR_LABELS
from nerlink_evaluation.report.runs import Report, Run

LEAK_MARK = "†"
FAILURE_MARK = "‡"
_MEASURED = ("accuracy", "candidate recall", "seconds", "peak MiB")


@dataclass(frozen=True)
class ScoreRow:
    system: str
    setting: str
    is_peer: bool
    runs: list[Run | None]
    """One for each corpus."""


@dataclass(frozen=True)
class Table:
    """The first two columns are names, and the rest are figures."""

    heading: list[str]
    rows: list[list[str]]


def score_rows(report: Report) -> list[ScoreRow]:
    runs = {tuple(run.name): run for run in report.runs}
    rows = {(run.name.system, run.name.setting): run.is_peer for run in report.runs}
    return [
        ScoreRow(system, setting, is_peer, [runs.get((system, setting, corpus)) for corpus in report.corpora])
        for (system, setting), is_peer in rows.items()
    ]


def marks_of(run: Run, report: Report) -> str:
    return LEAK_MARK * report.leaks(run) + FAILURE_MARK * bool(run.scores.missing)


def footnotes(report: Report) -> list[str]:
    marks = "".join(marks_of(run, report) for run in report.runs)
    notes = {
        f"{LEAK_MARK} The candidate set leaks: it was made with this corpus's answers in hand.": LEAK_MARK
        in marks,
        f"{FAILURE_MARK} The system failed on some documents, whose links count as missed.": FAILURE_MARK
        in marks,
        "Peers' stored outputs are scored here again. Each was made with its own knowledge base, training "
        "data and candidate sets, which may leak unmarked, so no two are quite the same measurement.": any(
            run.is_peer for run in report.runs
        ),
    }
    return [note for note, applies in notes.items() if applies] + list(report.notes)


def detail_table(report: Report, corpus: str) -> Table:
    """Our own runs on one corpus. Errors are per 100 gold links."""
    runs = [run for run in report.runs if run.name.corpus == corpus and not run.is_peer]
    heading = ["system", "setting", "P", "R", "F1", *ERROR_LABELS.values()]
    if any(run.measurement for run in runs):
        heading += _MEASURED
    return Table(heading, [_detail_cells(run, report)[: len(heading)] for run in runs])


def _detail_cells(run: Run, report: Report) -> list[str]:
    micro, measured = run.scores.micro, run.measurement
    figures = [micro.precision, micro.recall, micro.f1, *map(run.scores.error_rate, ERROR_KINDS)]
    cells = [
        run.name.system,
        f"{run.name.setting} {marks_of(run, report)}".strip(),
        *(f"{x:.1f}" for x in figures),
    ]
    if measured is None:
        return cells + [""] * len(_MEASURED)
    figures = [measured.accuracy, measured.candidate_recall, measured.seconds]
    return [*cells, *(f"{figure:.1f}" for figure in figures), f"{measured.peak_mebibytes:,.0f}"]


def markdown(report: Report) -> str:
    """All the tables. They hold none of the corpora's text."""
    rows = [
        [row.system, row.setting, *(_f1_cell(run, report) for run in row.runs)] for row in score_rows(report)
    ]
    parts = [
        "### In-KB micro F1, with 95% intervals",
        _markdown_table(Table(["system", "setting", *report.corpora], rows)),
        *footnotes(report),
    ]
    for corpus in report.corpora:
        if (table := detail_table(report, corpus)).rows:
            parts += [f"### {_escaped(corpus)}, with errors per 100 gold links", _markdown_table(table)]
    return "\n\n".join(parts) + "\n"


def _f1_cell(run: Run | None, report: Report) -> str:
    if run is None:
        return ""
    return f"{run.f1.value:.1f} ({run.f1.low:.1f}–{run.f1.high:.1f}) {marks_of(run, report)}".strip()


def _markdown_table(table: Table) -> str:
    rule = ["---", "---", *["--:"] * (len(table.heading) - 2)]
    return "\n".join(
        f"| {' | '.join(map(_escaped, cells))} |" for cells in (table.heading, rule, *table.rows)
    )


def _escaped(text: str) -> str:
    return re.sub(r"[\\|<>*_`\[\]]", r"\\\g<0>", text)
