"""The weighted log losses of a batch of models that share their features."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple, Protocol, Self

import torch
from torch import Tensor
from torch.nn.functional import softplus

# A margin beyond this adds under 1e-17 to the loss. Letting it grow leads to denormal numbers,
# which slow a matrix product many times over.
_LARGEST_MARGIN = 40.0


class Response(NamedTuple):
    value: Tensor  # (chains, 1)
    slopes: Tensor  # (chains, outputs, rows)
    mass: Tensor  # (chains, outputs)
    overlap: Tensor | None  # (chains, outputs, outputs), as in ``Evaluation``


class Loss(Protocol):
    def select(self, chains: Tensor) -> Self: ...

    def respond(self, scores: Tensor, labels: Tensor, *, with_overlap: bool) -> Response:
        """Evaluate a block of rows. The scores (chains, outputs, rows) may be overwritten."""


@dataclass(frozen=True)
class OneVsRest:
    """Each chain tells one class, whose rows weigh ``up``, from the rest, which weigh ``down``."""

    classes: Tensor  # (chains, 1, 1), like the next two
    up: Tensor
    down: Tensor

    def select(self, chains: Tensor) -> Self:
        return replace(
            self, classes=self.classes[chains], up=self.up[chains], down=self.down[chains]
        )

    def respond(self, scores: Tensor, labels: Tensor, *, with_overlap: bool) -> Response:
        # Floats are compared several times faster if the result is a float too.
        positive = torch.eq(labels.to(scores.dtype), self.classes, out=torch.empty_like(scores))
        misfit = scores.addcmul_(scores, positive, value=-2).clamp_min_(-_LARGEST_MARGIN)
        signed = positive.mul_(-self.up - self.down).add_(self.down)
        value = softplus(misfit).mul_(signed).abs_().sum(2)
        wrong = misfit.sigmoid_()
        slopes = signed.mul_(wrong)
        overlap = None
        if with_overlap:
            overlap = slopes.addcmul(slopes, wrong, value=-1).abs_().sum(2, keepdim=True)
        return Response(value, slopes, value / 2, overlap)

    def curvatures(self, scores: Tensor, labels: Tensor) -> Tensor:
        """Return each row's second derivative. The scores (chains, rows) are overwritten."""
        weights = torch.where(labels == self.classes, self.up, self.down)[:, 0]
        doubt = scores.abs_().clamp_max_(_LARGEST_MARGIN).neg_().sigmoid_()
        return doubt.addcmul_(doubt, doubt, value=-1).mul_(weights)


@dataclass(frozen=True)
class Softmax:
    """Each chain is a multinomial model, with one output for each class."""

    outputs: Tensor  # (classes,): the number of each class's output
    weights: Tensor  # (chains, 1, outputs): what a row of each class weighs

    def select(self, chains: Tensor) -> Self:
        return replace(self, weights=self.weights[chains])

    def respond(self, scores: Tensor, labels: Tensor, *, with_overlap: bool) -> Response:
        gold = self.outputs[labels].expand(len(scores), 1, -1)
        weights = self.weights.gather(2, gold)
        # The other classes are summed apart from the right one, so a small loss keeps its digits.
        right = scores.gather(1, gold)
        top = scores.scatter_(1, gold, -torch.inf).amax(1, keepdim=True)
        others = scores.sub_(top).clamp_min_(-_LARGEST_MARGIN / 2).exp_().scatter_(1, gold, 0.0)
        total = others.sum(1, keepdim=True)
        misfit = (top - right + total.log()).clamp_min_(-_LARGEST_MARGIN)
        overlap = None
        if with_overlap:
            probabilities = others * (misfit.sigmoid() / total)
            probabilities.scatter_(1, gold, misfit.neg().sigmoid_())
            overlap = _overlap(probabilities, weights)
        wrong = misfit.sigmoid() * weights
        slopes = others.mul_(wrong / total).scatter_(1, gold, -wrong)
        value = (softplus(misfit) * weights).sum(2)
        return Response(value, slopes, slopes.abs().sum(2) / 2, overlap)


def _overlap(probabilities: Tensor, weights: Tensor) -> Tensor:
    """Add up the weighted products of each two classes' probabilities, which are overwritten."""
    roots = probabilities.clamp_min_(math.exp(-_LARGEST_MARGIN)).mul_(weights.sqrt())
    overlap = roots @ roots.mT
    overlap.diagonal(dim1=1, dim2=2).zero_()
    return overlap
