"""When a model is solved, and when it is given up."""

import numpy as np
from numpy.typing import NDArray

from probekit.probes.solver.owlqn import ByChain, Outlook
from probekit.probes.solver.penalties import Penalty
from probekit.probes.solver.problem import Problem
from probekit.probes.solver.snapshot import SearchState

MAX_ITERATIONS = 3000
TOLERANCE = 1e-5  # relative to the objective, like the next
PROVEN_FOR_L2 = 1e-4
ROUGH = 3e-2  # the usual slack: a fit's score holds still long before its objective does
_USUAL_LOSS = 3e-3  # nats for each row. A class with far less has little say in a fold's score.
_SHORTEST_WINDOW = 3
_ROUGH_WINDOW = 1
_LONG_RUN = 100
_PATIENCE = 20

Mask = NDArray[np.bool_]


class Stopping:
    """A model is solved once its duality gap is within the tolerance, or once it has settled.

    It has settled when neither its recent past nor its quadratic model offers a gain above the
    tolerance. Under L2 that counts only with a gap of at most ``PROVEN_FOR_L2``. The gap under L1
    falls like the square root of the true distance, and is seldom small in time.

    A rough fit needs no gap, and settles within its slack.
    """

    def __init__(self, problem: Problem, penalty: Penalty, chains: int, rounding: float) -> None:
        self._usual_loss = _USUAL_LOSS * problem.rows
        self._proven = PROVEN_FOR_L2 if penalty.smooth else np.inf
        self._rounding = rounding
        self._objectives = np.zeros((chains, 0))  # a column for each iteration
        self._age = np.full(chains, -1)  # the steps taken at the present C

    def judge(self, outlook: Outlook, slack: ByChain) -> tuple[Mask, Mask]:
        """Return which chains are solved, and which are over, solved or not. Those start anew.

        A chain is rough if it has any ``slack``.
        """
        objective = outlook.objective
        rough = slack > 0
        self._objectives = np.column_stack([self._objectives, objective])
        age = self._age + 1
        # The window grows with the run, so that slow progress is not taken for none.
        shortest = np.where(rough, _ROUGH_WINDOW, _SHORTEST_WINDOW)
        shortest = np.maximum(shortest, self._objectives.shape[1] // 32)
        window = np.maximum(age // np.where(age < _LONG_RUN, 4, 2), shortest)
        in_sight = np.maximum(self._gain(window, age), outlook.promised)
        settled = in_sight <= TOLERANCE * objective
        tight = outlook.gap <= np.where(settled, self._proven, TOLERANCE) * objective
        solved = np.where(rough, in_sight <= slack * (objective + self._usual_loss), tight)
        stalled = self._gain(np.maximum(window, _PATIENCE), age) <= self._rounding * objective
        over = solved | stalled | (age >= MAX_ITERATIONS)
        self._age = np.where(over, -1, age)
        return solved, over

    def state(self) -> SearchState:
        return {
            "objectives": self._objectives,
            "age": self._age,
        }

    def restore(self, state: SearchState) -> None:
        self._objectives = state["objectives"]
        self._age = state["age"]

    def keep(self, chains: Mask) -> None:
        self._objectives = self._objectives[chains]
        self._age = self._age[chains]

    def _gain(self, window: NDArray[np.intp], age: NDArray[np.intp]) -> NDArray[np.float64]:
        """Return how far the objective fell in the window; infinity if it is not yet that old."""
        then = self._objectives[np.arange(len(age)), -1 - np.minimum(window, age)]
        return np.where(age >= window, then - self._objectives[:, -1], np.inf)
