"""Orthant-wise L-BFGS (Andrew and Gao 2007), on a batch of chains in lockstep.

Each step evaluates every chain once, in one pass over the rows. There is no inner line search to
hold the batch up: a chain whose step fails stays put, and tries a shorter one in the next pass.
Once the chains have their own Hessians, those precondition L2, and give L1 proximal Newton steps.

What has one number for each chain is kept in NumPy, whose small operations cost far less.
"""

from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from probekit.probes.solver.hessians import (
    FEW_ROWS_PER_DIM,
    NARROW_EVERY,
    NEAR_EVERY,
    ROWS_PER_DIM,
    Hessians,
    narrow_width,
    passes_between,
    passes_if_collinear,
    pays_when_near,
    softmax_cost,
)
from probekit.probes.solver.history import StepMemory, steps_kept
from probekit.probes.solver.penalties import Penalty
from probekit.probes.solver.preconditioner import InverseHessian, Preconditioner
from probekit.probes.solver.problem import Evaluation, Problem
from probekit.probes.solver.snapshot import SearchState
from probekit.probes.solver.tangent import levelled, tangent
from probekit.runtime.products import dot

_FIRST_WHEN_NEAR = 2  # the pass that gets Hessians; the first mends the scale of the start
_SOFTMAX_GAIN = 60  # passes, which Hessians save a softmax that starts near its solution
_WARM_UP = 24  # passes, in which a sparse chain finds most of its columns

ByChain = NDArray[np.float64]  # a number for each chain


class Outlook(NamedTuple):
    objective: ByChain
    promised: ByChain  # the gain that the quadratic model expects
    gap: ByChain


