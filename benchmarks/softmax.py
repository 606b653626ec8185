"""Time the softmax probe beside LogisticRegressionCV, on the same grid and folds.

    python benchmarks/softmax.py states.h5 LAYER --task pos [--words N] [--Cs 0.01,0.1,1]

probekit searches as `probe --probe softmax` does, but without widening. The peer runs lbfgs until
its own default tolerance is met, with its folds on both cores. Both refit their best C, and neither
is timed while it starts its threads or processes. The exit code is 1 if the speed-up misses its
target, or the refit's objective is above the peer's.
"""

import sys
import warnings
from functools import partial

import numpy as np
import torch
from scipy.special import log_softmax
from setting import CORES, load_problem, problem_parser, timed
from sklearn.linear_model import LogisticRegressionCV

from probekit.probes.fitter import Fitter
from probekit.probes.matrix import FeatureMatrix
from probekit.probes.settings import DEFAULT_CS, Grid
from probekit.runtime.memory import MemoryLimit

TARGET = 10
TARGET_EXCESS = 1e-4
DEFAULT_TOLERANCE = LogisticRegressionCV().tol


def ours(x, y, folds, Cs):
    """Return each C's mean accuracy, the best C, and the refit's coefficients and intercepts."""
    fitter = Fitter(
        grid=Grid(Cs=Cs, standardize=False),  # ``load_problem`` has, for both sides
        probe="softmax",
        solver="batched",
        device=torch.device("cpu"),
        memory=MemoryLimit.of(None),
        verbose=False,
    )
    fitted = fitter.fit(FeatureMatrix.of_array(x), y, folds)
    model = fitted.model
    assert model.converged
    return [t.mean for t in fitted.trials], fitted.best.setting.C, model.coef, model.intercept


def peer(x, y, folds, Cs, tol):
    model = LogisticRegressionCV(
        Cs=Cs, cv=folds, scoring="accuracy", max_iter=10_000, n_jobs=CORES, l1_ratios=(0,)
    )
    with warnings.catch_warnings(action="ignore", category=FutureWarning):
        model.set_params(tol=tol, use_legacy_attributes=False).fit(x, y)
    return model.scores_.mean(0).ravel(), float(model.C_), model.coef_, model.intercept_


def objective(x, y, C, coef, intercept):
    coef = coef.astype(float)
    losses = -log_softmax(x @ coef.T + intercept, axis=1)[np.arange(len(y)), y]
    return C * losses.sum() + (coef**2).sum() / 2


def compare(x, y, folds, Cs, target, tol=DEFAULT_TOLERANCE):
    """Print both sides' times and results, and tell whether the targets are met."""
    print(
        f"{len(x):,} words x {x.shape[1]}, {y.max() + 1} tags, C in {Cs}, tol {tol:g}", flush=True
    )
    times = []
    refits = []
    for name, search in ("probekit", ours), ("LogisticRegressionCV", partial(peer, tol=tol)):
        search(x[:, :2], y, folds, Cs[:1])  # to warm up
        seconds, (accuracies, *refit) = timed(search, x, y, folds, Cs)
        scores = " ".join(f"{100 * accuracy:.2f}" for accuracy in accuracies)
        print(f"{name:<21}{seconds:8.2f} s, accuracies {scores}, C = {refit[0]:g}", flush=True)
        times.append(seconds)
        refits.append(refit)
    speed_up = times[1] / times[0]
    print(f"speed-up {speed_up:.1f}x (target {target}x)")
    if refits[0][0] != refits[1][0]:
        print("The two chose different values of C, so their objectives cannot be compared.")
        return speed_up >= target
    excess = objective(x, y, *refits[0]) / objective(x, y, *refits[1]) - 1
    print(f"objective of the refit over the peer's {excess:+.1e} (target {TARGET_EXCESS:+.0e})")
    return speed_up >= target and excess <= TARGET_EXCESS


def load_common_tags(arguments):
    """The peer needs every tag in every fold, so the words of rarer tags are left out."""
    x, y, folds = load_problem(arguments, arguments.words)
    kept = np.logical_and.reduce([np.isin(y, y[rows]) for rows, _ in folds])
    places = np.cumsum(kept) - 1
    folds = [tuple(places[rows[kept[rows]]] for rows in fold) for fold in folds]
    return x[kept], np.unique(y[kept], return_inverse=True)[1], folds


def main():
    parser = problem_parser(__doc__)
    parser.add_argument("--Cs", type=lambda text: sorted(map(float, text.split(","))))
    arguments = parser.parse_args()
    met = compare(*load_common_tags(arguments), arguments.Cs or list(DEFAULT_CS), TARGET)
    sys.exit(int(not met))


if __name__ == "__main__":
    main()
