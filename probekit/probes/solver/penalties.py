"""The two penalties, each with what the quasi-Newton iteration has to know about it.

``slope`` and ``secant`` take a strength for each weight, which is zero for a free intercept.
"""

from typing import Protocol

import torch
from torch import Tensor

from probekit.probes.solver.tangent import Plane
from probekit.runtime.products import dot


class Penalty(Protocol):
    smooth: bool

    def value(self, w: Tensor) -> Tensor:
        """Return the penalty at w, as a column."""

    def slope(self, w: Tensor, loss_gradient: Tensor, strength: Tensor) -> Tensor:
        """Return the objective's smallest subgradient, which is zero at the optimum."""

    def orthant(self, w: Tensor, slope: Tensor) -> Tensor:
        """Return the sign that each weight must keep, and 0 for those that cannot move."""

    def confine(self, proposal: Tensor, orthant: Tensor) -> Tensor:
        """Keep a step inside the region where the objective is smooth."""

    def secant(self, step: Tensor, loss_gradient_change: Tensor, strength: Tensor) -> Tensor:
        """Return the change in the objective's gradient over a step."""

    def ridge(self, w: Tensor, mass: Tensor, strength: Tensor) -> Tensor:
        """Return what to add to the diagonal of each output's Hessian, shaped like ``mass``."""

    def gap(self, w: Tensor, loss: Tensor, plane: Plane, strength: Tensor) -> Tensor:
        """Return a duality gap: a proven bound on how far the objective is above its minimum.

        A free intercept is zero in w, and in the gradient of the plane that lies below the loss.
        """


class L2:
    """Half the squared norm. With it, the iteration is plain L-BFGS."""

    smooth = True

    def value(self, w: Tensor) -> Tensor:
        return dot(w, w) / 2

    def slope(self, w: Tensor, loss_gradient: Tensor, strength: Tensor) -> Tensor:
        return loss_gradient.addcmul(strength, w)

    def orthant(self, w: Tensor, slope: Tensor) -> Tensor:
        return w.new_ones((len(w), 1))

    def confine(self, proposal: Tensor, orthant: Tensor) -> Tensor:
        return proposal

    def secant(self, step: Tensor, loss_gradient_change: Tensor, strength: Tensor) -> Tensor:
        return loss_gradient_change.addcmul(strength, step)

    def ridge(self, w: Tensor, mass: Tensor, strength: Tensor) -> Tensor:
        return strength.expand_as(mass)

    def gap(self, w: Tensor, loss: Tensor, plane: Plane, strength: Tensor) -> Tensor:
        # Plane plus penalty has a minimum in closed form.
        slope = self.slope(w, plane.gradient, strength)
        steepness: Tensor = slope.norm(dim=1, keepdim=True) + plane.error
        return plane.drop + steepness.square() / (2 * strength)


class L1:
    """The sum of absolute values, which is linear within each orthant."""

    smooth = False

    def value(self, w: Tensor) -> Tensor:
        return w.abs().sum(1, keepdim=True)

    def slope(self, w: Tensor, loss_gradient: Tensor, strength: Tensor) -> Tensor:
        sign = w.sign()
        absorbed = loss_gradient.clamp(-strength, strength).mul_(1 - sign.abs())
        return loss_gradient.addcmul(strength, sign).sub_(absorbed)

    def orthant(self, w: Tensor, slope: Tensor) -> Tensor:
        return w.sign().sub_(slope.sign(), alpha=0.5).sign_()

    def confine(self, proposal: Tensor, orthant: Tensor) -> Tensor:
        return (proposal * orthant).relu_().mul_(orthant)

    def secant(self, step: Tensor, loss_gradient_change: Tensor, strength: Tensor) -> Tensor:
        return loss_gradient_change * step.sign().abs_()

    def ridge(self, w: Tensor, mass: Tensor, strength: Tensor) -> Tensor:
        # The inverse Hessian counts on correlated coordinates moving together, but those held at
        # zero cannot. So the sparser w is, the more of the plain diagonal is mixed in.
        return mass * (1.01 - w.view(*mass.shape, -1).sign().abs_().mean(2))

    def gap(self, w: Tensor, loss: Tensor, plane: Plane, strength: Tensor) -> Tensor:
        # The loss is positive, so it also lies above a fraction of the plane, and one that is
        # nowhere steeper than the penalty puts the minimum at zero.
        steepness = plane.gradient.abs().amax(1, keepdim=True) + plane.error
        fraction = torch.clamp_max(strength / steepness, 1)
        rise: Tensor = dot(w, plane.gradient) + plane.error * w.norm(dim=1, keepdim=True)
        floor = fraction * (loss - plane.drop - rise)
        return loss + strength * self.value(w) - floor


PENALTIES: dict[str, Penalty] = {"l1": L1(), "l2": L2()}
