"""A plane that lies below the loss, from which a penalty proves how far the minimum can be.

The loss lies above its tangent. But a tangent that slopes along a free intercept falls without
end, and so proves nothing. It is first levelled, which takes no further pass over the rows:

1. Give each row the probabilities q = p - (diag(p) - p p') t in place of its own p, where t is
   Newton's step for the intercepts alone. They are probabilities while no two classes' steps
   differ by more than 1, and the slopes that they give add up to zero in every class.
2. By Fenchel's inequality, the plane with those slopes lies below the loss once it is lowered by
   the rows' KL(q, p). These add up to at most their chi-squared, which is t times the gradient.
3. Its gradient in the coefficients is not computed. It differs from the tangent's by at most the
   probability that was moved, times the length of the longest row.

Both corrections vanish with the intercepts' gradient, and the L2 gap falls with its square.
"""

from typing import NamedTuple

import torch
from torch import Tensor

from probekit.probes.solver.problem import Evaluation
from probekit.runtime.products import dot


class Plane(NamedTuple):
    """A lower bound on the loss, described at the present weights."""

    drop: Tensor  # (chains, 1): how far below the loss it is; infinite if no plane is known
    gradient: Tensor  # (chains, outputs * dim)
    error: Tensor  # (chains, 1): the true gradient is within this distance of ``gradient``


def tangent(loss: Evaluation) -> Plane:
    """Return the plane that touches the loss."""
    zero = loss.gradient.new_zeros((len(loss.gradient), 1))
    return Plane(zero, loss.gradient, zero)


def levelled(loss: Evaluation, radius: float) -> Plane:
    """Return a plane with no slope along the intercepts. No row is longer than ``radius``."""
    gradient = loss.gradient.view(*loss.mass.shape, -1).clone()
    imbalance = gradient[:, :, -1].clone()
    gradient[:, :, -1] = 0

    newton = _binary_step if loss.mass.shape[1] == 1 else _softmax_step
    step, spread, moved = newton(imbalance, loss.overlap)
    known = spread <= 1
    drop = torch.where(known, dot(step, imbalance).abs(), torch.inf)
    error = torch.where(known, radius * moved.norm(dim=1, keepdim=True), 0)
    return Plane(drop, gradient.flatten(1), error)


class _Step(NamedTuple):
    step: Tensor  # (chains, outputs)
    spread: Tensor  # (chains, 1): the largest difference between two classes' steps
    moved: Tensor  # (chains, outputs): at least the rows' weighted |q - p|, added up


def _binary_step(imbalance: Tensor, overlap: Tensor) -> _Step:
    step = imbalance / overlap[:, 0]
    return _Step(step, step.abs(), imbalance.abs())


def _softmax_step(imbalance: Tensor, overlap: Tensor) -> _Step:
    """The intercepts' Hessian is the Laplacian of the overlaps."""
    totals = overlap.sum(2)
    hessian = totals.diag_embed().sub_(overlap)
    # A shift of all intercepts changes nothing, so that of the best-connected class is held still.
    anchor = totals == totals.amax(1, keepdim=True)
    anchor &= anchor.cumsum(1) == 1
    hessian.diagonal(dim1=1, dim2=2).add_(totals * anchor)
    step, failed = torch.linalg.solve_ex(hessian, imbalance)
    differences = (step[:, :, None] - step[:, None, :]).abs_()
    spread = differences.amax((1, 2)).masked_fill_(failed != 0, torch.inf)
    return _Step(step, spread[:, None], differences.mul_(overlap).sum(2))
