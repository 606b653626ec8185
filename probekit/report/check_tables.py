"""The report's tables for a reviewer: paired tests, controls, tree scores, rankings, erasures."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from probekit.report.analysis_tables import (
    Rows,
    control_table,
    erasure_table,
    ranking_table,
    tree_table,
)
from probekit.report.blocks import Cell, Table, p_value
from probekit.report.layer_tables import difference_cell
from probekit.report.letters import Letters
from probekit.results.boards import Board, Line
from probekit.results.paired import Difference
from probekit.results.runs import TWIN
from probekit.results.view import Record, display_name

_OTHER_LAYERS = (
    "The two are shown by different features, each by its best in validation. So this is no test "
    "of the encoders at the same layer."
)


def differences(board: Board, tested: Sequence[Difference]) -> Table | None:
    """Show the tests between encoders, each at its best layer."""
    if not tested:
        return None
    letters = Letters()
    first = Cell("encoder", marks=letters.mark(board.caveats))
    rows = []
    records: list[Record] = []
    for difference in tested:
        pair = difference.line, difference.against
        row: list[Cell | str] = []
        for line in pair:
            row.append(Cell(line.entry.name, marks=letters.mark(board.caveats_on(line))))
            row.append(line.features)
        same_layer = len({run.view.features for line in pair for run in line.runs}) == 1
        marks = "" if same_layer else letters.mark([_OTHER_LAYERS])
        row.append(replace(difference_cell(difference), marks=marks))
        rows.append([*row, p_value(difference.p_corrected)])
        records.append(
            {
                "encoder": difference.line.entry.name,
                "against": difference.against.entry.name,
                "points": difference.points,
                "p_corrected": difference.p_corrected,
                "points_low": difference.interval[0],
                "points_high": difference.interval[1],
                "features": difference.line.features,
                "against_features": difference.against.features,
            }
        )
    return Table(
        [first, "features", "against", "features", "accuracy, in points", "p"],
        rows,
        title=board.title,
        notes=letters.notes,
        name=f"tests {board.corpus} {board.task}",
        records=records,
    )


def tree_scores(board: Board) -> Table | None:
    shared = board.first.view.shared_baseline
    return _metrics(board, "trees", tree_table, [(shared, [board.first.view.probes[shared]])])


def controls(board: Board) -> Table | None:
    return _metrics(board, "controls", control_table, [])


def rankings(board: Board) -> Iterator[Table]:
    for line in board.lines:
        if table := ranking_table(line.runs[0].view):
            yield _named(table, "ranking", board, line)


def erasures(board: Board) -> Iterator[Table]:
    for line in board.lines:
        if table := erasure_table(line.runs[0].view):
            yield _named(table, "erasure", board, line)


def _metrics(
    board: Board, name: str, make: Callable[[str, Rows], Table | None], first: Rows
) -> Table | None:
    letters, rows = Letters(), list(first)
    heading = letters.mark(board.caveats)
    for line in board.lines:
        view, marks = line.runs[0].view, letters.mark(board.caveats_on(line))
        for features in dict.fromkeys(["word", *view.candidates]):
            probes = [run.view.probes[features] for run in line.runs if features in run.view.probes]
            rows.append((Cell(f"{line.entry.name}: {display_name(features)}", marks=marks), probes))
    if not (table := make("features", rows)):
        return None
    return replace(
        table,
        header=[Cell("features", marks=heading), *table.header[1:]],
        title=board.title,
        notes=[*table.notes, *letters.notes],
        name=f"{name} {board.corpus} {board.task}",
    )


def _named(table: Table, kind: str, board: Board, line: Line) -> Table:
    name = f"{kind} {board.corpus} {board.task} {line.entry.name}"
    title = f"{board.title}: {line.entry.name}" + ", first seed" * (len(line.runs) > 1)
    notes = [*table.notes, TWIN] if line.entry.untrained else table.notes
    return replace(table, title=title, name=name, notes=notes)
