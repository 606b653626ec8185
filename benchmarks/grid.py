"""Time a grid beside scikit-learn's, in one run, and compare the objective of every problem.

    python benchmarks/grid.py states.h5 LAYER --task pos --words 9000 [--raw] [--peer lbfgs]

Against liblinear the grid is that of broere2018, and against lbfgs its L2 half. Every objective is
liblinear's, with a penalised intercept. Both sides get the same matrix and folds and two cores, and
both refit their best setting. The exit code is 1 if the speed-up or an objective misses its target.
"""

import sys
from unittest.mock import patch

import numpy as np
import peers
from setting import BROERE_GRID, load_problem, problem_parser, timed

import probekit
from probekit.probes.batched import BatchedSolver
from probekit.probes.fits import Setting

TARGETS, TARGET_EXCESS = {"liblinear": 100, "lbfgs": 5}, 1e-3


def ours(grid, x, y, folds):
    """Return what a peer does. The estimator keeps no fold's weights, so they are noted here."""
    weights, fit = {}, BatchedSolver.fit

    def fit_and_note(solver, subsets, series, *rest):
        fits = fit(solver, subsets, series, *rest)
        for fold, found in enumerate(fits if len(fits) == len(folds) else []):
            weights.update(zip([(s, fold) for s in series.settings], found.weights, strict=True))
        return fits

    with patch.object(BatchedSolver, "fit", fit_and_note):
        probe = probekit.LogisticProbeCV(**grid, cv=folds, device="cpu").fit(x, y)
    assert probe.converged_
    settings = [Setting(**params) for params in probe.cv_results_["params"]]
    return dict(zip(settings, probe.cv_results_["mean_test_score"], strict=True)), weights


def objectives(weights, x, labels, setting):
    """Return each class's objective, in float64."""
    weights, positive = weights.astype(float), labels[:, None] == np.unique(labels)
    scores = x @ weights[:, :-1].T + weights[:, -1]
    losses = np.logaddexp(0, np.where(positive, -scores, scores))
    if setting.class_weight:
        losses *= 0.5 / np.where(positive, positive.mean(0), 1 - positive.mean(0))
    penalty = np.abs(weights) if setting.penalty == "l1" else weights**2 / 2
    return setting.C * losses.sum(0) + penalty.sum(1)


def relative_excess(our_weights, their_weights, x, y, folds):
    excess = []
    for (setting, fold), theirs in their_weights.items():
        case = x[folds[fold][0]], y[folds[fold][0]], setting
        excess.extend(objectives(our_weights[setting, fold], *case) / objectives(theirs, *case) - 1)
    return np.array(excess)


def compare(grid, peer, x, y, folds, target):
    """Print both sides' times and objectives, and tell whether the targets are met."""
    print(f"{len(x):,} words x {x.shape[1]}, {y.max() + 1} tags", flush=True)
    results = []
    for name, search in ("probekit", ours), (peer, getattr(peers, peer)):
        seconds, (accuracies, weights) = timed(search, grid, x, y, folds)
        print(
            f"{name:<10}{seconds:8.2f} s, best accuracy {max(accuracies.values()):.4f}", flush=True
        )
        results.append((seconds, accuracies, weights))
    seconds, accuracies, weights = zip(*results, strict=True)

    speed_up = seconds[1] / seconds[0]
    excess = relative_excess(*weights, x, y, folds)
    difference = max(abs(accuracies[0][s] - accuracies[1][s]) for s in accuracies[1])
    print(f"speed-up {speed_up:.1f}x (target {target}x)")
    print(
        f"objective relative to the peer's, over {len(excess)} problems: worst {excess.max():+.1e}"
        f" (target {TARGET_EXCESS:+.0e}), median {np.median(excess):+.1e}, best {excess.min():+.1e}"
    )
    print(f"largest difference in a setting's accuracy {difference:.5f}")
    return speed_up >= target and excess.max() <= TARGET_EXCESS


def main():
    parser = problem_parser(__doc__)
    parser.add_argument("--peer", choices=TARGETS, default="liblinear")
    arguments = parser.parse_args()

    x, y, folds = load_problem(arguments, arguments.words)
    grid = BROERE_GRID | ({"penalties": ["l2"]} if arguments.peer == "lbfgs" else {})
    sys.exit(int(not compare(grid, arguments.peer, x, y, folds, TARGETS[arguments.peer])))


if __name__ == "__main__":
    main()
