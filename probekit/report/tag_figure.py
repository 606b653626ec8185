"""The figure of a run's reductions, tag by tag."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.markers import CARETLEFTBASE
from matplotlib.ticker import MaxNLocator

from probekit.report.colours import GAIN, LIMIT, LOSS, WEAK
from probekit.report.layout import QUICK_PNG, Inches, add_panels, fit, new_figure, set_title
from probekit.report.picture import check_axes
from probekit.report.score_columns import with_auroc_warning
from probekit.report.terminal import printable
from probekit.results.caveats import NOT_AUROC
from probekit.results.statistics import FEW_ERRORS, Reduction
from probekit.results.view import TaskView, display_name

_FLOOR = -LIMIT
_LEAST_SPAN = 10.0  # to the right of 0
_GRID = "#ececec"
_BLANK = {"color": "white", "pad": 0}


def per_tag_figure(view: TaskView) -> Figure:
    """Draw one panel for each baseline, with the tags ordered by the reduction over the first."""
    tags = ranked_tags(view, view.baselines[0])
    figure = new_figure()
    size = 2.75, 0.3 + 0.24 * (len(tags) + 1)
    panels = add_panels(figure, len(view.baselines), size, gap=(0.2, 0))
    everything = [
        view.comparison(view.features, b, t) for b in view.baselines for t in (None, *tags)
    ]
    for axes, baseline in zip(panels, view.baselines, strict=True):
        draw_tags(axes, view, baseline, tags, labelled=axes is panels[0])
        _fit_axis(axes, everything)  # so that the panels can be compared
    title = printable(f"{view.name}: relative error reduction of {display_name(view.features)}")
    caption = (
        f"Bars are 95% bootstrap intervals. Grey: under {FEW_ERRORS} baseline errors. Tags with "
        f"at least {view.min_support} test {view.summary.unit}s; counts in parentheses."
    )
    if view.by_auroc:
        caption += f" {NOT_AUROC}"
    if not all(view.probes[name].converged for name in (view.features, *view.baselines)):
        caption += " A fit behind this figure did not converge."
    fit(figure, title=f"{title}\n{printable(view.record.encoder.name)}", caption=caption)
    return figure


def save_per_tag_figure(view: TaskView, path: Path) -> None:
    """Write the picture that a results folder has for each task."""
    per_tag_figure(view).savefig(path, dpi=150, pil_kwargs=QUICK_PNG)


def ranked_tags(view: TaskView, baseline: str) -> list[str]:
    """Return the tags that are common enough to show, the greatest reduction first."""

    def reduction(tag: str) -> float:
        found = view.comparison(view.features, baseline, tag)
        return found.rer if found and found.rer is not None else -float("inf")

    return sorted(view.tags(view.min_support), key=reduction, reverse=True)


def draw_tags(
    axes: Axes, view: TaskView, baseline: str, tags: Sequence[str], *, labelled: bool = True
) -> None:
    """Draw the reductions over one baseline: of all tags together, and then of these."""
    numeric = view.summary.numeric
    everything = f"{view.summary.unit}s" if numeric else "tags"
    labels = [f"all {everything} ({view.summary.test.examples:,})"]
    labels += [f"{tag} ({view.scores(view.features, tag).support:,})" for tag in tags]
    reductions = [view.comparison(view.features, baseline, tag) for tag in (None, *tags)]
    draw_reductions(axes, labels, reductions, labelled=labelled)
    for label in axes.get_yticklabels()[:1]:
        label.set_fontweight("bold")
    set_title(axes, f"over {baseline}")
    measure = "reduction of squared errors" if numeric else "Broere's reduction of misses"
    axes.set_xlabel(with_auroc_warning(f"{measure} (%)", view))


def draw_reductions(
    axes: Axes,
    labels: Sequence[str],
    reductions: Sequence[Reduction | None],
    *,
    labelled: bool = True,
) -> None:
    """Draw a row for each reduction. Marks that look alike are one artist, which is quicker."""
    points: dict[tuple[str, str | int], list[tuple[float, int]]] = defaultdict(list)
    bars = []
    for y, reduction in enumerate(reductions):
        if reduction is None or reduction.rer is None:
            _note(axes, 1, y, "no baseline error", color="#777777", bbox=_BLANK)
            continue
        rer = reduction.rer
        colour = WEAK if reduction.weak else GAIN if rer >= 0 else LOSS
        if reduction.low is not None and reduction.high is not None and reduction.high > _FLOOR:
            bars.append((y, max(reduction.low, _FLOOR), reduction.high, colour))
            if reduction.low < _FLOOR <= rer:  # the bar goes on
                points[colour, CARETLEFTBASE].append((_FLOOR, y))
        if rer >= _FLOOR:
            points[colour, "o"].append((rer, y))
        else:
            points[colour, "<"].append((_FLOOR, y))
            _note(axes, _FLOOR - 6, y, f"\N{MINUS SIGN}{-rer:.0f}", color=colour, ha="right")

    _fit_axis(axes, reductions)
    draw_rows(axes, labels, labelled=labelled)
    axes.axvline(0, color="#333333", linewidth=0.8, zorder=1)
    if bars:
        ys, lows, highs, colours = zip(*bars, strict=True)
        axes.hlines(ys, lows, highs, colors=colours, linewidth=1.4)
    for (colour, marker), places in points.items():
        size = 4 if marker == CARETLEFTBASE else 5
        axes.plot(*zip(*places, strict=True), ls="", marker=marker, color=colour, markersize=size)


def _fit_axis(axes: Axes, reductions: Iterable[Reduction | None]) -> None:
    """Span 0 and the intervals, down to the floor. A number beyond that needs room for its note."""
    found = [reduction for reduction in reductions if reduction and reduction.rer is not None]
    ends = [end for r in found for end in (r.rer, r.low, r.high) if end is not None]
    low = max(min([0.0, *ends]), _FLOOR)
    high = max([_LEAST_SPAN, *ends])
    margin = (high - low) / 30
    has_note = any((reduction.rer or 0) < _FLOOR for reduction in found)
    ticks = MaxNLocator(5, steps=[1, 2, 5, 10]).tick_values(low, high)
    axes.set_xticks([tick for tick in ticks if low <= tick <= high + margin])
    axes.set_xlim(low - margin * (6 if has_note else 1), high + margin)


def draw_rows(axes: Axes, labels: Sequence[str], *, labelled: bool = True) -> None:
    """Rule a row for each label, from the top. A tick costs more than all else in its row."""
    rows = range(len(labels))
    if labelled:
        axes.set_yticks(rows, list(map(printable, labels)), parse_math=False)
    else:
        axes.set_yticks([])
    axes.set_ylim(len(labels) - 0.4, -0.6)
    rules = LineCollection([[(0, y), (1, y)] for y in rows], color=_GRID, linewidth=0.8, zorder=0)
    rules.set_transform(axes.get_yaxis_transform())
    axes.add_collection(rules, autolim=False)
    axes.grid(axis="x", color=_GRID)
    axes.set_axisbelow(True)
    axes.tick_params(axis="y", left=False)
    axes.spines[["left", "right", "top"]].set_visible(False)


def _note(axes: Axes, x: float, y: int, text: str, **style: Any) -> None:
    axes.text(x, y, text, va="center", fontsize=7, **style)


def axes_or_new(axes: Axes | None, size: Inches) -> Axes:
    """Return the caller's axes, or else new ones of pyplot's, so that a notebook shows them."""
    if axes is not None:
        check_axes(axes)
        return axes
    from matplotlib import pyplot

    return pyplot.subplots(figsize=size, layout="constrained")[1]
