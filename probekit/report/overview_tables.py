"""A report's encoders side by side: their scores, and those of their word baselines."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace

from probekit.report.added_tables import added_columns, added_table
from probekit.report.blocks import (
    FEW,
    PLUS_MINUS,
    SEEDS,
    Cell,
    Footnotes,
    Table,
    TableRow,
    entry_labels,
    mean_of,
    percent,
    reduction_cell,
    sd_of,
)
from probekit.report.nli_tables import nli_name
from probekit.report.pair_board_tables import PAIR_LEGEND, overview_cell, pair_columns
from probekit.report.score_columns import (
    SQUARED_ERRORS,
    TITLES,
    further_scores,
    on_missing_intervals,
    score_cell,
    shown_metrics,
)
from probekit.results.boards import Board, Line
from probekit.results.caveats import on_nli
from probekit.results.entries import Entry
from probekit.results.pair_boards import PairBoard
from probekit.results.runs import mean_score
from probekit.results.sheets import SheetRow

_TASKS_PER_TABLE = 2


def overviews(
    entries: Sequence[Entry], boards: Sequence[Board], pair_boards: Sequence[PairBoard]
) -> Iterator[Table]:
    """Yield each corpus's tables, with a row for each encoder and a few tasks in each.

    A task whose headline is not accuracy has more columns, and so a table of its own. Beneath
    each table stands that of what the states and training add.
    """
    for corpus in dict.fromkeys(board.corpus for board in boards):
        own = [board for board in boards if board.corpus == corpus]
        by_accuracy = [board for board in own if board.metric == "accuracy"]
        starts = range(0, len(by_accuracy), _TASKS_PER_TABLE)
        together = [by_accuracy[start : start + _TASKS_PER_TABLE] for start in starts]
        for shown in (*together, *([board] for board in own if board not in by_accuracy)):
            yield _overview(entries, shown, pair_boards)
            yield from added_table(entries, shown)


def _overview(
    entries: Sequence[Entry], boards: Sequence[Board], pair_boards: Sequence[PairBoard]
) -> Table:
    entries = [entry for entry in entries if any(board.line(entry) for board in boards)]
    nli_files = {entry.nli[0].test_file for entry in entries if entry.nli_accuracy()}
    footnotes = Footnotes()
    header: TableRow = ["encoder"]
    baseline_row: TableRow = [" or ".join(dict.fromkeys(board.baseline for board in boards))]
    if nli_files:
        header.append(nli_name(entries))
        baseline_row.append("")
    groups = {}
    pair_boards = [pairs for pairs in pair_boards if any(e in pairs.scores for e in entries)]
    if pair_boards:
        groups[len(header)] = Cell("minimal pairs")
        header += [pairs.name for pairs in pair_boards]
        baseline_row += [""] * len(pair_boards)
    for board in boards:
        groups[len(header)] = Cell(board.task, marks=footnotes.mark(board.caveats))
        header += _columns(board)
        baseline_row += _baseline_scores(board)

    rows = [baseline_row]
    for entry, label in zip(entries, entry_labels(entries), strict=True):
        row: TableRow = [label]
        if nli_files:
            row.append(_nli_cell(entry, footnotes, name_file=len(nli_files) > 1))
        row += [overview_cell(pairs, entry, footnotes) for pairs in pair_boards]
        for board in boards:
            line = board.line(entry)
            row += _scores(board, line, footnotes) if line else [""] * len(_columns(board))
        rows.append(row)

    notes = [_legend(boards)]
    if pair_boards:
        notes.append(f"Minimal pairs: {PAIR_LEGEND}")
    if any(len(line.runs) > 1 for board in boards for line in board.lines):
        notes.append(f"{SEEDS} The interval does not cover it.")
    notes += on_missing_intervals(boards[0].metric, map(boards[0].interval, boards[0].lines))
    tasks = [board.task for board in boards]
    return Table(
        header,
        rows,
        groups,
        title=f"{' and '.join(tasks)} on {boards[0].corpus}",
        notes=[*notes, *footnotes.notes],
        name=f"overview {boards[0].corpus} {' '.join(tasks)}",
        sheet=[overview_row(board, line, pair_boards) for board in boards for line in board.lines],
    )


def _columns(board: Board) -> list[str]:
    scores = [TITLES[metric] for metric in shown_metrics(board.view)]
    if board.view.by_auroc:
        return ["features", *scores]
    return ["features", *scores, "error reduction"]


def _baseline_scores(board: Board) -> TableRow:
    probes = [board.baseline_probe]
    headline, *others = (percent(mean_score(probes, name)) for name in shown_metrics(board.view))
    without_interval = Cell(headline, None if board.metric == "accuracy" else "")
    row: TableRow = ["", without_interval, *others]
    return row if board.view.by_auroc else [*row, Cell("baseline", faint=True)]


def _scores(board: Board, line: Line, footnotes: Footnotes) -> TableRow:
    marks = footnotes.mark(board.caveats_on(line))
    if board.metric == "accuracy":  # the reduction's interval stands for its own
        headline = Cell(percent(line.score()), marks=marks)
    else:
        headline = score_cell(line, None, board.interval(line), marks)
    row: TableRow = [line.features, headline]
    row += [percent(line.score(metric=metric)) for metric in shown_metrics(board.view)[1:]]
    if board.view.by_auroc:
        return row
    reduction = reduction_cell(line.reduction)
    spread = board.reduction_sd(line)
    if spread is not None:
        reduction = replace(reduction, text=f"{reduction.text} {PLUS_MINUS} {spread:.1f}")
    return [*row, reduction]


def _nli_cell(entry: Entry, footnotes: Footnotes, *, name_file: bool) -> Cell:
    accuracy = entry.nli_accuracy()
    if accuracy is None:
        return Cell()
    caveats = list(on_nli(entry.nli))
    if name_file:
        caveats.append(f"Tested on {entry.nli[0].test_file}.")
    return Cell(percent(accuracy), marks=footnotes.mark(caveats))


def _legend(boards: Sequence[Board]) -> str:
    summaries = (board.view.summary for board in boards)
    tested = dict.fromkeys(f"{s.test.examples:,} test {s.unit}s" for s in summaries)
    legend = f"In %, on {' and '.join(tested)}."
    metric = boards[0].metric
    by_auroc = boards[0].view.by_auroc
    if by_auroc:
        legend += " AUROC has a 95% bootstrap interval over test sentences."
    else:
        legend += (
            " The reduction is the share of the baseline's errors that is gone, with a 95% "
            "bootstrap interval over test sentences."
        )
    if metric not in ("accuracy", "auroc"):
        legend += f" The interval of {TITLES[metric]} is of the same kind."
    if metric == "span_f1":
        legend += " Accuracy and errors are those of the words' tags."
    if boards[0].view.summary.numeric:
        legend += f" {SQUARED_ERRORS}"
    unseen = boards[0].first.record.test.unseen_share
    if unseen is not None:
        legend += f" Of the test sentences' words, {unseen:.1%} are unseen in training."
    lines = [line for board in boards for line in board.lines]
    if any(len(line.view.candidates) > 1 for line in lines):
        legend += " Each encoder is shown at the layer that is best in validation."
    if any(line.entry.checkpoint for line in lines):
        legend += " Of a model's checkpoints, only the last is shown."
    if not by_auroc and any(line.reduction.weak for line in lines):
        legend += f" {FEW}"
    return legend


def overview_row(board: Board, line: Line, pair_boards: Sequence[PairBoard] = ()) -> SheetRow:
    """Return one encoder's figures on one task, unrounded."""
    entry = line.entry
    reduction = asdict(line.reduction)
    del reduction["tag"]
    nli = entry.nli_accuracy()
    majority = board.view.majority
    accuracy = line.score(metric="accuracy")
    interval = (None, None) if board.metric == "accuracy" else board.interval(line)
    return {
        "corpus": board.corpus,
        "task": board.task,
        "encoder": entry.label,
        "untrained": entry.untrained,
        "features": line.features,
        "seeds": len(line.runs),
        **further_scores(line, None, interval),
        "accuracy": mean_of(accuracy),
        "accuracy_sd": sd_of(accuracy),
        "baseline": board.baseline,
        **reduction,
        "rer_sd": board.reduction_sd(line),
        "nli_accuracy": mean_of(nli),
        "nli_sd": sd_of(nli),
        "nli_mode": entry.nli[0].mode if nli else None,
        "caveats": " ".join([*board.caveats, *board.caveats_on(line)]),
        "macro_f1": mean_of(line.score(metric="macro_f1")),
        "majority_share": majority[1] if majority else None,
        "unseen_share": line.view.record.test.unseen_share,
        "metric": board.metric,
        "score": mean_of(line.score()),
        **added_columns(board, line),
        **pair_columns(pair_boards, entry),
    }


def own_baselines(board: Board) -> Table:
    """Set each encoder's score beside that of its own word baselines."""
    names = list(dict.fromkeys(name for line in board.lines for name in line.view.baselines))
    footnotes = Footnotes()
    corner = Cell("encoder", marks=footnotes.mark(board.caveats))
    labels = entry_labels([line.entry for line in board.lines])
    rows: list[TableRow] = []
    sheet = []
    for line, label in zip(board.lines, labels, strict=True):
        marks = footnotes.mark([*board.caveats_on(line), *line.caveats_on_baselines()])
        scores = {"states": line.score(), **{name: line.score(name) for name in names}}
        rows.append([replace(label, marks=marks), line.features, *map(percent, scores.values())])
        sheet.append(
            {
                "encoder": line.entry.label,
                "untrained": line.entry.untrained,
                "features": line.features,
                **{name: score.mean for name, score in scores.items() if score},
                "metric": board.metric,
            }
        )
    return Table(
        [corner, "features", "states", *names],
        rows,
        {2: f"{TITLES[board.metric]} (%)"},
        title=board.title,
        notes=footnotes.notes,
        name=f"baselines {board.corpus} {board.task}",
        sheet=sheet,
    )
