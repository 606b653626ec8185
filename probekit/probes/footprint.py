"""Generous counts of the bytes that a fit works in, beside any rows that it keeps."""

import math
import os

from probekit.probes.batched import MOST_CHAINS
from probekit.probes.matrix import BLOCK_VALUES, FeatureMatrix
from probekit.probes.solver.hessians import MOST_SOFTMAX_VALUES, passes_between, pays_when_near
from probekit.probes.solver.history import steps_kept

_ROW_INDICES = 160  # bytes: a row's place in the file, and sorting it into its group of folds


def to_precondition(matrix: FeatureMatrix) -> int:
    """The moments, a float64 copy, its eigenvectors and their workspace, and an earlier basis."""
    return 44 * matrix.dim**2 + _blocks(matrix)


def to_search(matrix: FeatureMatrix, outputs: int, folds: int, Cs: int, *, softmax: bool) -> int:
    """``outputs`` is that of a fold's chains in a series, each of which has so many ``Cs``."""
    batch = min(folds * outputs, max(MOST_CHAINS, outputs) if softmax else MOST_CHAINS)
    kinds = sum(int(part.kinds.max()) + 1 for part in matrix.parts if part.kinds is not None)
    block: int = matrix.slices(matrix.length)[0].stop
    each = (4 * steps_kept(matrix.length) + 30) * matrix.dim + 8 * block + 3 * kinds
    if matrix.repeats and len(matrix.parts) > 1:
        each += matrix.length  # every row's slope, until those of a kind are added up
    if not softmax and passes_between(matrix.length, matrix.dim + 1):
        each += 2 * matrix.dim**2
    if softmax:
        each += 8 * outputs  # a free intercept's proof has a number for each two classes
    solutions = 8 * folds * outputs * Cs * matrix.dim
    # Validation scores a block under every setting at once: two penalties, and the block before.
    scores = 4 * min(block, math.ceil(matrix.length / folds)) * outputs * Cs
    work = max(batch * each, scores)
    if not softmax and pays_when_near(matrix.length, matrix.dim + 1):
        work = max(work, min(outputs, MOST_CHAINS) * (each + 2 * matrix.dim**2))  # for the refit
    if softmax:
        work += 2 * min(batch * (matrix.dim + 1) ** 2, MOST_SOFTMAX_VALUES)  # each class's Hessian
    values = work + solutions + 6 * matrix.dim**2  # a basis and Hessians, in float64
    return matrix.dtype.itemsize * values + _ROW_INDICES * matrix.length + _blocks(matrix)


def to_hold(matrix: FeatureMatrix) -> int:
    """All rows at once, as gradient descent needs them."""
    return matrix.dtype.itemsize * matrix.length * matrix.dim + _blocks(matrix)


def to_erase(matrix: FeatureMatrix) -> int:
    """The covariance, its eigenvectors, two roots and their workspace, in float64."""
    return 64 * matrix.dim**2


def for_scikit_learn(matrix: FeatureMatrix, classes: int) -> int:
    """It takes all rows, and in each process liblinear holds a value in up to 32 bytes."""
    processes = min(classes, os.cpu_count() or 1)
    return (8 + 32 * processes) * matrix.length * matrix.dim


def _blocks(matrix: FeatureMatrix) -> int:
    return 16 * matrix.dtype.itemsize * min(BLOCK_VALUES, matrix.length * matrix.dim)
