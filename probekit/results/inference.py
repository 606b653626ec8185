"""How the encoders' error reductions go with their accuracies at natural language inference."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import NormalDist

from probekit.results.boards import Board, Line
from probekit.results.statistics import Interval, binomial_margin, rank_correlation

FOR_A_CORRELATION = 5  # encoders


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
    among: str  # which of that mode's encoders
    encoders: int
    spearman: float | None  # None for too few encoders, or if all score the same
    interval: Interval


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
    """Correlate the two scores among the encoders that were trained and tested alike.

    Each of two plain causes of a correlation is then taken away: having seen the task in
    pretraining, and having been trained at all.
    """
    kinds: dict[tuple[object, ...], list[NLIPoint]] = {}
    for point in points:
        scores = point.line.entry.nli[0]
        kind = scores.mode, scores.train_pairs, scores.test_file, scores.test_pairs
        kinds.setdefault(kind, []).append(point)
    correlations = []
    for alike in kinds.values():
        correlations.append(_correlate("all", alike))
        subsets = {
            "without those that saw NLI": [p for p in alike if not p.line.entry.saw_nli],
            "without the twins": [p for p in alike if not p.line.entry.untrained],
        }
        for among, subset in subsets.items():
            if FOR_A_CORRELATION <= len(subset) < len(alike):
                correlations.append(_correlate(among, subset))
    return correlations


def spearman_interval(spearman: float, count: int) -> Interval:
    """Return a 95% interval by Fisher's z, with the variance of Bonett and Wright (2000)."""
    if math.isclose(abs(spearman), 1):
        return None, None
    margin = NormalDist().inv_cdf(0.975) * math.sqrt((1 + spearman**2 / 2) / (count - 3))
    return math.tanh(math.atanh(spearman) - margin), math.tanh(math.atanh(spearman) + margin)


def _correlate(among: str, points: Sequence[NLIPoint]) -> Correlation:
    spearman = None
    if len(points) >= FOR_A_CORRELATION:
        spearman = rank_correlation([p.accuracy for p in points], [p.reduction for p in points])
    interval = (None, None) if spearman is None else spearman_interval(spearman, len(points))
    return Correlation(points[0].line.entry.nli[0].mode, among, len(points), spearman, interval)
