"""Which scores a task is shown by, what they are called, and how a report writes them."""

from collections.abc import Iterable

from probekit.report.blocks import Cell, mean_of, percent, sd_of
from probekit.results.records import TaskRecord
from probekit.results.runs import Seeds, measured
from probekit.results.sheets import SheetRow
from probekit.results.statistics import Interval
from probekit.results.view import TaskView

TITLES = {
    "accuracy": "accuracy",
    "macro_f1": "macro-F1",
    "auroc": "AUROC",
    "span_f1": "span F1",
    "span_precision": "precision",
    "span_recall": "recall",
    "r2": "R\N{SUPERSCRIPT TWO}",
    "spearman": "Spearman",
}
UNTESTED_AUROC = (
    "The tests are of the guesses, and say nothing of AUROC, as results keep no probabilities."
)
SQUARED_ERRORS = "A number's error is its squared distance from the gold number."


def shown_metrics(view: TaskView) -> list[str]:
    """Return the scores that tables give for a task, the headline first."""
    metric = view.summary.metric
    if view.summary.numeric:
        return [metric, "spearman"]
    metrics = [metric, "accuracy"]
    if view.skewed and metric != "span_f1":
        metrics.append("macro_f1")
    if measured(view.probe, "auroc") is not None and metric != "span_f1":
        metrics.append("auroc")
    return list(dict.fromkeys(metrics))


def on_missing_intervals(metric: str, intervals: Iterable[Interval]) -> list[str]:
    """Say why an AUROC stands without an interval, if any does."""
    if metric != "auroc" or all(low is not None for low, _ in intervals):
        return []
    return ["AUROC has no interval with several seeds, or if very few sentences have one class."]


def score_label(summary: TaskRecord) -> str:
    """Name the headline score, for an axis."""
    return f"test {TITLES[summary.metric]} (%)"


def with_auroc_warning(label: str, view: TaskView) -> str:
    """Qualify an axis of errors. It may be drawn on a caller's axes, which have no caption."""
    return f"{label}\nat even odds; judge by AUROC" if view.by_auroc else label


def score_cell(seeds: Seeds, features: str | None, interval: Interval, marks: str = "") -> Cell:
    """Write the headline score in %, with its interval."""
    return Cell(percent(seeds.score(features)), written_interval(interval, 100), marks=marks)


def written_interval(interval: Interval, factor: float = 1, digits: int = 1) -> str:
    if interval[0] is None:
        return ""
    low, high = (f"{factor * end:z.{digits}f}" for end in interval)
    return f"[{low}, {high}]"


def further_scores(seeds: Seeds, features: str | None, interval: Interval) -> SheetRow:
    """Return a spreadsheet's columns for the scores other than accuracy and macro-F1."""
    headline = seeds.view.summary.metric
    metrics = [name for name in shown_metrics(seeds.view) if name not in ("accuracy", "macro_f1")]
    if headline == "span_f1":
        metrics += ["span_precision", "span_recall"]
    columns: SheetRow = {}
    for metric in metrics:
        score = seeds.score(features, metric)
        columns[metric] = mean_of(score)
        columns[f"{metric}_sd"] = sd_of(score)
        if metric == headline:
            columns[f"{metric}_low"], columns[f"{metric}_high"] = interval
    return columns


def headline_columns(seeds: Seeds, interval: Interval) -> SheetRow:
    """Return a spreadsheet's columns for the headline score, beside the baselines' scores."""
    view = seeds.view
    return {
        "features": seeds.features,
        "seeds": len(seeds.runs),
        "metric": view.summary.metric,
        "score": mean_of(seeds.score()),
        "score_sd": sd_of(seeds.score()),
        "score_low": interval[0],
        "score_high": interval[1],
        "word_score": mean_of(seeds.score("word")),
        "lookup_score": mean_of(seeds.score(view.shared_baseline)),
    }
