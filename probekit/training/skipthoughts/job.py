"""The loss that trains skip-thoughts, and the perplexity that scores it."""

import math
from collections.abc import Mapping

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from probekit.encoders.skipthoughts.decoders import Learner
from probekit.training.measure import Measure
from probekit.training.skipthoughts.triples import Numbers, Triples

PERPLEXITY = Measure("dev_perplexity", "dev perplexity", sign=-1, percent=False)
_SCORED_AT_ONCE = 128


class Job:
    """The parts share their batches, and no weight."""

    measure = PERPLEXITY

    def __init__(
        self, learners: Mapping[str, Learner], triples: Triples, device: torch.device
    ) -> None:
        self._learners, self._triples, self._device = learners, triples, device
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
        given, total, words = np.roll(middles, int(shuffled)), torch.zeros(len(self._learners)), 0
        for start in range(0, len(middles), _SCORED_AT_ONCE):
            batch = slice(start, start + _SCORED_AT_ONCE)
            surprises = self._surprises(middles[batch], given[batch])
            total, words = total + surprises.cpu().double().sum(1), words + surprises.shape[1]
        return dict(zip(self._learners, (total / words).exp().tolist(), strict=True))

    def _surprises(self, middles: Numbers, given: Numbers) -> Tensor:
        """Return (parts, words), for the neighbours of ``middles`` and the vectors of ``given``."""
        numbers = given, middles - 1, middles + 1
        read, *around = (self._triples.sentences(n, self._device) for n in numbers)
        return torch.stack([p.surprise(p.encode(read), *around) for p in self._learners.values()])


def overall(perplexities: Mapping[str, float]) -> float:
    """Return the geometric mean, which is the perplexity of all the parts' predictions."""
    return float(math.prod(perplexities.values()) ** (1 / len(perplexities)))
