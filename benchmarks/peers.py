"""The ways to search a grid with scikit-learn, each on both cores and with a refit at the end.

Each returns the mean accuracy of every setting, and the weights of every setting and fold.
"""

import tempfile
from functools import partial
from itertools import product
from pathlib import Path

import joblib
import numpy as np
from setting import CORES
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.multiclass import OneVsRestClassifier

from probekit.probes.fits import Setting


def liblinear(grid, x, y, folds):
    parameters = {
        "estimator__C": grid["Cs"],
        "estimator__class_weight": grid["class_weights"],
        "estimator__l1_ratio": [int(penalty == "l1") for penalty in grid["penalties"]],
    }
    model = OneVsRestClassifier(LogisticRegression(solver="liblinear", random_state=0))
    with tempfile.TemporaryDirectory() as scratch:
        scoring = partial(_score_and_keep_weights, scratch)
        search = GridSearchCV(model, parameters, cv=folds, n_jobs=CORES, scoring=scoring).fit(x, y)
        settings = [_setting(model.set_params(**p)) for p in search.cv_results_["params"]]
        weights = {
            (setting, fold): np.load(_path(scratch, setting, y[test]))
            for setting, (fold, (_, test)) in product(settings, enumerate(folds))
        }
    return dict(zip(settings, search.cv_results_["mean_test_score"], strict=True)), weights


def _setting(model):
    binary = model.estimator
    return Setting("l1" if binary.l1_ratio else "l2", binary.C, binary.class_weight)


def _path(scratch, setting, held_out_labels):
    return Path(scratch, f"{joblib.hash((repr(setting), held_out_labels.tolist()))}.npy")


def _score_and_keep_weights(scratch, model, x, y):
    """Score by accuracy, as GridSearchCV does, and save the weights that it would throw away."""
    weights = [np.append(part.coef_, part.intercept_) for part in model.estimators_]
    np.save(_path(scratch, _setting(model), y), weights)
    return model.score(x, y)


def lbfgs(grid, x, y, folds):
    """Warm-started along C. The constant column makes its objective that of liblinear."""
    design, Cs = np.column_stack([x, np.ones(len(x), x.dtype)]), grid["Cs"]
    weights, accuracies = {}, {}
    with joblib.Parallel(CORES) as parallel:

        def fit(rows, labels, Cs, class_weight):
            path = joblib.delayed(_lbfgs_path)
            paths = parallel(path(rows, labels == k, Cs, class_weight) for k in np.unique(labels))
            return np.swapaxes(paths, 0, 1)

        for fold, (train, test) in enumerate(folds):
            rows, held_out, classes = design[train], design[test], np.unique(y[train])
            for class_weight in grid["class_weights"]:
                for C, w in zip(Cs, fit(rows, y[train], Cs, class_weight), strict=True):
                    setting = Setting("l2", C, class_weight)
                    right = classes[(held_out @ w.T).argmax(1)] == y[test]
                    accuracies[setting] = accuracies.get(setting, 0) + right.mean() / len(folds)
                    weights[setting, fold] = w
        best = max(accuracies, key=accuracies.get)
        fit(design, y, [best.C], best.class_weight)
    return accuracies, weights


def _lbfgs_path(x, positive, Cs, class_weight):
    model = LogisticRegression(
        fit_intercept=False, class_weight=class_weight, warm_start=True, tol=1e-5, max_iter=10_000
    )
    return [model.set_params(C=C).fit(x, positive).coef_[0].copy() for C in Cs]
