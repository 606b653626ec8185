"""Cross-validation: which fits are made, where each starts, and how they score."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray

from probekit.probes.fits import Fits, Series, Setting, Weights, modelled, winners
from probekit.probes.matrix import FeatureMatrix, Rows
from probekit.probes.scaling import Scaling
from probekit.probes.search import Trial
from probekit.runtime.products import inner_products

Fold = tuple[Rows, Rows]  # the rows to fit, and the rows to score
# Measures a fold from its held-out rows, the classes guessed for them, and the guesses' margins.
# A margin is the score of the second of two classes, and means nothing if there are more.
Score = Callable[[Rows, NDArray[np.intp], NDArray[np.float64]], float]


class _Model(NamedTuple):
    weights: Weights
    accuracy: float
    converged: bool


class CrossValidation:
    """A fold starts only from its own solutions, so its held-out labels cannot reach it."""

    def __init__(
        self,
        matrix: FeatureMatrix,
        scaling: Scaling,
        labels: NDArray[np.intp],
        folds: Sequence[Fold],
        solve: Callable[[Sequence[Rows], Series, Sequence[Weights]], list[Fits]],
        score: Score | None = None,
    ) -> None:
        self._matrix = matrix
        self._scaling = scaling
        self._labels = labels
        self._folds = folds
        self._solve = solve
        self._score = score or self._accuracy
        self._classes = [np.unique(labels[rows]) for rows, _ in folds]
        self._models: list[dict[Setting, _Model]] = [{} for _ in folds]

    @property
    def outputs(self) -> int:
        """How many rows of weights a setting has, over all folds."""
        return sum(len(modelled(classes)) for classes in self._classes)

    def evaluate(self, grid: Sequence[Series]) -> dict[Setting, Trial]:
        settings = [setting for series in grid for setting in series.settings]
        by_fold = zip(*map(self._fit, grid), strict=True)
        for fold, (models, fits) in enumerate(zip(self._models, by_fold, strict=True)):
            weights, converged = map(np.concatenate, zip(*fits, strict=True))
            found = map(_Model, weights, self._scores(fold, weights), converged)
            models.update(zip(settings, found, strict=True))
        return {
            setting: Trial(
                setting,
                tuple(float(models[setting].accuracy) for models in self._models),
                all(models[setting].converged for models in self._models),
            )
            for setting in settings
        }

    def refit(self, setting: Setting) -> Fits:
        """Fit all rows, starting from the mean of the folds' solutions."""
        start = np.zeros((self._labels.max() + 1, self._matrix.dim + 1))
        for classes, models in zip(self._classes, self._models, strict=True):
            start[modelled(classes)] += models[setting].weights / len(self._folds)
        series = Series(setting.penalty, (setting.C,), (setting.class_weight,))
        rows = np.arange(len(self._labels))
        return self._solve([rows], series, [start[None, modelled(np.unique(self._labels))]])[0]

    def _fit(self, series: Series) -> list[Fits]:
        """Fit each fold. One that has a single class has nothing to fit."""
        folds = [fold for fold, classes in enumerate(self._classes) if len(classes) > 1]
        subsets = [self._folds[fold][0] for fold in folds]
        starts = [self._start(fold, series) for fold in folds]
        fits = dict(zip(folds, self._solve(subsets, series, starts) if folds else [], strict=True))
        count = len(series.settings)
        nothing = Fits(np.empty((count, 0, self._matrix.dim + 1)), np.ones(count, dtype=bool))
        return [fits.get(fold, nothing) for fold in range(len(self._folds))]

    def _start(self, fold: int, series: Series) -> Weights:
        models = self._models[fold]
        outputs = len(modelled(self._classes[fold]))
        start = np.zeros((len(series.class_weights), outputs, self._matrix.dim + 1))
        for place, weight in enumerate(series.class_weights):
            alike = [s for s in models if (s.penalty, s.class_weight) == (series.penalty, weight)]
            if alike:
                nearest = min(alike, key=lambda s: abs(math.log(s.C / series.Cs[0])))
                start[place] = models[nearest].weights
        return start

    def _scores(self, fold: int, weights: Weights) -> list[float]:
        """Score all settings' weights in one pass over the held-out rows."""
        classes = self._classes[fold]
        held_out = self._folds[fold][1]
        places = np.zeros((len(held_out), len(weights)), dtype=np.int32)
        margins = np.zeros(places.shape, dtype=np.float32)
        flat = torch.from_numpy(weights).flatten(0, 1).to(self._matrix.dtype)
        coef = flat[:, :-1].contiguous()
        for block in self._matrix.slices(len(held_out)) if len(classes) > 1 else ():
            features = self._scaling.apply_(self._matrix.take(held_out[block]))
            scores = inner_products(features, coef).add_(flat[:, -1]).numpy()
            by_setting = scores.reshape(-1, *weights.shape[:2])
            places[block] = winners(by_setting)
            margins[block] = by_setting[:, :, -1]
        return [
            self._score(held_out, classes[guesses], margin.astype(np.float64))
            for guesses, margin in zip(places.T, margins.T, strict=True)
        ]

    def _accuracy(self, rows: Rows, guesses: NDArray[np.intp], _: NDArray[np.float64]) -> float:
        return float(np.mean(self._labels[rows] == guesses))
