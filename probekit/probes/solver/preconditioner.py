"""An approximate inverse Hessian that a whole batch of problems can share.

Encoder states are strongly correlated, so the Hessians are badly conditioned, but all in much the
same way. One eigenbasis, from their mean, serves every problem; each scales the eigenvalues by
its own total curvature.
"""

from dataclasses import dataclass, replace

import torch
from torch import Tensor

from probekit.probes.solver.loss import LogLoss
from probekit.probes.solver.penalties import Penalty
from probekit.probes.solver.product import inner_products

_EIGH_COST = 20  # in units of dim**3 multiply-adds of a float32 matrix product


@dataclass(frozen=True)
class InverseHessian:
    basis: Tensor  # (dim, dim), one vector a column
    gains: Tensor  # (problems, dim)

    def __call__(self, v: Tensor) -> Tensor:
        return inner_products(inner_products(v, self.basis.T) * self.gains, self.basis)

    def select(self, problems: Tensor) -> "InverseHessian":
        return replace(self, gains=self.gains[problems])


class Preconditioner:
    """Makes inverse Hessians for one matrix and one penalty.

    A basis costs dim**3, so it is kept, from batch to batch too, until the iterations since it was
    made have cost as much as a new one.
    """

    def __init__(self, penalty: Penalty) -> None:
        self._penalty = penalty
        self._spectrum: tuple[Tensor, Tensor] | None = None
        self._work = 0

    def count_evaluation(self, loss: LogLoss) -> None:
        self._work += 2 * len(loss.signed_weights) * loss.features.numel()

    def at(self, loss: LogLoss, w: Tensor) -> InverseHessian:
        curvature = loss.curvature(w)
        mass = curvature.sum(1, keepdim=True)
        rows, dim = loss.features.shape
        cost = dim**2 * (min(rows, _sample_size(dim)) + _EIGH_COST * dim)
        if self._spectrum is None or self._work >= cost:
            self._spectrum = self._decompose(_gram(loss.features, (curvature / mass).mean(0)), w)
            self._work = 0
        eigenvalues, basis = (part.to(w.dtype) for part in self._spectrum)
        return InverseHessian(basis, 1 / (mass * eigenvalues + self._penalty.ridge(w, mass)))

    def _decompose(self, hessian: Tensor, like: Tensor) -> tuple[Tensor, Tensor]:
        hessian = hessian.cpu().double()
        scale = torch.ones(len(hessian), dtype=hessian.dtype)
        if not self._penalty.rotation_invariant:
            # L1 adds no curvature of its own, so its ridge has to follow each feature's scale.
            scale = hessian.diagonal().sqrt()
            scale = torch.where(scale > 1e-12 * scale.max(), scale, scale.max())
        eigenvalues, basis = torch.linalg.eigh(hessian / scale / scale[:, None])
        # A negative eigenvalue is rounding error, and so tells how small one can be trusted to be.
        return eigenvalues.abs().to(like), (basis / scale[:, None]).to(like).contiguous()


def _sample_size(dim: int) -> int:
    return max(4096, 8 * dim)


def _gram(features: Tensor, shares: Tensor) -> Tensor:
    """Estimate ``X.T @ diag(shares) @ X`` from rows drawn in proportion to their shares."""
    rows, dim = features.shape
    budget = _sample_size(dim)
    chances = (shares * budget).clamp_max(1) if rows > budget else torch.ones_like(shares)
    draws = torch.rand(rows, generator=torch.Generator().manual_seed(0)).to(shares)
    gram = shares.new_zeros((dim, dim))
    for block in torch.split((draws < chances).nonzero()[:, 0], 4096):
        scaled = (features[block] * (shares[block] / chances[block]).sqrt()[:, None]).T
        gram += inner_products(scaled, scaled)
    return gram
