"""Scores along training: a table for each model that has checkpoints, and a figure of them all."""

from collections.abc import Iterator, Mapping
from typing import Any

from matplotlib.axes import Axes
from matplotlib.ticker import EngFormatter

from probekit.report.blocks import SEEDS, Cell, Footnotes, Table, TableRow, percent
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
from probekit.report.picture import Picture, one_panel
from probekit.report.score_columns import TITLES, headline_columns, score_cell, score_label
from probekit.results.boards import Board, Line
from probekit.results.sheets import SheetRow

_AT_BEST_LAYER = "Each checkpoint is shown at the layer that is best in its validation."
_WIDE_RANGE = 30  # the last step over the first positive one, from which the axis is logarithmic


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
        }


def along_training(board: Board) -> Picture | None:
    """The score against the step of training, if any model has several checkpoints."""
    if all(len(steps) < 2 for steps in board.series.values()):
        return None

    def draw(axes: Axes) -> None:
        positive = [step for steps in board.series.values() for step in steps if step > 0]
        if max(positive) >= _WIDE_RANGE * min(positive):
            power_of_ten = 10 ** (len(str(min(positive))) - 1)
            axes.set_xscale("symlog", linthresh=power_of_ten, linscale=0.6)  # which has a step 0
        else:
            axes.locator_params(axis="x", integer=True)
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))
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
    labels = {line.entry.label for line in steps.values()}
    return next((x for x in board.lines if x.entry.untrained and x.entry.label in labels), None)


def _table(board: Board, name: str, steps: Mapping[int, Line]) -> Table:
    footnotes = Footnotes()
    corner = Cell("step", marks=footnotes.mark(board.caveats))
    lines = {f"{step:,}": line for step, line in steps.items()}
    if twin := _twin(board, steps):
        lines["untrained"] = twin
    rows: list[TableRow] = []
    for label, line in lines.items():
        marks = footnotes.mark(board.caveats_on(line))
        score = score_cell(line, None, board.interval(line), marks)
        rows.append([label, line.features, score, percent(line.score("word"))])
    level = 100 * board.baseline_probe.score(board.metric)
    notes = [
        f"In %, with a 95% bootstrap interval over test sentences. {_AT_BEST_LAYER} "
        f"The baseline, {board.baseline}, gets {level:.1f}."
    ]
    if any(len(line.runs) > 1 for line in lines.values()):
        notes.append(SEEDS)
    return Table(
        [corner, "features", "states", "word"],
        rows,
        {2: TITLES[board.metric]},
        title=f"{board.title}: {name} along training",
        notes=[*notes, *footnotes.notes],
        name=f"checkpoints {board.corpus} {board.task} {name}",
        sheet=list(checkpoint_rows(board, name)),
    )
