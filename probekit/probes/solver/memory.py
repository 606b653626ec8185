"""The limited memory of L-BFGS: recent steps, as a correction to the preconditioner."""

from collections import deque

import torch
from torch import Tensor

from probekit.probes.solver.preconditioner import InverseHessian

_STEPS_KEPT = 10


def dot(a: Tensor, b: Tensor) -> Tensor:
    """Return the row-wise dot products, as a column."""
    return (a * b).sum(1, keepdim=True)


class Memory:
    """One inverse Hessian estimate per problem. Every tensor has one row per problem."""

    def __init__(self, initial: InverseHessian) -> None:
        self._pairs: deque[tuple[Tensor, Tensor, Tensor]] = deque(maxlen=_STEPS_KEPT)
        self.rebase(initial)

    def rebase(self, initial: InverseHessian) -> None:
        self._initial = initial
        self._scale = torch.ones_like(initial.gains[:, :1])

    def newton_step(self, slope: Tensor, free: Tensor) -> Tensor:
        """Apply the estimate to the slope, within the free coordinates (the two-loop recursion)."""
        v = slope.clone()
        alphas = []
        for s, y, rho in reversed(self._pairs):
            alphas.append(rho * dot(s, v))
            v.addcmul_(alphas[-1], y, value=-1)
        v = self._scale * self._initial(v * free) * free
        for (s, y, rho), alpha in zip(self._pairs, reversed(alphas), strict=True):
            v.addcmul_(alpha - rho * dot(y, v), s)
        return v * free

    def remember(self, step: Tensor, secant: Tensor, taken: Tensor) -> None:
        """Learn from a step. Where it was not taken, or shows no curvature, it has no weight."""
        curvature = dot(step, secant)
        usable = taken & (curvature > 1e-20)
        step, secant = torch.where(usable, step, 0.0), torch.where(usable, secant, 0.0)
        self._pairs.append((step, secant, torch.where(usable, 1 / curvature, 0.0)))
        scale = curvature / dot(secant, self._initial(secant))
        self._scale = torch.where(usable & scale.isfinite(), scale, self._scale)

    def keep(self, problems: Tensor) -> None:
        self._initial = self._initial.select(problems)
        self._scale = self._scale[problems]
        pairs = [(s[problems], y[problems], rho[problems]) for s, y, rho in self._pairs]
        self._pairs = deque(pairs, maxlen=_STEPS_KEPT)
