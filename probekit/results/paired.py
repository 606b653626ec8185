"""Paired statistics of a board's encoders: at their best layers, and layer by layer."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np
from numpy.typing import NDArray

from probekit.results.boards import Board, Line
from probekit.results.statistics import holm, mean_intervals, sign_flip_test

Errors = NDArray[np.float64]  # in each test sentence, as the mean of an encoder's seeds
Interval = tuple[float, float] | tuple[None, None]


@dataclass(frozen=True)
class Difference:
    """How much more accurate ``line`` is than ``against``, in percentage points."""

    line: Line
    against: Line
    points: float
    interval: Interval
    p: float
    p_corrected: float  # for all the differences that were tested with it


@dataclass(frozen=True)
class LayerScore:
    """One encoder at one layer. The layer's reference encoder has no ``difference``."""

    layer: str
    line: Line
    interval: Interval  # of the accuracy, from 0 to 1
    difference: Difference | None

    @property
    def best(self) -> bool:
        """Whether cross-validation chose this layer, for any seed."""
        return any(run.view.features == self.layer for run in self.line.runs)


def best_layer_differences(board: Board) -> list[Difference]:
    """Test each encoder against its twin, and against each other one, at their best layers."""
    pairs = [
        (a, b)
        for a, b in combinations(board.lines, 2)
        if a.entry.label == b.entry.label or not (a.entry.untrained or b.entry.untrained)
    ]
    pairs.sort(key=lambda pair: pair[0].entry.label != pair[1].entry.label)
    errors = {line: _errors(line, None) for line in board.lines}
    return _test(board, pairs, [errors[b] - errors[a] for a, b in pairs])


def layer_scores(board: Board) -> list[LayerScore]:
    """Score each encoder at each of its layers, and test it against one other at that layer.

    So the tests grow as the encoders do, and not as their pairs. They are corrected together.
    """
    lines_at: dict[str, list[Line]] = {}
    for line in board.lines:
        for layer in layers_of(line):
            lines_at.setdefault(layer, []).append(line)
    places = [(layer, line) for layer in sorted(lines_at, key=_order) for line in lines_at[layer]]
    errors = {(layer, line): _errors(line, layer) for layer, line in places}

    sizes = np.bincount(board.first.mistakes.groups)
    right = np.column_stack([sizes - errors[place] for place in places])
    intervals = mean_intervals(right, sizes, board.seed)

    tested = []
    pairs = []
    gains = []
    for layer, line in places:
        reference = _reference(line, lines_at[layer])
        if reference is not line:
            tested.append((layer, line))
            pairs.append((line, reference))
            gains.append(errors[layer, reference] - errors[layer, line])
    differences = dict(zip(tested, _test(board, pairs, gains), strict=True))
    return [
        LayerScore(layer, line, interval, differences.get((layer, line)))
        for (layer, line), interval in zip(places, intervals, strict=True)
    ]


def layers_of(line: Line) -> list[str]:
    """Return the feature sets that were probed for every seed, without the word baselines."""
    first, *others = (run.view.candidates for run in line.runs)
    return [name for name in first if all(name in candidates for candidates in others)]


def _reference(line: Line, lines: Sequence[Line]) -> Line:
    """Return a twin's own encoder, or else the first trained one."""
    trained = [other for other in lines if not other.entry.untrained] or lines
    if line.entry.untrained:
        return next((t for t in trained if t.entry.label == line.entry.label), trained[0])
    return trained[0]


def _order(layer: str) -> float:
    """Numbered layers rise, and the others keep their order after them."""
    return int(layer) if layer.isdecimal() else float("inf")


def _errors(line: Line, features: str | None) -> Errors:
    seeds = [run.mistakes.per_sentence(features or run.view.features) for run in line.runs]
    return np.asarray(np.mean(seeds, axis=0))


def _test(
    board: Board, pairs: Sequence[tuple[Line, Line]], gains: Sequence[Errors]
) -> list[Difference]:
    """``gains`` has, for each pair, the errors that the second makes beyond the first's."""
    if not pairs:
        return []
    sizes = np.bincount(board.first.mistakes.groups)
    columns = np.column_stack(gains)
    points = 100 * columns.sum(0) / sizes.sum()
    intervals = mean_intervals(100 * columns, sizes, board.seed)
    p = sign_flip_test(columns, board.seed)
    corrected = holm(p)
    return [
        Difference(a, b, float(points[n]), intervals[n], float(p[n]), float(corrected[n]))
        for n, (a, b) in enumerate(pairs)
    ]
