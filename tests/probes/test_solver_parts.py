"""Each part of the solver against its definition."""

from unittest.mock import Mock

import numpy as np
import pytest
import torch
from sklearn.linear_model import Lasso
from sklearn.utils import gen_batches
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy, pad

from probekit.probes import matrix as matrices
from probekit.probes.fits import Series
from probekit.probes.matrix import FeatureMatrix, Part
from probekit.probes.scaling import Scaling
from probekit.probes.solver import design as designs
from probekit.probes.solver import hessians
from probekit.probes.solver.history import StepMemory
from probekit.probes.solver.losses import OneVsRest, Softmax, Targets
from probekit.probes.solver.penalties import PENALTIES
from probekit.probes.solver.preconditioner import InverseHessian, Moments, Preconditioner
from probekit.probes.solver.problem import Group, Problem, group_rows
from probekit.probes.solver.scaled_rows import ScaledRows
from probekit.probes.solver.tangent import tangent
from probekit.probes.tracker import Tracker
from support import batched_solver

CPU, ROWS = torch.device("cpu"), np.arange(300)
LABELS = torch.from_numpy(ROWS % 3)


@pytest.fixture(autouse=True)
def _small_blocks(monkeypatch):
    torch.manual_seed(0)
    monkeypatch.setattr(matrices, "BLOCK_ROWS", 64)
    monkeypatch.setattr(designs, "_tiles", lambda length, _: list(gen_batches(length, 50)))


def randn(*shape):
    return torch.randn(shape, dtype=torch.float64)


def word_vectors(*, with_kinds):
    random = np.random.default_rng(0)
    table = 1 + 3 * random.normal(size=(100, 4))
    parts = [
        Part(4, table[kinds].__getitem__, kinds if with_kinds else None)
        for kinds in random.integers(100, size=(2, len(ROWS)))
    ]
    return FeatureMatrix(parts, len(ROWS), torch.float64)


def load(source, rows=ROWS, room=10**9):
    """Return a design, and the matrix that it stands for."""
    design = designs.load_design(source, Scaling.fit(source, standardize=True), rows, CPU, room)
    x = source.take(ROWS)
    return design, pad((x - x.mean(0)) / x.std(0, correction=0), (0, 1), value=1)[rows]


@pytest.mark.parametrize("with_kinds", [False, True])
def test_a_sweep_is_two_products_and_the_same_whatever_is_kept(with_kinds):
    rows, w, factors = np.r_[ROWS[:40:-1], 7, 7], randn(5, 9), randn(5, 261)
    found = []
    for room in 10**9, 5000, 0:
        design, x = load(word_vectors(with_kinds=with_kinds), rows, room)
        assert isinstance(design, designs.RepeatedDesign) == with_kinds
        found.append(design.sweep(w, lambda scores, block: scores.tanh() * factors.T[block]))
        assert torch.equal(found[0], found[-1])
    torch.testing.assert_close(found[0], ((w @ x.T).tanh() * factors) @ x)


def group(design, labels, repeats=None):
    return Group.of(design, Targets(labels, repeats), torch.eye(3, dtype=torch.float64))


def one_vs_rest(classes, up=None, down=None):
    own = torch.arange(3)[:, None] == classes
    return OneVsRest(1 - 2 * own.double(), None if up is None else torch.where(own, up, down))


def evaluate(loss, w):
    """Evaluate on all rows, as two groups."""
    source = word_vectors(with_kinds=False)
    groups = [group(load(source, rows)[0], LABELS[rows]) for rows in (ROWS[:90], ROWS[90:])]
    return Problem(loss, groups, np.ones((2, len(w)), dtype=bool)).evaluate(w)


def test_three_folds_share_three_groups():
    folds = [ROWS[n != ROWS % 3] for n in range(3)]
    groups, members = group_rows(folds, 310)
    assert [len(rows) for rows in groups] == [100] * 3
    for rows, has in zip(folds, members.T, strict=True):
        assert sorted(np.array(groups)[has].ravel()) == list(rows)


