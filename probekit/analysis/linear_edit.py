"""Edits that are affine maps of a state: erasing tags, flipping two, and their matched control."""

import warnings
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import one_hot

from probekit.probes.linear import Classes
from probekit.probes.matrix import FeatureMatrix

with warnings.catch_warnings(action="ignore"):  # parts that we never call use torch.jit
    from concept_erasure import LeaceFitter


@dataclass(frozen=True)
class LinearEdit:
    """Moves a state x by ``(x - centre) @ reads.T @ writes``.

    As that is affine, editing each piece of a word also edits their mean.
    """

    centre: Tensor  # (dim,)
    reads: Tensor  # (rank, dim)
    writes: Tensor  # (rank, dim)

    @property
    def rank(self) -> int:
        return len(self.reads)

    def shift(self, states: Tensor) -> Tensor:
        """Return what is added to each of the states (rows, dim), in their own type."""
        coordinates = (states - self.centre.to(states)) @ self.reads.to(states).T
        return coordinates @ self.writes.to(states)

    def __call__(self, states: Tensor) -> Tensor:
        return states + self.shift(states)

    def scaled(self, factor: float) -> "LinearEdit":
        return replace(self, writes=factor * self.writes)

    def in_random_directions(self, random: np.random.Generator) -> "LinearEdit":
        """Return an edit of the same rank that moves every state exactly as far, but elsewhere."""
        _, lengths = torch.linalg.qr(self.writes.T)
        return replace(self, writes=lengths.T @ _random_basis(random, *self.writes.shape))

    def random_projection(self, random: np.random.Generator) -> "LinearEdit":
        """Return the edit that removes as many random directions."""
        basis = _random_basis(random, *self.writes.shape)
        return LinearEdit(self.centre, basis, -basis)


def _random_basis(random: np.random.Generator, rank: int, dim: int) -> Tensor:
    """Draw orthonormal rows, all equally likely. QR's own signs would favour some."""
    basis, triangle = np.linalg.qr(random.normal(size=(dim, rank)))
    return torch.from_numpy(basis * np.sign(np.diag(triangle))).T


class TagStatistics:
    """What edits are made of: the states' covariance, and where each tag's states lie.

    ``labels`` are numbered from 0, with none left out.
    """

    def __init__(self, matrix: FeatureMatrix, labels: Classes) -> None:
        count = int(labels.max()) + 1
        # The library's defaults would leave a trace of weak or rare tags.
        exact = {"shrinkage": False, "constrain_cov_trace": False, "svd_tol": 1e-7}
        self._leace = LeaceFitter(matrix.dim, count, dtype=torch.float64, **exact)
        sums = torch.zeros(count, matrix.dim, dtype=torch.float64)
        for rows, block in zip(matrix.slices(matrix.length), matrix.blocks(), strict=True):
            states = torch.from_numpy(block)
            tags = torch.from_numpy(labels[rows])
            self._leace.update(states, one_hot(tags, count))
            sums.index_add_(0, tags, states)
        self._means = sums / torch.from_numpy(np.bincount(labels))[:, None]
        self.covariance: Tensor = self._leace.sigma_xx

    def erasure(self) -> LinearEdit:
        """Return the least change that gives every tag the same mean (Belrose et al. 2023)."""
        eraser = self._leace.eraser
        used = eraser.proj_left.any(0)
        return LinearEdit(eraser.bias, eraser.proj_right[used], -eraser.proj_left.T[used])

    def flip(self) -> LinearEdit:
        """Return the mirror that swaps two tags' means: twice the erasure, about their midpoint.

        It reads a word's tag from its state, and so needs no labels for the text that it edits.
        """
        assert len(self._means) == 2
        return replace(self.erasure().scaled(2), centre=self._means.mean(0))

    def variance_after(self, edit: LinearEdit) -> float:
        """Return the states' variance after an edit, as a share of that before it."""
        linear_part = torch.eye(len(self.covariance)) + edit.reads.T @ edit.writes
        after = (linear_part.T @ self.covariance @ linear_part).trace()
        return float((after / self.covariance.trace()).nan_to_num(1))
