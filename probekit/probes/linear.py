"""A fitted linear probe: its predictions, and the bits that it needs to send the labels."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from probekit.probes.fits import winners
from probekit.probes.matrix import FeatureMatrix

Classes = NDArray[np.intp]


@dataclass(frozen=True)
class Linear:
    classes: Classes  # those that its rows had
    coef: NDArray[np.float64]  # for the features as given, like the intercept
    intercept: NDArray[np.float64]
    rows: int  # how many it was fitted on
    converged: bool

    def predict(self, matrix: FeatureMatrix) -> Classes:
        if len(self.classes) == 1:
            return np.repeat(self.classes, matrix.length)
        scores = linear_scores(matrix, self.coef, self.intercept)
        return np.asarray(self.classes[np.concatenate(list(map(winners, scores)))])

    def bits(self, matrix: FeatureMatrix, labels: Classes, count: int) -> NDArray[np.float64]:
        """Return each row's cross-entropy under the softmax, when there are ``count`` classes.

        A class that it never saw gets the probability of Laplace's rule, 1 / (rows + count).
        """
        escape = 1 / (self.rows + count)
        known = np.isin(labels, self.classes)
        places = np.searchsorted(self.classes, labels) * known
        nats = np.zeros(len(labels))
        blocks = linear_scores(matrix, self.coef, self.intercept)
        for rows, scores in zip(matrix.slices(matrix.length), blocks, strict=True):
            if scores.shape[1] < len(self.classes):
                scores = np.pad(scores, [(0, 0), (1, 0)])
            log_probabilities = torch.from_numpy(scores).log_softmax(1).numpy()
            nats[rows] = -log_probabilities[np.arange(len(scores)), places[rows]]
        nats -= np.log1p(-escape * (count - len(self.classes)))
        return np.asarray(np.where(known, nats / np.log(2), -np.log2(escape)))


def linear_scores(
    matrix: FeatureMatrix, coef: NDArray[Any], intercept: NDArray[Any]
) -> Iterator[NDArray[np.float64]]:
    """Yield blocks (rows, outputs), in float64."""
    return (block @ coef.T + intercept for block in matrix.blocks())
