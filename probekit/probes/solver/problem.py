"""A batch of chains, each of which is fitted on some of the groups of rows.

With three folds there are three groups, and each serves the chains of two folds. One pass over
the rows therefore advances every fold, and no product is spent on a row that a fold holds out.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, cast

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from probekit.probes.matrix import Rows
from probekit.probes.solver.design import DenseDesign, Design
from probekit.probes.solver.hessians import add_sample
from probekit.probes.solver.losses import Loss, Targets


class Group(NamedTuple):
    design: Design
    targets: Targets
    sums: Tensor  # (classes, dim): each class's rows added up, so that the last column counts them

    @classmethod
    def of(cls, design: Design, targets: Targets, identity: Tensor) -> "Group":
        """The identity matrix has a row for each class."""
        zeros = identity.new_zeros((len(identity), design.dim))
        sums = design.sweep(
            zeros, lambda _, rows: cast(Tensor, targets.take(rows).weights(identity))
        )
        return cls(design, targets, sums)


@dataclass
class Evaluation:
    value: Tensor  # (chains, 1)
    gradient: Tensor  # (chains, outputs * dim)
    mass: Tensor  # (chains, outputs): roughly, the rows' second derivatives added up
    # (chains, outputs, outputs): each two classes' probabilities multiplied, and added up over the
    # weighted rows. A binary model has one such pair. Only a free intercept's proof needs it.
    overlap: Tensor

    def parts(self) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        return self.value, self.gradient, self.mass, self.overlap


def group_rows(subsets: Sequence[Rows], length: int) -> tuple[list[Rows], NDArray[np.bool_]]:
    """Return groups of rows, and which subsets have each, as (groups, subsets)."""
    counts = np.column_stack([np.bincount(rows, minlength=length) for rows in subsets])
    used = np.flatnonzero(counts.any(1))
    numbers = np.zeros(len(used), dtype=np.intp)  # alike for rows that are in the same subsets
    for inside in counts[used].T > 0:
        _, first, numbers = np.unique(2 * numbers + inside, return_index=True, return_inverse=True)
    if counts.max() > 1 or len(first) > len(subsets):  # not the folds of one partition
        return list(subsets), np.eye(len(subsets), dtype=bool)
    return [used[numbers == number] for number in range(len(first))], counts[used[first]] > 0


class Problem:
    def __init__(
        self,
        loss: Loss,
        groups: Sequence[Group],
        members: NDArray[np.bool_],
        *,
        free_intercept: bool = False,
        slack: float = 0,
    ) -> None:
        """``members`` (groups, chains) says which chains are fitted on each group.

        With ``slack``, the problem is rough: it is solved that loosely, and nothing is proved.
        """
        self._loss = loss
        self._groups = groups
        self._members = members
        self.free_intercept = free_intercept
        self.slack = slack
        self.rough = slack > 0
        self._with_overlap = free_intercept and not self.rough
        self.rows = sum(int(group.sums[:, -1].sum()) for group in groups)
        self.distinct_rows = sum(len(group.targets.labels) for group in groups)
        self.has_hessians = all(isinstance(group.design, DenseDesign) for group in groups)
        self.dim = groups[0].design.dim
        self.outputs = loss.classes.shape[1]  # of each chain
        self._shares = []
        for group, mask in zip(groups, members, strict=True):
            if mask.any():
                chains = self._tensor(np.flatnonzero(mask))
                self._shares.append((group, chains, loss.select(chains)))

    def select(self, chains: NDArray[np.intp]) -> "Problem":
        loss = self._loss.select(self._tensor(chains))
        members = self._members[:, chains]
        return Problem(
            loss, self._groups, members, free_intercept=self.free_intercept, slack=self.slack
        )

    @property
    def radius(self) -> float:
        """No row of features is longer than this."""
        return max(group.design.radius for group in self._groups)

    def penalised(self, w: Tensor) -> Tensor:
        """Return 1 for each column of w that the penalty applies to, and 0 for the others."""
        mask = w.new_ones(w.shape[1])
        if self.free_intercept:
            mask.view(-1, self.dim)[:, -1] = 0
        return mask

    def is_cold(self, w: Tensor) -> bool:
        """Tell whether w has nothing but intercepts."""
        return not w.view(-1, self.dim)[:, :-1].any()

    def centres(self) -> Tensor:
        """Return the point midway between the mean of each output's class and that of the rest."""
        own = self._groups[0].sums.new_zeros((*self._loss.classes.shape, self.dim))
        rest = torch.zeros_like(own)
        for group, chains, loss in self._shares:
            sums = group.sums[loss.classes]
            own[chains] += sums
            rest[chains] += group.sums.sum(0) - sums
        return (own[:, :, :-1] / own[:, :, -1:] + rest[:, :, :-1] / rest[:, :, -1:]) / 2

    def evaluate(self, w: Tensor) -> Evaluation:
        """Make one pass over the rows. A row of w holds the weights of all a chain's outputs."""
        total = self._zeros(w)
        for group, chains, loss in self._shares:
            share = self._evaluate(loss, group, w.index_select(0, chains))
            for whole, part in zip(total.parts(), share.parts(), strict=True):
                whole.index_add_(0, chains, part)
        return total

    def hessians(self, w: Tensor, rows_per_dim: int, columns: Tensor | None = None) -> Tensor:
        """Estimate each output's Hessian of the loss, as (chains, outputs, width, width).

        A chain of one output may have ``columns`` of its own, in place of all.
        """
        width = self.dim if columns is None else columns.shape[1]
        hessians = w.new_zeros((len(w), self.outputs, width, width))
        share = rows_per_dim * width / self.distinct_rows
        for group, chains, loss in self._shares:
            own = [hessian for chain in chains.tolist() for hessian in hessians[chain]]
            chosen = None if columns is None else columns[chains]
            design = cast(DenseDesign, group.design)
            for rows, x, scores in design.scored_blocks(w[chains].view(-1, self.dim)):
                by_chain = scores.view(len(x), -1, self.outputs)
                curvatures = loss.curvatures(by_chain, group.targets.take(rows))
                add_sample(own, x, curvatures, share * len(x), chosen)
        return hessians

    def _zeros(self, w: Tensor) -> Evaluation:
        paired = self.outputs if self._with_overlap else 0
        # Late steps change the loss in its seventh digit, so blocks are added up in float64.
        value = w.new_zeros((len(w), 1), dtype=torch.float32 if w.is_mps else torch.float64)
        mass = w.new_zeros((len(w), self.outputs))
        overlap = w.new_zeros((len(w), paired, paired))
        return Evaluation(value, torch.zeros_like(w), mass, overlap)

    def _evaluate(self, loss: Loss, group: Group, w: Tensor) -> Evaluation:
        at = self._zeros(w)

        def respond(scores: Tensor, rows: slice) -> Tensor:
            by_chain = scores.view(-1, *at.mass.shape)
            targets = group.targets.take(rows)
            block = loss.respond(by_chain, targets, with_overlap=self._with_overlap)
            at.value += block.value
            at.mass += block.mass
            if block.overlap is not None:
                at.overlap += block.overlap
            return block.slopes.flatten(1)

        gradient = group.design.sweep(w.view(-1, self.dim), respond, by_output=self.outputs > 1)
        at.gradient = gradient.view_as(w)
        return at

    def _tensor(self, chains: NDArray[np.intp]) -> Tensor:
        return torch.as_tensor(chains, device=self._groups[0].sums.device)
