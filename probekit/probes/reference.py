"""The reference solver: scikit-learn, one problem at a time, with all rows in memory."""

import warnings
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.multiclass import OneVsRestClassifier

from probekit.probes.fits import Fits, Series, Setting, Weights
from probekit.probes.scaling import Scaling
from probekit.probes.source import Rows, Source

_MAX_ITERATIONS = {"liblinear": 1000, "lbfgs": 10_000, "saga": 10_000}


class ReferenceSolver:
    """It runs liblinear or, for softmax, lbfgs (L2) and saga (L1)."""

    def __init__(
        self, source: Source, scaling: Scaling, labels: NDArray[np.intp], *, softmax: bool
    ) -> None:
        self._source, self._scaling, self._labels, self._softmax = source, scaling, labels, softmax

    @staticmethod
    def least_memory(source: Source) -> int:
        """Return the bytes that one fit takes. liblinear alone holds each value in up to 32."""
        return 40 * source.length * source.dim

    def fit(
        self, rows: Rows, series: Series, start: Weights, on_pass: Callable[[int], object]
    ) -> Fits:
        features, labels = self._scaling.apply_(self._source.take(rows)).numpy(), self._labels[rows]
        fit = _multinomial if self._softmax and len(np.unique(labels)) > 2 else _one_vs_rest
        weights, converged = [], []
        for setting in series.settings:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore", ConvergenceWarning)  # Fits.converged reports it
                models, found = fit(setting, features, labels)
            weights.append(found)
            converged.append(all(model.n_iter_.max() < model.max_iter for model in models))
            on_pass(len(found))
        return Fits(np.array(weights), np.array(converged))


def _one_vs_rest(
    setting: Setting, features: Weights, labels: NDArray[np.intp]
) -> tuple[list[LogisticRegression], Weights]:
    model = OneVsRestClassifier(_model(setting, "liblinear"), n_jobs=-1).fit(features, labels)
    parts = model.estimators_
    return parts, np.array([np.append(part.coef_, part.intercept_) for part in parts])


def _multinomial(
    setting: Setting, features: Weights, labels: NDArray[np.intp]
) -> tuple[list[LogisticRegression], Weights]:
    model = _model(setting, "saga" if setting.penalty == "l1" else "lbfgs")
    # Only liblinear penalises its own intercept, so the others are given a constant column.
    model.set_params(fit_intercept=False, tol=1e-6)
    return [model], model.fit(np.column_stack([features, np.ones(len(features))]), labels).coef_


def _model(setting: Setting, solver: str) -> LogisticRegression:
    return LogisticRegression(
        solver=solver,
        C=setting.C,
        l1_ratio=1 if setting.penalty == "l1" else 0,
        class_weight=setting.class_weight,
        max_iter=_MAX_ITERATIONS[solver],
        random_state=0,
    )
