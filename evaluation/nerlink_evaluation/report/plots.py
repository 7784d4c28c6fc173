"""The two plots of Ong et al. (2024): what changes when a system loses its candidate sets."""

import io
from collections.abc import Callable
from typing import NamedTuple

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from nerlink_evaluation.error_kinds import ERROR_LABELS
from nerlink_evaluation.report.runs import Report, Run
from nerlink_evaluation.report.tables import LEAK_MARK
from nerlink_evaluation.run_files import WITH_CANDIDATES, WITHOUT_CANDIDATES

# Okabe and Ito's colours, which colour-blind readers can tell apart.
ERROR_COLOURS = dict(zip(ERROR_LABELS, ("#e69f00", "#56b4e9", "#d55e00", "#cc79a7"), strict=True))
_CHANGE_COLOURS = {"precision": "#0072b2", "recall": "#009e73"}
_PANELS_IN_A_ROW = 3
_BAR_OFFSETS = (-0.19, 0.19)
_BAR_HEIGHT = 0.34


class _Pair(NamedTuple):
    row: int
    before: Run
    after: Run


def plots(report: Report) -> dict[str, bytes]:
    """SVG by file name; empty unless a system ran both with candidates, and without or on a vocabulary."""
    with matplotlib.rc_context(
        {
            "font.size": 9,
            "font.sans-serif": ["Helvetica", "Arial", "Liberation Sans", "DejaVu Sans"],
            "svg.fonttype": "none",  # text stays text, which keeps the files small
            "svg.hashsalt": "nerlink",  # the same runs give the same bytes
            "text.parse_math": False,
        }
    ):
        labels, panels = _pairs(report)
        if not panels:
            return {}
        errors = "errors per 100 gold links: with candidates (upper bar) and without (lower bar)"
        changes = "change in points when candidates are taken away"
        return {
            "error-kinds.svg": _figure(report, labels, panels, _draw_errors, errors),
            "precision-recall.svg": _figure(report, labels, panels, _draw_changes, changes),
        }


def _pairs(report: Report) -> tuple[list[str], dict[str, list[_Pair]]]:
    runs = {tuple(run.name): run for run in report.runs}
    rows: dict[str, int] = {}
    panels: dict[str, list[_Pair]] = {corpus: [] for corpus in report.corpora}
    for after in report.runs:
        system, setting, corpus = after.name
        before = runs.get((system, WITH_CANDIDATES, corpus))
        if before and (setting == WITHOUT_CANDIDATES or setting.endswith("vocabulary")):
            panels[corpus].append(_Pair(rows.setdefault(f"{system}\n{setting}", len(rows)), before, after))
    return list(rows), {corpus: pairs for corpus, pairs in panels.items() if pairs}


def _figure(
    report: Report,
    labels: list[str],
    panels: dict[str, list[_Pair]],
    draw: Callable[[Axes, _Pair, str], None],
    unit: str,
) -> bytes:
    columns = min(len(panels), _PANELS_IN_A_ROW)
    rows = -(-len(panels) // columns)
    figure = Figure(
        (max(6.5, 1.7 + 3.4 * columns), 0.7 + rows * (0.5 + 0.48 * len(labels))), layout="constrained"
    )
    grid = list(
        figure.subplots(
            rows, columns, sharex=True, sharey=True, squeeze=False, gridspec_kw={"wspace": 0.08}
        ).flat
    )
    for axes, (corpus, pairs) in zip(grid, panels.items(), strict=False):
        for pair in pairs:
            draw(axes, pair, LEAK_MARK * report.leaks(pair.after))
        axes.set_title(corpus, loc="left", fontweight="bold")
        axes.set_yticks(range(len(labels)), labels)
        axes.set_ylim(len(labels) - 0.5, -0.5)
        axes.use_sticky_edges = draw is _draw_errors
        axes.margins(x=0.12 if axes.use_sticky_edges else 0.2)
        axes.grid(axis="x", color="#e4e4e4")
        axes.set_axisbelow(True)
        axes.tick_params(length=0, labelbottom=True)
        axes.spines[:].set_visible(False)
    for unused in grid[len(panels) :]:
        unused.remove()
    legend = {label: handle for handle, label in zip(*grid[0].get_legend_handles_labels(), strict=True)}
    figure.legend(legend.values(), legend, loc="outside upper right", ncols=len(legend), frameon=False)
    figure.supxlabel(unit, fontsize=9)
    drawing = io.BytesIO()
    figure.savefig(drawing, format="svg", metadata={"Date": None, "Creator": None})
    return drawing.getvalue()


def _draw_errors(axes: Axes, pair: _Pair, mark: str) -> None:
    for offset, run, suffix in zip(_BAR_OFFSETS, (pair.before, pair.after), ("", mark), strict=True):
        total = 0.0
        for kind, label in ERROR_LABELS.items():
            rate = run.scores.error_rate(kind)
            bars = axes.barh(
                pair.row + offset, rate, _BAR_HEIGHT, total, color=ERROR_COLOURS[kind], label=label
            )
            bars[0].sticky_edges.x[:] = [0]  # or the axis could end at a segment's edge, leaving no margin
            total += rate
        axes.bar_label(bars, [f"{total:.0f}{suffix}"], padding=3, fontsize=8)


def _draw_changes(axes: Axes, pair: _Pair, mark: str) -> None:
    for offset, (measure, colour) in zip(_BAR_OFFSETS, _CHANGE_COLOURS.items(), strict=True):
        change = getattr(pair.after.scores.micro, measure) - getattr(pair.before.scores.micro, measure)
        bars = axes.barh(pair.row + offset, change, _BAR_HEIGHT, color=colour, label=measure)
        axes.bar_label(bars, [f"{change:+.1f}{mark}".replace("-", "−")], padding=3, fontsize=8)
