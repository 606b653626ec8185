"""An approximate inverse Hessian that every model on one matrix can share.

Encoder states are strongly correlated, so the Hessians are badly conditioned, but all in much the
same way: each is close to a multiple of the features' second moments. One eigenbasis therefore
serves every class and fold, and since it knows no label, it cannot leak one.
"""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.functional import pad

from probekit.probes.solver.penalties import Penalty
from probekit.probes.solver.product import inner_products
from probekit.probes.solver.scaled_rows import ScaledRows
from probekit.runtime.errors import InputError


def sample_size(dim: int) -> int:
    """Return how many rows give second moments that are good enough."""
    return max(8192, 8 * dim)


def second_moments(table: ScaledRows) -> Tensor:
    """Return the mean outer product of the rows, each with the constant 1 after it."""
    moments = torch.zeros((table.dim + 1,) * 2, dtype=table.dtype, device=table.device)
    for _, block in table.blocks(table.dtype):
        columns = pad(block, (0, 1), value=1.0).T
        moments += inner_products(columns, columns)
    if not moments.isfinite().all():
        raise InputError("The features are too large to be squared. Standardise them.")
    return moments.div_(len(table))


@dataclass(frozen=True)
class Preconditioner:
    eigenvalues: Tensor  # (dim,)
    basis: Tensor  # (dim, dim), one vector a row
    units: Tensor  # (dim,): what a ridge of 1 adds to the diagonal
    ridged: Tensor  # (dim,): 1 for each vector of the basis that a ridge stiffens, else 0

    @classmethod
    def of(cls, moments: Tensor, penalty: Penalty, *, free_intercept: bool) -> "Preconditioner":
        matrix = moments.cpu().to(torch.float64, copy=True)
        scale = matrix.new_ones(len(matrix))
        ridged = torch.ones_like(scale)
        if not penalty.smooth:
            # L1 adds no curvature of its own, so its ridge has to follow each feature's scale.
            scale = matrix.diagonal().sqrt()
            scale = torch.where(scale > 1e-12 * scale.max(), scale, scale.max())
        if free_intercept and penalty.smooth:
            eigenvalues, vectors = _around_the_mean(matrix)
            ridged[-1] = 0
        else:
            eigenvalues, vectors = torch.linalg.eigh(matrix.div_(scale).div_(scale[:, None]))
        # A negative eigenvalue is rounding error, and so tells how small one can be trusted to be.
        parts = eigenvalues.abs(), vectors.T.div_(scale), scale.square(), ridged
        return cls(*(part.to(moments).contiguous() for part in parts))

    def double(self) -> "Preconditioner":
        parts = self.eigenvalues, self.basis, self.units, self.ridged
        return Preconditioner(*(part.double() for part in parts))

    def stiffness(self, mass: Tensor, ridge: Tensor) -> Tensor:
        """Return the eigenvalues of ``mass * moments + ridge``, as (chains, outputs, dim)."""
        return torch.addcmul(ridge[:, :, None] * self.ridged, mass[:, :, None], self.eigenvalues)

    def solve(self, v: Tensor, stiffness: Tensor) -> Tensor:
        """Apply the inverse of the matrices with these eigenvalues."""
        scaled = self._rotate(v).div_(stiffness.flatten(0, 1))
        return inner_products(scaled, self.basis.T).view_as(v)

    def squared_norm(self, v: Tensor, stiffness: Tensor) -> Tensor:
        """Return ``dot(v, solve(v))``, at half the cost."""
        return self._rotate(v).square_().view_as(v).div_(stiffness.flatten(1)).sum(1, keepdim=True)

    def _rotate(self, v: Tensor) -> Tensor:
        return inner_products(v.view(-1, len(self.basis)), self.basis)


def _around_the_mean(moments: Tensor) -> tuple[Tensor, Tensor]:
    """Return eigenvalues and vectors (as columns), of which only the last is the intercept's.

    The others are those of the covariance, each with the intercept that cancels it at the mean.
    The moments are overwritten.
    """
    mean = moments[-1, :-1]
    variances, directions = torch.linalg.eigh(moments[:-1, :-1].addr_(mean, mean, alpha=-1))
    vectors = pad(directions, (0, 1, 0, 1))
    vectors[-1, :-1] = -mean @ directions
    vectors[-1, -1] = 1
    return pad(variances, (0, 1), value=1.0), vectors
