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

    def curvatures(self, scores: Tensor, targets: Targets) -> Tensor:
        """Return the second derivative in each score, as (chains * outputs, rows). Likewise."""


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
        doubt = scores[:, :, 0].abs_().clamp_max_(_LARGEST_MARGIN).neg_().sigmoid_()
        curvatures = doubt.addcmul_(doubt, doubt, value=-1)
        return _weighted(curvatures, targets.weights(self.weights)).T.contiguous()


@dataclass(frozen=True)
class Softmax:
    """Each chain is a multinomial model, with one output for each class that its rows have."""

    classes: Tensor  # (chains, outputs), alike for all chains
    outputs: Tensor  # (classes,): the number of each class's output
    weights: Tensor | None  # (classes, chains): what a row weighs, unless all weigh 1

    def select(self, chains: Tensor) -> Self:
        return type(self)(self.classes[chains], self.outputs, _columns(self.weights, chains))

    def respond(self, scores: Tensor, targets: Targets, *, with_overlap: bool) -> Response:
        scores = _rows_last(scores)
        gold = self.outputs[targets.labels].expand(len(scores), 1, -1)
        weights = self._row_weights(targets)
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
        wrong = _weighted(misfit.sigmoid(), weights)
        slopes = others.mul_(wrong / total).scatter_(1, gold, -wrong)
        value = _weighted(softplus(misfit), weights).sum(2)
        return Response(value, slopes.permute(2, 0, 1), slopes.abs().sum(2) / 2, overlap)

    def curvatures(self, scores: Tensor, targets: Targets) -> Tensor:
        probabilities = _rows_last(scores).log_softmax(1).clamp_min_(-_LARGEST_MARGIN).exp_()
        curvatures = probabilities.mul_(1 - probabilities)
        return _weighted(curvatures, self._row_weights(targets)).flatten(0, 1)

    def _row_weights(self, targets: Targets) -> Tensor | None:
        weights = targets.weights(self.weights)
        return None if weights is None else weights.T[:, None]


def _rows_last(scores: Tensor) -> Tensor:
    """Return (chains, outputs, rows), in which sums over a few outputs are many times as fast."""
    return scores.permute(1, 2, 0).contiguous()


def _overlap(probabilities: Tensor, weights: Tensor | None) -> Tensor:
    """Add up the weighted products of each two classes' probabilities, which are overwritten."""
    probabilities.clamp_min_(math.exp(-_LARGEST_MARGIN))
    roots = _weighted(probabilities, None if weights is None else weights.sqrt())
    overlap = roots @ roots.mT
    overlap.diagonal(dim1=1, dim2=2).zero_()
    return overlap


def _weighted(values: Tensor, weights: Tensor | None) -> Tensor:
    """Multiply the values in place."""
    return values if weights is None else values.mul_(weights)


def _columns(table: Tensor | None, chains: Tensor) -> Tensor | None:
    return None if table is None else table.index_select(1, chains)
