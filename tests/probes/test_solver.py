"""The batched solver, against scikit-learn and against the definition of its objective."""

from functools import cache
from unittest.mock import Mock

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import expit, log_softmax
from sklearn.linear_model import LogisticRegression

from probekit.probes import batched
from probekit.probes.fits import Series, Setting
from probekit.probes.matrix import FeatureMatrix
from probekit.probes.solver import owlqn, path, stopping
from probekit.probes.solver.problem import Problem
from probekit.probes.tracker import Tracker
from support import batched_solver

KINDS = ["plain", "separable", "correlated", "badly scaled", "tiny", "degenerate", "wide"]
WEIGHTS = None, "balanced"
pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


@pytest.fixture(params=["shared preconditioner", "own Hessians", "narrow Hessians"])
def _any_way(request, monkeypatch):
    def width(rows, dim, chains, nonzeros):
        return min(dim, nonzeros + 2) if request.param == "narrow Hessians" else None

    monkeypatch.setattr(owlqn, "passes_between", lambda *_: 10 * (request.param == "own Hessians"))
    monkeypatch.setattr(owlqn, "narrow_width", width)
    monkeypatch.setattr(owlqn, "_WARM_UP", 0)


def few_types():
    random = np.random.default_rng(0)
    types = random.zipf(1.5, 3000) % 80
    x = np.column_stack([random.normal(size=(80, 60))[types], np.ones(3000)]).astype(np.float32)
    return x, np.where(random.random(3000) < 0.9, types, types // 3) % 8


def problem(kind):
    """Six classes, of which one has three rows and one a single row."""
    if kind == "few types":
        return few_types()
    random = np.random.default_rng(0)
    rows, dim = (120, 200) if kind == "wide" else (900, 30)
    labels = random.choice(4, rows, p=[0.6, 0.25, 0.12, 0.03])
    labels[:4] = 4, 4, 4, 5
    signal = 3 if kind == "separable" else 0.5
    x = random.normal(size=(rows, dim)) + signal * random.normal(size=(6, dim))[labels]
    if kind == "correlated":
        x = np.tanh(x @ (random.normal(size=(dim, dim)) / np.arange(1, dim + 1)[:, None]))
    if kind == "badly scaled":
        x = (x + 2) * np.exp(1.5 * random.normal(size=dim))
    if kind == "tiny":
        x /= 30
    if kind == "degenerate":  # repeated rows, and zero, constant and repeated columns
        x = x[random.integers(40, size=rows)]
        x[:, 0], x[:, 1], x[:, 2] = 0, 1, x[:, 3]
    return np.column_stack([x, np.ones(rows)]).astype(np.float32), labels


def objective(w, x, positive, setting):
    w, weights = w.astype(float), np.ones(len(x))
    if setting.class_weight:
        weights = len(x) / 2 / np.where(positive, positive.sum(), (~positive).sum())
    loss = weights @ np.logaddexp(0, np.where(positive, -1, 1) * (x @ w))
    return setting.C * loss + (np.abs(w).sum() if setting.penalty == "l1" else w @ w / 2)


def liblinear(x, positive, setting):
    model = LogisticRegression(
        solver="liblinear",
        C=setting.C,
        l1_ratio=int(setting.penalty == "l1"),
        class_weight=setting.class_weight,
        tol=1e-6,
        max_iter=300,
        random_state=0,
    ).fit(x[:, :-1].astype(float), positive)
    return np.append(model.coef_, model.intercept_)


def solve_folds(x, labels, series, folds, *, softmax=False, bar=None):
    """Return each fold's weights for each setting, having checked that all converged."""
    solver = batched_solver(
        FeatureMatrix.of_array(x[:, :-1]), labels, series.penalty, softmax=softmax
    )
    starts = [np.zeros((len(series.class_weights), len(set(labels[f])), x.shape[1])) for f in folds]
    fits = solver.fit(folds, series, starts, Tracker(bar or Mock(total=0)))
    assert all(fit.converged.all() for fit in fits)
    return [dict(zip(series.settings, fit.weights, strict=True)) for fit in fits]


def solve(x, labels, series, **options):
    return solve_folds(x, labels, series, [np.arange(len(x))], **options)[0]


def newton(x, labels, setting):
    model = LogisticRegression(
        C=setting.C,
        class_weight=setting.class_weight,
        solver="newton-cholesky" if labels.dtype == bool else "newton-cg",
        fit_intercept=False,
        tol=1e-10,
    )
    return model.fit(x.astype(float), labels).coef_.squeeze()


def thirds(rows):
    """Three folds, of which one lacks class 5."""
    return [np.flatnonzero(np.arange(rows) % 3 != n) for n in range(3)]


@cache
def liblinears_objectives(kind, fold, setting):
    x, labels = problem(kind)
    rows = thirds(len(x))[fold]
    cases = [(x[rows], labels[rows] == label, setting) for label in np.unique(labels[rows])]
    return [objective(liblinear(*case), *case) for case in cases]


@pytest.mark.parametrize("penalty", ["l1", "l2"])
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.usefixtures("_any_way")
def test_objective_is_as_low_as_liblinears(kind, penalty):
    x, labels = problem(kind)
    series, folds = Series(penalty, (0.05, 1.0, 1.2), WEIGHTS), thirds(len(x))
    for fold, fits in enumerate(solve_folds(x, labels, series, folds)):
        rows = folds[fold]
        for setting, weights in fits.items():
            theirs = liblinears_objectives(kind, fold, setting)
            for label, w, bound in zip(np.unique(labels[rows]), weights, theirs, strict=True):
                assert objective(w, x[rows], labels[rows] == label, setting) <= bound * (1 + 1e-3)


def test_the_objective_check_can_fail():
    x, labels = problem("plain")
    case = x, labels == 2, Setting("l2", 1.0, "balanced")
    unweighted = liblinear(x, labels == 2, Setting("l2", 1.0, None))
    assert objective(unweighted, *case) > objective(liblinear(*case), *case) * 1.1


@cache
def newtons_objective(kind, label, setting):
    x, labels = problem(kind)
    case = x, labels == label, setting
    return objective(newton(*case), *case)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.usefixtures("_any_way")
def test_under_l2_the_proven_bound_holds(kind):
    x, labels = problem(kind)
    for setting, weights in solve(x, labels, Series("l2", (0.01, 1.0, 100.0), WEIGHTS)).items():
        for label, w in enumerate(weights):
            bound = newtons_objective(kind, label, setting) * (1 + stopping.PROVEN_FOR_L2)
            assert objective(w, x, labels == label, setting) <= bound


def softmax_objective(w, x, labels, setting):
    w, counts = w.astype(float), np.bincount(labels)
    weights = (len(x) / len(counts) / counts)[labels] if setting.class_weight else np.ones(len(x))
    loss = -weights @ log_softmax(x @ w.T, axis=1)[np.arange(len(x)), labels]
    return setting.C * loss + (np.abs(w).sum() if setting.penalty == "l1" else (w**2).sum() / 2)


@pytest.mark.parametrize("kind", KINDS)
def test_softmax_reaches_newtons_optimum(kind):
    x, labels = problem(kind)
    series = Series("l2", (0.01, 1.0, 10.0), WEIGHTS)
    for setting, w in solve(x, labels, series, softmax=True).items():
        case = x, labels, setting
        optimum = softmax_objective(newton(*case), *case)
        assert softmax_objective(w, *case) == pytest.approx(optimum, rel=stopping.PROVEN_FOR_L2)


@pytest.fixture
def passes(monkeypatch):
    """A list that grows by one at each pass over the rows."""
    made, evaluate = [], Problem.evaluate
    monkeypatch.setattr(Problem, "evaluate", lambda *a: made.append(1) or evaluate(*a))
    return made


def test_hessians_save_a_softmax_refit_a_third_of_its_passes(passes, monkeypatch):
    x, labels = problem("plain")
    ((setting, rough),) = solve(
        x, labels, Series("l2", (10.0,), (None,), 0.1), softmax=True
    ).items()
    solver = batched_solver(FeatureMatrix.of_array(x[:, :-1]), labels, "l2", softmax=True)

    def refit():
        passes.clear()
        series = Series("l2", (setting.C,), (None,))
        (fits,) = solver.fit([np.arange(len(x))], series, [rough[None]], Tracker(Mock(total=0)))
        assert fits.converged.all()
        return len(passes), softmax_objective(fits.weights[0], x, labels, setting)

    fewer, found = refit()
    monkeypatch.setattr(owlqn, "softmax_cost", lambda *_: None)
    more, expected = refit()
    assert fewer < more * 2 / 3
    assert found == pytest.approx(expected, rel=stopping.PROVEN_FOR_L2)


def test_a_lead_in_saves_a_cold_start_a_third_of_its_passes(passes, monkeypatch):
    x, labels = problem("wide")
    series = Series("l2", (1000.0,), (None,), stopping.ROUGH)
    solve(x, labels, series, softmax=True)
    with_lead_in = len(passes)
    monkeypatch.setattr(path, "_lead_in", lambda *_: [])
    solve(x, labels, series, softmax=True)
    assert with_lead_in < (len(passes) - with_lead_in) * 2 / 3


@pytest.mark.parametrize("kind", ["plain", "correlated", "tiny", "degenerate"])
def test_softmax_under_l1_is_as_low_as_saga(kind):
    x, labels = problem(kind)
    for setting, w in solve(x, labels, Series("l1", (0.1, 1.0), WEIGHTS), softmax=True).items():
        saga = LogisticRegression(
            solver="saga", C=setting.C, l1_ratio=1, class_weight=setting.class_weight
        ).set_params(fit_intercept=False, tol=1e-5, max_iter=500, random_state=0)
        case = x, labels, setting
        theirs = softmax_objective(saga.fit(x.astype(float), labels).coef_, *case)
        assert softmax_objective(w, *case) <= theirs * (1 + 1e-3)


@pytest.mark.usefixtures("_any_way")
def test_l1_gives_the_same_exact_zeros_as_liblinear():
    x, labels = problem("plain")
    for setting, weights in solve(x, labels, Series("l1", (0.01, 0.015, 0.02), (None,))).items():
        expected = liblinear(x, labels == 0, setting)
        assert 0 < np.sum(expected == 0) < len(expected)
        np.testing.assert_array_equal(weights[0] == 0, expected == 0)


def test_chains_split_over_several_batches_have_the_same_solution(monkeypatch):
    x, labels = problem("plain")
    series = Series("l2", (0.01, 0.1), WEIGHTS)
    together = solve(x, labels, series)
    monkeypatch.setattr(batched, "MOST_CHAINS", 5)
    for setting, weights in solve(x, labels, series).items():
        np.testing.assert_allclose(weights, together[setting], atol=2e-3)


@pytest.mark.parametrize("softmax", [False, True])
def test_progress_counts_each_output_once(softmax):
    bar = Mock(total=0)
    solve(*problem("plain"), Series("l2", (0.1, 1), WEIGHTS), softmax=softmax, bar=bar)
    assert sum(call.args[0] for call in bar.update.call_args_list) == 6 * 2 * 2 + bar.total


@pytest.mark.usefixtures("_any_way")
def test_a_weak_penalty_on_repeated_rows_reaches_newtons_optimum(monkeypatch):
    """Here the weights grow so large that float32 margins hide the last gains."""
    monkeypatch.setattr(stopping, "MAX_ITERATIONS", 500)
    x, labels = problem("few types")
    ((setting, weights),) = solve(x, labels, Series("l2", (1e4,), (None,))).items()
    for label, w in enumerate(weights):
        optimum = newtons_objective("few types", label, setting)
        assert objective(w, x, labels == label, setting) == pytest.approx(optimum, rel=1e-3)


@pytest.mark.usefixtures("_any_way")
def test_a_start_where_the_loss_is_straight_comes_back_in_few_passes(monkeypatch):
    monkeypatch.setattr(stopping, "MAX_ITERATIONS", 150)
    x, labels = problem("tiny")
    positive, series, start = labels == 5, Series("l1", (0.8,), (None,)), np.zeros((1, 1, 31))
    start[..., -1] = -5000
    solver = batched_solver(FeatureMatrix.of_array(x[:, :-1]), positive * 1, "l1", softmax=False)
    ((weights, converged),) = solver.fit([np.arange(900)], series, [start], Tracker(Mock(total=0)))
    case = x, positive, series.settings[0]
    assert converged.all()
    assert objective(weights[0, 0], *case) <= objective(liblinear(*case), *case) * (1 + 1e-3)


def test_proximal_steps_do_not_settle_early_on_features_with_a_large_mean():
    x, labels = problem("plain")
    x[:, :-1] += 30
    series = Series("l1", (10.0,), (None,))
    ((setting, weights),) = solve(x, labels % 3, series).items()
    for label, w in enumerate(weights):
        case = x.astype(float), labels % 3 == label, setting

        def split_in_two(v, case=case):
            """The objective is smooth in the positive and negative parts of the weights."""
            x, positive, _ = case
            w = v[:31] - v[31:]
            gradient = 10 * (expit(x @ w) - positive) @ x
            value = objective(w, *case) - np.abs(w).sum() + v.sum()
            return value, np.r_[gradient, -gradient] + 1

        start, options = np.r_[w, -w].clip(0), {"ftol": 1e-14, "maxcor": 60, "maxiter": 500}
        lowest = minimize(split_in_two, start, jac=True, bounds=[(0, None)] * 62, options=options)
        assert objective(w, *case) <= lowest.fun * (1 + 1e-3)
