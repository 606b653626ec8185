"""The weighted log losses of a batch of models that share their features."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Protocol, Self

import torch
from torch import Tensor
from torch.nn.functional import softplus

from probekit.probes.solver.design import Design

# A margin beyond this adds under 1e-17 to the loss. Letting it grow leads to denormal numbers,
# which slow a matrix product many times over.
_LARGEST_MARGIN = 40.0


class Evaluation(NamedTuple):
    value: Tensor  # (chains, 1)
    gradient: Tensor  # (chains, outputs * dim)
    mass: Tensor  # (chains, outputs): roughly, the rows' second derivatives added up


class Loss(Protocol):
    @property
    def design(self) -> Design: ...

    def select(self, chains: Tensor) -> Self: ...

    def respond(self, scores: Tensor, rows: slice) -> tuple[Tensor, Tensor]:
        """From scores (chains, outputs, rows), return the losses (chains, 1) and their slopes.

        The scores may be overwritten.
        """


def evaluate(loss: Loss, w: Tensor) -> Evaluation:
    """Make one pass over the rows. Each row of w holds the weights of all a model's outputs."""
    flat = w.view(-1, loss.design.dim)
    # Late steps change the loss in its seventh digit, so blocks are added up in float64.
    value = w.new_zeros((len(w), 1), dtype=torch.float32 if w.is_mps else torch.float64)
    mass = w.new_zeros(len(flat))

    def respond(scores: Tensor, rows: slice) -> Tensor:
        part, slopes = loss.respond(scores.view(len(w), -1, scores.shape[1]), rows)
        slopes = slopes.view_as(scores)
        value.add_(part)
        mass.add_(part[:, 0] if len(flat) == len(w) else slopes.abs().sum(1), alpha=0.5)
        return slopes

    gradient = loss.design.sweep(flat, respond)
    return Evaluation(value, gradient.view_as(w), mass.view(len(w), -1))


@dataclass(frozen=True)
class OneVsRest:
    """Each chain tells one class, whose rows weigh ``up``, from the rest, which weigh ``down``."""

    design: Design
    labels: Tensor  # (rows,), as floats, which are compared faster
    classes: Tensor  # (chains, 1, 1), like the next two
    up: Tensor
    down: Tensor

    def select(self, chains: Tensor) -> Self:
        return replace(
            self, classes=self.classes[chains], up=self.up[chains], down=self.down[chains]
        )

    def respond(self, scores: Tensor, rows: slice) -> tuple[Tensor, Tensor]:
        positive = torch.eq(self.labels[rows], self.classes, out=torch.empty_like(scores))
        misfit = scores.addcmul_(scores, positive, value=-2).clamp_min_(-_LARGEST_MARGIN)
        signed = positive.mul_(-self.up - self.down).add_(self.down)
        return softplus(misfit).mul_(signed).abs_().sum(2), misfit.sigmoid_().mul_(signed)


@dataclass(frozen=True)
class Softmax:
    """Each chain is a multinomial model, with one output for each class."""

    design: Design
    labels: Tensor  # (rows,), each the number of an output
    weights: Tensor  # (chains, 1, outputs): what a row of each class weighs

    def select(self, chains: Tensor) -> Self:
        return replace(self, weights=self.weights[chains])

    def respond(self, scores: Tensor, rows: slice) -> tuple[Tensor, Tensor]:
        gold = self.labels[rows].expand(len(scores), 1, -1)
        weights = self.weights.gather(2, gold)
        # The other classes are summed apart from the right one, so a small loss keeps its digits.
        right = scores.gather(1, gold)
        top = scores.scatter_(1, gold, -torch.inf).amax(1, keepdim=True)
        others = scores.sub_(top).clamp_min_(-_LARGEST_MARGIN / 2).exp_().scatter_(1, gold, 0.0)
        total = others.sum(1, keepdim=True)
        misfit = (top - right + total.log()).clamp_min_(-_LARGEST_MARGIN)
        wrong = misfit.sigmoid() * weights
        slopes = others.mul_(wrong / total).scatter_(1, gold, -wrong)
        return (softplus(misfit) * weights).sum(2), slopes
