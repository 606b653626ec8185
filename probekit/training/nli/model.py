"""A classifier over sentence vectors, wherever those come from, and its score."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from probekit.encoders.engine.batch import Indices, Item
from probekit.runtime.progress import progress_bar
from probekit.text.readers.snli import LABELS
from probekit.text.trees.given import InputTree
from probekit.training.nli.classifier import Classifier
from probekit.training.nli.data import Pairs

_SCORED_TOGETHER = 8192  # pairs


@dataclass(frozen=True, kw_only=True)
class Prepared:
    """Pairs as a model reads them: with an item, or else a vector, for each distinct sentence."""

    pairs: Pairs
    unknown_word_rate: float
    trees: Sequence[InputTree]
    items: Sequence[Item] = ()
    vectors: Tensor = field(default_factory=lambda: torch.empty(0))

    @property
    def tree_kinds(self) -> list[str]:
        return sorted({tree.kind for tree in self.trees})


@dataclass(frozen=True)
class Score:
    confusion: NDArray[np.int64]  # gold by predicted
    transition_accuracy: float | None

    @property
    def accuracy(self) -> float:
        return float(self.confusion.trace() / self.confusion.sum())


class Model(nn.Module):
    classifier: Classifier

    @property
    def device(self) -> torch.device:
        return self.classifier.output.weight.device

    def loss(self, data: Prepared, examples: Indices) -> Tensor:
        vectors, own_loss = self._embed_to_train(data, data.pairs.sides[examples].T.ravel())
        labels = torch.as_tensor(data.pairs.labels[examples], device=self.device)
        return cross_entropy(self.classifier(*vectors.chunk(2)), labels) + own_loss

    @torch.no_grad()
    def score(self, data: Prepared) -> Score | None:
        """Score every pair, or return None if an output is not finite."""
        self.eval()
        confusion, moves = np.zeros((len(LABELS), len(LABELS)), dtype=np.int64), Counter[bool]()
        order = np.argsort(data.pairs.sides[:, 0], kind="stable")  # a premise's pairs together
        with progress_bar("Scoring", unit="pairs", total=len(order)) as bar:
            for block in np.split(order, range(_SCORED_TOGETHER, len(order), _SCORED_TOGETHER)):
                sentences, sides, uses = np.unique(
                    data.pairs.sides[block], return_inverse=True, return_counts=True
                )
                vectors = self._embed_to_score(data, sentences, uses, moves)
                premises, hypotheses = sides.reshape(-1, 2).T
                scores = self.classifier(vectors[premises], vectors[hypotheses]).cpu().numpy()
                if not np.isfinite(scores).all():
                    return None
                np.add.at(confusion, (data.pairs.labels[block], scores.argmax(1)), 1)
                bar.update(len(block))
        return Score(confusion, moves[True] / moves.total() if moves else None)

    def _embed_to_train(self, data: Prepared, sentences: Indices) -> tuple[Tensor, Tensor | float]:
        """Return the sentences' vectors, and any loss of the encoder's own."""
        raise NotImplementedError

    def _embed_to_score(
        self, data: Prepared, sentences: Indices, uses: Indices, moves: Counter[bool]
    ) -> Tensor:
        """Return the vectors. Count any predicted transitions, as right or wrong, in ``moves``."""
        raise NotImplementedError
