"""Syntax as a dial: a further loss, for each word's part of speech and dependency label."""

from array import array
from collections.abc import Iterable, Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from probekit.text.labeller import Labeller


class SyntaxTargets:
    """spaCy's two labels for each word of some sentences, as numbers."""

    def __init__(self, sentences: Iterable[Sequence[str]], count: int, spacy: str) -> None:
        self.pos: dict[str, int] = {}
        self.dep: dict[str, int] = {}
        numbers = array("h")
        offsets = array("q", [0])
        for labels in Labeller(spacy).label(sentences, count):
            for pos, dep in zip(*labels, strict=True):
                numbers.append(self.pos.setdefault(pos, len(self.pos)))
                numbers.append(self.dep.setdefault(dep, len(self.dep)))
            offsets.append(len(numbers) // 2)
        self._numbers = np.asarray(numbers).reshape(-1, 2)
        self._offsets = offsets

    def of(self, sentences: Iterable[int]) -> NDArray[np.int64]:
        """Return (words, 2), for the words of these sentences end to end."""
        parts = [self._numbers[self._offsets[s] : self._offsets[s + 1]] for s in sentences]
        return np.concatenate(parts, dtype=np.int64)


class SyntaxLoss(nn.Module):
    """Two linear layers read each word's state. They serve only in training."""

    def __init__(self, dim: int, targets: SyntaxTargets, weight: float) -> None:
        super().__init__()
        self.pos = nn.Linear(dim, len(targets.pos))
        self.dep = nn.Linear(dim, len(targets.dep))
        self._weight = weight
        self._targets = targets

    def forward(self, states: Tensor, sentences: Iterable[int]) -> Tensor:
        """Return the weight times the sum of the two cross-entropies, each a mean over words."""
        pos, dep = torch.as_tensor(self._targets.of(sentences), device=states.device).T
        loss: Tensor = cross_entropy(self.pos(states), pos) + cross_entropy(self.dep(states), dep)
        return self._weight * loss
