"""A report's figure of "readable" against "used": a row for each encoder and edited task."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

from matplotlib.axes import Axes

from probekit.report.colours import SERIES
from probekit.report.figure_parts import caption_on, draw_bars, draw_baseline, flagged
from probekit.report.intervention_figure import (
    LayerAxis,
    draw_own_probes,
    draw_used,
    drawn_scores,
)
from probekit.report.intervention_tables import describe_edit
from probekit.report.layer_figure import draw_word_baselines
from probekit.report.layout import legend_label
from probekit.report.picture import Panel, Picture
from probekit.report.score_columns import score_label
from probekit.results.boards import Board, Line
from probekit.results.entries import Entry, Sweep
from probekit.results.interventions import FeatureRecord
from probekit.results.paired import layers_of

_PANEL_SIZE = (3.0, 2.1)  # inches
_GAP = (1.05, 1.1)
_MOST_EDITS = 3  # side by side
_READABLE = (
    "Left: a feature is readable where its probe beats the word baselines and the untrained twin."
)
_NO_TWIN = "A panel without a twin does not show that."
_USED = (
    "Right: it is used where its edit harms behaviour more than the control, which moves the "
    "states as far in random directions. The edit's mark is filled where it passes that test; an "
    "open one does not show that the feature is unused. Bars are 95% intervals: over test "
    "sentences on the left, and of the edit's paired difference from its control on the right."
)


@dataclass(frozen=True)
class _Probes:
    """The report's own probes of an encoder, and of its twin."""

    board: Board
    line: Line
    twin: Line | None

    @property
    def lines(self) -> list[Line]:
        return [self.line] if self.twin is None else [self.line, self.twin]


@dataclass(frozen=True)
class _Row:
    entry: Entry
    task: str
    sweeps: Sequence[Sweep]
    probes: _Probes | None

    def feature(self, sweep: Sweep) -> FeatureRecord:
        return next(feature for feature in sweep.record.tasks if feature.task == self.task)

    @property
    def axis(self) -> LayerAxis:
        """All its panels share it, so a layer has one place in each."""
        edited = [each.layer for sweep in self.sweeps for each in sweep.record.of_task(self.task)]
        probed = layers_of(self.probes.line) if self.probes else []
        return LayerAxis.of([*probed, *edited])

    @property
    def has_twin(self) -> bool:
        return self.probes is not None and self.probes.twin is not None


def readable_against_used(
    entries: Sequence[Entry], boards: Sequence[Board], task: str | None = None
) -> Picture | None:
    """Draw the probes' scores by layer, and beside them behaviour under each edit."""
    rows = [row for entry in entries for row in _rows(entry, boards) if task in (None, row.task)]
    if not rows:
        return None
    edits_per_line = min(max(len(row.sweeps) for row in rows), _MOST_EDITS)
    panels = [panel for row in rows for panel in _panels(row, rows, edits_per_line)]
    sentences = [_READABLE, _USED]
    if not all(row.has_twin for row in rows):
        sentences.insert(1, _NO_TWIN)
    if any(row.entry.has_several_seeds for row in rows):
        sentences.append("The probes are the mean of the seeds, and each edit is of one seed.")
    lines = [line for row in rows if row.probes for line in row.probes.lines]
    return Picture(
        "readable and used",
        "Where a feature is readable, and where it is used",
        _PANEL_SIZE,
        panels,
        caption_on(lines, *sentences),
        gap=_GAP,
        columns=1 + edits_per_line,
    )


def _rows(entry: Entry, boards: Sequence[Board]) -> Iterator[_Row]:
    sweeps: dict[tuple[str, str | None], list[Sweep]] = {}
    for sweep in entry.sweeps:
        for feature in sweep.record.tasks:
            sweeps.setdefault((feature.task, sweep.corpus), []).append(sweep)
    for (task, corpus), own in sweeps.items():
        yield _Row(entry, task, own, _find_probes(entry, task, corpus, boards))


def _find_probes(
    entry: Entry, task: str, corpus: str | None, boards: Sequence[Board]
) -> _Probes | None:
    """Prefer those on the corpus that the edits were fitted on."""
    found = []
    for board in boards:
        line = next((line for line in board.all_lines if line.entry is entry), None)
        if line is not None and board.task == task and layers_of(line):
            namesakes = (x for x in board.all_lines if x.entry.label == entry.label)
            twin = next((x for x in namesakes if x.entry.untrained and x is not line), None)
            found.append(_Probes(board, line, twin))
    return min(found, key=lambda probes: probes.line.runs[0].corpus != corpus, default=None)


def _panels(row: _Row, rows: Sequence[_Row], edits_per_line: int) -> Iterator[Panel]:
    """Further edits go on in the next line, and what is left of a line stays empty."""
    empty = Panel("", Axes.set_axis_off)
    used = [_used(row, sweep, rows) for sweep in row.sweeps]
    used += [empty] * (-len(used) % edits_per_line)
    for start in range(0, len(used), edits_per_line):
        yield empty if start else _readable(row)
        yield from used[start : start + edits_per_line]


def _readable(row: _Row) -> Panel:
    if row.probes is None:
        sweep = row.sweeps[0]
        title = f"{row.entry.name}: the sweep's own probe for {row.task} (no twin)"
        return Panel(title, partial(draw_own_probes, sweep.record, row.feature(sweep), row.axis))
    name = flagged(row.probes.line)
    subject = row.probes.board.title
    title = f"is {subject} readable?" if row.has_twin else f"a probe for {subject} (no twin)"
    return Panel(f"{name}: {title}", partial(_draw_probes, row.probes, row.axis))


def _draw_probes(probes: _Probes, axis: LayerAxis, axes: Axes) -> None:
    for line in probes.lines:
        scores = {name: score for name in axis.layers if (score := line.score(name))}
        places = axis.places(list(scores))
        draw_bars(axes, places, [probes.board.interval(line, name) for name in scores], SERIES[0])
        is_twin = line is probes.twin
        axes.plot(
            places,
            [100 * score.mean for score in scores.values()],
            color=SERIES[0],
            marker="o",
            markersize=4.5,
            markerfacecolor="white" if is_twin else SERIES[0],
            linestyle="--" if is_twin else "-",
            label=legend_label("probe on the untrained twin" if is_twin else "probe"),
        )
    draw_word_baselines(axes, probes.line)
    draw_baseline(axes, probes.board)
    axis.finish(axes, "probed layer", score_label(probes.board.view.summary))


def _used(row: _Row, sweep: Sweep, rows: Sequence[_Row]) -> Panel:
    """Measures of one kind get one scale, or a panel without an effect would magnify its noise.

    Two models' losses may lie far apart, so those share it only within an encoder.
    """
    record = sweep.record
    feature = row.feature(sweep)
    kind = record.measure.kind
    scores = [
        score
        for other in rows
        if kind != "text" or other.entry is row.entry
        for each in other.sweeps
        if each.record.measure.kind == kind
        for score in drawn_scores(each.record, other.task)
    ]

    def draw(axes: Axes) -> None:
        axes.update_datalim([(0, y) for y in scores], updatex=False)
        draw_used(record, feature, row.axis, axes)

    edit = describe_edit(record, feature)
    seed = f", seed {record.seed}" if row.entry.has_several_seeds else ""
    return Panel(f"{row.entry.name}{seed}: used? After {edit}", draw)
