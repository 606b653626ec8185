"""From features to the matrix that a solver sees, and from its weights back again."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.preprocessing import StandardScaler
from sklearn.utils import gen_batches

_BLOCK_ROWS = 4096  # bounds the float64 temporaries


@dataclass(frozen=True)
class Scaling:
    mean: NDArray[np.float64]
    scale: NDArray[np.float64]

    @classmethod
    def fit(cls, features: NDArray[np.floating[Any]], *, standardize: bool) -> "Scaling":
        if not standardize:
            return cls(np.zeros(features.shape[1]), np.ones(features.shape[1]))
        scaler = StandardScaler()
        for rows in gen_batches(len(features), _BLOCK_ROWS):
            scaler.partial_fit(features[rows].astype(np.float64))
        return cls(scaler.mean_, scaler.scale_)

    def design_matrix(self, features: NDArray[np.floating[Any]]) -> NDArray[np.floating[Any]]:
        """Scale the features and append the constant column that carries the intercept."""
        design = np.ones((len(features), features.shape[1] + 1), dtype=features.dtype)
        for rows in gen_batches(len(features), _BLOCK_ROWS):
            design[rows, :-1] = (features[rows] - self.mean) / self.scale
        return design

    def unscale(
        self, weights: NDArray[np.floating[Any]]
    ) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """Return the coefficients and intercepts that give the same scores on raw features."""
        coef = weights[:, :-1] / self.scale
        return coef, weights[:, -1] - coef @ self.mean
