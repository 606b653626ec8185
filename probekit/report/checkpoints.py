"""Scores along training: a table for each model that has checkpoints, and figures of them all."""

from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import EngFormatter

from probekit.report.added_tables import added_cell, added_columns
from probekit.report.blocks import SEEDS, Cell, Footnotes, Table, TableRow, mean_of, percent, sd_of
from probekit.report.colours import series
from probekit.report.figure_parts import (
    BARS,
    PLOT_SIZE,
    caption_on,
    draw_bars,
    draw_baseline,
    draw_level,
    finish_plot,
)
from probekit.report.layout import legend_label
from probekit.report.nli_tables import nli_name
from probekit.report.picture import Panel, Picture, one_panel
from probekit.report.score_columns import TITLES, headline_columns, score_cell, score_label
from probekit.report.tag_tables import explain_measure, tag_measure, tag_reduction, tag_rows
from probekit.results.added import additions
from probekit.results.boards import Board, Line
from probekit.results.sheets import SheetRow

_AT_BEST_LAYER = "Each checkpoint is shown at the layer that is best in its validation."
_WIDE_RANGE = 30  # the last step over the first positive one, from which the axis is logarithmic
_TAG_PANEL = (1.75, 1.15)  # inches
_TAG_COLUMNS = 4


def checkpoint_tables(board: Board) -> Iterator[Table]:
    for name, steps in board.series.items():
        if len(steps) > 1:
            yield _table(board, name, steps)


def checkpoint_rows(board: Board, name: str) -> Iterator[SheetRow]:
    """Yield the figures of each checkpoint of one model, unrounded."""
    for step, line in board.series[name].items():
        yield {
            "corpus": board.corpus,
            "task": board.task,
            "series": name,
            "step": step,
            "encoder": line.entry.label,
            **headline_columns(line, board.interval(line)),
            "caveats": " ".join([*board.caveats, *board.caveats_on(line)]),
            **added_columns(board, line),
            "nli_accuracy": mean_of(line.entry.nli_accuracy()),
            "nli_sd": sd_of(line.entry.nli_accuracy()),
        }


def checkpoint_tag_rows(board: Board, name: str) -> Iterator[SheetRow]:
    """Yield each checkpoint's figures on each tag."""
    for step, line in board.series[name].items():
        yield from ({"series": name, "step": step, **row} for row in tag_rows(board, [line]))


def along_training(board: Board) -> Picture | None:
    """The score against the step of training, if any model has several checkpoints."""
    if not _has_series(board):
        return None

    def draw(axes: Axes) -> None:
        _scale_steps(axes, board)
        for number, (name, steps) in enumerate(board.series.items()):
            _draw_series(axes, board, name, steps, series(number))
        draw_baseline(axes, board)
        axes.set(xlabel="training step", ylabel=score_label(board.view.summary))
        finish_plot(axes)

    lines = [line for steps in board.series.values() for line in steps.values()]
    lines += [twin for steps in board.series.values() if (twin := _twin(board, steps))]
    notes = [_AT_BEST_LAYER, BARS]
    if not all(probe.converged for line in lines for probe in line.probes()):
        notes.append("A fit behind this figure did NOT converge.")
    name = f"checkpoints {board.corpus} {board.task}"
    return one_panel(name, board.title, PLOT_SIZE, draw, caption_on(lines, *notes))


def tags_along_training(board: Board) -> Picture | None:
    """A panel for each tag's reduction against the step, after one for any NLI accuracy."""
    if not _has_series(board) or board.view.summary.numeric:
        return None
    lines = [line for steps in board.series.values() for line in steps.values()]
    panels = [
        Panel(t or "all tags", partial(_draw_tag, board, t)) for t in (None, *board.shown_tags)
    ]
    if any(line.entry.nli_accuracy() for line in lines):
        name = nli_name([line.entry for line in lines])
        panels.insert(0, Panel(f"{name} accuracy (%)", partial(_draw_nli, board)))
    measure = f"{tag_measure(board)} (%) over {board.baseline}"
    notes = [
        "The horizontal axis is the training step, and each panel has its own vertical scale. "
        "Bands are 95% bootstrap intervals over test sentences. A dashed line is the twin.",
        explain_measure(board),
        _AT_BEST_LAYER,
    ]
    return Picture(
        f"tags along training {board.corpus} {board.task}",
        f"{board.title}: {measure}",
        _TAG_PANEL,
        panels,
        caption_on(lines, *notes),
        gap=(0.6, 0.65),
        columns=min(_TAG_COLUMNS, len(panels)),
    )


def _has_series(board: Board) -> bool:
    return any(len(steps) > 1 for steps in board.series.values())


