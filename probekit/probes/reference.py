"""The reference solver: scikit-learn, one problem at a time, with all rows in memory."""

import warnings
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.multiclass import OneVsRestClassifier
from sklearn.utils.class_weight import compute_sample_weight

from probekit.probes.fits import Fits, Series, Setting, Weights, modelled
from probekit.probes.matrix import FeatureMatrix, Rows
from probekit.probes.scaling import Scaling
from probekit.probes.tracker import Tracker

_MAX_ITERATIONS = {"liblinear": 1000, "lbfgs": 10_000, "saga": 10_000}


class ReferenceSolver:
    """It runs lbfgs (L2) and saga (L1), or liblinear wherever that has the same objective."""

    def __init__(
        self,
        matrix: FeatureMatrix,
        scaling: Scaling,
        labels: NDArray[np.intp],
        *,
        softmax: bool,
        free_intercept: bool,
    ) -> None:
        self._matrix = matrix
        self._scaling = scaling
        self._labels = labels
        self._softmax = softmax
        self._free_intercept = free_intercept

    def fit(
        self, subsets: Sequence[Rows], series: Series, starts: Sequence[Weights], tracker: Tracker
    ) -> list[Fits]:
        return [self._fit(rows, series, tracker.within(n)) for n, rows in enumerate(subsets)]

    def _fit(self, rows: Rows, series: Series, tracker: Tracker) -> Fits:
        features = self._scaling.apply_(self._matrix.take(rows)).numpy()
        labels = self._labels[rows]
        found = []
        for setting in series.settings:
            if saved := tracker.within(setting).load():
                tracker.skip(len(saved["weights"]))
            else:
                weights, converged = self._solve(setting, features, labels)
                saved = {"weights": weights, "converged": np.array(converged)}
                tracker.within(setting).save(saved)
                tracker.advance(len(weights))
            found.append(saved)
        return Fits(*(np.array([saved[name] for saved in found]) for name in Fits._fields))

    def _solve(
        self, setting: Setting, features: Weights, labels: NDArray[np.intp]
    ) -> tuple[Weights, bool]:
        classes = np.unique(labels)
        fit = partial(_single_model, setting, features, free_intercept=self._free_intercept)
        if self._softmax and len(classes) > 2:
            return fit(labels)
        if not self._free_intercept:
            return _liblinear(setting, features, labels)
        weights, converged = zip(*(fit(labels == k) for k in modelled(classes)), strict=True)
        return np.concatenate(weights), all(converged)


def _liblinear(
    setting: Setting, features: Weights, labels: NDArray[np.intp]
) -> tuple[Weights, bool]:
    model = OneVsRestClassifier(_model(setting, "liblinear"), n_jobs=-1)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        parts = model.fit(features, labels).estimators_
    converged = all(part.n_iter_.max() < part.max_iter for part in parts)
    return np.array([np.append(part.coef_, part.intercept_) for part in parts]), converged


def _single_model(
    setting: Setting, features: Weights, labels: NDArray[Any], *, free_intercept: bool
) -> tuple[Weights, bool]:
    """Fit one binary or multinomial model."""
    model = _model(setting, "saga" if setting.penalty == "l1" else "lbfgs")
    # saga's step size allows for no weight above 1. Moving a factor into C keeps the minimum.
    weights = compute_sample_weight(setting.class_weight, labels)
    heaviest = weights.max()
    model.set_params(C=setting.C * heaviest, class_weight=None)
    model.set_params(fit_intercept=free_intercept, tol=1e-6)
    if not free_intercept:  # only liblinear penalises its own, so the others get a constant column
        features = np.column_stack([features, np.ones(len(features))])
    # A warning is the only sign of a line search that failed.
    with warnings.catch_warnings(record=True, action="always", category=ConvergenceWarning) as seen:
        model.fit(features.astype(np.float64, copy=False), labels, weights / heaviest)
    converged = all(warning.category is not ConvergenceWarning for warning in seen)
    if not free_intercept:
        return model.coef_, converged
    # saga watches only the coefficients, so if they stay at zero it leaves the intercept unfitted.
    intercept = model.intercept_ if model.coef_.any() else _prior(setting, labels)
    return np.column_stack([model.coef_, intercept]), converged


def _prior(setting: Setting, labels: NDArray[Any]) -> NDArray[np.float64]:
    """Return the best intercepts for a model that has no coefficients."""
    _, counts = np.unique(labels, return_counts=True)
    logits = np.zeros(len(counts)) if setting.class_weight else np.log(counts)
    return np.diff(logits) if len(counts) == 2 else logits - logits.mean()


def _model(setting: Setting, solver: str) -> LogisticRegression:
    return LogisticRegression(
        solver=solver,
        C=setting.C,
        l1_ratio=1 if setting.penalty == "l1" else 0,
        class_weight=setting.class_weight,
        max_iter=_MAX_ITERATIONS[solver],
        random_state=0,
    )
