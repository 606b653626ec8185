"""Covering a sentence that is longer than the model's window."""

from itertools import pairwise
from typing import NamedTuple


class Window(NamedTuple):
    """The model reads the pieces in ``read``, and gives the states of those in ``keep``."""

    read: range
    keep: range


def cover(length: int, size: int, *, causal: bool) -> list[Window]:
    """Overlap windows by half, so that every piece is kept from exactly one.

    That is the one in which it is nearest the middle or, if the model only looks left, the one
    in which it has the most pieces before it.
    """
    starts = [*range(0, length - size, max(1, size // 2)), max(0, length - size)]
    handovers = [a + size if causal else (a + b + size) // 2 for a, b in pairwise(starts)]
    return [
        Window(range(start, min(start + size, length)), range(first, last))
        for start, (first, last) in zip(starts, pairwise([0, *handovers, length]), strict=True)
    ]
