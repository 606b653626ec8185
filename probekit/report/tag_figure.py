"""The per-tag figure."""

from collections.abc import Sequence

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.markers import CARETLEFTBASE

from probekit.report.terminal import printable
from probekit.results.constants import FEW_ERRORS
from probekit.results.view import Record, TaskView, display_name

_FLOOR = -100  # a reduction has no lower bound, and one extreme tag must not flatten the rest
_GAIN, _LOSS, _WEAK = "#0072b2", "#d55e00", "#aaaaaa"  # safe for colour-blind readers
_BLANK = {"color": "white", "pad": 0}


def per_tag_figure(view: TaskView, encoder: str) -> Figure:
    """Draw one panel for each baseline, with the tags ordered by the reduction over the first."""
    tags = ranked_tags(view, view.baselines[0])
    size = (1.8 + 2.9 * len(view.baselines), 1.9 + 0.24 * (len(tags) + 1))
    figure = Figure(figsize=size, layout="constrained")
    panels = figure.subplots(1, len(view.baselines), sharey=True, squeeze=False)[0]
    for axes, baseline in zip(panels, view.baselines, strict=True):
        draw_tags(axes, view, baseline, tags)
    title = f"{view.name}: relative error reduction of {display_name(view.features)}\n{encoder}"
    figure.suptitle(title, parse_math=False)
    caption = (
        f"Bars are 95% bootstrap intervals. Grey: under {FEW_ERRORS} baseline errors. Tags with "
        f"at least {view.min_support} test {view.summary['unit']}s; counts in parentheses."
    )
    if not all(view.probes[name]["converged"] for name in (view.features, *view.baselines)):
        caption += "\nA fit behind this figure did not converge."
    figure.supxlabel(caption, fontsize=8, color="#555555")
    return figure


def ranked_tags(view: TaskView, baseline: str) -> list[str]:
    def reduction(tag: str) -> float:
        comparison = view.comparison(view.features, baseline, tag)
        return comparison["rer"] if comparison and comparison["rer"] is not None else -float("inf")

    return sorted(view.tags(view.min_support), key=reduction, reverse=True)


def draw_tags(axes: Axes, view: TaskView, baseline: str, tags: Sequence[str]) -> None:
    labels = [f"all tags ({view.summary['test']['examples']:,})"]
    labels += [f"{tag} ({view.scores(view.features, tag)['support']:,})" for tag in tags]
    draw_reductions(
        axes, labels, [view.comparison(view.features, baseline, t) for t in (None, *tags)]
    )
    for label in axes.get_yticklabels()[:1]:
        label.set_fontweight("bold")
    axes.set_title(f"over {baseline}", fontsize=11, parse_math=False)
    axes.set_xlabel("Broere's reduction of misses (%)")


def draw_reductions(
    axes: Axes, labels: Sequence[str], comparisons: Sequence[Record | None]
) -> None:
    for y, c in enumerate(comparisons):
        if c is None or c["rer"] is None:
            axes.text(
                4, y, "no baseline error", va="center", fontsize=7, color="#777777", bbox=_BLANK
            )
            continue
        colour = _WEAK if c["baseline_errors"] < FEW_ERRORS else _GAIN if c["rer"] >= 0 else _LOSS
        if c["low"] is not None and c["high"] > _FLOOR:
            axes.hlines(y, max(c["low"], _FLOOR), c["high"], color=colour, linewidth=1.4)
            if c["low"] < _FLOOR <= c["rer"]:  # the bar goes on
                axes.plot(_FLOOR, y, marker=CARETLEFTBASE, color=colour, ms=4)
        axes.plot(max(c["rer"], _FLOOR), y, "o" if c["rer"] >= _FLOOR else "<", color=colour, ms=5)
        if c["rer"] < _FLOOR:
            value = f"\N{MINUS SIGN}{-c['rer']:.0f}"
            axes.text(_FLOOR - 6, y, value, ha="right", va="center", fontsize=7, color=colour)
    axes.axvline(0, color="#333333", linewidth=0.8, zorder=1)
    axes.set(xlim=(_FLOOR - 36, 106), xticks=range(_FLOOR, 101, 50), axisbelow=True)
    axes.set_yticks(range(len(labels)), list(map(printable, labels)), parse_math=False)
    axes.set_ylim(len(labels) - 0.4, -0.6)
    axes.grid(color="#ececec")
    axes.tick_params(axis="y", length=0)
    axes.spines[["left", "right", "top"]].set_visible(False)


def axes_or_new(axes: Axes | None, size: tuple[float, float]) -> Axes:
    """New axes are pyplot's, so that a notebook shows them."""
    if axes is not None:
        return axes
    from matplotlib import pyplot

    return pyplot.subplots(figsize=size, layout="constrained")[1]
