"""A small multi-layer perceptron, for what a linear probe cannot read."""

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
        self._device = device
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

    @torch.no_grad()
    def predict(self, matrix: FeatureMatrix) -> Classes:
        blocks = (matrix.take(np.arange(s.start, s.stop)) for s in matrix.slices(matrix.length))
        scores = (self._network(self._scaling.apply_(x).to(self._device)) for x in blocks)
        return np.concatenate([block.argmax(1).cpu().numpy() for block in scores])
