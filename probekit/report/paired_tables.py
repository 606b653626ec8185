"""The tables of tests between encoders: at their best layers, and layer by layer."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from probekit.report.blocks import (
    SEEDS,
    Cell,
    Footnotes,
    Table,
    TableRow,
    mean_of,
    p_value,
    percent,
    sd_of,
)
from probekit.report.score_columns import (
    TITLES,
    UNTESTED_AUROC,
    further_scores,
    on_missing_intervals,
    score_cell,
    shown_metrics,
    written_interval,
)
from probekit.report.wording import BOUNDED, SWAPS
from probekit.results.boards import Board, Line
from probekit.results.paired import Difference, LayerScore, PairedTests, layers_of
from probekit.results.scores import tested_metric
from probekit.results.sheets import SheetRow
from probekit.results.statistics import MANY_TESTS, least_corrected_p
from probekit.results.view import display_name

_ENCODERS_PER_TABLE = 4
_PAIRS_PER_TABLE = 2
_OTHER_LAYERS = (
    "The two are shown by different features, each by its best in validation. So this is no test "
    "of the encoders at the same layer."
)


def best_layer_table(tests: PairedTests) -> Table | None:
    """Show the tests between encoders, each at its best layer."""
    board = tests.board
    differences = tests.at_best_layers
    if not differences:
        return None
    footnotes = Footnotes()
    corner = Cell("encoder", marks=footnotes.mark(board.caveats))
    rows = []
    for difference in differences:
        pair = difference.line, difference.against
        row: TableRow = []
        for line in pair:
            row.append(Cell(line.entry.name, marks=footnotes.mark(board.caveats_on(line))))
            row.append(line.features)
        same_layer = len({run.view.features for line in pair for run in line.runs}) == 1
        marks = "" if same_layer else footnotes.mark([_OTHER_LAYERS])
        row.append(replace(_difference_cell(difference), marks=marks))
        rows.append([*row, p_value(difference.p_corrected)])
    notes = _on_test(board)
    if _is_bounded(board, len(differences)):
        notes.append(BOUNDED)
    return Table(
        [corner, "features", "against", "features", f"{_tested(board)}, in points", "p"],
        rows,
        title=board.title,
        notes=[*notes, *footnotes.notes],
        name=f"tests {board.corpus} {board.task}",
        sheet=list(map(_best_layer_row, differences)),
    )


def _best_layer_row(difference: Difference) -> SheetRow:
    return {
        "encoder": difference.line.entry.name,
        "against": difference.against.entry.name,
        "points": difference.points,
        "p_corrected": difference.p_corrected,
        "points_low": difference.interval[0],
        "points_high": difference.interval[1],
        "features": difference.line.features,
        "against_features": difference.against.features,
        "metric": tested_metric(difference.line.view.summary),
    }


def layer_tables(tests: PairedTests) -> Iterator[Table]:
    """Yield the scores and then the tests, in tables that are narrow enough to print."""
    board = tests.board
    if all(len(layers_of(line)) <= 1 for line in board.lines):
        return  # the overview has every number
    scores = tests.by_layer

    table_of_line = {line: n // _ENCODERS_PER_TABLE for n, line in enumerate(board.lines)}
    by_table: dict[int, list[LayerScore]] = {number: [] for number in table_of_line.values()}
    for score in scores:
        by_table[table_of_line[score.line]].append(score)
    for number, own in by_table.items():
        start = number * _ENCODERS_PER_TABLE
        yield _scores(board, board.lines[start : start + _ENCODERS_PER_TABLE], own)

    table_of_pair: dict[tuple[Line, Line], int] = {}
    differences: dict[int, dict[LayerScore, Difference]] = {}
    for score in scores:
        if score.difference:
            pair = score.line, score.difference.against
            number = table_of_pair.setdefault(pair, len(table_of_pair) // _PAIRS_PER_TABLE)
            differences.setdefault(number, {})[score] = score.difference
    legend = _differences_legend(board, sum(map(len, differences.values())))
    for tested in differences.values():
        yield _differences(board, tested, legend)


def layer_row(board: Board, score: LayerScore) -> SheetRow:
    """Return one encoder's figures at one layer, unrounded."""
    line = score.line
    accuracy = line.score(score.layer, "accuracy")
    accuracy_interval = score.interval if board.metric == "accuracy" else (None, None)
    caveats = [*_on_all_layers(board), *_on_encoder(board, line), *line.caveats_on_fit(score.layer)]
    return {
        "corpus": board.corpus,
        "task": board.task,
        "encoder": line.entry.label,
        "untrained": line.entry.untrained,
        "layer": score.layer,
        "best": score.best,
        "seeds": len(line.runs),
        **further_scores(line, score.layer, score.interval),
        "accuracy": mean_of(accuracy),
        "accuracy_sd": sd_of(accuracy),
        "accuracy_low": accuracy_interval[0],
        "accuracy_high": accuracy_interval[1],
        "macro_f1": mean_of(line.score(score.layer, "macro_f1")),
        **_difference_columns(score.difference),
        "caveats": " ".join(caveats),
        "metric": board.metric,
        "score": mean_of(line.score(score.layer)),
        "points_metric": tested_metric(board.view.summary),
    }


