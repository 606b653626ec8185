"""What the grid search asks of a solver, and what it gets back."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

Rows = NDArray[np.intp]


@dataclass(frozen=True)
class Setting:
    """One point of the grid."""

    penalty: str
    C: float
    class_weight: str | None


@dataclass(frozen=True)
class Fit:
    """A one-vs-rest model. With two classes it has a single row of weights, for the second."""

    classes: NDArray[np.intp]  # those that occur in the rows it was fitted on
    weights: NDArray[np.floating[Any]]  # (len(modelled(classes)), dim + 1), the intercept last
    converged: bool

    def predict(self, features: NDArray[np.floating[Any]]) -> NDArray[np.intp]:
        """Return a class for each row of features, whose last column is the constant 1."""
        if len(self.classes) == 1:
            return np.repeat(self.classes, len(features))
        return self.classes[winners(features @ self.weights.T.astype(features.dtype))]


class Solver(Protocol):
    def fit_folds(self, setting: Setting) -> Sequence[Fit]:
        """Fit the training rows of each fold."""

    def fit_all(self, setting: Setting) -> Fit:
        """Fit all rows, with a setting that ``fit_folds`` has seen."""


def modelled(classes: NDArray[np.intp]) -> NDArray[np.intp]:
    """Return the classes that need a binary model of their own."""
    return classes if len(classes) > 2 else classes[1:]


def winners(scores: NDArray[np.floating[Any]]) -> NDArray[np.intp]:
    """Turn scores (rows, modelled classes) into positions in the list of all classes."""
    return np.asarray(scores[:, 0] > 0 if scores.shape[1] == 1 else scores.argmax(1), np.intp)
