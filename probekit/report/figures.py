"""The figures of one board's encoders, each at its best layer."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from probekit.report.blocks import FEW
from probekit.report.colours import DIVERGING, GAIN, LIMIT, series, shade
from probekit.report.confusion_figure import confusion_panel_size, draw_confusion
from probekit.report.figure_parts import BARS, PLOT_SIZE, caption_on, finish_plot, flagged
from probekit.report.layout import legend_label
from probekit.report.nli_tables import nli_name
from probekit.report.picture import Picture, one_panel
from probekit.report.score_columns import score_label, with_auroc_warning, written_interval
from probekit.report.tag_figure import draw_reductions, draw_rows
from probekit.report.tag_tables import explain_measure, heat_cell, tag_measure, tag_reduction
from probekit.report.terminal import printable
from probekit.results.boards import Board, Line
from probekit.results.error_analysis import Confusion
from probekit.results.inference import FOR_A_CORRELATION, Correlation, nli_correlations, nli_points
from probekit.results.view import display_name

_MOST_CONFUSED = 30  # tags


def overview(board: Board) -> Picture:
    """Each encoder's error reduction or, if accuracy is not the headline, its score."""
    names = [flagged(line, line.features) for line in board.lines]

    def draw_reduction(axes: Axes) -> None:
        draw_reductions(axes, names, [line.reduction for line in board.lines])
        axes.set_xlabel(_reduction_label(board), parse_math=False)

    def draw_score(axes: Axes) -> None:
        for y, line in enumerate(board.lines):
            interval = board.interval(line)
            if interval[0] is not None:
                axes.hlines(y, 100 * interval[0], 100 * interval[1], color=GAIN, linewidth=1.4)
        scores = [100 * score.mean for line in board.lines if (score := line.score())]
        axes.plot(scores, range(len(scores)), "o", color=GAIN, markersize=5)
        level = 100 * board.baseline_probe.score(board.metric)
        axes.axvline(level, color="#333333", linestyle=":", linewidth=1.1)
        axes.autoscale_view(scaley=False)
        draw_rows(axes, names)
        axes.set_xlabel(score_label(board.view.summary))

    size = 3.4, 0.3 + 0.26 * len(board.lines)
    name = f"overview {board.corpus} {board.task}"
    if board.metric == "accuracy":
        return one_panel(name, board.title, size, draw_reduction, caption_on(board.lines))
    caption = caption_on(board.lines, BARS, f"The dotted line is {board.baseline}.")
    return one_panel(name, board.title, size, draw_score, caption)


def heat_map(board: Board) -> Picture | None:
    """Each encoder's reduction on each tag, unless the labels are numbers."""
    if board.view.summary.numeric:
        return None
    tags = [None, *board.shown_tags]
    size = 0.5 + 0.5 * len(board.lines), max(2.8, 0.24 * len(tags))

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
            axes.text(
                column, row, text, ha="center", va="center", size=8, color=colour, in_layout=False
            )
        image = axes.imshow(
            values, DIVERGING, vmin=-LIMIT, vmax=LIMIT, aspect="auto", interpolation="none"
        )
        beside = axes.inset_axes((1 + 0.12 / size[0], 0, 0.13 / size[0], 1))
        bar = axes.figure.colorbar(image, cax=beside, extend="min")
        label = f"{tag_measure(board)} (%)\nover {printable(board.baseline)}"
        bar.set_label(with_auroc_warning(label, board.view), parse_math=False)
        names = [printable(flagged(line, line.features)) for line in board.lines]
        axes.set_xticks(range(len(names)), names, rotation=40, ha="right", parse_math=False)
        axes.set_yticks(
            range(len(tags)), [printable(t or "all tags") for t in tags], parse_math=False
        )

    caption = caption_on(board.lines, explain_measure(board), FEW)
    return one_panel(f"tags {board.corpus} {board.task}", board.title, size, draw, caption)