def assert_same_as_autograd(loss, w, plain):
    value, gradient, *_ = evaluate(loss, w).parts()
    expected = plain(w.requires_grad_())
    torch.testing.assert_close(value[:, 0], expected)
    torch.testing.assert_close(gradient, *torch.autograd.grad(expected.sum(), w), atol=1e-6, rtol=0)


@pytest.mark.parametrize("size", [0.1, 30])
def test_the_binary_loss(size):
    _, x = load(word_vectors(with_kinds=False))
    up, down = randn(2, 3, 1).exp()
    positive = torch.arange(3)[:, None] == LABELS

    def plain(w):
        losses = binary_cross_entropy_with_logits(w @ x.T, positive.double(), reduction="none")
        return (losses * torch.where(positive, up, down)).sum(1)

    assert_same_as_autograd(one_vs_rest(torch.arange(3), up.T, down.T), size * randn(3, 9), plain)


@pytest.mark.parametrize("size", [0.1, 30])
def test_the_softmax_loss(size):
    _, x = load(word_vectors(with_kinds=False))
    weights = randn(2, 3).exp()

    def plain(w):
        chains = zip(w.view(2, 3, 9), weights, strict=True)
        return torch.stack(
            [cross_entropy(x @ v.T, LABELS, by, reduction="sum") for v, by in chains]
        )

    loss = Softmax(torch.arange(3).expand(2, 3), torch.arange(3), weights.T)
    assert_same_as_autograd(loss, size * randn(2, 27), plain)


@pytest.mark.parametrize("name", PENALTIES)
def test_no_point_is_lower_than_the_gap_allows(name):
    ones = torch.ones((200, 1), dtype=torch.float64)
    loss, penalty = one_vs_rest(ones.T), PENALTIES[name]
    w, strength = randn(200, 9) * torch.logspace(-3, 0, 200)[:, None], 20 * ones
    at = evaluate(loss, w)
    objectives = at.value + strength * penalty.value(w)
    floors = objectives - penalty.gap(w, at.value, tangent(at), strength)
    assert 0.3 * objectives.min() < floors.max() <= objectives.min()


def test_a_hessian_from_every_row_is_exact():
    _, (_, source) = word_vectors(with_kinds=False).split()
    (design, x), w, positive = load(source), randn(1, 5), (LABELS == 1).double()
    loss, repeats = one_vs_rest(*torch.tensor([1, 3, 0.5]).double()), randn(300, 1).exp()
    found = Problem(loss, [group(design, LABELS, repeats)], np.ones((1, 1), dtype=bool)).hessians(
        w, 10**6
    )

    def plain(v):
        weights = (0.5 + 2.5 * positive) * repeats[:, 0]
        return binary_cross_entropy_with_logits(x @ v, positive, weights, reduction="sum")

    torch.testing.assert_close(found[0, 0], torch.autograd.functional.hessian(plain, w[0]))


def test_softmax_hessians_are_the_diagonal_blocks_of_the_whole():
    _, (_, source) = word_vectors(with_kinds=False).split()
    (design, x), w, weights = load(source), randn(2, 15), randn(2, 3).exp()
    loss = Softmax(torch.arange(3).expand(2, 3), torch.arange(3), weights.T)
    found = Problem(loss, [group(design, LABELS)], np.ones((1, 2), dtype=bool)).hessians(w, 10**9)

    def plain(v):
        return cross_entropy(x @ v.T, LABELS, weights[1], reduction="sum")

    whole = torch.autograd.functional.hessian(plain, w[1].view(3, 5))
    torch.testing.assert_close(found[1], torch.stack([whole[k, :, k] for k in range(3)]))


