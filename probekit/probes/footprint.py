"""Generous counts of the bytes that a fit works in, beside any rows that it keeps."""

import math
import os

from probekit.probes.batched import MOST_CHAINS
from probekit.probes.solver.hessians import passes_between
from probekit.probes.solver.history import steps_kept
from probekit.probes.source import BLOCK_VALUES, Source

_ROW_INDICES = 160  # bytes: a row's place in the file, and sorting it into its group of folds


def to_precondition(source: Source) -> int:
    """The moments, a float64 copy, its eigenvectors and their workspace, and an earlier basis."""
    return 44 * source.dim**2 + _blocks(source)


def to_search(source: Source, outputs: int, folds: int, Cs: int, *, softmax: bool) -> int:
    """``outputs`` is that of a fold's chains in a series, each of which has so many ``Cs``."""
    batch = outputs if softmax else min(folds * outputs, MOST_CHAINS)
    kinds = sum(int(part.kinds.max()) + 1 for part in source.parts if part.kinds is not None)
    block: int = source.slices(source.length)[0].stop
    each = (4 * steps_kept(source.length) + 24) * source.dim + 8 * block + 3 * kinds
    if not softmax and passes_between(source.length, source.dim + 1):
        each += 2 * source.dim**2
    if softmax:
        each += 8 * outputs  # a free intercept's proof has a number for each two classes
    solutions = 8 * folds * outputs * Cs * source.dim
    # Validation scores a block under every setting at once: two penalties, and the block before.
    scores = 4 * min(block, math.ceil(source.length / folds)) * outputs * Cs
    work = max(batch * each, scores)
    values = work + solutions + 6 * source.dim**2  # a basis and Hessians, in float64
    return source.dtype.itemsize * values + _ROW_INDICES * source.length + _blocks(source)


def to_hold(source: Source) -> int:
    """All rows at once, as gradient descent needs them."""
    return source.dtype.itemsize * source.length * source.dim + _blocks(source)


def to_erase(source: Source) -> int:
    """The covariance, its eigenvectors, two roots and their workspace, in float64."""
    return 64 * source.dim**2


def for_scikit_learn(source: Source, classes: int) -> int:
    """It takes all rows, and in each process liblinear holds a value in up to 32 bytes."""
    processes = min(classes, os.cpu_count() or 1)
    return (8 + 32 * processes) * source.length * source.dim


def _blocks(source: Source) -> int:
    return 16 * source.dtype.itemsize * min(BLOCK_VALUES, source.length * source.dim)
