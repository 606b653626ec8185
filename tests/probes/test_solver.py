"""The batched solver, against liblinear and against the definition of its objective."""

import numpy as np
import pytest
import torch
from sklearn.linear_model import LogisticRegression

from probekit.probes import batched
from probekit.probes.batched import BatchedSolver
from probekit.probes.fits import Setting
from probekit.probes.solver import product
from probekit.probes.solver.loss import LogLoss

CPU = torch.device("cpu")


def problem(kind):
    """Six classes, of which one has three rows and one a single row."""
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


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("class_weight", [None, "balanced"])
@pytest.mark.parametrize("penalty", ["l1", "l2"])
@pytest.mark.parametrize(
    "kind", ["plain", "separable", "correlated", "badly scaled", "tiny", "degenerate", "wide"]
)
def test_objective_is_as_low_as_liblinears(kind, penalty, class_weight):
    x, labels = problem(kind)
    everything = np.arange(len(x))
    folds = [everything[::2], everything[1::2]]  # the first lacks class 5
    solver = BatchedSolver(x, labels, folds, CPU)
    for C in 0.05, 2.0:  # from zero, and then from the last solution
        setting = Setting(penalty, C, class_weight)
        fits = [*solver.fit_folds(setting), solver.fit_all(setting)]
        for rows, fit in zip([*folds, everything], fits, strict=True):
            assert fit.converged
            assert list(fit.classes) == sorted(set(labels[rows]))
            for label, w in zip(fit.classes, fit.weights, strict=True):
                case = x[rows], labels[rows] == label, setting
                assert objective(w, *case) <= objective(liblinear(*case), *case) * (1 + 1e-3)


def test_the_objective_check_can_fail():
    x, labels = problem("plain")
    case = x, labels == 2, Setting("l2", 1.0, "balanced")
    unweighted = liblinear(x, labels == 2, Setting("l2", 1.0, None))
    assert objective(unweighted, *case) > objective(liblinear(*case), *case) * 1.1


def test_l1_gives_the_same_exact_zeros_as_liblinear():
    x, labels = problem("plain")
    setting = Setting("l1", 0.02, None)
    (fit,) = BatchedSolver(x, labels, [np.arange(len(x))], CPU).fit_folds(setting)
    expected = liblinear(x, labels == 0, setting)
    assert 0 < np.sum(expected == 0) < len(expected)
    np.testing.assert_array_equal(fit.weights[0] == 0, expected == 0)


def test_a_fold_is_blind_to_the_labels_outside_it():
    x, labels = problem("plain")
    fold, changed = np.arange(600), np.concatenate([labels[:600], labels[600:][::-1]])
    a, b = (
        BatchedSolver(x, y, [fold], CPU).fit_folds(Setting("l2", 1.0, "balanced"))[0]
        for y in (labels, changed)
    )
    np.testing.assert_array_equal(a.weights, b.weights)


def test_problems_split_over_several_batches_have_the_same_solution(monkeypatch):
    x, labels = problem("plain")
    folds, setting = [np.arange(500), np.arange(400, 900)], Setting("l2", 0.1, None)
    together = BatchedSolver(x, labels, folds, CPU).fit_folds(setting)
    monkeypatch.setattr(batched, "_BATCH_WEIGHTS", 4 * len(x))
    apart = BatchedSolver(x, labels, folds, CPU).fit_folds(setting)
    for a, b in zip(together, apart, strict=True):
        np.testing.assert_allclose(a.weights, b.weights, atol=2e-3)


def test_loss_gradient_and_curvature_match_finite_differences():
    generator = torch.Generator().manual_seed(0)
    x, signed, w, v = (
        torch.randn(shape, generator=generator, dtype=torch.float64)
        for shape in [(5000, 4), (3, 5000), (3, 4), (3, 4)]  # more rows than one block
    )
    loss, step = LogLoss(x, signed), 1e-5
    value, gradient = loss(w)
    (above, slope_above), (below, slope_below) = loss(w + step * v), loss(w - step * v)
    plain = (signed.abs() * torch.log1p(torch.exp(-signed.sign() * (w @ x.T)))).sum(1)
    torch.testing.assert_close(value[:, 0], plain)
    torch.testing.assert_close((gradient * v).sum(1), (above - below)[:, 0] / (2 * step))
    hessian_v = (loss.curvature(w) * (v @ x.T)) @ x
    torch.testing.assert_close(hessian_v, (slope_above - slope_below) / (2 * step))


def test_the_product_is_right_for_strided_operands():
    a, b = torch.randn(2, 40, 50, generator=torch.Generator().manual_seed(0))
    for left, right in [(a, b), (a.T, b.T), (a[:1], b[3:9]), (a[:, 5:9], b[:4].T)]:
        expected = left.double().numpy() @ right.double().numpy().T
        np.testing.assert_allclose(product.inner_products(left, right), expected, atol=1e-4)


def test_the_product_falls_back_where_onednn_is_missing(monkeypatch):
    monkeypatch.setattr(product, "_onednn", lambda a, b: torch.ops.mkldnn.no_such_operator(a, b))
    assert product._fastest_cpu_product.__wrapped__() is product._plain


def test_a_weak_penalty_on_repeated_rows_reaches_newtons_optimum():
    """Here the weights grow so large that float32 margins hide the last gains."""
    random = np.random.default_rng(0)
    types = random.zipf(1.5, 3000) % 80
    x = np.column_stack([random.normal(size=(80, 60))[types], np.ones(3000)]).astype(np.float32)
    labels = np.where(random.random(3000) < 0.9, types, types // 3) % 8
    setting = Setting("l2", 1e4, None)
    (fit,) = BatchedSolver(x, labels, [np.arange(3000)], CPU).fit_folds(setting)
    assert fit.converged
    newton = LogisticRegression(
        C=setting.C, solver="newton-cholesky", fit_intercept=False, tol=1e-12
    )
    for label, w in zip(fit.classes, fit.weights, strict=True):
        case = x, labels == label, setting
        optimum = newton.fit(x.astype(float), labels == label).coef_[0]
        assert objective(w, *case) == pytest.approx(objective(optimum, *case), rel=1e-3)