@pytest.mark.parametrize("intercept_ridge", [0.0, 2.0])
def test_the_preconditioner_inverts_its_model_of_the_hessian(intercept_ridge):
    source = word_vectors(with_kinds=False)
    scaling = Scaling.fit(source, standardize=False)
    runs = [Moments.of(ScaledRows(run, scaling, ROWS, CPU)) for _, run in source.split()]
    centre, v = randn(1, 1, 8), randn(1, 9)
    numbers = torch.tensor([5, 0.3, 5 / (5 + intercept_ridge)], dtype=torch.float64).view(3, 1, 1)
    inverse = InverseHessian(Preconditioner.of(runs, PENALTIES["l2"]), centre, *numbers)

    covariances = [run.T.cov(correction=0) for run in source.take(ROWS).split(4, dim=1)]
    u = pad(centre[0], (0, 1), value=1)
    hessian = 5 * (pad(torch.block_diag(*covariances), (0, 1, 0, 1)) + u.T @ u)
    hessian += torch.tensor([0.3] * 8 + [intercept_ridge], dtype=torch.float64).diag()
    torch.testing.assert_close(inverse.solve(v), v @ hessian.inverse())
    torch.testing.assert_close(inverse.squared_norm(v), v @ hessian.inverse() @ v.T)


def test_a_sample_of_the_rows_stands_for_all_of_them():
    x, curvatures = randn(20_000, 4), (3 * randn(1, 20_000)).exp()
    found, design = torch.zeros(5, 5).double(), pad(x, (0, 1), value=1)
    hessians.add_sample([found], x, curvatures, 1000)
    ratios = torch.linalg.eigvals(torch.linalg.solve(curvatures * design.T @ design, found)).real
    assert 0 < (ratios - 1).abs().max() < 0.1


def test_repeated_proximal_steps_reach_the_lasso():
    x, y, w, own = randn(60, 8), randn(60), randn(1, 8), hessians.Hessians(randn(1, 8))
    own.renew((x.T @ x)[None, None], torch.zeros_like(w), torch.full_like(w[0], 0.1))
    for _ in range(20):
        w = own.lasso(w, (w @ x.T - y) @ x, torch.full_like(w, 6.0), 0)
    expected = Lasso(6 / 60, fit_intercept=False, tol=1e-12).fit(x.numpy(), y.numpy()).coef_
    assert 0 < np.count_nonzero(expected) < 8
    np.testing.assert_array_equal(w[0] == 0, expected == 0)
    np.testing.assert_allclose(w[0], expected, atol=1e-8)


def test_the_history_is_the_bfgs_update_of_its_latest_steps():
    dim, root = 12, randn(12, 12)
    history, pairs = StepMemory(randn(1, dim), 10), []
    for number in range(14):
        step = randn(1, dim) * (number != 8)  # an empty step must have no say
        history.remember(step, secant := step @ root @ root.T)
        pairs.append((step, secant))
    inverse = identity = torch.eye(dim, dtype=torch.float64)
    for s, y in pairs[-10:]:
        if s.any():
            turn = identity - s.T @ y / (s @ y.T)
            inverse = turn @ inverse @ turn.T + s.T @ s / (s @ y.T)
    slope = randn(1, dim)
    torch.testing.assert_close(history.newton_step(slope, torch.clone), slope @ inverse)


@pytest.mark.parametrize("softmax", [False, True])
@pytest.mark.parametrize("with_kinds", [False, True])
def test_every_tensor_is_made_on_the_chosen_device(with_kinds, softmax):
    """A tensor made without naming its device lands on ``meta``, and fails as it would on a GPU."""
    source = word_vectors(with_kinds=with_kinds)
    solver = batched_solver(source, LABELS.numpy(), "l1", softmax=softmax)
    series, tracker = Series("l1", (0.5, 1, 2), (None,)), Tracker(Mock(total=0))
    with torch.device("meta"):
        fits = solver.fit([ROWS[:200], ROWS[100:]], series, np.zeros((2, 1, 3, 9)), tracker)
    assert all(fit.converged.all() for fit in fits)
