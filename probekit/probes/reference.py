"""The reference solver: scikit-learn's liblinear, one problem at a time."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.multiclass import OneVsRestClassifier

from probekit.probes.fits import Fit, Rows, Setting

_MAX_ITERATIONS = 1000


class ReferenceSolver:
    def __init__(
        self, features: NDArray[np.floating[Any]], labels: NDArray[np.intp], folds: Sequence[Rows]
    ) -> None:
        self._features = features[:, :-1]  # liblinear adds the constant column itself
        self._labels, self._folds = labels, folds

    def fit_folds(self, setting: Setting) -> list[Fit]:
        return [self._fit(setting, rows) for rows in self._folds]

    def fit_all(self, setting: Setting) -> Fit:
        return self._fit(setting, np.arange(len(self._labels)))

    def _fit(self, setting: Setting, rows: Rows) -> Fit:
        classes = np.unique(self._labels[rows])
        if len(classes) == 1:
            return Fit(classes, np.empty((0, self._features.shape[1] + 1)), converged=True)
        binary = LogisticRegression(
            solver="liblinear",
            C=setting.C,
            l1_ratio=1 if setting.penalty == "l1" else 0,
            class_weight=setting.class_weight,
            max_iter=_MAX_ITERATIONS,
            random_state=0,
        )
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)  # Fit.converged reports it
            model = OneVsRestClassifier(binary, n_jobs=-1)
            parts = model.fit(self._features[rows], self._labels[rows]).estimators_
        weights = np.array([np.append(part.coef_, part.intercept_) for part in parts])
        return Fit(classes, weights, all(part.n_iter_.max() < _MAX_ITERATIONS for part in parts))
