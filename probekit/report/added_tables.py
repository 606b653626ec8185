"""The fair columns: what the states add to the word, what training adds, and the states' width."""

from collections.abc import Iterator, Sequence

from probekit.report.blocks import Cell, Footnotes, Table, TableRow, entry_labels
from probekit.report.score_columns import TITLES, written_interval
from probekit.results.added import Added, additions
from probekit.results.boards import Board, Line
from probekit.results.entries import Entry
from probekit.results.scores import tested_metric
from probekit.results.sheets import SheetRow

_HEADER = ("width", "states add", "training adds")


def added_table(entries: Sequence[Entry], boards: Sequence[Board]) -> Iterator[Table]:
    """Yield the table for some tasks on one corpus, if it has anything to show."""
    boards = [board for board in boards if not board.view.by_auroc]
    found = [additions(board, line) for board in boards for line in board.lines]
    if not any(own.to_word or own.by_training for own in found):
        return
    entries = [entry for entry in entries if any(board.line(entry) for board in boards)]
    footnotes = Footnotes()
    header: TableRow = ["encoder"]
    groups = {}
    for board in boards:
        groups[len(header)] = board.task
        header += _HEADER
    rows = []
    for entry, label in zip(entries, entry_labels(entries), strict=True):
        row: TableRow = [label]
        for board in boards:
            line = board.line(entry)
            row += _cells(board, line, footnotes) if line else [""] * len(_HEADER)
        rows.append(row)
    tasks = [board.task for board in boards]
    legend = (
        f"In points of {TITLES[tested_metric(boards[0].view.summary)]}, with 95% paired bootstrap "
        "intervals over test sentences. States add: a probe on the word's vector together with "
        "the states, less one on that vector alone. It does not punish states that are narrower "
        "than the vector. Training adds: a probe on the states, less one on the untrained twin's."
    )
    yield Table(
        header,
        rows,
        groups,
        title=f"What is added, for {' and '.join(tasks)} on {boards[0].corpus}",
        notes=[legend, *footnotes.notes],
        name=f"added {boards[0].corpus} {' '.join(tasks)}",
        sheet=[_row(board, line) for board in boards for line in board.lines],
    )


def added_columns(board: Board, line: Line) -> SheetRow:
    """Return a spreadsheet's columns, unrounded and in points."""
    found = additions(board, line)
    widths = _widths(line)
    columns: SheetRow = {"width": widths[0] if len(widths) == 1 else None}
    for name, added in ("states_add", found.to_word), ("training_adds", found.by_training):
        low, high = added.interval if added else (None, None)
        columns |= {name: added.points if added else None, f"{name}_low": low, f"{name}_high": high}
    return columns


def added_cell(added: Added | None, marks: str = "") -> Cell:
    if added is None:
        return Cell(interval="")
    return Cell(f"{added.points:+z.1f}", written_interval(added.interval), marks=marks)


def _cells(board: Board, line: Line, footnotes: Footnotes) -> TableRow:
    found = additions(board, line)
    grave = [
        caveat.footnote
        for run in line.runs
        for caveat in run.caveats
        if caveat.kind in ("parse", "circular", "taught")
    ]
    of_fit = [text for run in line.runs for text in run.footnotes_on_fit(run.view.with_word or "")]
    return [
        " or ".join(f"{width:,}" for width in _widths(line)),
        added_cell(found.to_word, footnotes.mark([*grave, *of_fit] if found.to_word else [])),
        added_cell(found.by_training, footnotes.mark(grave if found.by_training else [])),
    ]


def _row(board: Board, line: Line) -> SheetRow:
    return {
        "corpus": board.corpus,
        "task": board.task,
        "encoder": line.entry.label,
        "untrained": line.entry.untrained,
        "features": line.features,
        **added_columns(board, line),
        "caveats": " ".join([*board.caveats, *board.caveats_on(line)]),
    }


def _widths(line: Line) -> list[int]:
    """Return the dimensions that its probes read, of which seeds at other layers have several."""
    return sorted({probe.dim for probe in line.probes() if probe.dim})
