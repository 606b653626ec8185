"""What a report's figures share: the look of a plot of lines, and the caveats that they carry."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from probekit.report.layout import legend_label
from probekit.results.boards import Board, Line
from probekit.results.caveats import TWIN
from probekit.results.statistics import Interval

PLOT_SIZE = (4.7, 2.9)  # inches
BARS = "Bars are 95% bootstrap intervals over test sentences."
BANDS = "Bands are 95% bootstrap intervals over test sentences."

_IN_CAPTIONS = ("transfer", "other encoder")  # the kinds of caveat


def flagged(line: Line, *flags: str) -> str:
    """A figure may be shown without its table, so its labels carry the gravest caveats."""
    found = list(flags)
    kinds = {caveat.kind for caveat in line.runs[0].caveats}
    if "parse" in kinds:
        found.append("circular" if "circular" in kinds else "given a parse")
    if "taught" in kinds:
        found.append("taught")
    if not all(probe.converged for probe in line.probes()):
        found.append("not converged")
    return line.entry.name + (f" ({', '.join(found)})" if found else "")


def caption_on(lines: Sequence[Line], *sentences: str) -> str:
    """Add what a reader must know of the twins, and of probes that met other data than theirs."""
    caveats = (caveat for line in lines for run in line.runs for caveat in run.caveats)
    transfer = dict.fromkeys(caveat.footnote for caveat in caveats if caveat.kind in _IN_CAPTIONS)
    twin = [TWIN] if any(line.entry.untrained for line in lines) else []
    return " ".join([*sentences, *twin, *transfer])


def draw_bars(axes: Axes, xs: Sequence[int], intervals: Sequence[Interval], colour: str) -> None:
    """Draw the intervals of scores from 0 to 1, in %."""
    bars = [
        (x, 100 * interval[0], 100 * interval[1])
        for x, interval in zip(xs, intervals, strict=True)
        if interval[0] is not None
    ]
    if bars:
        places, lows, highs = zip(*bars, strict=True)
        axes.vlines(places, lows, highs, color=colour, linewidth=1, alpha=0.7)


def draw_band(axes: Axes, xs: Sequence[int], intervals: Sequence[Interval], colour: str) -> None:
    """Draw the intervals along a curve as a band. A single point gets a bar."""
    if len(xs) == 1:
        draw_bars(axes, xs, intervals, colour)
        return
    lows, highs = 100 * np.array(intervals, dtype=float).T
    axes.fill_between(xs, lows, highs, color=colour, alpha=0.18, linewidth=0)


def draw_level(axes: Axes, score: float, label: str, **style: Any) -> None:
    """Draw a score from 0 to 1 that does not depend on x, in %."""
    axes.axhline(100 * score, linewidth=1.1, label=legend_label(label), zorder=1.5, **style)
    axes.autoscale_view(scalex=False)  # or a line just inside the limits would lie on the axis


def draw_baseline(axes: Axes, board: Board) -> None:
    score = board.baseline_probe.score(board.metric)
    draw_level(axes, score, board.baseline, color="#333333", linestyle=":")


def finish_plot(axes: Axes) -> None:
    axes.grid(color="#ececec")
    axes.set_axisbelow(True)
    axes.spines[["right", "top"]].set_visible(False)
