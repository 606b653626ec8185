"""What an encoder's states add to its word vectors, and what training adds to its twin.

Neither punishes states for being narrower than the word vectors.
"""

from dataclasses import dataclass

from probekit.results.boards import Board, Line, Place
from probekit.results.runs import WITH_WORD
from probekit.results.statistics import Interval


@dataclass(frozen=True)
class Added:
    """By how many hundredths one score exceeds another, on the same test sentences."""

    points: float
    interval: Interval


@dataclass(frozen=True)
class Additions:
    """Each is None where the probes that it needs were not fitted."""

    to_word: Added | None  # `word` with the states, less `word` alone
    by_training: Added | None  # the states, less those of the untrained twin


def additions(board: Board, line: Line) -> Additions:
    """Measure an encoder at its best layer. Several seeds stand for their mean.

    A task that is judged by AUROC gets neither, as its stored guesses say nothing of that.
    """
    if board.view.by_auroc:
        return Additions(None, None)
    twin = board.twin(line)
    return Additions(
        to_word=_added(board, (line, WITH_WORD), (line, "word")) if line.has_word_too else None,
        by_training=_added(board, (line, None), (twin, None)) if twin else None,
    )


def _added(board: Board, first: Place, second: Place) -> Added:
    size, interval = board.bootstrap.difference(first, second)
    if interval[0] is None:
        return Added(100 * size, interval)
    return Added(100 * size, (100 * interval[0], 100 * interval[1]))
