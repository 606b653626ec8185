"""The two penalties, each with what the quasi-Newton iteration has to know about it.

Every tensor here has one row per problem.
"""

from typing import Protocol

import torch
from torch import Tensor
from torch.nn.functional import softshrink


class Penalty(Protocol):
    rotation_invariant: bool

    def value(self, w: Tensor) -> Tensor:
        """Return the penalty at w, as a column."""

    def slope(self, w: Tensor, loss_gradient: Tensor) -> Tensor:
        """Return the smallest subgradient of loss plus penalty, which is zero at the optimum."""

    def free(self, w: Tensor, slope: Tensor) -> Tensor:
        """Return a mask of the coordinates that may move."""

    def confine(self, proposal: Tensor, w: Tensor, slope: Tensor) -> Tensor:
        """Keep a step from w inside the region where the objective is smooth."""

    def secant(self, step: Tensor, loss_gradient_change: Tensor) -> Tensor:
        """Return the change in the objective's gradient over a step."""

    def ridge(self, w: Tensor, mass: Tensor) -> Tensor:
        """Return what to add to the diagonal of a loss Hessian whose rows weigh ``mass`` in all."""


class L2:
    """Half the squared norm. With it, the iteration is plain L-BFGS."""

    rotation_invariant = True

    def value(self, w: Tensor) -> Tensor:
        return w.square().sum(1, keepdim=True) / 2

    def slope(self, w: Tensor, loss_gradient: Tensor) -> Tensor:
        return loss_gradient + w

    def free(self, w: Tensor, slope: Tensor) -> Tensor:
        return w.new_ones(())

    def confine(self, proposal: Tensor, w: Tensor, slope: Tensor) -> Tensor:
        return proposal

    def secant(self, step: Tensor, loss_gradient_change: Tensor) -> Tensor:
        return loss_gradient_change + step

    def ridge(self, w: Tensor, mass: Tensor) -> Tensor:
        return torch.ones_like(mass)


class L1:
    """The sum of absolute values, which is linear within each orthant."""

    rotation_invariant = False

    def value(self, w: Tensor) -> Tensor:
        return w.abs().sum(1, keepdim=True)

    def slope(self, w: Tensor, loss_gradient: Tensor) -> Tensor:
        return torch.where(w != 0, loss_gradient + w.sign(), softshrink(loss_gradient, 1.0))

    def free(self, w: Tensor, slope: Tensor) -> Tensor:
        return ((w != 0) | (slope != 0)).to(w.dtype)

    def confine(self, proposal: Tensor, w: Tensor, slope: Tensor) -> Tensor:
        orthant = torch.where(w != 0, w.sign(), -slope.sign())
        return torch.where(proposal * orthant > 0, proposal, 0.0)

    def secant(self, step: Tensor, loss_gradient_change: Tensor) -> Tensor:
        return loss_gradient_change * (step != 0)

    def ridge(self, w: Tensor, mass: Tensor) -> Tensor:
        # The inverse Hessian counts on correlated coordinates moving together, but those held at
        # zero cannot. So the sparser w is, the more of the plain diagonal is mixed in.
        return mass * (1e-3 + (w == 0).to(w.dtype).mean(1, keepdim=True))


PENALTIES: dict[str, Penalty] = {"l1": L1(), "l2": L2()}
