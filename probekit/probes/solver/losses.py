"""The weighted log losses of a batch of models that share their features."""

import math
from dataclasses import dataclass
from typing import NamedTuple, Protocol, Self

import torch
from torch import Tensor
from torch.nn.functional import softplus

# A margin beyond this adds under 1e-17 to the loss. Letting it grow leads to denormal numbers,
# which slow a matrix product many times over.
_LARGEST_MARGIN = 40.0


class Targets(NamedTuple):
    """What some rows are to predict."""

    labels: Tensor  # (rows,)
    repeats: Tensor | None = None  # (rows, 1): how many examples each stands for, if not one

    def take(self, rows: slice) -> "Targets":
        return Targets(self.labels[rows], None if self.repeats is None else self.repeats[rows])

    def weights(self, by_class: Tensor | None) -> Tensor | None:
        """Return what each row weighs in each chain, or None if all weigh 1."""
        if by_class is None:
            return self.repeats
        return _weighted(by_class.index_select(0, self.labels), self.repeats)


class Response(NamedTuple):
    value: Tensor  # (chains, 1)
    slopes: Tensor  # (rows, chains, outputs)
    mass: Tensor  # (chains, outputs)
    overlap: Tensor | None  # (chains, outputs, outputs), as in ``Evaluation``


class Loss(Protocol):
    @property
    def classes(self) -> Tensor:
        """The class that each output stands for, as (chains, outputs)."""

    def select(self, chains: Tensor) -> Self: ...

    def respond(self, scores: Tensor, targets: Targets, *, with_overlap: bool) -> Response:
        """Evaluate a block of rows. The scores (rows, chains, outputs) may be overwritten."""


@dataclass(frozen=True)
class OneVsRest:
    """Each chain tells one class from the rest."""

    signs: Tensor  # (classes, chains): -1 for the chain's own class, and 1 for the rest
    weights: Tensor | None  # (classes, chains): what a row weighs, unless all weigh 1

    @property
    def classes(self) -> Tensor:
        return self.signs.argmin(0)[:, None]

    def select(self, chains: Tensor) -> Self:
        return type(self)(self.signs.index_select(1, chains), _columns(self.weights, chains))

    def respond(self, scores: Tensor, targets: Targets, *, with_overlap: bool) -> Response:
        signs = self.signs.index_select(0, targets.labels)
        weights = targets.weights(self.weights)
        misfit = scores[:, :, 0].mul_(signs)
        # One exponential serves the loss and both its derivatives. It is most of the work.
        odds = misfit.clamp(-_LARGEST_MARGIN, _LARGEST_MARGIN).exp_()
        losses = torch.maximum(odds.log1p(), misfit, out=misfit)
        value = _weighted(losses, weights).sum(0)[:, None]
        total = torch.add(odds, 1, out=losses)
        wrong = _weighted(odds.div_(total), weights)
        overlap = torch.div(wrong, total, out=total).sum(0)[:, None, None] if with_overlap else None
        return Response(value, wrong.mul_(signs)[:, :, None], value / 2, overlap)

    def curvatures(self, scores: Tensor, targets: Targets) -> Tensor:
        """Return each row's second derivative. The scores (rows, chains) are overwritten."""
        doubt = scores.abs_().clamp_max_(_LARGEST_MARGIN).neg_().sigmoid_()
        return _weighted(doubt.addcmul_(doubt, doubt, value=-1), targets.weights(self.weights))


@dataclass(frozen=True)
class Softmax:
    """Each chain is a multinomial model, with one output for each class that its rows have."""

    classes: Tensor  # (chains, outputs), alike for all chains
    outputs: Tensor  # (classes,): the number of each class's output
    weights: Tensor | None  # (classes, chains): what a row weighs, unless all weigh 1

    def select(self, chains: Tensor) -> Self:
        return type(self)(self.classes[chains], self.outputs, _columns(self.weights, chains))

    def respond(self, scores: Tensor, targets: Targets, *, with_overlap: bool) -> Response:
        gold = self.outputs[targets.labels][:, None, None].expand(-1, scores.shape[1], 1)
        weights = targets.weights(self.weights)
        weights = None if weights is None else weights[:, :, None]
        # The other classes are summed apart from the right one, so a small loss keeps its digits.
        right = scores.gather(2, gold)
        top = scores.scatter_(2, gold, -torch.inf).amax(2, keepdim=True)
        others = scores.sub_(top).clamp_min_(-_LARGEST_MARGIN / 2).exp_().scatter_(2, gold, 0.0)
        total = others.sum(2, keepdim=True)
        misfit = (top - right + total.log()).clamp_min_(-_LARGEST_MARGIN)
        overlap = None
        if with_overlap:
            probabilities = others * (misfit.sigmoid() / total)
            probabilities.scatter_(2, gold, misfit.neg().sigmoid_())
            overlap = _overlap(probabilities, weights)
        wrong = _weighted(misfit.sigmoid(), weights)
        slopes = others.mul_(wrong / total).scatter_(2, gold, -wrong)
        value = _weighted(softplus(misfit), weights).sum(0)
        return Response(value, slopes, slopes.abs().sum(0) / 2, overlap)


def _overlap(probabilities: Tensor, weights: Tensor | None) -> Tensor:
    """Add up the weighted products of each two classes' probabilities, which are overwritten."""
    probabilities.clamp_min_(math.exp(-_LARGEST_MARGIN))
    roots = _weighted(probabilities, None if weights is None else weights.sqrt()).transpose(0, 1)
    overlap = roots.mT @ roots
    overlap.diagonal(dim1=1, dim2=2).zero_()
    return overlap


def _weighted(values: Tensor, weights: Tensor | None) -> Tensor:
    """Multiply the values in place."""
    return values if weights is None else values.mul_(weights)


def _columns(table: Tensor | None, chains: Tensor) -> Tensor | None:
    return None if table is None else table.index_select(1, chains)
