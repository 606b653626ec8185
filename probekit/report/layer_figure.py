"""Scores layer by layer: of a board's encoders, or of one encoder on several tasks."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from matplotlib.axes import Axes

from probekit.models.sites import PARTS, parse_site
from probekit.report.colours import series
from probekit.report.figure_parts import (
    BANDS,
    PLOT_SIZE,
    caption_on,
    draw_band,
    draw_baseline,
    draw_level,
    finish_plot,
    flagged,
)
from probekit.report.layout import legend_label
from probekit.report.picture import Panel, Picture, one_panel
from probekit.report.score_columns import score_label
from probekit.results.boards import Board, Line, make_boards
from probekit.results.caveats import on_skew
from probekit.results.folder import Findings
from probekit.results.gathering import gather
from probekit.results.records import HEAD_BASELINE
from probekit.runtime.errors import InputError, check_choice

_PANEL_SIZE = (3.3, 2.3)  # inches
_DASHES = {
    "word": (0, (6, 2)),
    "word+prev": (0, (6, 2, 1, 2)),
    "word+prev+next": "solid",
    HEAD_BASELINE: (0, (2, 2)),
}


@dataclass(frozen=True)
class _Curve:
    """One encoder's layers, or one part of each of them."""

    line: Line
    part: str | None
    feature_sets: dict[int, str]  # by their layers, which rise

    @property
    def look(self) -> tuple[str, str | None]:
        """Curves that agree in this have one colour, as an encoder's and its twin's do."""
        return self.line.entry.label, self.part


def by_layer(boards: Sequence[Board], encoder: str | None = None) -> Picture | None:
    """Draw a panel for each board on which an encoder, or this one, has several layers."""
    curves = {board: own for board in boards if (own := list(_curves(board, encoder)))}
    if not curves:
        return None
    everything = [curve for own in curves.values() for curve in own]
    everything.sort(key=lambda curve: [None, *PARTS].index(curve.part))
    looks = list(dict.fromkeys(curve.look for curve in everything))
    panels = [Panel(b.title, partial(_draw, b, own, looks)) for b, own in curves.items()]
    lines = [curve.line for curve in everything]
    if len(panels) == 1:
        (board,) = curves
        name = f"layers {board.corpus} {board.task}"
        caption = caption_on(lines, BANDS, *on_skew(board.view))
        return one_panel(name, board.title, PLOT_SIZE, panels[0].draw, caption)
    encoders = " and ".join(dict.fromkeys(line.entry.label for line in lines))
    return Picture(
        f"layers {encoders}",
        f"{encoders}, layer by layer",
        _PANEL_SIZE,
        panels,
        caption_on(lines, BANDS),
        columns=2 if len(panels) in (2, 4) else 3,
    )


def across_corpora(boards: Sequence[Board]) -> Iterator[Picture]:
    """Yield one figure of all its tasks for each encoder that has layers on several corpora."""
    for encoder in dict.fromkeys(line.entry.label for board in boards for line in board.lines):
        corpora = {board.corpus for board in boards if any(_curves(board, encoder))}
        if len(corpora) > 1 and (picture := by_layer(boards, encoder)):
            yield picture


def plot_run_layers(findings: Findings, task: str | None, axes: Axes | None) -> Axes:
    """Draw one run's scores by layer: on one task, or else on each in a panel of its own."""
    boards = make_boards(gather([replace(findings, other_tests={})]).entries, None)
    if task is not None:
        check_choice("task", str(task), [board.task for board in boards])
    picture = by_layer([board for board in boards if task in (None, board.task)])
    if picture is None:
        raise InputError(
            "These results have no scores for several numbered layers, so there is nothing to "
            "draw. Probe states that have them, and leave `features` out."
        )
    return picture.plot(axes)


def _curves(board: Board, encoder: str | None) -> Iterator[_Curve]:
    for line in board.lines:
        sites = {site: name for name in line.view.probes if (site := parse_site(name))}
        if len(sites) < 2 or encoder not in (None, line.entry.label):
            continue
        for part in (None, *PARTS):
            own = {site.layer: name for site, name in sites.items() if site.part == part}
            if own:
                yield _Curve(line, part, dict(sorted(own.items())))


def _draw(
    board: Board, curves: Sequence[_Curve], looks: Sequence[tuple[str, str | None]], axes: Axes
) -> None:
    for curve in curves:
        _draw_curve(axes, board, curve, series(looks.index(curve.look)))
    if len({label for label, _ in looks}) == 1:
        draw_word_baselines(axes, curves[0].line)
    else:  # all the baselines of several encoders would hide the curves
        first_curves = {
            curve.line: curve for curve in reversed(curves) if curve.line in board.subjects
        }
        for line, curve in reversed(first_curves.items()):
            if score := line.score("word"):
                colour = series(looks.index(curve.look))["color"]
                label = f"{line.entry.name}: word"
                draw_level(axes, score.mean, label, color=colour, linestyle=_DASHES["word"])
    draw_baseline(axes, board)
    axes.set(xlabel="layer", ylabel=score_label(board.view.summary))
    axes.locator_params(axis="x", integer=True, min_n_ticks=1)
    finish_plot(axes)


def _draw_curve(axes: Axes, board: Board, curve: _Curve, style: dict[str, Any]) -> None:
    line = curve.line
    if line.entry.untrained:
        style |= {"linestyle": "--", "markerfacecolor": "white"}
    layers = list(curve.feature_sets)
    names = curve.feature_sets.values()
    draw_band(axes, layers, [board.interval(line, name) for name in names], style["color"])
    scores = [100 * score.mean for name in names if (score := line.score(name))]
    label = flagged(line) + (f": {curve.part}" if curve.part else "")
    axes.plot(layers, scores, markersize=4.5, label=legend_label(label), **style)


def draw_word_baselines(axes: Axes, line: Line) -> None:
    for name in line.view.summary.baselines:
        if score := line.score(name):
            draw_level(axes, score.mean, name, color="#8a8a8a", linestyle=_DASHES.get(name, "-."))
