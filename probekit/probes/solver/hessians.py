"""Each chain's own Hessian, from a sample of the rows that is drawn by their curvature.

It pays in four cases. Where the rows far outnumber the dimensions, the shared preconditioner needs
many passes, and a Hessian costs only a few. A refit starts so near its solution that one Hessian
serves to the end. Softmax is so badly conditioned that it gains even more, from a Hessian for each
class that ignores the others. And the last chains under L1 can take thousands of passes, but are
sparse, so that a Hessian of the few columns that matter will do.
"""

import math
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import pad

from probekit.probes.solver.snapshot import SearchState

ROWS_PER_DIM = 12  # the size of the sample
FEW_ROWS_PER_DIM = 4  # which will do for a chain that starts near its solution
NEAR_EVERY = 20  # passes
NARROW_EVERY = 8  # passes
MOST_SOFTMAX_VALUES = 2**25  # in all the Hessians of a batch
_PASS_OVERHEAD = 4000  # rows, which would take as long as the rest of a step does
_ROUNDS = 25
_NARROW_ROUNDS = 200
_MOST_ROUNDS = 400
_RELAXATION = 1.7
_GOLDEN = (math.sqrt(5) - 1) / 2


def passes_between(rows: int, dim: int) -> int | None:
    """Return how often new Hessians pay for themselves, if they ever do."""
    cost = dim**2 / rows  # of a Hessian, roughly in proportion to that of a pass
    return 12 + int(3 * cost) if cost <= 4 else None


def pays_when_near(rows: int, dim: int) -> bool:
    """Tell whether Hessians pay under L2, for chains that start near their solutions."""
    return dim**2 / rows <= 10


def softmax_cost(rows: int, dim: int, outputs: int) -> int | None:
    """Return how many passes the Hessians of so many outputs cost, if they fit in memory."""
    fit = outputs * dim**2 <= MOST_SOFTMAX_VALUES
    return 2 * dim**2 // (rows + _PASS_OVERHEAD) if fit else None


def passes_if_collinear(varying: Tensor, chains: int) -> int | None:
    """Return how often L1 needs Hessians on features that are nearly all mean, if they fit."""
    collinear = float(varying.median()) < 0.02
    return 12 if collinear and chains * len(varying) ** 2 <= 2**23 else None


def narrow_width(rows: int, dim: int, chains: int, nonzeros: int) -> int | None:
    """Return how many columns to give each chain, if enough of them cost less than a pass."""
    budget = 4 * rows * dim * max(chains, 10) - 1e9  # operations; a narrower pass is no faster
    for width in (min(dim, int(room * nonzeros) + 64) for room in (2, 1.5, 1.2)):
        cost = chains * width**2 * (2 * ROWS_PER_DIM * width / NARROW_EVERY + 8 * _NARROW_ROUNDS)
        if cost <= budget and chains * width**2 <= dim**2:
            return width
    return None


def add_sample(
    hessians: Sequence[Tensor],
    x: Tensor,
    curvatures: Tensor,
    quota: float,
    columns: Tensor | None = None,
) -> None:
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
    ends = chains.bincount(minlength=len(level)).cumsum(0).tolist()
    x = pad(x, (0, 1), value=1.0)
    for chain, (start, end) in enumerate(pairwise([0, *ends])):
        sample = x.index_select(0, rows[start:end])
        sample = sample if columns is None else sample.index_select(1, columns[chain])
        hessians[chain].addmm_(sample.mul_(roots[start:end]).T, sample)


class Hessians:
    """The inverses of the chains' Hessians, each with a ridge added. At first there are none."""

    def __init__(self, like: Tensor) -> None:
        self._inverses = self._ridges = like.new_empty((len(like), 0))
        self._columns = self._ridges.long()  # each chain's, unless it has all

    def __bool__(self) -> bool:
        return bool(self._inverses.numel())

    def renew(
        self, hessians: Tensor, ridges: Tensor, shares: Tensor, columns: Tensor | None = None
    ) -> None:
        """The ridges are shaped like w, and grow by ``shares`` of the diagonal.

        The ``hessians`` (chains, outputs, width, width) are overwritten with their inverses.
        """
        if columns is not None:
            self._columns = columns
            ridges = ridges.gather(1, columns)
            shares = shares[columns]
        self._ridges = ridges.addcmul(hessians.diagonal(dim1=2, dim2=3).flatten(1), shares)
        by_output = self._ridges.view(-1, hessians.shape[-1])
        for hessian, ridge in zip(hessians.flatten(0, 1), by_output, strict=True):
            diagonal = hessian.diagonal().add_(ridge)
            factor, failed = torch.linalg.cholesky_ex(hessian)
            # The inverse is symmetric, and its transpose is laid out as the Hessian is.
            hessian.copy_(diagonal.reciprocal().diag() if failed else factor.cholesky_inverse().T)
        self._inverses = hessians

    def solve(self, v: Tensor) -> Tensor:
        return (v.view(*self._inverses.shape[:2], 1, -1) @ self._inverses).view_as(v)

    def lasso(self, w: Tensor, gradient: Tensor, strength: Tensor, passes: int) -> Tensor:
        """Return the point that minimises the loss's quadratic model at w, plus the L1 penalty.

        Each weight has its own ``strength``. A run that has taken many ``passes`` is badly
        conditioned, and gets more rounds.
        """
        rounds = min(max(_ROUNDS, passes - 75), _MOST_ROUNDS)
        columns = self._columns
        if not columns.numel():
            return self._admm(w, gradient, strength, rounds)
        own = w.gather(1, columns), gradient.gather(1, columns), strength.gather(1, columns)
        return w.scatter(1, columns, self._admm(*own, max(rounds, _NARROW_ROUNDS)))

    def overlooks(self, slope: Tensor) -> Tensor:
        """Tell which chains have a slope outside their columns."""
        outside = slope.scatter(1, self._columns, 0.0) if self._columns.numel() else slope[:, :0]
        return outside.any(1, keepdim=True)

    def state(self) -> SearchState:
        return {
            "inverses": self._inverses,
            "ridges": self._ridges,
            "columns": self._columns,
        }

    def restore(self, state: SearchState) -> None:
        self._inverses = state["inverses"]
        self._ridges = state["ridges"]
        self._columns = state["columns"]

    def keep(self, chains: Tensor) -> None:
        self._inverses = self._inverses[chains]
        self._ridges = self._ridges[chains]
        self._columns = self._columns[chains]

    def _admm(self, w: Tensor, gradient: Tensor, strength: Tensor, rounds: int) -> Tensor:
        """ADMM (Boyd et al. 2011), with the ridges as its weights.

        It starts where it would end if w were the minimum, so a few rounds do: the next pass goes
        on from their result. But that must lead downhill, or no shorter step would help.
        """
        bound = strength / self._ridges
        dual = torch.where(w != 0, bound * w.sign(), -gradient / self._ridges).clamp(-bound, bound)
        sparse = w
        for done in range(1, rounds + _MOST_ROUNDS):
            smooth = w + self.solve(self._ridges * (sparse - dual - w) - gradient)
            both = sparse.lerp(smooth, _RELAXATION).add_(dual)
            dual = both.clamp(-bound, bound)
            sparse = both - dual
            if done >= rounds and (done - rounds) % _ROUNDS == 0:
                change = gradient * (sparse - w) + strength * (sparse.abs() - w.abs())
                if (change.sum(1) <= 0).all():
                    break
        return sparse
