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
from probekit.training.syntax import SyntaxLoss

_SCORED_AT_ONCE = 128


class NeighbourObjective:
    """Predict the sentences around each one. The parts share their batches, and no weight.

    With a ``syntax`` loss for each part, the states of the middle sentence also predict its tags.
    """

    metric = PERPLEXITY

    def __init__(
        self,
        learners: Mapping[str, Learner],
        syntax: Mapping[str, SyntaxLoss],
        triples: Triples,
        device: torch.device,
    ) -> None:
        self._learners = learners
        self._triples = triples
        self._device = device
        self._syntax = syntax
        readers = {f"{part}_syntax": loss for part, loss in syntax.items()}
        self.model = nn.ModuleDict({**learners, **readers}).to(device)
        self.size = len(triples.middles["train"])

    def loss(self, examples: NDArray[np.int64]) -> Tensor:
        middles = self._triples.middles["train"][examples]
        surprises, states = self._run(middles, middles)
        loss = surprises.mean()
        for part, syntax in self._syntax.items():
            words = self._is_word(middles)
            own = torch.cat(states[part], dim=1)[words]
            loss = loss + syntax(own, middles.tolist()) / len(self._syntax)
        return loss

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
            surprises, _ = self._run(middles[batch], given[batch])
            total += surprises.cpu().double().sum(1)
            words += surprises.shape[1]
        return dict(zip(self._learners, (total / words).exp().tolist(), strict=True))

    def _is_word(self, sentences: SentenceNumbers) -> Tensor:
        """Tell the rows that the encoder reads apart from the mark that ends each sentence."""
        ends = np.cumsum(self._triples.lengths(sentences) + 1)
        is_word = np.ones(ends[-1], dtype=bool)
        is_word[ends - 1] = False
        return torch.as_tensor(is_word, device=self._device)

    def _run(
        self, middles: SentenceNumbers, given: SentenceNumbers
    ) -> tuple[Tensor, dict[str, list[Tensor]]]:
        """Encode ``given``, and decode the neighbours of ``middles``.

        Return the surprises (parts, words), and each part's states in each direction.
        """
        read = self._triples.sentences(given, self._device)
        before = self._triples.sentences(middles - 1, self._device)
        after = self._triples.sentences(middles + 1, self._device)
        surprises = []
        states = {}
        for name, part in self._learners.items():
            states[name], vectors = part.encode(read)
            surprises.append(part.surprise(vectors, before, after))
        return torch.stack(surprises), states


def overall(perplexities: Mapping[str, float]) -> float:
    """Return the geometric mean, which is the perplexity of all the parts' predictions."""
    return float(math.prod(perplexities.values()) ** (1 / len(perplexities)))
