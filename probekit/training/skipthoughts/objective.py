"""The loss that trains skip-thoughts, and the perplexity that scores it."""

import math
from collections.abc import Mapping

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from probekit.encoders.skipthoughts.decoders import Learner
from probekit.training.curve import PERPLEXITY
from probekit.training.skipthoughts.triples import SentenceNumbers, Triples

_SCORED_AT_ONCE = 128


class NeighbourObjective:
    """Predict the sentences around each one. The parts share their batches, and no weight."""

    metric = PERPLEXITY

    def __init__(
        self, learners: Mapping[str, Learner], triples: Triples, device: torch.device
    ) -> None:
        self._learners = learners
        self._triples = triples
        self._device = device
        self.model = nn.ModuleDict(learners).to(device)
        self.size = len(triples.middles["train"])

    def loss(self, examples: NDArray[np.int64]) -> Tensor:
        middles = self._triples.middles["train"][examples]
        return self._surprises(middles, middles).mean()

    def dev_score(self) -> float:
        return overall(self.perplexities("dev"))

    @torch.no_grad()
    def perplexities(self, split: str, *, shuffled: bool = False) -> dict[str, float]:
        """Return each part's. If ``shuffled``, every triple has the vector of another's middle."""
        self.model.eval()
        middles = np.random.default_rng(0).permutation(self._triples.middles[split])
        given = np.roll(middles, 1) if shuffled else middles
        total = torch.zeros(len(self._learners), dtype=torch.float64)
        words = 0
        for start in range(0, len(middles), _SCORED_AT_ONCE):
            batch = slice(start, start + _SCORED_AT_ONCE)
            surprises = self._surprises(middles[batch], given[batch])
            total += surprises.cpu().double().sum(1)
            words += surprises.shape[1]
        return dict(zip(self._learners, (total / words).exp().tolist(), strict=True))

    def _surprises(self, middles: SentenceNumbers, given: SentenceNumbers) -> Tensor:
        """Return (parts, words), for the neighbours of ``middles`` and the vectors of ``given``."""
        read = self._triples.sentences(given, self._device)
        before = self._triples.sentences(middles - 1, self._device)
        after = self._triples.sentences(middles + 1, self._device)
        parts = self._learners.values()
        return torch.stack([part.surprise(part.encode(read), before, after) for part in parts])


def overall(perplexities: Mapping[str, float]) -> float:
    """Return the geometric mean, which is the perplexity of all the parts' predictions."""
    return float(math.prod(perplexities.values()) ** (1 / len(perplexities)))
