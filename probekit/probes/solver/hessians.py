"""Each chain's own Hessian, for problems in which the rows far outnumber the dimensions.

With more rows the penalty counts for less, and the shared preconditioner needs more passes. But
then a Hessian from a sample of the rows, drawn by their curvature, costs only a few passes.
"""

import math
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import pad

ROWS_PER_DIM = 12  # the size of the sample
_ROUNDS, _RELAXATION = 25, 1.7
_GOLDEN = (math.sqrt(5) - 1) / 2


def passes_between(rows: int, dim: int) -> int | None:
    """Return how often new Hessians pay for themselves, if they ever do."""
    cost = dim**2 / rows  # of a Hessian, roughly in proportion to that of a pass
    return 12 + int(3 * cost) if cost <= 4 else None


def add_sample(hessians: Sequence[Tensor], x: Tensor, curvatures: Tensor, quota: float) -> None:
    """Add about ``quota`` of the rows to each Hessian, weighted to stand for all of them.

    A row's chance goes with its curvature (chains, rows), up to the level at which it is certain.
    """
    level = curvatures.sum(1, keepdim=True) / quota
    for _ in range(3):  # share out what the certain rows leave of the quota
        level = torch.minimum(curvatures, level).sum(1, keepdim=True) / quota
    # Multiples of the golden ratio spread more evenly than random numbers, and need no seed.
    lots = torch.as_tensor(np.arange(1, len(x) + 1) * _GOLDEN % 1, dtype=x.dtype, device=x.device)
    chains, rows = (curvatures > level * lots).nonzero().T
    roots = torch.maximum(curvatures[chains, rows], level[chains, 0]).sqrt_()[:, None]
    ends, x = chains.bincount(minlength=len(level)).cumsum(0).tolist(), pad(x, (0, 1), value=1.0)
    for hessian, start, end in zip(hessians, [0, *ends], ends, strict=False):
        sample = x.index_select(0, rows[start:end]).mul_(roots[start:end])
        hessian.addmm_(sample.T, sample)


class Hessians:
    """The inverses of the chains' Hessians, each with a ridge added. At first there are none."""

    def __init__(self, like: Tensor) -> None:
        self._inverses = self._ridges = like.new_empty((len(like), 0))

    def __bool__(self) -> bool:
        return bool(self._inverses.numel())

    def renew(self, hessians: Tensor, ridges: Tensor, share: float) -> None:
        """The ridges (chains, dim) grow by a ``share`` of the diagonal. This takes ``hessians``."""
        self._ridges = ridges.add(hessians.diagonal(dim1=1, dim2=2), alpha=share)
        for hessian, ridge in zip(hessians, self._ridges, strict=True):
            diagonal = hessian.diagonal().add_(ridge)
            factor, failed = torch.linalg.cholesky_ex(hessian)
            hessian.copy_(diagonal.reciprocal().diag() if failed else factor.cholesky_inverse())
        self._inverses = hessians

    def solve(self, v: Tensor) -> Tensor:
        return (v[:, None] @ self._inverses)[:, 0]

    def lasso(self, w: Tensor, gradient: Tensor, strength: Tensor) -> Tensor:
        """Return the point that minimises the loss's quadratic model at w, plus the L1 penalty.

        This is ADMM (Boyd et al. 2011), with the ridges as its weights. It starts where it would
        end if w were the minimum, so a few rounds do: the next pass goes on from their result.
        """
        bound = strength / self._ridges
        dual = torch.where(w != 0, bound * w.sign(), -gradient / self._ridges).clamp(-bound, bound)
        sparse = w
        for _ in range(_ROUNDS):
            smooth = w + self.solve(self._ridges * (sparse - dual - w) - gradient)
            both = sparse.lerp(smooth, _RELAXATION).add_(dual)
            dual = both.clamp(-bound, bound)
            sparse = both - dual
        return sparse

    def keep(self, chains: Tensor) -> None:
        self._inverses, self._ridges = self._inverses[chains], self._ridges[chains]
