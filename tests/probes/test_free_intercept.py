"""The unpenalised intercept: its optimum, its proof, and who gets it."""

import pickle
from unittest.mock import Mock

import numpy as np
import pytest
import torch
from scipy.optimize import minimize
from scipy.special import log_softmax
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.utils.class_weight import compute_sample_weight

from probekit import InputError, LogisticProbeCV
from probekit.probes.batched import BatchedSolver
from probekit.probes.fits import Series, Setting
from probekit.probes.fitter import Fitter, Refitter
from probekit.probes.matrix import FeatureMatrix
from probekit.probes.scaling import Scaling
from probekit.probes.settings import PRESETS
from probekit.probes.solver import owlqn, stopping
from probekit.probes.solver.owlqn import Search
from probekit.probes.tracker import Tracker
from probekit.runtime.journal import Journal
from probekit.runtime.memory import MemoryLimit

CPU = torch.device("cpu")


def skewed(classes, *, rows=300, dim=6, shift=0.0):
    """The last class has three rows."""
    random = np.random.default_rng(0)
    shares = 0.3 ** np.arange(classes - 1)
    labels = random.choice(classes - 1, rows, p=shares / shares.sum())
    labels[:3] = classes - 1
    x = random.normal(size=(rows, dim)) + 0.7 * random.normal(size=(classes, dim))[labels]
    return x + shift, labels


def loss_and_gradient(w, x, labels, setting):
    """The weights (outputs, dim + 1) are those of a softmax, or of the second of two classes."""
    design = np.column_stack([x, np.ones(len(x))])
    scores = design @ w.T
    logs = log_softmax(scores if len(w) > 1 else np.pad(scores, [(0, 0), (1, 0)]), axis=1)
    gold = np.eye(logs.shape[1])[labels]
    weights = compute_sample_weight(setting.class_weight, labels)[:, None]
    gradient = (weights * (np.exp(logs) - gold)).T @ design
    return -(weights * gold * logs).sum(), gradient[-len(w) :]


def objective(w, x, labels, setting):
    coef = w[:, :-1].astype(float)
    penalty = np.abs(coef).sum() if setting.penalty == "l1" else (coef**2).sum() / 2
    return loss_and_gradient(w.astype(float), x, labels, setting)[0] + penalty / setting.C


def optimum(x, labels, setting):
    """By scikit-learn's Newton method, or under L1 by SciPy, on the weights' two signed parts."""
    if setting.penalty == "l2":
        model = LogisticRegression(
            C=setting.C, class_weight=setting.class_weight, solver="newton-cg", tol=1e-10
        ).fit(x, labels)
        return np.column_stack([model.coef_, model.intercept_])
    outputs = labels.max() + 1 if labels.max() > 1 else 1
    costs = np.full((2, outputs, x.shape[1] + 1), 1 / setting.C)
    costs[:, :, -1] = 0

    def split_in_two(flat):
        parts = flat.reshape(costs.shape)
        loss, gradient = loss_and_gradient(parts[0] - parts[1], x, labels, setting)
        return loss + (costs * parts).sum(), (costs + np.stack([gradient, -gradient])).ravel()

    bounds = [(0, None)] * costs.size
    options = {"ftol": 1e-14, "gtol": 1e-9, "maxcor": 40}
    lowest = minimize(split_in_two, np.zeros(costs.size), jac=True, bounds=bounds, options=options)
    parts = lowest.x.reshape(costs.shape)
    return parts[0] - parts[1]


def models_of(weights, labels, *, softmax):
    """Return the weights and the targets of each model in a probe."""
    if softmax:
        return [(weights, labels)]
    return [(weights[[k]], (labels == k).astype(int)) for k in range(len(weights))]


def free_solver(x, labels, penalty, *, softmax):
    source = FeatureMatrix.of_array(x)
    return BatchedSolver(
        source,
        Scaling.fit(source, standardize=False),
        labels,
        penalties=[penalty],
        softmax=softmax,
        free_intercept=True,
        device=CPU,
        memory=MemoryLimit.of(None),
        reserved=0,
    )


def solve(x, labels, setting, starts):
    """Fit one binary or softmax model from each start."""
    solver = free_solver(x, labels, setting.penalty, softmax=True)
    series = Series(setting.penalty, (setting.C,), (setting.class_weight,) * len(starts))
    (fits,) = solver.fit([np.arange(len(x))], series, [starts], Tracker(Mock(total=0)))
    return fits


