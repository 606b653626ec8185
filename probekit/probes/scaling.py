"""From features to the matrix that a solver sees, and from its weights back again."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from sklearn.preprocessing import StandardScaler
from torch import Tensor

from probekit.probes.matrix import FeatureMatrix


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
            scaler = StandardScaler()
            for block in matrix.blocks():
                scaler.partial_fit(block)
            mean = scaler.mean_
            scale = scaler.scale_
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
