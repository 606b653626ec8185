"""The logistic probe, as a scikit-learn classifier."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import asdict
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import log_expit, softmax
from scipy.stats import rankdata
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import GroupKFold, check_cv
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from probekit.probes.fits import winners
from probekit.probes.fitter import Fitter
from probekit.probes.linear import linear_scores
from probekit.probes.matrix import FeatureMatrix, Rows
from probekit.probes.search import Trial
from probekit.probes.settings import DEFAULT_CS, PROBES, SOLVERS, Grid
from probekit.runtime import defaults
from probekit.runtime.devices import choose_device
from probekit.runtime.errors import InputError, check_choice
from probekit.runtime.memory import MemoryLimit

_WEIGHTS = (None, "balanced")
_FLOATS = [np.float32, np.float64]


class LogisticProbeCV(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Logistic regression, with its setting chosen by cross-validation.

    It minimises C times the weighted log loss, plus half the squared norm (L2) or the absolute
    sum (L1) of the weights.

    Parameters
    ----------
    penalties : sequence of "l1" and "l2"
    Cs : sequence of positive numbers, or None
        Inverse penalty strengths, tried exactly as given. None means 0.01, 0.1 and 1, widened
        tenfold, at most three times, while the best lies on an edge.
    class_weights : sequence of None and "balanced"
        "balanced" gives each class the same total weight as the rest or, for softmax, as any other.
    cv : int, splitter or iterable of (train, test) indices
        A number means ``GroupKFold`` if ``fit`` gets groups, and ``StratifiedKFold`` if not.
    standardize : bool
        Scale the features to mean 0 and variance 1, once, on all rows given to ``fit``.
    penalize_intercept : bool or None
        True counts the intercept among the weights, as liblinear does. False leaves it free, as
        scikit-learn's other solvers do. None means False with ``standardize``, and True without.
        On standardised features, a penalised intercept biases the scores of skewed classes.
    probe : "ovr" or "softmax"
        One binary model for each class against the rest, or one multinomial model. With two
        classes, both are the same binary model.
    solver : "batched" or "sklearn"
        "sklearn" runs scikit-learn itself, as a slow reference.
    device : "auto", "cpu", "cuda" or "mps"
    verbose : bool
        Show a progress bar.

    Attributes
    ----------
    classes_ : array (classes,)
    coef_, intercept_ : arrays (classes, features) and (classes,)
        The best setting, refitted on all rows; one row if there are two classes. They apply to
        the features as given, also when ``standardize`` is set.
    best_params_, best_score_, best_index_, cv_results_
        As in ``GridSearchCV``, with the parameters ``penalty``, ``C`` and ``class_weight`` and
        accuracy as the score. Ties go to the smaller C.
    converged_ : bool
        Whether every fit converged, in the folds too.
    """

    def __init__(
        self,
        *,
        penalties: Sequence[str] = ("l2",),
        Cs: Sequence[float] | None = None,
        class_weights: Sequence[str | None] = (None,),
        cv: Any = 3,
        standardize: bool = True,
        penalize_intercept: bool | None = None,
        probe: str = "ovr",
        solver: str = "batched",
        device: str = defaults.DEVICE,
        verbose: bool = False,
    ) -> None:
        self.penalties = penalties
        self.Cs = Cs
        self.class_weights = class_weights
        self.cv = cv
        self.standardize = standardize
        self.penalize_intercept = penalize_intercept
        self.probe = probe
        self.solver = solver
        self.device = device
        self.verbose = verbose

    def __setstate__(self, state: dict[str, Any]) -> None:
        # Version 0.1.0 had no such parameter, and always penalised the intercept.
        super().__setstate__({"penalize_intercept": True, **state})

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Search the grid on X (rows, features). Rows of one group stay in one fold."""
        self._check_parameters()
        features, targets = validate_data(self, X, y, dtype=_FLOATS)
        check_classification_targets(targets)
        self.classes_, labels = np.unique(targets, return_inverse=True)
        if len(self.classes_) < 2:
            raise InputError(f"y holds one class, {self.classes_[0]!s}; a probe needs two or more.")
        penalize = self.penalize_intercept
        grid = Grid(
            penalties=self.penalties,
            Cs=self.Cs,
            class_weights=self.class_weights,
            standardize=self.standardize,
            penalize_intercept=not self.standardize if penalize is None else bool(penalize),
            thorough=True,
        )
        fitter = Fitter(
            grid=grid,
            probe=self.probe,
            solver=self.solver,
            device=choose_device(self.device),
            memory=MemoryLimit.of(None),
            verbose=self.verbose,
        )
        folds = self._split(features, targets, groups)
        fitted = fitter.fit(FeatureMatrix.of_array(features), labels, folds)
        self.coef_ = fitted.model.coef
        self.intercept_ = fitted.model.intercept
        self.cv_results_ = _as_cv_results(fitted.trials)
        self.best_index_ = fitted.trials.index(fitted.best)
        self.best_score_ = fitted.best.mean
        self.best_params_ = asdict(fitted.best.setting)
        self.converged_ = fitted.model.converged
        if not self.converged_:
            message = "Some fits did not converge. Try standardize=True, or smaller values of C."
            warnings.warn(message, ConvergenceWarning, stacklevel=2)
        return self

    def decision_function(self, X: ArrayLike) -> NDArray[np.float64]:
        """Return the scores (rows, classes), or (rows,) for the second of two classes."""
        scores = self._scores(X)
        return scores[:, 0] if scores.shape[1] == 1 else scores

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """Return the class with the highest score, for each row."""
        positions = winners(self._scores(X))
        return np.asarray(self.classes_[positions])

    def predict_proba(self, X: ArrayLike) -> NDArray[np.float64]:
        """Return probabilities (rows, classes). Those of "ovr" are scaled to add up to 1."""
        scores = self._scores(X)
        if scores.shape[1] == 1:
            scores = np.hstack([-scores, scores])
        elif self.probe == "softmax":
            return np.asarray(softmax(scores, axis=1))
        return np.asarray(softmax(log_expit(scores), axis=1))

    def _scores(self, X: ArrayLike) -> NDArray[np.float64]:
        check_is_fitted(self)
        features = validate_data(self, X, dtype=_FLOATS, reset=False)
        blocks = linear_scores(FeatureMatrix.of_array(features), self.coef_, self.intercept_)
        return np.concatenate(list(blocks))

    def _split(
        self, features: ArrayLike, targets: NDArray[Any], groups: ArrayLike | None
    ) -> list[tuple[Rows, Rows]]:
        if groups is not None and isinstance(self.cv, Integral):
            splitter = GroupKFold(self.cv)
        else:
            splitter = check_cv(self.cv, targets, classifier=True)
        rows = np.arange(len(targets))  # indexing it turns masks and lists into positions
        splits = [(rows[a], rows[b]) for a, b in splitter.split(features, targets, groups)]
        if not splits or not all(len(a) and len(b) for a, b in splits):
            raise InputError("cv must give at least one fold, each with training and test rows.")
        return splits

    def _check_parameters(self) -> None:
        check_choice("probe", self.probe, PROBES)
        check_choice("solver", self.solver, SOLVERS)
        if not isinstance(self.penalize_intercept, bool | np.bool_ | None):
            raise InputError(
                f"penalize_intercept must be True, False or None, not {self.penalize_intercept!r}."
            )
        Cs = DEFAULT_CS if self.Cs is None else self.Cs
        rules: list[tuple[str, Any, str, Callable[[Any], bool]]] = [
            ("penalties", self.penalties, "'l1' or 'l2'", lambda v: v in ("l1", "l2")),
            ("Cs", Cs, "positive numbers", lambda v: isinstance(v, Real) and 0 < float(v) < np.inf),
            ("class_weights", self.class_weights, "None or 'balanced'", lambda v: v in _WEIGHTS),
        ]
        for name, values, expected, allowed in rules:
            if np.ndim(values) != 1 or not len(values) or not all(map(allowed, values)):
                raise InputError(f"{name} must be a non-empty list of {expected}, not {values!r}.")


def _as_cv_results(trials: Sequence[Trial]) -> dict[str, Any]:
    """Lay the trials out as ``GridSearchCV.cv_results_`` does."""
    params = [asdict(trial.setting) for trial in trials]
    scores = np.array([trial.accuracies for trial in trials])
    return {
        "params": params,
        **{f"param_{name}": np.array([p[name] for p in params]) for name in params[0]},
        **{f"split{fold}_test_score": column for fold, column in enumerate(scores.T)},
        "mean_test_score": scores.mean(1),
        "std_test_score": scores.std(1),
        "rank_test_score": rankdata([-trial.merit for trial in trials], method="min"),
        "converged": np.array([trial.converged for trial in trials]),
    }
