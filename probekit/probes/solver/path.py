"""Following each chain along its values of C.

A chain moves on to its next C as soon as it is solved, without waiting for the others. It takes
its L-BFGS history along, and its first step there is a guess at the new solution.
"""

import time
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from probekit.probes.solver import snapshot
from probekit.probes.solver.owlqn import Search
from probekit.probes.solver.penalties import Penalty
from probekit.probes.solver.preconditioner import Preconditioner
from probekit.probes.solver.problem import Problem
from probekit.probes.solver.stopping import Mask, Stopping
from probekit.probes.tracker import Tracker

SAVE_EVERY = 30.0  # seconds
_GROWTH = 0.3  # how fast the weights of a nearly separable class grow with log C
_LONGEST_REACH = 10  # how far a line is extended, in lengths of itself


@torch.inference_mode()
def minimise(
    problem: Problem,
    penalty: Penalty,
    preconditioner: Preconditioner,
    start: Tensor,
    Cs: Sequence[float],
    tracker: Tracker,
) -> tuple[Tensor, Mask]:
    """Return the solutions (chains, len(Cs), dim), and which of them converged."""
    solutions, solved = _Paths(problem, penalty, preconditioner, start, Cs).follow(tracker)
    if solved.all() or start.dtype == torch.float64 or start.is_mps:
        return solutions, solved
    # With large weights, rounding in the scores can hide a real gain. So go on in float64, with
    # half as many chains at a time, which then take the same memory.
    preconditioner = preconditioner.double()
    most = max(1, len(start) // 2)
    for stage, C in enumerate(Cs):
        unsolved = np.flatnonzero(~solved[:, stage])
        for rest in (unsolved[first : first + most] for first in range(0, len(unsolved), most)):
            places = torch.as_tensor(rest, device=start.device), stage
            again = problem.select(rest), penalty, preconditioner
            paths = _Paths(*again, solutions[places].double(), [C])
            tracker.extend(len(rest) * paths.outputs)
            finer, done = paths.follow(tracker.within(stage, rest, "float64"))
            solutions[places], solved[rest, stage] = finer[:, 0].float(), done[:, 0]
            del paths
    return solutions, solved


class _Paths:
    def __init__(
        self,
        problem: Problem,
        penalty: Penalty,
        preconditioner: Preconditioner,
        start: Tensor,
        Cs: Sequence[float],
    ) -> None:
        self._penalty = penalty
        self._Cs = np.array(Cs)
        self._search = Search(problem, penalty, preconditioner, start)
        self._stopping = Stopping(problem, penalty, len(start), self._search.rounding)
        self._solutions = start.new_zeros((len(start), len(Cs), start.shape[1]))
        self._converged = np.zeros((len(start), len(Cs)), dtype=bool)
        self._chains = np.arange(len(start))  # the unfinished ones
        self._stages = np.zeros_like(self._chains)  # and the C that each is at
        self.outputs = self._search.at.mass.shape[1]
        self._finished = 0

    def follow(self, tracker: Tracker) -> tuple[Tensor, Mask]:
        search = self._search
        if saved := tracker.load():
            self._restore(snapshot.from_arrays(saved, search.w.device))
            tracker.skip(self._finished * self.outputs)
        del saved  # which is as large as the search itself
        due = time.monotonic() + SAVE_EVERY
        while len(self._chains):
            tracker.advance(self._iterate() * self.outputs)
            if time.monotonic() >= due and len(self._chains):
                tracker.save(snapshot.to_arrays(self._state()))
                due = time.monotonic() + SAVE_EVERY
        return self._solutions, self._converged

    def _state(self) -> snapshot.SearchState:
        return {
            "solutions": self._solutions,
            "converged": self._converged,
            "chains": self._chains,
            "stages": self._stages,
            "finished": self._finished,
            "search": self._search.state(),
            "stopping": self._stopping.state(),
        }

    def _restore(self, state: snapshot.SearchState) -> None:
        self._solutions = state["solutions"]
        self._converged = state["converged"]
        self._chains = state["chains"]
        self._stages = state["stages"]
        self._finished = int(state["finished"])
        self._search.restore(state["search"])
        self._search.problem = self._search.problem.select(self._chains)
        self._stopping.restore(state["stopping"])

    def _iterate(self) -> int:
        """Make at most one pass over the rows, and return how many models were finished."""
        search = self._search
        trial, outlook = search.aim(1 / self._Cs[self._stages])
        solved, over = self._stopping.judge(outlook)
        finished = np.flatnonzero(over)
        for row in finished.tolist():
            place = self._chains[row], self._stages[row]
            self._solutions[place], self._converged[place] = search.w[row], solved[row]
            if self._stages[row] + 1 < len(self._Cs):
                trial[row] = self._guess(row)
        self._finished += len(finished)
        self._stages += over
        left = self._stages < len(self._Cs)
        if not left.all():
            search.keep(left)
            self._stopping.keep(left)
            self._chains = self._chains[left]
            self._stages = self._stages[left]
            over = over[left]
            trial = trial[torch.from_numpy(left)]
        if left.any():
            search.step(trial, 1 / self._Cs[self._stages], guessed=over)
        return len(finished)

    def _guess(self, row: int) -> Tensor:
        """Extend the line through a chain's last two solutions. Failing that, scale it up."""
        w = self._search.w[row]
        at = self._search.at
        stage = self._stages[row]
        steps = np.diff(np.log(self._Cs)).tolist()
        if stage and steps[stage] < _LONGEST_REACH * steps[stage - 1]:
            before = self._solutions[self._chains[row], stage - 1]
            guess = w.add(w - before, alpha=steps[stage] / steps[stage - 1])
            return self._penalty.confine(guess, w.sign())
        separable = min(1.0, max(0.0, -float(w @ at.gradient[row] / at.value[row])))
        return w.mul(1 + _GROWTH * separable * steps[stage])
