"""Time the broere2018 grid beside GridSearchCV over liblinear, in one run.

    python benchmarks/grid.py en_ewt-ud-dev.conllu.gz

Both sides get the same matrix and folds and two cores, and both refit their best setting. The
exit code is 1 if the speed-up or an objective misses its target.
"""

import argparse
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import joblib
import numpy as np
import torch
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, GroupKFold
from sklearn.multiclass import OneVsRestClassifier
from sklearn.preprocessing import StandardScaler

import probekit
from probekit.probes.batched import BatchedSolver
from probekit.probes.fits import Setting
from probekit.probes.presets import FOLDS, PRESETS

ENCODER, LAYER = "hf:sentence-transformers/all-MiniLM-L6-v2", "3"
GRID = PRESETS["broere2018"]
CORES = 2
TARGET_SPEED_UP, TARGET_EXCESS = 30, 1e-3


def load_problem(arguments, scratch):
    states = probekit.extract(ENCODER, arguments.treebank, scratch / "s.h5", layers=[LAYER])
    lengths = np.diff(states.offsets)[: arguments.sentences]
    groups = np.repeat(np.arange(len(lengths)), lengths)
    x = states.layer(LAYER)[: len(groups)]
    y = np.unique(states.column("pos")[: len(groups)], return_inverse=True)[1]
    folds = list(GroupKFold(FOLDS).split(x, y, groups))
    return x if arguments.raw else StandardScaler().fit_transform(x), y, folds


def weights_path(scratch, setting, held_out_labels):
    return scratch / f"{joblib.hash((repr(setting), held_out_labels.tolist()))}.npy"


def score_and_keep_weights(scratch, model, x, y):
    """Score by accuracy, as GridSearchCV does, and save the 26 kB that it would throw away."""
    binary = model.estimator
    setting = Setting("l1" if binary.l1_ratio else "l2", binary.C, binary.class_weight)
    weights = [np.append(part.coef_, part.intercept_) for part in model.estimators_]
    np.save(weights_path(scratch, setting, y), weights)
    return model.score(x, y)


def liblinear_grid(folds, scratch):
    grid = {
        "estimator__C": GRID["Cs"],
        "estimator__class_weight": GRID["class_weights"],
        "estimator__l1_ratio": [int(penalty == "l1") for penalty in GRID["penalties"]],
    }
    model = OneVsRestClassifier(LogisticRegression(solver="liblinear", random_state=0))
    scoring = partial(score_and_keep_weights, scratch)
    return GridSearchCV(model, grid, cv=folds, n_jobs=CORES, scoring=scoring)


def objectives(weights, design, labels, setting):
    """Return each class's objective, in float64."""
    weights, positive = weights.astype(float), labels[:, None] == np.unique(labels)
    losses = np.logaddexp(0, np.where(positive, -1, 1) * (design @ weights.T))
    if setting.class_weight:
        losses *= 0.5 / np.where(positive, positive.mean(0), 1 - positive.mean(0))
    penalty = np.abs(weights) if setting.penalty == "l1" else weights**2 / 2
    return setting.C * losses.sum(0) + penalty.sum(1)


def relative_excess(x, y, folds, settings, scratch):
    """Compare all problems. The estimator keeps no fold's weights, so its solver runs again."""
    design = np.column_stack([x, np.ones(len(x), x.dtype)])
    solver = BatchedSolver(design, y, [train for train, _ in folds], torch.device("cpu"))
    excess = []
    for setting in settings:
        for fit, (train, test) in zip(solver.fit_folds(setting), folds, strict=True):
            theirs = np.load(weights_path(scratch, setting, y[test]))
            case = design[train], y[train], setting
            excess.extend(objectives(fit.weights, *case) / objectives(theirs, *case) - 1)
    return np.array(excess)


def timed_fit(name, model, x, y):
    start = time.perf_counter()
    model.fit(x, y)
    seconds = time.perf_counter() - start
    print(f"{name:<14}{seconds:8.1f} s   best CV accuracy {model.best_score_:.4f}", flush=True)
    return seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("treebank", type=Path)
    parser.add_argument("--sentences", type=int, help="use only the first so many")
    parser.add_argument("--raw", action="store_true", help="do not standardise the states")
    arguments = parser.parse_args()
    torch.set_num_threads(CORES)

    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        x, y, folds = load_problem(arguments, scratch)
        print(f"{len(x):,} words x {x.shape[1]}, {y.max() + 1} tags", flush=True)
        ours = probekit.LogisticProbeCV(**GRID, cv=folds, device="cpu")
        theirs = liblinear_grid(folds, scratch)
        our_seconds = timed_fit("probekit", ours, x, y)
        speed_up = timed_fit("GridSearchCV", theirs, x, y) / our_seconds
        settings = [Setting(**params) for params in ours.cv_results_["params"]]
        excess = relative_excess(x, y, folds, settings, scratch)

    gap = np.abs(ours.cv_results_["mean_test_score"] - theirs.cv_results_["mean_test_score"])
    print(f"speed-up {speed_up:.1f}x (target {TARGET_SPEED_UP}x)")
    print(
        f"objective relative to liblinear's, over {len(excess)} problems: worst {excess.max():+.1e}"
        f" (target {TARGET_EXCESS:+.0e}), median {np.median(excess):+.1e}, best {excess.min():+.1e}"
    )
    print(f"largest difference in a setting's CV accuracy {gap.max():.5f}")
    sys.exit(int(speed_up < TARGET_SPEED_UP or excess.max() > TARGET_EXCESS))


if __name__ == "__main__":
    main()
