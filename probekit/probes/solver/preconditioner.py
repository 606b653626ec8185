"""An approximate inverse Hessian that every model on one matrix can share.

A Hessian adds up the rows' outer products, each weighted by how much the model doubts that row.
Those rows lie around a *centre* between the model's class and the rest, and are spread about it
much as all rows are about their mean. One eigenbasis of the covariance therefore serves every class
and fold, and since it knows no label, it cannot leak one.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor

from probekit.probes.solver.penalties import Penalty
from probekit.probes.solver.scaled_rows import ScaledRows
from probekit.runtime.errors import InputError
from probekit.runtime.products import inner_products

_SHARE_OF_MEAN = 1e-4  # in a feature's squared scale, so that a nearly constant one has some


def sample_size(dim: int) -> int:
    """Return how many rows give a covariance that is good enough."""
    return max(8192, 8 * dim)


class Moments(NamedTuple):
    mean: Tensor
    covariance: Tensor

    @classmethod
    def of(cls, table: ScaledRows) -> "Moments":
        # The first block's mean is taken off before squaring, or a large one would hide the rest.
        _, first = next(table.blocks(table.dtype))
        origin = first.mean(0)
        shift = torch.zeros_like(origin)
        squares = origin.new_zeros((table.dim, table.dim))
        for _, block in table.blocks(table.dtype):
            columns = (block - origin).T
            shift += columns.sum(1) / len(table)
            squares += inner_products(columns, columns)
        if not (squares.isfinite().all() and origin.square().isfinite().all()):
            raise InputError("The features are too large to be squared. Standardise them.")
        return cls(origin + shift, squares.div_(len(table)).addr_(shift, shift, alpha=-1))


@dataclass(frozen=True)
class Preconditioner:
    """The columns come in runs, and those of two runs are taken to be uncorrelated."""

    eigenvalues: Tensor  # (dim,), without the intercept
    bases: Sequence[Tensor]  # for each run, one vector a row
    squares: Tensor  # (dim + 1,): each column's mean square
    varying: Tensor  # (dim + 1,): the share of that which is not due to its mean

    @classmethod
    def of(cls, runs: Sequence[Moments], penalty: Penalty) -> "Preconditioner":
        eigenvalues, bases = zip(*(_decompose(run, penalty) for run in runs), strict=True)
        squares = [run.covariance.diagonal() + run.mean.square() for run in runs]
        positive = _positive(torch.cat([*squares, runs[0].mean.new_ones(1)]))
        shares = torch.cat([run.covariance.diagonal() for run in runs]) / positive[:-1]
        varying = torch.cat([shares, shares.mean()[None]]).clamp(_SHARE_OF_MEAN, 1)
        return cls(torch.cat(eigenvalues), bases, positive, varying)

    def double(self) -> "Preconditioner":
        bases = [basis.double() for basis in self.bases]
        return Preconditioner(
            self.eigenvalues.double(), bases, self.squares.double(), self.varying.double()
        )

    def rotate(self, v: Tensor) -> Tensor:
        """Take vectors (..., dim) into the eigenbasis."""
        return _by_run(v, self.bases)

    def rotate_back(self, v: Tensor) -> Tensor:
        return _by_run(v, [basis.T for basis in self.bases])


class InverseHessian:
    """The inverse of ``mass * (covariance + u u') + ridges``, where u is the centre and then a 1.

    The intercept is eliminated first. If it is not free, a term of rank one is left, which
    Sherman and Morrison's formula takes.
    """

    def __init__(
        self, shared: Preconditioner, centres: Tensor, mass: Tensor, ridge: Tensor, give: Tensor
    ) -> None:
        """``centres`` is (chains, outputs, dim), and the others have one number for each output.

        ``give`` is 1 for an intercept that moves freely, and 0 for one that cannot move.
        """
        self._shared = shared
        self._centres = centres
        self._mass = mass[:, :, None]
        self._give = give[:, :, None]
        self._stiffness = torch.addcmul(ridge[:, :, None], self._mass, shared.eigenvalues)
        self._correction = None
        if (give < 1).any():
            rotated = shared.rotate(centres)
            solved = rotated / self._stiffness
            held = self._mass * (1 - self._give)
            self._correction = solved.mul_((held / (1 + held * _dot(rotated, solved))).sqrt_())

    def solve(self, v: Tensor) -> Tensor:
        """Apply it to vectors (chains, outputs * (dim + 1))."""
        _, solved, intercept = self._in_basis(v)
        coef = self._shared.rotate_back(solved)
        intercept = self._give * (intercept / self._mass - _dot(self._centres, coef))
        return torch.cat([coef, intercept], dim=2).view_as(v)

    def squared_norm(self, v: Tensor) -> Tensor:
        """Return ``dot(v, solve(v))``, at half the cost."""
        rotated, solved, intercept = self._in_basis(v)
        return (_dot(rotated, solved) + self._give * intercept.square() / self._mass).sum(1)

    def keep(self, chains: Tensor) -> None:
        self._centres = self._centres[chains]
        self._mass = self._mass[chains]
        self._give = self._give[chains]
        self._stiffness = self._stiffness[chains]
        self._correction = None if self._correction is None else self._correction[chains]

    def _in_basis(self, v: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Return the coefficients' part of v and its solution, rotated, and the intercepts'."""
        by_output = v.view(*self._mass.shape[:2], -1)
        intercept = by_output[:, :, -1:]
        coef = by_output[:, :, :-1].addcmul(self._centres, self._give * intercept, value=-1)
        rotated = self._shared.rotate(coef)
        solved = rotated / self._stiffness
        if self._correction is not None:
            solved.addcmul_(self._correction, _dot(self._correction, rotated), value=-1)
        return rotated, solved, intercept


def _decompose(moments: Moments, penalty: Penalty) -> tuple[Tensor, Tensor]:
    matrix = moments.covariance.cpu().to(torch.float64, copy=True)
    scale = matrix.new_ones(len(matrix))
    if not penalty.smooth:
        # L1 adds no curvature of its own, so its ridge has to follow each feature's scale.
        scale = _positive(matrix.diagonal() + _SHARE_OF_MEAN * moments.mean.cpu().square()).sqrt()
    eigenvalues, vectors = torch.linalg.eigh(matrix.div_(scale).div_(scale[:, None]))
    # A negative eigenvalue is rounding error, and so tells how small one can be trusted to be.
    like = moments.covariance
    return eigenvalues.abs().to(like), vectors.T.div_(scale).to(like).contiguous()


def _positive(squares: Tensor) -> Tensor:
    """Give the columns that are all zeros the scale of the largest."""
    largest = squares.max()
    return torch.where(squares > 1e-24 * largest, squares, torch.where(largest > 0, largest, 1))


def _by_run(v: Tensor, bases: Sequence[Tensor]) -> Tensor:
    runs = torch.split(v.flatten(0, -2), [len(basis) for basis in bases], dim=1)
    products = list(map(inner_products, runs, bases))
    return (torch.cat(products, dim=1) if len(products) > 1 else products[0]).view_as(v)


def _dot(a: Tensor, b: Tensor) -> Tensor:
    return (a * b).sum(2, keepdim=True)
