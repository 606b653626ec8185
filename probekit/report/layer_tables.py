"""The tables of layers by encoders: their accuracies, and their differences at the same layer."""

from collections.abc import Iterator, Sequence
from statistics import fmean

from probekit.report.blocks import Cell, Table, p_value
from probekit.report.letters import Letters, on_fit
from probekit.report.overview_tables import SEEDS, Row, percent
from probekit.results.boards import Board, Line, deviation
from probekit.results.paired import Difference, Interval, LayerScore, layers_of
from probekit.results.statistics import SIGN_FLIPS
from probekit.results.view import Record, display_name

_ENCODERS_PER_TABLE = 4
_PAIRS_PER_TABLE = 2


def layer_tables(board: Board, scores: Sequence[LayerScore]) -> Iterator[Table]:
    """Yield the accuracies and then the tests, in tables that are narrow enough to print."""
    if all(len(layers_of(line)) <= 1 for line in board.lines):
        return  # the overview has every number
    for start in range(0, len(board.lines), _ENCODERS_PER_TABLE):
        lines = board.lines[start : start + _ENCODERS_PER_TABLE]
        yield _accuracies(board, lines, [score for score in scores if score.line in lines])

    by_pair: dict[tuple[Line, Line], list[LayerScore]] = {}
    for score in scores:
        if score.difference:
            by_pair.setdefault((score.line, score.difference.against), []).append(score)
    pairs = list(by_pair)
    tests = sum(map(len, by_pair.values()))
    for start in range(0, len(pairs), _PAIRS_PER_TABLE):
        shown = pairs[start : start + _PAIRS_PER_TABLE]
        own = [s for s in scores if s.difference and (s.line, s.difference.against) in shown]
        yield _differences(board, shown, own, tests)


def layer_record(board: Board, score: LayerScore) -> Record:
    """Return one encoder's figures at one layer, unrounded."""
    line = score.line
    accuracies = line.accuracies(score.layer)
    macro_f1s = line.macro_f1s(score.layer)
    return {
        "corpus": board.corpus,
        "task": board.task,
        "encoder": line.entry.label,
        "untrained": line.entry.untrained,
        "layer": score.layer,
        "best": score.best,
        "seeds": len(accuracies),
        "accuracy": fmean(accuracies),
        "accuracy_sd": deviation(accuracies),
        "accuracy_low": score.interval[0],
        "accuracy_high": score.interval[1],
        "macro_f1": fmean(macro_f1s) if macro_f1s else None,
        **_difference_columns(score.difference),
        "caveats": " ".join([*_on_all_layers(board), *_on_layer(board, line, score.layer)]),
    }


def difference_cell(difference: Difference) -> Cell:
    return Cell(f"{difference.points:+z.1f}", _interval(difference.interval))


def _difference_columns(difference: Difference | None) -> Record:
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


def _accuracies(board: Board, lines: Sequence[Line], scores: Sequence[LayerScore]) -> Table:
    letters = Letters()
    columns = ["accuracy", "macro-F1"] if board.first.view.skewed else ["accuracy"]
    header: Row = [Cell("layer", marks=letters.mark(_on_all_layers(board)))]
    groups: dict[int, Cell | str] = {}
    for line in lines:
        groups[len(header)] = Cell(line.entry.name, marks=letters.mark(_on_encoder(board, line)))
        header += columns

    rows: dict[str, Row] = {}
    for score in scores:
        row = rows.setdefault(score.layer, [display_name(score.layer), *[""] * (len(header) - 1)])
        start = 1 + len(columns) * lines.index(score.line)
        accuracy = percent(score.line.accuracies(score.layer))
        marks = letters.mark(_on_fits(score.line, score.layer))
        text = f"*{accuracy}" if score.best else accuracy
        row[start] = Cell(text, _interval(score.interval, factor=100), marks=marks)
        if board.first.view.skewed:
            row[start + 1] = percent(score.line.macro_f1s(score.layer))

    notes = [
        "In %, with a 95% bootstrap interval over test sentences. "
        "* is the layer that is best in validation, which the other tables show."
    ]
    if any(len(line.runs) > 1 for line in lines):
        notes.append(SEEDS)
    return Table(
        header,
        list(rows.values()),
        groups,
        title=f"{board.title}, layer by layer",
        notes=[*notes, *letters.notes],
        name=f"layers {board.corpus} {board.task}",
        records=[layer_record(board, score) for score in scores],
    )


def _differences(
    board: Board, pairs: Sequence[tuple[Line, Line]], scores: Sequence[LayerScore], tests: int
) -> Table:
    letters = Letters()
    header: Row = [Cell("layer", marks=letters.mark(_on_all_layers(board)))]
    groups: dict[int, Cell | str] = {}
    for line, against in pairs:
        marks = letters.mark([*_on_encoder(board, line), *_on_encoder(board, against)])
        groups[len(header)] = Cell(line.entry.name, marks=marks)
        header += [f"minus {against.entry.name}", "p"]

    rows: dict[str, Row] = {}
    for score in scores:
        assert score.difference is not None
        against = score.difference.against
        row = rows.setdefault(score.layer, [display_name(score.layer), *[""] * (len(header) - 1)])
        start = 1 + 2 * pairs.index((score.line, against))
        marks = letters.mark([*_on_fits(score.line, score.layer), *_on_fits(against, score.layer)])
        row[start] = difference_cell(score.difference)
        row[start + 1] = Cell(p_value(score.difference.p_corrected), marks=marks)

    legend = (
        "Accuracy in points, with a 95% bootstrap interval. A twin is set against its encoder, and "
        "any other against the first that has the layer. p is from a two-sided sign-flip test over "
        f"test sentences, corrected by Holm's method for the task's {tests} such tests"
    )
    least = tests / (SIGN_FLIPS + 1)
    legend += f", so it cannot fall below {least:.3f}." if least >= 0.001 else "."
    return Table(
        header,
        list(rows.values()),
        groups,
        title=f"{board.title}, differences at the same layer",
        notes=[legend, *letters.notes],
        name=f"layer tests {board.corpus} {board.task}",
        records=[layer_record(board, score) for score in scores],
    )


def _interval(interval: Interval, factor: int = 1) -> str:
    if interval[0] is None:
        return ""
    return f"[{factor * interval[0]:z.1f}, {factor * interval[1]:z.1f}]"


def _on_all_layers(board: Board) -> list[str]:
    """A caveat on the best layers' fits says nothing about the other layers'."""
    on_best = _on_fits(board.lines[0], None)
    return [text for text in board.caveats if text not in on_best]


def _on_encoder(board: Board, line: Line) -> list[str]:
    on_best = _on_fits(line, None)
    return [text for text in board.caveats_on(line) if text not in on_best]


def _on_layer(board: Board, line: Line, layer: str) -> list[str]:
    return [*_on_encoder(board, line), *_on_fits(line, layer)]


def _on_fits(line: Line, layer: str | None) -> list[str]:
    probes = (run.view.probes[layer or run.view.features] for run in line.runs)
    return list(dict.fromkeys(text for probe in probes for text in on_fit(probe)))
