"""The report's tables for a reviewer: paired tests, controls, tree scores, rankings, erasures."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import combinations

import numpy as np

from probekit.reporting.boards import Board, Line
from probekit.reporting.caveats import Letters, on_board, on_line
from probekit.results.extras import Rows, control_table, erasure_table, ranking_table, tree_table
from probekit.results.tabular import Cell, Table, p_value
from probekit.results.view import Record, display_name
from probekit.statistics import count_errors, holm, sign_flip_test


def differences(board: Board) -> Table | None:
    """Test each encoder against its twin, and against each other one."""
    pairs = [
        (a, b)
        for a, b in combinations(board.lines, 2)
        if a.entry.label == b.entry.label or not (a.entry.untrained or b.entry.untrained)
    ]
    if not pairs:
        return None
    pairs.sort(key=lambda pair: pair[0].entry.label != pair[1].entry.label)
    mistakes = board.first.mistakes

    def errors(line: Line) -> np.ndarray:
        own = [run.mistakes.by_features[run.view.features] for run in line.runs]
        return count_errors(mistakes.tags, np.mean(own, axis=0), mistakes.groups)[:, 0]

    gains = np.column_stack([errors(b) - errors(a) for a, b in pairs])
    corrected = holm(sign_flip_test(gains, board.first.data["settings"]["seed"]))
    points = 100 * gains.sum(0) / len(mistakes.tags)
    records: list[Record] = [
        {
            "encoder": a.entry.name,
            "against": b.entry.name,
            "points": float(gain),
            "p_corrected": float(p),
        }
        for (a, b), gain, p in zip(pairs, points, corrected, strict=True)
    ]
    letters = Letters()
    first = Cell("encoder", marks=letters.mark(on_board(board)))
    rows: list[list[Cell | str]] = [
        [
            *(Cell(line.entry.name, marks=letters.mark(on_line(board, line))) for line in pair),
            f"{record['points']:+z.1f}",
            p_value(record["p_corrected"]),
        ]
        for pair, record in zip(pairs, records, strict=True)
    ]
    return Table(
        [first, "against", "accuracy, in points", "p"],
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
        if table := ranking_table(line.runs[0].view, board.min_support):
            yield _named(table, "ranking", board, line)


def erasures(board: Board) -> Iterator[Table]:
    for line in board.lines:
        if table := erasure_table(line.runs[0].view):
            yield _named(table, "erasure", board, line)


def _metrics(
    board: Board, name: str, make: Callable[[str, Rows], Table | None], first: Rows
) -> Table | None:
    letters, rows = Letters(), list(first)
    heading = letters.mark(on_board(board))
    for line in board.lines:
        view, marks = line.runs[0].view, letters.mark(on_line(board, line))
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
    return replace(table, title=title, name=name)
