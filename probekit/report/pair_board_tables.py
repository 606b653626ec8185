"""A report's encoders side by side on minimal pairs."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace

from probekit.report.behaviour_tables import METHOD_NAMES, PROBE_CAVEAT, accuracy_cell
from probekit.report.blocks import Cell, Footnotes, Table, TableRow, p_value
from probekit.results.behaviour import AccuracyRecord, By, ScoresRecord
from probekit.results.caveats import TWIN
from probekit.results.entries import Entry
from probekit.results.pair_boards import PairBoard
from probekit.results.sheets import SheetRow

PAIR_LEGEND = "the share of pairs whose good sentence scores higher. Guessing gets 50."
_ENCODERS_PER_TABLE = 4


def overview_cell(board: PairBoard, entry: Entry, footnotes: Footnotes) -> Cell:
    """Write an encoder's accuracy on all the pairs, to stand beside its probes' scores."""
    if entry not in board.scores:
        return Cell()
    record = board.scores[entry].record
    accuracy = f"{100 * record.accuracy:.1f}"
    text = f"probe: {accuracy}" if record.probe else accuracy
    return Cell(text, marks=footnotes.mark(_caveats(entry, record)))


def pair_columns(boards: Sequence[PairBoard], entry: Entry) -> SheetRow:
    """Return the same for a spreadsheet, in which a probe's accuracy has a column of its own."""
    columns: dict[str, float | None] = {}
    for board in boards:
        for other, behaviour in board.scores.items():
            kind = "pair_probe" if behaviour.record.probe else "pairs"
            columns.setdefault(f"{kind}:{board.name}", None)
            if other is entry:
                columns[f"{kind}:{board.name}"] = behaviour.record.accuracy
    return columns


def pair_table(board: PairBoard) -> Table:
    """Give each encoder a row for each of its methods."""
    footnotes = Footnotes()
    rows: list[TableRow] = []
    for entry, behaviour in board.scores.items():
        record = behaviour.record
        marks = footnotes.mark(_caveats(entry, record))
        for method in record.methods:
            accuracy = replace(accuracy_cell(record.overall(method)), marks=marks)
            rows.append([entry.name, METHOD_NAMES.get(method, method), accuracy])
    legend = f"In %, with a 95% interval, on {_describe_pairs(board.first)}: {PAIR_LEGEND}"
    return Table(
        ["encoder", "scored by", "accuracy"],
        rows,
        title=f"Minimal pairs: {board.name}",
        notes=[legend, *footnotes.notes],
        name=f"pairs {board.name}",
        sheet=[row for row in pair_rows(board) if row["by"] == "all"],
    )


def subset_tables(board: PairBoard, by: By) -> Iterator[Table]:
    """Yield tables with a row for each phenomenon or paradigm, if there are several."""
    if len(board.first.select(by)) < 2:
        return
    entries = list(board.scores)
    for start in range(0, len(entries), _ENCODERS_PER_TABLE):
        yield _subset_table(board, entries[start : start + _ENCODERS_PER_TABLE], by)


def _subset_table(board: PairBoard, entries: Sequence[Entry], by: By) -> Table:
    footnotes = Footnotes()
    records = {entry: board.scores[entry].record for entry in entries}
    header: TableRow = [by, "pairs"]
    for entry, record in records.items():
        name = f"probe on {entry.name}" if record.probe else entry.name
        header.append(Cell(name, marks=footnotes.mark(_caveats(entry, record))))
    lines = zip(*(record.select(by) for record in records.values()), strict=True)
    rows: list[TableRow] = [
        [line[0].name or "", f"{line[0].pairs:,}", *map(accuracy_cell, line)] for line in lines
    ]
    return Table(
        header,
        rows,
        title=f"{board.name}, by {by}",
        notes=["In %, with 95% intervals. Each encoder is by its first method.", *footnotes.notes],
        name=f"pairs {board.name} by {by}",
        sheet=[
            _row(board, entry, accuracy)
            for entry, record in records.items()
            for accuracy in record.select(by)
        ],
    )


def pair_test_table(board: PairBoard) -> Table | None:
    """Show the paired tests between encoders."""
    if not board.tests:
        return None
    footnotes = Footnotes()
    rows: list[TableRow] = []
    sheet = []
    for test in board.tests:
        each = test.difference
        probed = board.scores[test.entry].record.probe
        interval = f"[{100 * each.low:z.1f}, {100 * each.high:z.1f}]"
        marks = footnotes.mark([PROBE_CAVEAT] if probed else [])
        names = test.entry.name, test.against.name
        rows.append(
            [
                *(f"probe on {name}" if probed else name for name in names),
                Cell(f"{100 * each.difference:z.1f}", interval, marks),
                p_value(each.p_corrected),
            ]
        )
        sheet.append({"set": board.name, "a": names[0], "b": names[1], "probe": probed})
        sheet[-1] |= asdict(each)
    legend = (
        "In points of accuracy, by each encoder's first method, with a 95% interval. p is of a "
        "paired test, with Holm's correction for this table."
    )
    if len({behaviour.record.probe for behaviour in board.scores.values()}) > 1:
        legend += " A probe is not tested against a language model."
    return Table(
        ["encoder", "against", "difference", "p"],
        rows,
        title=f"Differences on {board.name}",
        notes=[legend, *footnotes.notes],
        name=f"pair differences {board.name}",
        sheet=sheet,
    )


def pair_rows(board: PairBoard) -> list[SheetRow]:
    """Return every accuracy, unrounded: on all pairs, and by phenomenon and paradigm."""
    return [
        _row(board, entry, accuracy)
        for entry, behaviour in board.scores.items()
        for accuracy in behaviour.record.accuracies
    ]


def _row(board: PairBoard, entry: Entry, accuracy: AccuracyRecord) -> SheetRow:
    return {
        "set": board.name,
        "encoder": entry.label,
        "untrained": entry.untrained,
        "probe": board.scores[entry].record.probe,
        **accuracy.to_json(),
    }


def _caveats(entry: Entry, record: ScoresRecord) -> list[str]:
    caveats = []
    if record.probe:
        caveats.append(PROBE_CAVEAT)
    if entry.untrained:
        caveats.append(TWIN)
    if entry.has_several_seeds:
        caveats.append(f"On minimal pairs, only the seed {record.seed} is scored.")
    return [*caveats, *record.notes]


def _describe_pairs(record: ScoresRecord) -> str:
    pairs = record.pairs
    if pairs.count < pairs.available:
        return f"{pairs.count:,} pairs drawn from {pairs.available:,}"
    return f"{pairs.count:,} pairs"