@pytest.fixture
def outlooks(monkeypatch):
    """The objectives and gaps that the solver computes, at every step."""
    seen = []
    aim = Search.aim

    def aim_and_note(search, strength):
        proposal, outlook = aim(search, strength)
        seen.append(outlook)
        return proposal, outlook

    monkeypatch.setattr(Search, "aim", aim_and_note)
    return seen


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("penalty", ["l1", "l2"])
@pytest.mark.parametrize(
    ("C", "class_weight", "shift"), [(1e-3, None, 0), (1, "balanced", 0), (30, None, 3)]
)
def test_the_gap_never_understates_the_distance_to_the_optimum(
    classes, penalty, C, class_weight, shift, outlooks, monkeypatch
):
    """The starts lie near and far, and half of them in the valley where the gradient is least."""
    monkeypatch.setattr(stopping, "MAX_ITERATIONS", 3)
    x, labels = skewed(classes, shift=shift)
    setting = Setting(penalty, C, class_weight)
    best = optimum(x, labels, setting)
    noise = np.random.default_rng(1).normal(size=(120, *best.shape))
    noise[::2, :, :-1] *= 1e-4
    noise[::4, :, :-1] -= noise[::4, :, -1:] / max(shift, 1) / x.shape[1] * bool(shift)
    solve(x, labels, setting, best + noise * np.logspace(-7, 1, 120)[:, None, None])

    lowest = objective(best, x, labels, setting)
    floors = np.concatenate([outlook.objective - outlook.gap for outlook in outlooks])
    assert floors.max() <= lowest * (1 + 1e-9)
    assert floors.max() > lowest * (1 - 1e-3)


@pytest.mark.parametrize("classes", [2, 4])
def test_the_bound_for_a_penalised_intercept_would_fail_that_check(classes):
    x, labels = skewed(classes)
    setting = Setting("l2", 1e-3, None)
    best = optimum(x, labels, setting)
    near = best.copy()
    near[-1, -1] += 0.1
    slope = loss_and_gradient(near, x, labels, setting)[1]
    slope[:, :-1] += near[:, :-1] / setting.C
    excess = objective(near, x, labels, setting) - objective(best, x, labels, setting)
    assert (slope**2).sum() * setting.C / 2 < excess / 10


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("penalty", ["l1", "l2"])
@pytest.mark.parametrize("shape", [{}, {"shift": 5}, {"rows": 40, "dim": 60}], ids=str)
def test_a_fit_in_float32_reaches_the_optimum(classes, penalty, shape):
    x, labels = skewed(classes, **shape)
    for setting in Setting(penalty, 1e-4, None), Setting(penalty, 1.0, "balanced"):
        best = optimum(x, labels, setting)
        fits = solve(x.astype(np.float32), labels, setting, np.zeros((1, *best.shape)))
        assert fits.converged.all()
        allowed = stopping.PROVEN_FOR_L2 if penalty == "l2" else 1e-3
        found = objective(fits.weights[0], x, labels, setting)
        assert found == pytest.approx(objective(best, x, labels, setting), rel=allowed)


@pytest.mark.parametrize(
    ("way", "penalty"),
    [
        ("softmax", "l1"),
        ("softmax", "l2"),
        ("shared preconditioner", "l1"),
        ("shared preconditioner", "l2"),
        ("own Hessians", "l1"),
        ("own Hessians", "l2"),
        ("narrow Hessians", "l1"),
    ],
)
def test_a_fold_that_lacks_a_class_reaches_the_optimum_of_the_others(way, penalty, monkeypatch):
    """A model of the absent class would have no minimum, as its intercept could fall for ever."""
    monkeypatch.setattr(owlqn, "passes_between", lambda *_: 3 * (way == "own Hessians"))
    monkeypatch.setattr(owlqn, "narrow_width", lambda *_: 7 * (way == "narrow Hessians"))
    monkeypatch.setattr(owlqn, "_WARM_UP", 0)
    x, labels = skewed(4, rows=120, shift=0.5)
    labels = 3 - labels  # the first three rows are now all of class 0
    folds = [np.arange(3, 120), np.arange(2, 80)]
    starts = [np.zeros((1, 3, 7)), np.zeros((1, 4, 7))]
    series = Series(penalty, (0.1, 3.0), (None,))
    solver = free_solver(x.astype(np.float32), labels, penalty, softmax=way == "softmax")
    by_fold = solver.fit(folds, series, starts, Tracker(Mock(total=0)))

    allowed = stopping.PROVEN_FOR_L2 if penalty == "l2" else 1e-3
    for rows, fits in zip(folds, by_fold, strict=True):
        assert fits.converged.all()
        _, present = np.unique(labels[rows], return_inverse=True)
        for setting, weights in zip(series.settings, fits.weights, strict=True):
            for w, targets in models_of(weights, present, softmax=way == "softmax"):
                case = x[rows], targets, setting
                lowest = objective(optimum(*case), *case)
                assert objective(w, *case) == pytest.approx(lowest, rel=allowed)


