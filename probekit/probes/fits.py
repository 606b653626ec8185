"""What the grid search asks of a solver, and what it gets back."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from probekit.probes.matrix import Rows
from probekit.probes.tracker import Tracker

Weights = NDArray[np.floating[Any]]  # the last axis has the coefficients, and then the intercept


@dataclass(frozen=True)
class Setting:
    """One point of the grid."""

    penalty: str
    C: float
    class_weight: str | None


@dataclass(frozen=True)
class Series:
    """The points of the grid that are solved together."""

    penalty: str
    Cs: tuple[float, ...]  # rising
    class_weights: tuple[str | None, ...]
    slack: float = 0  # the share of its objective that a fit may forgo, if it is only to be scored

    @property
    def settings(self) -> list[Setting]:
        return [Setting(self.penalty, C, weight) for weight in self.class_weights for C in self.Cs]


class Fits(NamedTuple):
    """A model for each setting of a series. It knows only the classes of the rows it was given."""

    weights: Weights  # (settings, len(modelled(classes)), dim + 1)
    converged: NDArray[np.bool_]  # (settings,)


class Solver(Protocol):
    def fit(
        self, subsets: Sequence[Rows], series: Series, starts: Sequence[Weights], tracker: Tracker
    ) -> list[Fits]:
        """Fit each subset of the rows, from its start (class weights, outputs, dim + 1).

        A subset has two classes or more, and its outputs are those that are ``modelled``.
        """


def modelled(classes: NDArray[np.intp]) -> NDArray[np.intp]:
    """Return the classes that need weights of their own. Of two, that is only the second."""
    return classes if len(classes) > 2 else classes[1:]


def winners(scores: NDArray[np.floating[Any]]) -> NDArray[np.intp]:
    """Turn scores (..., modelled classes) into positions in the list of all classes."""
    return np.asarray(scores[..., 0] > 0 if scores.shape[-1] == 1 else scores.argmax(-1), np.intp)
