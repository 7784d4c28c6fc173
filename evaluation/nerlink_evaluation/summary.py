"""One system's scores as a JSON object, and that object as text."""

from dataclasses import asdict
from typing import Any

from nerlink_evaluation.bootstrap import compare, interval
from nerlink_evaluation.error_kinds import ERROR_KINDS, ERROR_LABELS
from nerlink_evaluation.predictions import Answers
from nerlink_evaluation.scores import UNKNOWN_CLASS, Counts, Measure, Scores, percent

_MEASURES: tuple[Measure, ...] = ("precision", "recall", "f1")


def summarize(
    scores: Scores, answers: Answers, *, given_mentions: bool = False, rival: Scores | None = None
) -> dict[str, Any]:
    """The interval, and the difference from `rival`, are of accuracy for given mentions and else of F1."""
    headline: Measure = "accuracy" if given_mentions else "f1"
    micro, estimate = scores.micro, interval(scores, headline)
    by_class = scores.by_class if set(scores.by_class) != {UNKNOWN_CLASS} else {}
    return {
        **_measures(micro),
        "accuracy": micro.accuracy if given_mentions else None,
        "interval": {"measure": headline, "low": estimate.low, "high": estimate.high},
        "macro": {measure: scores.macro(measure) for measure in _MEASURES},
        "spans": _measures(scores.spans),
        "candidate_recall": scores.candidate_recall,
        **scores.errors,
        **asdict(micro),
        "gold_in_answered_documents": scores.gold_in_answered_documents,
        "by_class": {name: _class_figures(counts, scores) for name, counts in by_class.items()},
        "difference": {"measure": headline, **asdict(compare(scores, rival, headline))} if rival else None,
        "documents": len(scores.by_document),
        "failed_documents": answers.failures,
    }


def _measures(counts: Counts) -> dict[str, float]:
    return {measure: getattr(counts, measure) for measure in _MEASURES}


def _class_figures(counts: Counts, scores: Scores) -> dict[str, float]:
    figures = _measures(counts) if scores.predictions_have_classes else {"recall": counts.recall}
    return {**figures, "gold": counts.gold}


def summary_text(summary: dict[str, Any]) -> str:
    failed = len(summary["failed_documents"])
    lines = [
        f"{summary['documents']:,} documents{f' ({failed:,} failed)' if failed else ''}, "
        f"{summary['gold']:,} gold links, {summary['predicted']:,} predicted, {summary['correct']:,} correct",
        "",
        f"{'':<20}{'precision':>10}{'recall':>10}{'F1':>10}",
        _row("links, micro", summary),
        _row("links, macro", summary["macro"]),
        _row("spans", summary["spans"]),
        *(_row(f"{name} ({row['gold']:,})", row) for name, row in summary["by_class"].items()),
        "",
    ]
    bounds = summary["interval"]
    name = "F1" if bounds["measure"] == "f1" else bounds["measure"]
    lines.append(f"{name:<20}{summary[bounds['measure']]:>10.2f}   {_interval_text(bounds)}")
    if difference := summary["difference"]:
        lines.append(
            f"{'minus the other':<20}{difference['value']:>+10.2f}   "
            f"{_interval_text(difference)}, p = {difference['p_value']:.3f}"
        )
    if summary["candidate_recall"] is not None:
        lines.append(f"{'candidate recall':<20}{summary['candidate_recall']:>10.2f}")
    lines.append("")
    for kind in ERROR_KINDS:
        rate = percent(summary[kind], summary["gold_in_answered_documents"])
        lines.append(f"{ERROR_LABELS[kind]:<20}{summary[kind]:>10,}   {rate:.1f} per 100 gold links")
    return "\n".join(lines)


def _row(name: str, figures: dict[str, float]) -> str:
    cells = (f"{figures[measure]:.2f}" if measure in figures else "" for measure in _MEASURES)
    return (f"{name:<20}" + "".join(f"{cell:>10}" for cell in cells)).rstrip()


def _interval_text(bounds: dict[str, float]) -> str:
    return f"95% interval {bounds['low']:.2f} to {bounds['high']:.2f}"