def _difference_columns(difference: Difference | None) -> SheetRow:
    if difference is None:
        return dict.fromkeys(["against", "points", "points_low", "points_high", "p", "p_corrected"])
    return {
        "against": difference.against.entry.name,
        "points": difference.points,
        "points_low": difference.interval[0],
        "points_high": difference.interval[1],
        "p": difference.p,
        "p_corrected": difference.p_corrected,
    }


def _scores(board: Board, lines: Sequence[Line], scores: Sequence[LayerScore]) -> Table:
    footnotes = Footnotes()
    metrics = shown_metrics(board.view)
    header: TableRow = [Cell("layer", marks=footnotes.mark(_on_all_layers(board)))]
    groups = {}
    for line in lines:
        groups[len(header)] = Cell(line.entry.name, marks=footnotes.mark(_on_encoder(board, line)))
        header += [TITLES[metric] for metric in metrics]

    rows: dict[str, TableRow] = {}
    for score in scores:
        row = rows.setdefault(score.layer, _empty_row(score.layer, len(header)))
        start = 1 + len(metrics) * lines.index(score.line)
        marks = footnotes.mark(score.line.caveats_on_fit(score.layer))
        cell = score_cell(score.line, score.layer, score.interval, marks)
        row[start] = replace(cell, text=f"*{cell.text}") if score.best else cell
        for column, metric in enumerate(metrics[1:], start + 1):
            row[column] = percent(score.line.score(score.layer, metric))

    notes = [
        "In %, with a 95% bootstrap interval over test sentences. "
        "* is the layer that is best in validation, which the other tables show."
    ]
    if any(len(line.runs) > 1 for line in lines):
        notes.append(SEEDS)
    notes += on_missing_intervals(board.metric, (score.interval for score in scores))
    return Table(
        header,
        list(rows.values()),
        groups,
        title=f"{board.title}, layer by layer",
        notes=[*notes, *footnotes.notes],
        name=f"layers {board.corpus} {board.task}",
        sheet=[layer_row(board, score) for score in scores],
    )


def _differences(board: Board, tested: Mapping[LayerScore, Difference], legend: str) -> Table:
    pairs = list(dict.fromkeys((found.line, found.against) for found in tested.values()))
    footnotes = Footnotes()
    header: TableRow = [Cell("layer", marks=footnotes.mark(_on_all_layers(board)))]
    groups = {}
    for line, against in pairs:
        marks = footnotes.mark([*_on_encoder(board, line), *_on_encoder(board, against)])
        groups[len(header)] = Cell(line.entry.name, marks=marks)
        header += [f"minus {against.entry.name}", "p"]

    rows: dict[str, TableRow] = {}
    for score, difference in tested.items():
        pair = difference.line, difference.against
        row = rows.setdefault(score.layer, _empty_row(score.layer, len(header)))
        start = 1 + 2 * pairs.index(pair)
        marks = footnotes.mark(text for line in pair for text in line.caveats_on_fit(score.layer))
        row[start] = _difference_cell(difference)
        row[start + 1] = Cell(p_value(difference.p_corrected), marks=marks)

    return Table(
        header,
        list(rows.values()),
        groups,
        title=f"{board.title}, differences at the same layer",
        notes=[legend, *_on_test(board), *footnotes.notes],
        name=f"layer tests {board.corpus} {board.task}",
        sheet=[layer_row(board, score) for score in tested],
    )


def _tested(board: Board) -> str:
    return TITLES[tested_metric(board.view.summary)]


def _on_test(board: Board) -> list[str]:
    notes = {"span_f1": [SWAPS], "auroc": [UNTESTED_AUROC]}
    return notes.get(board.metric, [])


def _is_bounded(board: Board, tests: int) -> bool:
    """Hoeffding's bound holds for a sum, which span F1 is not."""
    return tests > MANY_TESTS and board.metric != "span_f1"


def _differences_legend(board: Board, tests: int) -> str:
    score = _tested(board)
    legend = (
        f"{score[0].upper()}{score[1:]} in points, with a 95% bootstrap interval. A twin is set "
        "against its encoder, and any other against the first that has the layer. p is from a "
        "two-sided sign-flip test over test sentences, corrected by Holm's method for the task's "
        f"{tests} such tests"
    )
    if _is_bounded(board, tests):
        return f"{legend}. {BOUNDED}"
    least = least_corrected_p(tests)
    return f"{legend}, so it cannot fall below {least:.3f}." if least >= 0.001 else f"{legend}."


def _empty_row(layer: str, width: int) -> TableRow:
    return [display_name(layer), *[""] * (width - 1)]


def _difference_cell(difference: Difference) -> Cell:
    return Cell(f"{difference.points:+z.1f}", written_interval(difference.interval))


def _on_all_layers(board: Board) -> list[str]:
    """A caveat on the best layers' fits says nothing about the other layers'."""
    on_best = board.lines[0].caveats_on_fit()
    return [text for text in board.caveats if text not in on_best]


def _on_encoder(board: Board, line: Line) -> list[str]:
    on_best = line.caveats_on_fit()
    return [text for text in board.caveats_on(line) if text not in on_best]
