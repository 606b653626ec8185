"""From features to the matrix that a solver sees, and from its weights back again."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from probekit.probes.matrix import FeatureMatrix

_CACHED_VALUES = 2**16


class Spread:
    """Each column's mean and squared deviations, in float64, gathered from blocks of rows."""

    def __init__(self, dim: int) -> None:
        self.rows = 0
        self.mean = np.zeros(dim)
        self.squares = np.zeros(dim)

    def add(self, block: NDArray[np.floating[Any]]) -> None:
        step = max(16, _CACHED_VALUES // len(self.mean))
        for start in range(0, len(block), step):
            deviations = block[start : start + step].astype(np.float64)
            mean = deviations.mean(0)
            deviations -= mean
            self.merge(len(deviations), mean, np.einsum("ij,ij->j", deviations, deviations))

    def merge(self, rows: int, mean: NDArray[np.float64], squares: NDArray[np.float64]) -> None:
        """Take in the spread of further rows, by the update of Chan, Golub and LeVeque (1983)."""
        share = rows / (self.rows + rows)
        self.squares += squares + self.rows * share * (mean - self.mean) ** 2
        self.mean += share * (mean - self.mean)
        self.rows += rows

    def scale(self) -> NDArray[np.float64]:
        """Return the standard deviations, but 1 where rounding could explain all of one."""
        deviation = np.sqrt(self.squares / self.rows)
        rounding = self.rows * np.finfo(np.float64).eps * np.abs(self.mean)
        return np.where(deviation > rounding, deviation, 1.0)


@dataclass(frozen=True)
class Scaling:
    """Mean and scale have the features' type, so ``unscale`` undoes just what was applied."""

    mean: Tensor
    scale: Tensor
    needed: bool

    @classmethod
    def fit(cls, matrix: FeatureMatrix, *, standardize: bool) -> "Scaling":
        mean = np.zeros(matrix.dim)
        scale = np.ones(matrix.dim)
        if standardize:
            spread = Spread(matrix.dim)
            for rows in matrix.slices(matrix.length):
                spread.add(matrix.take(np.arange(rows.start, rows.stop)).numpy())
            mean = spread.mean
            scale = spread.scale()
        rounded = [torch.from_numpy(values).to(matrix.dtype) for values in (mean, scale)]
        return cls(rounded[0], rounded[1], standardize)

    def select(self, columns: slice) -> "Scaling":
        return Scaling(self.mean[columns], self.scale[columns], self.needed)

    def apply_(self, features: Tensor) -> Tensor:
        """Scale the features in place."""
        return features.sub_(self.mean).div_(self.scale) if self.needed else features

    def load(self, matrix: FeatureMatrix, device: torch.device) -> Tensor:
        """Return all rows, scaled."""
        scaled = torch.empty(matrix.length, matrix.dim, dtype=matrix.dtype, device=device)
        for rows in matrix.slices(matrix.length):
            scaled[rows] = self.apply_(matrix.take(np.arange(rows.start, rows.stop)))
        return scaled

    def unscale(
        self, weights: NDArray[np.floating[Any]]
    ) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """Return the coefficients and intercepts that give the same scores on raw features."""
        coef = weights[:, :-1] / self.scale.double().numpy()
        return coef, weights[:, -1] - coef @ self.mean.double().numpy()