def against_nli(board: Board) -> Picture | None:
    """Error reduction against NLI accuracy, if any encoder has both."""
    points = nli_points(board)
    if not points:
        return None
    lines = [point.line for point in points]

    labels = list(dict.fromkeys(line.entry.label for line in lines))
    trained = {point.line.entry.label: point for point in points if not point.line.entry.untrained}

    def draw(axes: Axes) -> None:
        for point in points:
            line = point.line
            x = point.accuracy
            y = point.reduction
            style: dict[str, Any] = {**series(labels.index(line.entry.label)), "markersize": 8}
            bar: dict[str, Any] = {"color": style["color"], "linewidth": 1.2}
            if line.entry.untrained and (own := trained.get(line.entry.label)):
                style["markersize"] = 4.5
                bar["linewidth"] = 0.6
                axes.plot([x, own.accuracy], [y, own.reduction], ":", zorder=1, **bar)
            if line.reduction.low is not None and line.reduction.high is not None:
                axes.vlines(x, line.reduction.low, line.reduction.high, **bar)
            if point.margin is not None:
                axes.hlines(y, x - point.margin, x + point.margin, **bar)
            flags = [line.features]
            mode = line.entry.nli[0].mode
            if mode != "end-to-end":
                style["markerfacecolor"] = "none"
                flags.append(mode)
            if line.entry.saw_nli:
                flags.append("saw NLI")
            label = legend_label(flagged(line, *flags))
            axes.plot(x, y, linestyle="", label=label, **style)
        axes.axhline(0, color="#333333", linewidth=0.8, zorder=1)
        axes.set_xlabel(f"{nli_name([line.entry for line in lines])} test accuracy (%)")
        axes.set_ylabel(_reduction_label(board).replace(" over", "\nover"), parse_math=False)
        axes.margins(x=0.1)
        finish_plot(axes)

    name = f"nli {board.corpus} {board.task}"
    sentences = list(map(_describe_correlation, nli_correlations(points)))
    if len(labels) < len(lines):
        sentences.insert(0, "A dotted line leads from an untrained twin to its encoder.")
    caption = caption_on(lines, *sentences)
    return one_panel(name, board.title, PLOT_SIZE, draw, caption)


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
                label = legend_label(f"{flagged(line)}: {display_name(features)}")
                style: dict[str, Any] = {**series(number), "linestyle": dashes, "markersize": 4}
                axes.plot(sizes, accuracies, label=label, **style)
        label = with_auroc_warning("test accuracy (%)", board.view)
        axes.set(xscale="log", xlabel="training examples", ylabel=label)
        finish_plot(axes)

    name = f"curves {board.corpus} {board.task}"
    caption = caption_on(lines, "A softmax probe, first seed.")
    return one_panel(name, board.title, PLOT_SIZE, draw, caption)


def confusion(board: Board, line: Line, matrix: Confusion) -> Picture:
    """One encoder's confusions of the commonest tags."""
    shown = matrix.merged_after(_MOST_CONFUSED)
    return one_panel(
        f"confusion {board.corpus} {board.task} {line.entry.name}",
        f"{board.title}: {line.entry.name}, {display_name(line.view.features)}",
        confusion_panel_size(len(shown.tags)),
        lambda axes: draw_confusion(axes, shown.counts, shown.tags, line.view.summary.unit),
    )


def _describe_correlation(correlation: Correlation) -> str:
    if correlation.encoders < FOR_A_CORRELATION:
        verdict = f"too few encoders for a correlation, which needs {FOR_A_CORRELATION}"
    elif correlation.spearman is None:
        verdict = "no spread, and so no correlation"
    else:
        verdict = f"Spearman's rank correlation is {correlation.spearman:.2f}"
        verdict = f"{verdict} {written_interval(correlation.interval, digits=2)}".rstrip()
        if correlation.encoders < 15 and correlation.among == "all":
            verdict += ", but so few encoders leave it very uncertain"
    among = "" if correlation.among == "all" else f", {correlation.among}"
    return f"{correlation.mode.capitalize()}{among} ({correlation.encoders}): {verdict}."


def _reduction_label(board: Board) -> str:
    return with_auroc_warning(printable(f"error reduction (%) over {board.baseline}"), board.view)
