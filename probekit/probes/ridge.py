"""Ridge regression for every strength and every fold, from one pass over the rows."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from probekit.probes.matrix import BLOCK_VALUES, FeatureMatrix, Rows
from probekit.probes.scaling import Scaling
from probekit.probes.validation import Fold

# The objective is the sum of the squared errors, and of the squared weights over C.
RIDGE_CS = tuple(10 ** (step / 2) for step in range(-14, 5))

Floats = NDArray[np.float64]


@dataclass(frozen=True)
class RidgeFit:
    r2: Floats  # (Cs, folds), on each fold's held-out rows
    best: int  # the place in ``RIDGE_CS`` of the best mean; a tie goes to the smaller C
    coef: Floats  # (1, dim), for the features as given
    intercept: Floats  # (1,), which is not penalised


def fit_ridge(
    matrix: FeatureMatrix, targets: Floats, folds: Sequence[Fold], *, standardize: bool
) -> RidgeFit:
    """Choose C by cross-validation, and fit all rows. Each row is held out by just one fold."""
    scaling = Scaling.fit(matrix, standardize=standardize)
    centred = targets - targets.mean()  # or a large mean would cost digits
    by_fold = [_moments(matrix, scaling, centred, held) for _, held in folds]
    total = np.sum(by_fold, axis=0)
    scores = [
        _r2(_solve(total - moments), moments, centred[held])
        for moments, (_, held) in zip(by_fold, folds, strict=True)
    ]
    r2 = np.column_stack(scores)
    best = int(r2.mean(1).argmax())
    coef, intercept = scaling.unscale(_solve(total)[[best]])
    return RidgeFit(r2, best, coef, intercept + targets.mean())


def ridge_memory(matrix: FeatureMatrix, folds: int) -> int:
    """Count the bytes of each fold's moments, their copies, an eigenbasis and some blocks."""
    return 8 * (2 * folds + 6) * matrix.dim**2 + 64 * min(BLOCK_VALUES, matrix.length * matrix.dim)


def _moments(matrix: FeatureMatrix, scaling: Scaling, targets: Floats, rows: Rows) -> Floats:
    """Return ZᵀZ, where a row of Z has the scaled features, then 1, and then the target."""
    moments = np.zeros((matrix.dim + 2, matrix.dim + 2))
    for block in matrix.slices(len(rows)):
        chosen = rows[block]
        features = scaling.apply_(matrix.take(chosen)).double().numpy()
        extended = np.column_stack([features, np.ones(len(chosen)), targets[chosen]])
        moments += extended.T @ extended
    return moments


def _solve(moments: Floats) -> Floats:
    """Return the weights (Cs, dim + 1), with the intercept last."""
    count = moments[-2, -2]
    means = moments[-2] / count
    scatter = moments - count * np.outer(means, means)
    spectrum, basis = np.linalg.eigh(scatter[:-2, :-2])
    alphas = 1 / np.array(RIDGE_CS)[:, None]
    coef = (scatter[-1, :-2] @ basis / (spectrum.clip(0) + alphas)) @ basis.T
    return np.column_stack([coef, means[-1] - coef @ means[:-2]])


def _r2(weights: Floats, moments: Floats, targets: Floats) -> Floats:
    """Score the weights on the rows of the moments. Constant targets give 0, as in scikit-learn."""
    if not np.ptp(targets):
        return np.zeros(len(weights))
    to_residual = np.column_stack([weights, -np.ones(len(weights))])
    squared_error = ((to_residual @ moments) * to_residual).sum(1)
    return np.asarray(1 - squared_error / (len(targets) * targets.var()))
