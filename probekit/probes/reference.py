"""The reference solver: scikit-learn, one problem at a time, with all rows in memory."""

import warnings
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.multiclass import OneVsRestClassifier

from probekit.probes.fits import Fits, Series, Setting, Weights
from probekit.probes.scaling import Scaling
from probekit.probes.source import Rows, Source
from probekit.probes.tracker import Tracker

_MAX_ITERATIONS = {"liblinear": 1000, "lbfgs": 10_000, "saga": 10_000}


class ReferenceSolver:
    """It runs liblinear or, for softmax, lbfgs (L2) and saga (L1)."""

    def __init__(
        self, source: Source, scaling: Scaling, labels: NDArray[np.intp], *, softmax: bool
    ) -> None:
        self._source, self._scaling, self._labels, self._softmax = source, scaling, labels, softmax

    def fit(
        self, subsets: Sequence[Rows], series: Series, starts: Sequence[Weights], tracker: Tracker
    ) -> list[Fits]:
        return [self._fit(rows, series, tracker.within(n)) for n, rows in enumerate(subsets)]

    def _fit(self, rows: Rows, series: Series, tracker: Tracker) -> Fits:
        features, labels = self._scaling.apply_(self._source.take(rows)).numpy(), self._labels[rows]
        fit = _multinomial if self._softmax and len(np.unique(labels)) > 2 else _one_vs_rest
        found = []
        for setting in series.settings:
            if saved := tracker.within(setting).load():
                tracker.skip(len(saved["weights"]))
            else:
                weights, converged = fit(setting, features, labels)
                saved = {"weights": weights, "converged": np.array(converged)}
                tracker.within(setting).save(saved)
                tracker.advance(len(weights))
            found.append(saved)
        return Fits(*(np.array([saved[name] for saved in found]) for name in Fits._fields))


def _one_vs_rest(
    setting: Setting, features: Weights, labels: NDArray[np.intp]
) -> tuple[Weights, bool]:
    model = OneVsRestClassifier(_model(setting, "liblinear"), n_jobs=-1)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        parts = model.fit(features, labels).estimators_
    converged = all(part.n_iter_.max() < part.max_iter for part in parts)
    return np.array([np.append(part.coef_, part.intercept_) for part in parts]), converged


def _multinomial(
    setting: Setting, features: Weights, labels: NDArray[np.intp]
) -> tuple[Weights, bool]:
    model = _model(setting, "saga" if setting.penalty == "l1" else "lbfgs")
    # Only liblinear penalises its own intercept, so the others are given a constant column.
    model.set_params(fit_intercept=False, tol=1e-6)
    # A warning is the only sign of a line search that failed.
    with warnings.catch_warnings(record=True, action="always", category=ConvergenceWarning) as seen:
        model.fit(np.column_stack([features, np.ones(len(features))]), labels)
    return model.coef_, all(warning.category is not ConvergenceWarning for warning in seen)


def _model(setting: Setting, solver: str) -> LogisticRegression:
    return LogisticRegression(
        solver=solver,
        C=setting.C,
        l1_ratio=1 if setting.penalty == "l1" else 0,
        class_weight=setting.class_weight,
        max_iter=_MAX_ITERATIONS[solver],
        random_state=0,
    )
