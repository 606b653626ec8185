"""The tests between a board's encoders, and how their scores go with their NLI accuracies."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import numpy as np
from numpy.typing import NDArray

from probekit.results.boards import Board, Line
from probekit.results.statistics import (
    Interval,
    binomial_margin,
    holm,
    mean_intervals,
    rank_correlation,
    sign_flip_family,
)

FOR_A_CORRELATION = 5  # encoders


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
        """Whether validation chose this layer, for any seed."""
        return any(run.view.features == self.layer for run in self.line.runs)


class PairedTests:
    """A board's two families of tests. Each is run once, when it is first needed."""

    def __init__(self, board: Board) -> None:
        self.board = board
        self._sizes = np.bincount(board.first.mistakes.groups)  # the examples in each sentence

    @cached_property
    def at_best_layers(self) -> list[Difference]:
        """Each encoder against its twin, and then against each other one."""
        lines = self.board.lines
        with_twins = []
        with_others = []
        for (i, a), (j, b) in combinations(enumerate(lines), 2):
            if a.entry.label == b.entry.label:
                with_twins.append((i, j))
            elif not (a.entry.untrained or b.entry.untrained):
                with_others.append((i, j))
        errors = np.column_stack([_errors(line, None) for line in lines])
        return self._test(lines, errors, with_twins + with_others)

    @cached_property
    def by_layer(self) -> list[LayerScore]:
        """Each encoder at each of its layers, against one other at that layer.

        So the tests grow as the encoders do, and not as their pairs.
        """
        lines_at: dict[str, list[Line]] = {}
        for line in self.board.lines:
            for layer in layers_of(line):
                lines_at.setdefault(layer, []).append(line)
        places = [(name, line) for name in sorted(lines_at, key=_order) for line in lines_at[name]]
        errors = np.column_stack([_errors(line, layer) for layer, line in places])
        intervals = mean_intervals(self._sizes[:, None] - errors, self._sizes, self.board.seed)

        column_of = {place: column for column, place in enumerate(places)}
        references = {layer: _references(lines) for layer, lines in lines_at.items()}
        pairs = [
            (column, column_of[layer, references[layer][line]])
            for column, (layer, line) in enumerate(places)
            if references[layer][line] is not line
        ]
        tested = self._test([line for _, line in places], errors, pairs)
        differences = {column: found for (column, _), found in zip(pairs, tested, strict=True)}
        return [
            LayerScore(layer, line, intervals[column], differences.get(column))
            for column, (layer, line) in enumerate(places)
        ]

    def _test(
        self, lines: Sequence[Line], errors: NDArray[np.float64], pairs: Sequence[tuple[int, int]]
    ) -> list[Difference]:
        """Test pairs of columns of ``errors`` (sentences, lines), and correct them together."""
        if not pairs:
            return []
        gains = np.column_stack([errors[:, b] - errors[:, a] for a, b in pairs])
        points = 100 * gains.sum(0) / self._sizes.sum()
        intervals = mean_intervals(100 * gains, self._sizes, self.board.seed)
        p = sign_flip_family(errors, pairs, self.board.seed)
        corrected = holm(p)
        return [
            Difference(
                lines[a], lines[b], float(points[n]), intervals[n], float(p[n]), float(corrected[n])
            )
            for n, (a, b) in enumerate(pairs)
        ]


def layers_of(line: Line) -> list[str]:
    """Return the feature sets that were probed for every seed, without the word baselines."""
    first, *others = (run.view.candidates for run in line.runs)
    return [name for name in first if all(name in candidates for candidates in others)]


def _references(lines: Sequence[Line]) -> dict[Line, Line]:
    """Give each line what it is tested against: a twin's own encoder, or the first trained one."""
    trained = [line for line in lines if not line.entry.untrained] or lines
    first = trained[0]
    by_label = {line.entry.label: line for line in reversed(trained)}
    return {
        line: by_label.get(line.entry.label, first) if line.entry.untrained else first
        for line in lines
    }


def _order(layer: str) -> float:
    """Numbered layers rise, and the others keep their order after them."""
    return int(layer) if layer.isdecimal() else float("inf")


def _errors(line: Line, features: str | None) -> NDArray[np.float64]:
    """Count the errors in each test sentence, as the mean of an encoder's seeds."""
    seeds = [run.mistakes.per_sentence(features or run.view.features) for run in line.runs]
    return np.asarray(np.mean(seeds, axis=0))


@dataclass(frozen=True)
class NLIPoint:
    """An encoder's NLI test accuracy and its error reduction, both in %."""

    line: Line
    accuracy: float
    margin: float | None  # of the accuracy's 95% interval
    reduction: float


@dataclass(frozen=True)
class Correlation:
    mode: str
    encoders: int
    spearman: float | None  # None for too few encoders, or if all score the same


def nli_points(board: Board) -> list[NLIPoint]:
    """Return a point for each encoder that has both scores."""
    points = []
    for line in board.lines:
        accuracy = line.entry.nli_accuracy()
        if accuracy is not None and line.reduction.rer is not None:
            percent = 100 * accuracy.mean
            pairs = line.entry.nli[0].test_pairs
            margin = binomial_margin(percent, pairs) if pairs else None
            points.append(NLIPoint(line, percent, margin, line.reduction.rer))
    return points


def nli_correlations(points: Sequence[NLIPoint]) -> list[Correlation]:
    """Correlate the two scores within each mode and test file, as others measure other things."""
    kinds: dict[tuple[str, str | None], list[NLIPoint]] = {}
    for point in points:
        scores = point.line.entry.nli[0]
        kinds.setdefault((scores.mode, scores.test_file), []).append(point)
    correlations = []
    for (mode, _), alike in kinds.items():
        spearman = None
        if len(alike) >= FOR_A_CORRELATION:
            spearman = rank_correlation([p.accuracy for p in alike], [p.reduction for p in alike])
        correlations.append(Correlation(mode, len(alike), spearman))
    return correlations