def _scale_steps(axes: Axes, board: Board) -> None:
    positive = [step for steps in board.series.values() for step in steps if step > 0]
    if max(positive) >= _WIDE_RANGE * min(positive):
        power_of_ten = 10 ** (len(str(min(positive))) - 1)
        axes.set_xscale("symlog", linthresh=power_of_ten, linscale=0.6)  # which has a step 0
    else:
        axes.locator_params(axis="x", integer=True)
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))


def _draw_tag(board: Board, tag: str | None, axes: Axes) -> None:
    _scale_steps(axes, board)
    for number, (name, steps) in enumerate(board.series.items()):
        style: dict[str, Any] = series(number)
        colour = style["color"]
        found = [tag_reduction(line, tag) for line in steps.values()]
        middle, low, high = np.array([(r.rer, r.low, r.high) for r in found], dtype=float).T
        axes.fill_between(list(steps), low, high, color=colour, alpha=0.18, linewidth=0)
        axes.plot(list(steps), middle, markersize=3, label=legend_label(name), **style)
        twin = _twin(board, steps)
        if twin and (level := tag_reduction(twin, tag).rer) is not None:
            draw_level(axes, level / 100, f"{name}, untrained", color=colour, linestyle="--")
    _finish_panel(axes)


def _draw_nli(board: Board, axes: Axes) -> None:
    _scale_steps(axes, board)
    for number, steps in enumerate(board.series.values()):
        means = [mean_of(line.entry.nli_accuracy()) for line in steps.values()]
        style: dict[str, Any] = series(number)
        axes.plot(list(steps), 100 * np.array(means, dtype=float), markersize=3, **style)
    _finish_panel(axes)


def _finish_panel(axes: Axes) -> None:
    axes.tick_params(labelsize=8)
    axes.locator_params(axis="y", nbins=4)
    finish_plot(axes)


def _draw_series(
    axes: Axes, board: Board, name: str, steps: Mapping[int, Line], style: dict[str, Any]
) -> None:
    colour = style["color"]
    draw_bars(axes, list(steps), [board.interval(line) for line in steps.values()], colour)
    axes.plot(list(steps), _scores(steps, None), markersize=4.5, label=legend_label(name), **style)
    label = legend_label(f"{name}: word")
    axes.plot(list(steps), _scores(steps, "word"), color=colour, linestyle=":", label=label)
    if (twin := _twin(board, steps)) and (score := twin.score()):
        draw_level(axes, score.mean, f"{name}, untrained", color=colour, linestyle="--")


def _scores(steps: Mapping[int, Line], features: str | None) -> list[float]:
    scores = (line.score(features) for line in steps.values())
    return [100 * score.mean if score else float("nan") for score in scores]


def _twin(board: Board, steps: Mapping[int, Line]) -> Line | None:
    return board.twin(next(iter(steps.values())))


def _table(board: Board, name: str, steps: Mapping[int, Line]) -> Table:
    footnotes = Footnotes()
    corner = Cell("step", marks=footnotes.mark(board.caveats))
    lines = {f"{step:,}": line for step, line in steps.items()}
    if twin := _twin(board, steps):
        lines["untrained"] = twin
    header: TableRow = [corner, "features", "states", "word"]
    if with_word := any(additions(board, line).to_word for line in lines.values()):
        header.append("states add")
    groups = {2: TITLES[board.metric]}
    if with_nli := any(line.entry.nli_accuracy() for line in lines.values()):
        groups[len(header)] = ""
        header.append(nli_name([line.entry for line in lines.values()]))
    rows: list[TableRow] = []
    for label, line in lines.items():
        marks = footnotes.mark(board.caveats_on(line))
        score = score_cell(line, None, board.interval(line), marks)
        row: TableRow = [label, line.features, score, percent(line.score("word"))]
        if with_word:
            row.append(added_cell(additions(board, line).to_word))
        if with_nli:
            row.append(percent(line.entry.nli_accuracy()))
        rows.append(row)
    level = 100 * board.baseline_probe.score(board.metric)
    notes = [
        f"In %, with a 95% bootstrap interval over test sentences. {_AT_BEST_LAYER} "
        f"The baseline, {board.baseline}, gets {level:.1f}."
    ]
    if any(len(line.runs) > 1 for line in lines.values()):
        notes.append(SEEDS)
    return Table(
        header,
        rows,
        groups,
        title=f"{board.title}: {name} along training",
        notes=[*notes, *footnotes.notes],
        name=f"checkpoints {board.corpus} {board.task} {name}",
        sheet=list(checkpoint_rows(board, name)),
    )
