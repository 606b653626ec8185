"""The figures of a report. Each is drawn only when it is asked for, on any axes."""

import base64
import io
import textwrap
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from probekit.report.blocks import FEW
from probekit.report.colours import DIVERGING, LIMIT, series, shade
from probekit.report.confusion_figure import confusion_size, draw_confusion
from probekit.report.overview_tables import nli_name
from probekit.report.tag_figure import draw_reductions
from probekit.report.tag_tables import explain_measure, heat_cell, tag_measure, tag_reduction
from probekit.report.terminal import printable
from probekit.results.boards import Board, Line
from probekit.results.caveats import TWIN, on_skew
from probekit.results.error_analysis import Confusion
from probekit.results.paired import FOR_A_CORRELATION, Correlation, nli_correlations, nli_points
from probekit.results.view import display_name

_MOST_CONFUSED = 30  # tags
_UNDATED: dict[str, dict[str, Any]] = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}


@dataclass(frozen=True)
class Picture:
    name: str  # of its files
    title: str
    size: tuple[float, float]
    draw: Callable[[Axes], None]
    caption: str = ""

    def on(self, axes: Axes) -> Axes:
        self.draw(axes)
        axes.set_title(printable(self.title), parse_math=False, fontsize=11)
        return axes

    def save(self, target: Path | io.BytesIO, kind: str) -> None:
        figure = Figure(figsize=self.size, layout="constrained")
        self.on(figure.subplots())
        if self.caption and kind != "svg":  # which is for the page, where it stands as text
            figure.supxlabel(
                textwrap.fill(printable(self.caption), 85), fontsize=8, parse_math=False
            )
        with rc_context({"svg.fonttype": "none", "svg.hashsalt": "probekit", "pdf.fonttype": 42}):
            figure.savefig(
                target, format=kind, dpi=200, metadata=_UNDATED.get(kind), bbox_inches="tight"
            )

    def uri(self) -> str:
        svg = io.BytesIO()
        self.save(svg, "svg")
        return f"data:image/svg+xml;base64,{base64.b64encode(svg.getvalue()).decode()}"


def overview(board: Board) -> Picture:
    """Each encoder's error reduction, with its interval."""
    names = [_flagged(line, line.features) for line in board.lines]

    def draw(axes: Axes) -> None:
        draw_reductions(axes, names, [line.reduction for line in board.lines])
        axes.set_xlabel(_reduction_label(board), parse_math=False)

    size = 3.4 + 0.075 * max(map(len, names)), 1.2 + 0.26 * len(board.lines)
    name = f"overview {board.corpus} {board.task}"
    return Picture(name, board.title, size, draw, _caption(board.lines))


def heat_map(board: Board) -> Picture:
    """Each encoder's reduction on each tag."""
    tags = [None, *board.shown_tags]

    def draw(axes: Axes) -> None:
        values = np.full((len(tags), len(board.lines)), np.nan)
        for row, column in np.ndindex(values.shape):
            reduction = tag_reduction(board.lines[column], tags[row])
            cell = heat_cell(reduction)
            colour = "#666666"
            if reduction.rer is not None and not cell.faint:
                values[row, column] = reduction.rer
                _, colour = shade(reduction.rer)
            text = cell.text.replace("-", "\N{MINUS SIGN}")
            axes.text(column, row, text, ha="center", va="center", size=8, color=colour)
        image = axes.imshow(values, DIVERGING, vmin=-LIMIT, vmax=LIMIT, aspect="auto")
        bar = axes.figure.colorbar(image, ax=axes, extend="min", aspect=30)
        label = f"{tag_measure(board)} (%)\nover {printable(board.baseline)}"
        bar.set_label(label, parse_math=False)
        names = [printable(_flagged(line, line.features)) for line in board.lines]
        axes.set_xticks(range(len(names)), names, rotation=40, ha="right", parse_math=False)
        axes.set_yticks(
            range(len(tags)), [printable(t or "all tags") for t in tags], parse_math=False
        )

    size = 3 + 0.5 * len(board.lines), max(4.5, 2.4 + 0.24 * len(tags))
    caption = _caption(board.lines, explain_measure(board), FEW)
    return Picture(f"tags {board.corpus} {board.task}", board.title, size, draw, caption)


def against_nli(board: Board) -> Picture | None:
    """Error reduction against NLI accuracy, if any encoder has both."""
    points = nli_points(board)
    if not points:
        return None
    lines = [point.line for point in points]

    def draw(axes: Axes) -> None:
        for number, point in enumerate(points):
            line = point.line
            x = point.accuracy
            y = point.reduction
            style: dict[str, Any] = series(number)
            bar: dict[str, Any] = {"color": style["color"], "linewidth": 1.2}
            if line.reduction.low is not None and line.reduction.high is not None:
                axes.vlines(x, line.reduction.low, line.reduction.high, **bar)
            if point.margin is not None:
                axes.hlines(y, x - point.margin, x + point.margin, **bar)
            flags = [line.features]
            mode = line.entry.nli[0].mode
            if mode != "end-to-end":
                style["markerfacecolor"] = "white"
                flags.append(mode)
            axes.plot(x, y, linestyle="", markersize=7, label=_flagged(line, *flags), **style)
        axes.axhline(0, color="#333333", linewidth=0.8, zorder=1)
        axes.set_xlabel(f"{nli_name([line.entry for line in lines])} test accuracy (%)")
        axes.set_ylabel(_reduction_label(board).replace(" over", "\nover"), parse_math=False)
        axes.margins(x=0.1)
        _finish(axes)

    name = f"nli {board.corpus} {board.task}"
    caption = _caption(lines, *map(_describe_correlation, nli_correlations(points)))
    return Picture(name, board.title, (5.4, _height(lines)), draw, caption)