class Search:
    """``aim`` proposes the next points, and ``step`` moves to those that prove to be lower."""

    def __init__(
        self, problem: Problem, penalty: Penalty, preconditioner: Preconditioner, start: Tensor
    ) -> None:
        self.problem = problem
        self._penalty = penalty
        self._preconditioner = preconditioner
        self.at = problem.evaluate(start)
        # Softmax ignores what all classes have in common, so under L2 that part is zero.
        self._centred = penalty.smooth and self.at.mass.shape[1] > 1
        self.w = self._centre(start)
        self.rounding = 2 * torch.finfo(start.dtype).eps  # the relative noise in an objective
        self._penalised = problem.penalised(start)
        self._centres = problem.centres().to(start.dtype)
        self._size = self._penalty_at(self.w)
        self._length, self._scale = np.ones((2, len(start)))
        self._straight = np.zeros(len(start), dtype=bool)
        self.history = StepMemory(start, steps_kept(problem.rows, rough=problem.rough))
        self.hessians = Hessians(start)
        self._passes = 0
        self._near = not problem.rough and not problem.is_cold(start)

    def aim(self, strength: ByChain) -> tuple[Tensor, Outlook]:
        w = self.w
        at = self.at
        penalty = self._penalty
        pull = self._column(strength)
        pulls = pull * self._penalised
        self._slope = slope = penalty.slope(w, at.gradient, pulls)
        orthant = penalty.orthant(w, slope)
        self._free = orthant.abs()
        self._renew_hessians(pulls)
        self._inverse = None if self.hessians else self._shared_inverse(pull)
        length = self._column(self._length)
        if self._proximal:
            proposal = self.hessians.lasso(w, at.gradient * length, pulls * length, self._passes)
            newton = (w - proposal) / length
        else:
            newton = self.history.newton_step(slope, self._initial_inverse)
            proposal = penalty.confine(w.addcmul(length, newton, value=-1), orthant)
        promised = dot(newton, slope).abs_()
        promised.masked_fill_(self.hessians.overlooks(slope), torch.inf)
        objective = _numbers(at.value) + strength * self._size
        promise = np.where(self._straight, np.inf, _numbers(promised))
        return proposal, Outlook(objective, promise, self._gap(pull))

    def step(self, trial: Tensor, strength: ByChain, *, guessed: NDArray[np.bool_]) -> None:
        """Try the points. Those that are ``guessed`` did not come from ``aim``."""
        there = self.problem.evaluate(trial)
        step = trial - self.w
        if not self._proximal:
            self._learn(step, there.gradient - self.at.gradient, strength, guessed)

        size = self._penalty_at(trial)
        objective = _numbers(self.at.value) + strength * self._size
        rise = _numbers(there.value) + strength * size - objective
        descent = np.minimum(_numbers(dot(self._slope, step)), 0) * ~guessed
        taken = rise <= self.rounding * objective + 1e-4 * descent
        # After a failure, go to the lowest point of the parabola through what is now known.
        with np.errstate(all="ignore"):
            shorter = np.fmin(np.fmax(descent / (2 * (descent - rise)), 0.1), 0.5)
        length = np.minimum(self._length * np.where(taken, 2, shorter), 1)
        self._length = np.where(guessed, 1, length)
        self._size = np.where(taken, size, self._size)

        if not taken.all():
            failed = self._positions(~taken)
            for new, old in zip((trial, *there.parts()), (self.w, *self.at.parts()), strict=True):
                new[failed] = old[failed]
        self.w = trial
        self.at = there

    def keep(self, chains: NDArray[np.bool_]) -> None:
        kept = self._positions(chains)
        self.problem = self.problem.select(np.flatnonzero(chains))
        self.history.keep(kept)
        self.hessians.keep(kept)
        self.w = self.w[kept]
        self.at = Evaluation(*(part[kept] for part in self.at.parts()))
        self._slope = self._slope[kept]
        self._free = self._free[kept]
        self._centres = self._centres[kept]
        if self._inverse:
            self._inverse.keep(kept)
        self._size = self._size[chains]
        self._length = self._length[chains]
        self._scale = self._scale[chains]
        self._straight = self._straight[chains]

    def state(self) -> SearchState:
        """Return all that the next ``aim`` and ``step`` depend on, but for the problem."""
        return {
            "w": self.w,
            "centres": self._centres,
            "at": {str(place): part for place, part in enumerate(self.at.parts())},
            "size": self._size,
            "length": self._length,
            "scale": self._scale,
            "straight": self._straight,
            "passes": self._passes,
            "history": self.history.state(),
            "hessians": self.hessians.state(),
        }

    def restore(self, state: SearchState) -> None:
        self.w = state["w"]
        self._centres = state["centres"]
        self.at = Evaluation(*state["at"].values())
        self._size = state["size"]
        self._length = state["length"]
        self._scale = state["scale"]
        self._straight = state["straight"]
        self._passes = int(state["passes"])
        self.history.restore(state["history"])
        self.hessians.restore(state["hessians"])

    @property
    def _proximal(self) -> bool:
        return bool(self.hessians) and not self._penalty.smooth

    def _penalty_at(self, w: Tensor) -> ByChain:
        return _numbers(self._penalty.value(w * self._penalised))

    def _gap(self, pull: Tensor) -> ByChain:
        if self.problem.rough:
            return np.full(len(pull), np.inf)
        at = self.at
        plane = levelled(at, self.problem.radius) if self.problem.free_intercept else tangent(at)
        return _numbers(self._penalty.gap(self.w * self._penalised, at.value, plane, pull))

    def _shared_inverse(self, pull: Tensor) -> InverseHessian:
        mass = self.at.mass
        centres = self._centres
        if not self._penalty.smooth:
            free = self._free.view(*mass.shape, -1)
            centres = centres * free[:, :, :-1]
            give = free[:, :, -1]
        else:
            give = torch.ones_like(mass) if self.problem.free_intercept else mass / (mass + pull)
        ridge = self._penalty.ridge(self.w, mass, pull)
        return InverseHessian(self._preconditioner, centres, mass, ridge, give)

    def _renew_hessians(self, pulls: Tensor) -> None:
        self._passes += 1
        if not self.problem.has_hessians:
            return
        if self.problem.outputs > 1:
            self._renew_for_softmax(pulls)
            return
        tall = passes_between(self.problem.rows, self.problem.dim)
        if self._penalty.smooth:
            self._renew_for_l2(pulls, tall)
            return
        every = tall or passes_if_collinear(self._preconditioner.varying, len(self.w))
        if self._passes % (every or NARROW_EVERY) == 0:
            self._renew_for_l1(whole=bool(every))

    def _renew_for_l2(self, pulls: Tensor, tall: int | None) -> None:
        if self._near and pays_when_near(self.problem.distinct_rows, self.problem.dim):
            due = self._passes % (tall or NEAR_EVERY) == _FIRST_WHEN_NEAR
        else:
            due = bool(tall and self._passes % tall == 0)
        if due:
            self._renew_smooth(pulls, ROWS_PER_DIM if tall else FEW_ROWS_PER_DIM)

    def _renew_for_softmax(self, pulls: Tensor) -> None:
        problem = self.problem
        cost = softmax_cost(problem.distinct_rows, problem.dim, self.at.mass.numel())
        if cost is None or not self._penalty.smooth:
            return
        first = _FIRST_WHEN_NEAR if self._near and cost <= _SOFTMAX_GAIN else 0
        if self._passes % (2 * NEAR_EVERY + cost) == first:
            self._renew_smooth(pulls, FEW_ROWS_PER_DIM)

    def _renew_smooth(self, pulls: Tensor, rows_per_dim: int) -> None:
        self._forget()
        hessians = self.problem.hessians(self.w, rows_per_dim)
        # The small share of the diagonal keeps rounding from making a Hessian indefinite.
        self.hessians.renew(hessians, pulls, torch.full_like(pulls[0], 1e-5))

    def _renew_for_l1(self, *, whole: bool) -> None:
        columns = None if whole else self._columns_that_matter()
        if whole or columns is not None or self.hessians:
            self._forget()
        if whole or columns is not None:
            # The sample may miss a rare feature, whose ridge must not be zero.
            varying = self._preconditioner.varying
            floor = 1e-3 * self.at.mass * self._preconditioner.squares * varying
            hessians = self.problem.hessians(self.w, ROWS_PER_DIM, columns)
            self.hessians.renew(hessians, floor, 0.1 * varying, columns)

    def _columns_that_matter(self) -> Tensor | None:
        """Take the weights that are not zero, and then the zeros that are nearest to moving."""
        (chains, dim), nonzero = self.w.shape, self.w != 0
        width = narrow_width(self.problem.rows, dim, chains, int(nonzero.sum(1).max()))
        if not width or self._passes < _WARM_UP:
            return None
        return self.at.gradient.abs().masked_fill_(nonzero, torch.inf).topk(width).indices

    def _forget(self) -> None:
        self.history = StepMemory(self.w, steps_kept(self.problem.rows, rough=self.problem.rough))
        self.hessians = Hessians(self.w)
        self._scale[:], self._straight[:] = 1, False

    def _learn(
        self, step: Tensor, change: Tensor, strength: ByChain, guessed: NDArray[np.bool_]
    ) -> None:
        """The loss is convex, so a failed step tells its curvature as well as any other."""
        secant = self._penalty.secant(step, change, self._column(strength) * self._penalised)
        curvature = _numbers(self.history.remember(step, secant))
        if self._inverse:
            expected = _numbers(self._inverse.squared_norm(secant))
        else:
            expected = _numbers(dot(secant, self.hessians.solve(secant)))
        usable = (curvature > 0) & (expected > 0) & np.isfinite(expected) & ~guessed
        # The usual scale of L-BFGS, averaged with the last one so that it does not jump about.
        self._scale[usable] = np.sqrt(self._scale[usable] * curvature[usable] / expected[usable])
        # Far out, the loss is a straight line, which gives no scale. Then the steps must grow.
        self._straight = (curvature <= 0) & ~guessed
        self._scale[self._straight] = np.minimum(4 * self._scale[self._straight], 1e12)

    def _initial_inverse(self, v: Tensor) -> Tensor:
        """Apply the preconditioner, within the coordinates that may move."""
        solved = (self._inverse or self.hessians).solve(self._centre(v * self._free))
        return self._centre(solved.mul_(self._free * self._column(self._scale)))

    def _centre(self, v: Tensor) -> Tensor:
        if not self._centred:
            return v
        by_output = v.view(*self.at.mass.shape, -1)
        return (by_output - by_output.mean(1, keepdim=True)).view_as(v)

    def _column(self, numbers: ByChain) -> Tensor:
        return torch.as_tensor(numbers[:, None], dtype=self.w.dtype, device=self.w.device)

    def _positions(self, mask: NDArray[np.bool_]) -> Tensor:
        return torch.as_tensor(np.flatnonzero(mask), device=self.w.device)


def _numbers(column: Tensor) -> ByChain:
    return column.numpy(force=True)[:, 0].astype(np.float64)
