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
from probekit.probes.solver.stopping import ROUGH, Mask, Stopping
from probekit.probes.tracker import Tracker

SAVE_EVERY = 30.0  # seconds
_GROWTH = 0.3  # how fast the weights of a nearly separable class grow with log C
_LONGEST_REACH = 10  # how far a line is extended, in lengths of itself
_EASY = 100  # C times the rows times a feature's variance, at which a cold start is quick
_EASY_FOR_SOFTMAX = 10
_LONGEST_LEAD_IN = 8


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
    lead_in = _lead_in(problem, penalty, preconditioner, Cs[0]) if problem.is_cold(start) else []
    paths = _Paths(problem, penalty, preconditioner, start, Cs, lead_in)
    solutions, solved = paths.follow(tracker)
    del paths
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


def _lead_in(
    problem: Problem, penalty: Penalty, preconditioner: Preconditioner, C: float
) -> list[float]:
    """Return the smaller values, a factor of ten apart, by which a cold start should come to C.

    Under a weak penalty, the first steps fit the rows with weights that are far too large, and it
    takes a hundred passes to shrink them again. A value on the way takes only a few.
    """
    if not penalty.smooth:
        return []
    weakness = C * problem.rows * float(preconditioner.eigenvalues.mean())
    easy = _EASY_FOR_SOFTMAX if problem.outputs > 1 else _EASY
    return [
        C / 10**power for power in range(_LONGEST_LEAD_IN, 0, -1) if weakness > easy * 10**power
    ]


class _Paths:
    def __init__(
        self,
        problem: Problem,
        penalty: Penalty,
        preconditioner: Preconditioner,
        start: Tensor,
        Cs: Sequence[float],
        lead_in: Sequence[float] = (),
    ) -> None:
        """The values of the ``lead_in`` come first. They are solved roughly, and not returned."""
        self._penalty = penalty
        self._Cs = np.array([*lead_in, *Cs])
        self._first = len(lead_in)
        self._search = Search(problem, penalty, preconditioner, start)
        self._stopping = Stopping(problem, penalty, len(start), self._search.rounding)
        self._solutions = start.new_zeros((len(start), len(self._Cs), start.shape[1]))
        self._converged = np.zeros((len(start), len(self._Cs)), dtype=bool)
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
        return self._solutions[:, self._first :], self._converged[:, self._first :]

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
        leading_in = self._stages < self._first
        slack = np.where(leading_in, ROUGH, search.problem.slack)
        solved, over = self._stopping.judge(outlook, slack)
        for row in np.flatnonzero(over).tolist():
            place = self._chains[row], self._stages[row]
            # A rough fit needs no proof, so it takes its last step without a pass to check it.
            w = trial[row] if slack[row] and solved[row] else search.w[row]
            self._solutions[place], self._converged[place] = w, solved[row]
            if self._stages[row] + 1 < len(self._Cs):
                trial[row] = self._guess(row, w)
        finished = int(np.sum(over & ~leading_in))
        self._finished += finished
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
        return finished

    def _guess(self, row: int, w: Tensor) -> Tensor:
        """Extend the line through a chain's last two solutions. Failing that, scale it up."""
        at = self._search.at
        stage = self._stages[row]
        steps = np.diff(np.log(self._Cs)).tolist()
        if stage and steps[stage] < _LONGEST_REACH * steps[stage - 1]:
            before = self._solutions[self._chains[row], stage - 1]
            guess = w.add(w - before, alpha=steps[stage] / steps[stage - 1])
            return self._penalty.confine(guess, w.sign())
        separable = min(1.0, max(0.0, -float(w @ at.gradient[row] / at.value[row])))
        return w.mul(1 + _GROWTH * separable * steps[stage])
