"""The figure of a run's reductions, tag by tag."""

from collections.abc import Sequence
from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.markers import CARETLEFTBASE

from probekit.report.colours import GAIN, LIMIT, LOSS, WEAK
from probekit.report.terminal import printable
from probekit.results.statistics import FEW_ERRORS, Reduction
from probekit.results.view import TaskView, display_name

_FLOOR = -LIMIT
_BLANK = {"color": "white", "pad": 0}


def per_tag_figure(view: TaskView) -> Figure:
    """Draw one panel for each baseline, with the tags ordered by the reduction over the first."""
    tags = ranked_tags(view, view.baselines[0])
    size = (1.8 + 2.9 * len(view.baselines), 1.9 + 0.24 * (len(tags) + 1))
    figure = Figure(figsize=size, layout="constrained")
    panels = figure.subplots(1, len(view.baselines), sharey=True, squeeze=False)[0]
    for axes, baseline in zip(panels, view.baselines, strict=True):
        draw_tags(axes, view, baseline, tags)
    title = f"{view.name}: relative error reduction of {display_name(view.features)}"
    figure.suptitle(f"{title}\n{view.record.encoder.name}", parse_math=False)
    caption = (
        f"Bars are 95% bootstrap intervals. Grey: under {FEW_ERRORS} baseline errors. Tags with "
        f"at least {view.min_support} test {view.summary.unit}s; counts in parentheses."
    )
    if not all(view.probes[name].converged for name in (view.features, *view.baselines)):
        caption += "\nA fit behind this figure did not converge."
    figure.supxlabel(caption, fontsize=8, color="#555555")
    return figure


def save_per_tag_figure(view: TaskView, path: Path) -> None:
    """Write the picture that a results folder has for each task."""
    per_tag_figure(view).savefig(path, dpi=150)


def ranked_tags(view: TaskView, baseline: str) -> list[str]:
    """Return the tags that are common enough to show, the greatest reduction first."""

    def reduction(tag: str) -> float:
        found = view.comparison(view.features, baseline, tag)
        return found.rer if found and found.rer is not None else -float("inf")

    return sorted(view.tags(view.min_support), key=reduction, reverse=True)


def draw_tags(axes: Axes, view: TaskView, baseline: str, tags: Sequence[str]) -> None:
    """Draw the reductions over one baseline: of all tags together, and then of these."""
    labels = [f"all tags ({view.summary.test.examples:,})"]
    labels += [f"{tag} ({view.scores(view.features, tag).support:,})" for tag in tags]
    reductions = [view.comparison(view.features, baseline, tag) for tag in (None, *tags)]
    draw_reductions(axes, labels, reductions)
    for label in axes.get_yticklabels()[:1]:
        label.set_fontweight("bold")
    axes.set_title(f"over {baseline}", fontsize=11, parse_math=False)
    axes.set_xlabel("Broere's reduction of misses (%)")


def draw_reductions(
    axes: Axes, labels: Sequence[str], reductions: Sequence[Reduction | None]
) -> None:
    for y, reduction in enumerate(reductions):
        _draw_reduction(axes, y, reduction)
    axes.axvline(0, color="#333333", linewidth=0.8, zorder=1)
    axes.set(xlim=(_FLOOR - 36, 106), xticks=range(_FLOOR, 101, 50), axisbelow=True)
    axes.set_yticks(range(len(labels)), list(map(printable, labels)), parse_math=False)
    axes.set_ylim(len(labels) - 0.4, -0.6)
    axes.grid(color="#ececec")
    axes.tick_params(axis="y", length=0)
    axes.spines[["left", "right", "top"]].set_visible(False)


def _draw_reduction(axes: Axes, y: int, reduction: Reduction | None) -> None:
    if reduction is None or reduction.rer is None:
        axes.text(4, y, "no baseline error", va="center", fontsize=7, color="#777777", bbox=_BLANK)
        return
    rer = reduction.rer
    colour = GAIN if rer >= 0 else LOSS
    if reduction.weak:
        colour = WEAK
    if reduction.low is not None and reduction.high is not None and reduction.high > _FLOOR:
        axes.hlines(y, max(reduction.low, _FLOOR), reduction.high, color=colour, linewidth=1.4)
        if reduction.low < _FLOOR <= rer:  # the bar goes on
            axes.plot(_FLOOR, y, marker=CARETLEFTBASE, color=colour, ms=4)
    if rer >= _FLOOR:
        axes.plot(rer, y, "o", color=colour, ms=5)
    else:
        axes.plot(_FLOOR, y, "<", color=colour, ms=5)
        value = f"\N{MINUS SIGN}{-rer:.0f}"
        axes.text(_FLOOR - 6, y, value, ha="right", va="center", fontsize=7, color=colour)


def axes_or_new(axes: Axes | None, size: tuple[float, float]) -> Axes:
    """Return the caller's axes, or else new ones of pyplot's, so that a notebook shows them."""
    if axes is not None:
        return axes
    from matplotlib import pyplot

    return pyplot.subplots(figsize=size, layout="constrained")[1]
