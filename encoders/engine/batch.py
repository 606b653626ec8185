"""Sentences as a network takes them: end to end, so that there is no padding to mask."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from probekit.models.edits import Edits

Indices = NDArray[np.int64]
UNKNOWN = -1
_NONE = np.empty(0, dtype=np.int64)


class Item(NamedTuple):
    """One sentence: its words' rows in the table of vectors, and its tree's transitions."""

    rows: Indices
    moves: bytes = b""
    relations: Indices = _NONE  # the number of each word's label, for a network that reads those


@dataclass(frozen=True)
class Batch:
    vectors: Tensor  # (types, word_dim): each distinct word once
    types: Tensor  # (words,): rows of ``vectors``
    lengths: Indices  # (sentences,)
    moves: Sequence[bytes]
    relations: Indices  # (words,), or empty
    edits: Edits = field(default_factory=dict)  # which take no gradient

    @classmethod
    def of(cls, items: Sequence[Item], table: NDArray[np.float32], device: torch.device) -> "Batch":
        rows, types = np.unique(np.concatenate([item.rows for item in items]), return_inverse=True)
        vectors = table[rows]
        vectors[rows == UNKNOWN] = 0
        return cls(
            torch.from_numpy(vectors).to(device),
            torch.from_numpy(types).to(device),
            np.array([len(item.rows) for item in items]),
            [item.moves for item in items],
            np.concatenate([item.relations for item in items]),
        )

    @property
    def starts(self) -> Indices:
        return np.cumsum(self.lengths) - self.lengths

    @property
    def ends(self) -> Indices:
        """The row of each sentence's last word."""
        return np.cumsum(self.lengths) - 1

    def edited(self, layer: str, states: Tensor, words: Indices | None = None) -> Tensor:
        """Pass states through the layer's edit, if it has one."""
        return self.edits[layer](states, words) if layer in self.edits else states


def take(values: Tensor, rows: Indices) -> Tensor:
    """Return ``values[rows]``, by a way whose gradient is quick and, on a CPU, repeatable."""
    return values.index_select(0, torch.as_tensor(rows, device=values.device))
