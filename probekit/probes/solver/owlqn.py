"""Orthant-wise L-BFGS (Andrew and Gao 2007), on a batch of problems in lockstep.

Each iteration evaluates every unfinished problem once, in two matrix products. There is no inner
line search to hold the batch up: a problem whose step fails stays put and tries a shorter one in
the next iteration.
"""

import torch
from torch import Tensor

from probekit.probes.solver.loss import LogLoss
from probekit.probes.solver.memory import Memory, dot
from probekit.probes.solver.penalties import Penalty
from probekit.probes.solver.preconditioner import Preconditioner

MAX_ITERATIONS = 3000
_TOLERANCE = 1e-5
_SHORTEST_WINDOW = 5
_LONG_RUN = 100
_SHORTEST_STEP = 1e-8
_REBASE_AT = frozenset({8, 24, 72, 216, 648, 1944})
_ROUNDING = 2e-7  # the relative noise in an objective computed from float32 terms


def minimise(
    loss: LogLoss, penalty: Penalty, start: Tensor, preconditioner: Preconditioner
) -> tuple[Tensor, Tensor]:
    """Return the minimisers of loss plus penalty (problems, dim), and which of them converged."""
    solutions, converged = _iterate(loss, penalty, start, preconditioner)
    if not converged.all() and start.dtype == torch.float32 and not start.is_mps:
        # With large weights, rounding in the margins can hide a real gain.
        rest = ~converged
        finer, done = _iterate(loss.select(rest), penalty, solutions[rest].double(), preconditioner)
        solutions[rest], converged[rest] = finer.float(), done
    return solutions, converged


def _iterate(
    loss: LogLoss, penalty: Penalty, start: Tensor, preconditioner: Preconditioner
) -> tuple[Tensor, Tensor]:
    solutions = start.clone()
    converged = torch.zeros(len(start), dtype=torch.bool, device=start.device)
    running = torch.arange(len(start), device=start.device)
    search = _Search(loss, penalty, start, preconditioner)
    for _ in range(MAX_ITERATIONS):
        solved = search.aim()
        solutions[running], converged[running] = search.w, solved
        done = solved | search.stalled()
        if done.all():
            break
        # Retiring copies the row weights, so it waits until a fifth of the batch can go.
        if 5 * int(done.sum()) >= len(done):
            search.keep(~done)
            running = running[~done]
        search.step()
    return solutions, converged


class _Search:
    """The state of the unfinished problems. Every tensor has one row for each."""

    def __init__(
        self, loss: LogLoss, penalty: Penalty, start: Tensor, preconditioner: Preconditioner
    ) -> None:
        self._loss, self._penalty, self._preconditioner = loss, penalty, preconditioner
        self.w = start
        self._objectives, self._gradient = self._evaluate(start)  # a column for each iteration
        self._memory = Memory(preconditioner.at(loss, start))
        self._length = torch.ones_like(start[:, :1])

    def aim(self) -> Tensor:
        """Choose the next direction, and return which problems have no need of it.

        A problem is solved when neither its recent past nor its quadratic model offers a relative
        gain above the tolerance. The past is the last quarter of the run, or half of a long run, so
        that slow progress is not taken for none.
        """
        iteration = self._objectives.shape[1] - 1
        if iteration in _REBASE_AT:
            self._memory.rebase(self._preconditioner.at(self._loss, self.w))
        self._slope = self._penalty.slope(self.w, self._gradient)
        free = self._penalty.free(self.w, self._slope)
        self._direction = -self._memory.newton_step(self._slope, free)

        solved = (self._slope == 0).all(1)
        window = max(_SHORTEST_WINDOW, iteration // (4 if iteration < _LONG_RUN else 2))
        if iteration >= window:
            now = self._objectives[:, -1]
            gained = self._objectives[:, -1 - window] - now
            promised = dot(self._direction, self._slope)[:, 0].abs()
            solved |= (gained <= _TOLERANCE * now) & (promised <= _TOLERANCE * now)
        return solved

    def stalled(self) -> Tensor:
        """Return which problems find no gain, however short the step."""
        return self._length[:, 0] < _SHORTEST_STEP

    def step(self) -> None:
        w, slope, objective = self.w, self._slope, self._objectives[:, -1:]
        trial = self._penalty.confine(w + self._length * self._direction, w, slope)
        trial_objective, trial_gradient = self._evaluate(trial)
        step = trial - w
        sufficient = 1e-4 * dot(slope, step).clamp_max(0)
        taken = trial_objective <= objective * (1 + _ROUNDING) + sufficient

        secant = self._penalty.secant(step, trial_gradient - self._gradient)
        self._memory.remember(step, secant, taken)
        self._length = torch.where(taken, (self._length * 2).clamp_max(1), self._length * 0.3)
        self.w = torch.where(taken, trial, w)
        self._gradient = torch.where(taken, trial_gradient, self._gradient)
        objective = torch.where(taken, trial_objective, objective)
        self._objectives = torch.cat([self._objectives, objective], dim=1)

    def keep(self, problems: Tensor) -> None:
        self._loss = self._loss.select(problems)
        self._memory.keep(problems)
        self.w, self._gradient = self.w[problems], self._gradient[problems]
        self._slope, self._direction = self._slope[problems], self._direction[problems]
        self._objectives, self._length = self._objectives[problems], self._length[problems]

    def _evaluate(self, w: Tensor) -> tuple[Tensor, Tensor]:
        self._preconditioner.count_evaluation(self._loss)
        loss, gradient = self._loss(w)
        return loss + self._penalty.value(w.to(loss.dtype)), gradient