def layers(board: Board) -> Picture | None:
    """Accuracy layer by layer, if any encoder has several numbered layers."""
    curves = {line: _layer_curve(line) for line in board.lines}
    lines = [line for line in board.lines if len(curves[line]) > 1]
    if not lines:
        return None

    def draw(axes: Axes) -> None:
        encoders = list(dict.fromkeys(line.entry.label for line in lines))
        for line in lines:
            style: dict[str, Any] = series(encoders.index(line.entry.label))
            if line.entry.untrained:
                style |= {"linestyle": "--", "markerfacecolor": "white"}
            numbers, accuracies = zip(*curves[line].items(), strict=True)
            axes.plot(numbers, accuracies, markersize=5, label=_flagged(line), **style)
        level = 100 * board.baseline_probe.accuracy
        axes.axhline(level, color="#333333", linestyle=":", linewidth=1, label=board.baseline)
        axes.set(xlabel="layer", ylabel="test accuracy (%)")
        axes.locator_params(axis="x", integer=True)
        _finish(axes)

    name = f"layers {board.corpus} {board.task}"
    caption = _caption(lines, *on_skew(board.view))
    return Picture(name, board.title, (5.4, _height(lines)), draw, caption)


def learning_curves(board: Board) -> Picture | None:
    """Accuracy against the number of training examples, if that control was run."""
    lines = [line for line in board.lines if line.view.probes["word"].learning_curve]
    if not lines:
        return None

    def draw(axes: Axes) -> None:
        for number, line in enumerate(lines):
            for features, dashes in {"word": ":", line.view.features: "-"}.items():
                curve = line.view.probes[features].learning_curve
                sizes = [point.examples for point in curve]
                accuracies = [100 * point.accuracy for point in curve]
                label = f"{_flagged(line)}: {display_name(features)}"
                style: dict[str, Any] = {**series(number), "linestyle": dashes, "markersize": 4}
                axes.plot(sizes, accuracies, label=label, **style)
        axes.set(xscale="log", xlabel="training examples", ylabel="test accuracy (%)")
        _finish(axes)

    name = f"curves {board.corpus} {board.task}"
    caption = _caption(lines, "A softmax probe, first seed.")
    return Picture(name, board.title, (5.4, _height(lines * 2)), draw, caption)


def confusion(board: Board, line: Line, matrix: Confusion) -> Picture:
    """One encoder's confusions of the commonest tags."""
    shown = matrix.merged_after(_MOST_CONFUSED)
    return Picture(
        f"confusion {board.corpus} {board.task} {line.entry.name}",
        f"{board.title}: {line.entry.name}, {display_name(line.view.features)}",
        confusion_size(len(shown.tags)),
        lambda axes: draw_confusion(axes, shown.counts, shown.tags, line.view.summary.unit),
    )


def _describe_correlation(correlation: Correlation) -> str:
    if correlation.encoders < FOR_A_CORRELATION:
        verdict = f"too few encoders for a correlation, which needs {FOR_A_CORRELATION}"
    elif correlation.spearman is None:
        verdict = "no spread, and so no correlation"
    else:
        verdict = f"Spearman's rank correlation is {correlation.spearman:.2f}"
        if correlation.encoders < 15:
            verdict += ", but so few encoders leave it very uncertain"
    return f"{correlation.mode.capitalize()} ({correlation.encoders}): {verdict}."


def _layer_curve(line: Line) -> dict[int, float]:
    """Return the accuracy in % at each numbered layer, in order."""
    numbered = sorted((name for name in line.view.probes if name.isdecimal()), key=int)
    accuracies = {int(name): line.accuracy(name) for name in numbered}
    return {layer: 100 * accuracy.mean for layer, accuracy in accuracies.items() if accuracy}


def _flagged(line: Line, *flags: str) -> str:
    """A figure may be shown without its table, so its labels carry the gravest caveats."""
    found = list(flags)
    kinds = {caveat.kind for caveat in line.runs[0].caveats}
    if "parse" in kinds:
        found.append("circular" if "circular" in kinds else "given a parse")
    if not all(probe.converged for probe in line.probes()):
        found.append("not converged")
    return line.entry.name + (f" ({', '.join(found)})" if found else "")


def _caption(lines: Sequence[Line], *sentences: str) -> str:
    """Add what a reader must know of the twins, and of a test corpus that is unlike training's."""
    caveats = (caveat for line in lines for run in line.runs for caveat in run.caveats)
    transfer = dict.fromkeys(caveat.text for caveat in caveats if caveat.kind == "transfer")
    twin = [TWIN] if any(line.entry.untrained for line in lines) else []
    return " ".join([*sentences, *twin, *transfer])


def _reduction_label(board: Board) -> str:
    return printable(f"error reduction (%) over {board.baseline}")


def _height(lines: Sequence[Line]) -> float:
    return 3.8 + 0.1 * len(lines)


def _finish(axes: Axes) -> None:
    axes.grid(color="#ececec")
    axes.set_axisbelow(True)
    axes.spines[["right", "top"]].set_visible(False)
    handles = [line for line in axes.lines if not str(line.get_label()).startswith("_child")]
    names = [printable(f" {line.get_label()}") for line in handles]  # a leading _ would hide it
    place: dict[str, Any] = {"loc": "upper center", "bbox_to_anchor": (0.5, -0.17), "ncols": 2}
    for text in axes.legend(handles, names, frameon=False, fontsize=9, **place).get_texts():
        text.set_parse_math(False)