@pytest.mark.parametrize("solver", ["batched", "sklearn"])
@pytest.mark.parametrize("probe", ["ovr", "softmax"])
@pytest.mark.parametrize(
    "setting",
    [
        Setting("l2", 0.1, None),
        Setting("l2", 0.1, "balanced"),
        Setting("l1", 0.1, "balanced"),
        Setting("l1", 1e-4, None),  # which leaves nothing but the intercept
    ],
    ids=str,
)
def test_the_estimator_reaches_the_optimum_with_either_solver(setting, probe, solver):
    x, labels = skewed(3, rows=90, shift=0.5)
    fitted = LogisticProbeCV(
        penalties=[setting.penalty],
        Cs=[setting.C],
        class_weights=[setting.class_weight],
        cv=[(np.arange(90), np.arange(90))],
        standardize=False,
        penalize_intercept=False,
        probe=probe,
        solver=solver,
    ).fit(x, labels)
    weights = np.column_stack([fitted.coef_, fitted.intercept_])
    for w, targets in models_of(weights, labels, softmax=probe == "softmax"):
        lowest = objective(optimum(x, targets, setting), x, targets, setting)
        assert objective(w, x, targets, setting) == pytest.approx(lowest, rel=1e-3)


@pytest.mark.parametrize(
    ("options", "free"),
    [
        ({}, True),
        ({"standardize": False}, False),
        ({"penalize_intercept": True}, False),
        ({"standardize": False, "penalize_intercept": False}, True),
    ],
)
def test_the_intercept_follows_standardize_unless_it_is_chosen(options, free):
    """Under a very strong penalty, only a free intercept can learn the classes' shares."""
    x, labels = skewed(2)
    probe = LogisticProbeCV(**{**options, "Cs": [1e-6], "class_weights": [None]}).fit(x, labels)
    assert probe.predict_proba(x)[:, 1].mean() == pytest.approx(0.01 if free else 0.5, abs=1e-3)


def test_a_choice_that_is_no_truth_value_is_refused():
    with pytest.raises(InputError, match="penalize_intercept must be True, False or None"):
        LogisticProbeCV(penalize_intercept="no").fit(*skewed(2))


def test_an_estimator_pickled_without_the_parameter_keeps_its_objective():
    x, labels = skewed(3)
    old = LogisticProbeCV(Cs=[0.01], penalize_intercept=True).fit(x, labels)
    del old.penalize_intercept
    loaded = pickle.loads(pickle.dumps(old))
    np.testing.assert_array_equal(loaded.predict(x), old.predict(x))
    np.testing.assert_array_equal(clone(loaded).fit(x, labels).intercept_, old.intercept_)
    assert "penalize_intercept=True" in repr(loaded)
    assert pickle.loads(pickle.dumps(LogisticProbeCV())).penalize_intercept is None


def test_a_journal_keeps_the_two_objectives_apart(tmp_path):
    x, labels = skewed(2)
    free = Fitter(
        grid=PRESETS["standard"],
        probe="ovr",
        solver="batched",
        device=CPU,
        memory=MemoryLimit.of(None),
        verbose=False,
        journal=Journal(tmp_path),
    )

    def intercept(fitter):
        refitter = Refitter(fitter, FeatureMatrix.of_array(x), labels, "l2")
        return refitter.fit(Setting("l2", 1e-6, None)).intercept[0]

    assert intercept(free) == pytest.approx(np.log(3 / 297), abs=0.01)
    assert intercept(free.with_grid(penalize_intercept=True)) == pytest.approx(0, abs=0.01)
