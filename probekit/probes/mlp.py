"""A small multi-layer perceptron, for what a linear probe cannot read."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from probekit.probes.descent import descend
from probekit.probes.linear import Classes
from probekit.probes.matrix import FeatureMatrix
from probekit.probes.scaling import Scaling
from probekit.probes.settings import Schedule
from probekit.runtime.seeds import seeded

HIDDEN = 256
_BATCH = 128


class Perceptron:
    """Making one fits it, on standardised features. The ``held`` rows only say when to stop."""

    def __init__(
        self,
        matrix: FeatureMatrix,
        labels: Classes,
        held: NDArray[np.bool_],
        *,
        device: torch.device,
        seed: int,
        name: str,
        schedule: Schedule,
    ) -> None:
        self._scaling = Scaling.fit(matrix, standardize=True)
        features = self._scaling.load(matrix, device)
        gold = torch.as_tensor(labels, device=device)
        fitted, stopping = (torch.as_tensor(np.flatnonzero(mask)) for mask in (~held, held))

        def loss(network: nn.Sequential, rows: Tensor) -> Tensor:
            return cross_entropy(network(features[rows]), gold[rows], reduction="sum")

        def epoch() -> tuple[Tensor, ...]:
            return torch.split(fitted[torch.randperm(len(fitted))], _BATCH)

        with seeded(seed, device):
            layers = nn.Linear(matrix.dim, HIDDEN), nn.Linear(HIDDEN, int(labels.max()) + 1)
            self._network = nn.Sequential(layers[0], nn.ReLU(), layers[1]).to(device)
            self.stop = descend(
                self._network, loss, epoch, torch.split(stopping, 4096), name, schedule
            )
        guesses = self.predict(matrix.subset(stopping.numpy()))
        self.held_out_accuracy = float(np.mean(guesses == labels[held]))

    def arrays(self) -> dict[str, NDArray[Any]]:
        """Return all that ``mlp_scores`` needs."""
        hidden, _, output = self._network
        tensors = {
            "mean": self._scaling.mean,
            "scale": self._scaling.scale,
            "hidden_coef": hidden.get_parameter("weight"),
            "hidden_intercept": hidden.get_parameter("bias"),
            "coef": output.get_parameter("weight"),
            "intercept": output.get_parameter("bias"),
        }
        return {name: tensor.numpy(force=True) for name, tensor in tensors.items()}

    def predict(self, matrix: FeatureMatrix) -> Classes:
        return np.concatenate([block.argmax(1) for block in mlp_scores(self.arrays(), matrix)])


def mlp_scores(
    arrays: Mapping[str, NDArray[Any]], matrix: FeatureMatrix
) -> Iterator[NDArray[np.float64]]:
    """Yield a fitted perceptron's logits, in blocks (rows, classes)."""
    for block in matrix.blocks():
        standardised = (block - arrays["mean"]) / arrays["scale"]
        hidden = standardised @ arrays["hidden_coef"].T + arrays["hidden_intercept"]
        yield np.maximum(hidden, 0) @ arrays["coef"].T + arrays["intercept"]
