"""The limited memory of L-BFGS: recent steps, as a correction to the preconditioner.

This is the compact form of Byrd, Nocedal and Schnabel (1994), which takes a few batched products
where the two-loop recursion would take a hundred small operations.
"""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn.functional import threshold

from probekit.probes.solver.snapshot import SearchState
from probekit.runtime.products import dot


def steps_kept(rows: int, *, rough: bool = False) -> int:
    """A longer history saves passes, so keep one that costs under a tenth of a pass."""
    return 6 if rough else min(24, max(10, rows // 600))


class StepMemory:
    """A ring of steps s and secants y for each chain. An empty place is all zeros."""

    def __init__(self, like: Tensor, size: int) -> None:
        chains, dim = like.shape
        self._steps = like.new_zeros((chains, size, dim))
        self._secants = torch.zeros_like(self._steps)
        self._curvatures = like.new_zeros((chains, 1, size))
        # The inverse of the triangle that holds s[i] @ y[j] wherever j is no older than i.
        self._inverse = like.new_zeros((chains, size, size))
        self._oldest = 0

    def newton_step(self, slope: Tensor, initial: Callable[[Tensor], Tensor]) -> Tensor:
        """Apply the inverse Hessian ``initial``, corrected by the remembered steps."""
        alpha = slope[:, None] @ self._steps.mT @ self._inverse.mT
        v = initial(slope - (alpha @ self._secants)[:, 0])
        beta = (self._curvatures * alpha - v[:, None] @ self._secants.mT) @ self._inverse
        return v + (beta @ self._steps)[:, 0]

    def remember(self, step: Tensor, secant: Tensor) -> Tensor:
        """Replace the oldest step, and return the new one's curvature. With none, it has no say."""
        curvature = dot(step, secant)
        rho = threshold(curvature, 1e-20, torch.inf).reciprocal_()
        place = self._oldest
        self._oldest = (self._oldest + 1) % self._steps.shape[1]
        self._steps[:, place], self._secants[:, place] = step, secant
        self._curvatures[:, :, place] = curvature
        self._inverse[:, place] = self._inverse[:, :, place] = 0
        self._inverse[:, :, place] = (
            -rho * (secant[:, None] @ self._steps.mT @ self._inverse.mT)[:, 0]
        )
        self._inverse[:, place, place] = rho[:, 0]
        return curvature

    def state(self) -> SearchState:
        return {
            "steps": self._steps,
            "secants": self._secants,
            "curvatures": self._curvatures,
            "inverse": self._inverse,
            "oldest": self._oldest,
        }

    def restore(self, state: SearchState) -> None:
        self._steps = state["steps"]
        self._secants = state["secants"]
        self._curvatures = state["curvatures"]
        self._inverse = state["inverse"]
        self._oldest = int(state["oldest"])

    def keep(self, chains: Tensor) -> None:
        self._steps = self._steps[chains]
        self._secants = self._secants[chains]
        self._curvatures = self._curvatures[chains]
        self._inverse = self._inverse[chains]
