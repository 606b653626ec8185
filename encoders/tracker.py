"""The tracker of Bowman et al. (2016), and the parser that it makes of a network."""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from probekit.encoders.engine.batch import take
from probekit.encoders.engine.stacks import Moves, Stacks
from probekit.text.trees.transitions import SHIFT


def make_tracker(dim: int, tracker_dim: int) -> nn.LSTMCell:
    """Before each transition, this LSTM reads the buffer's top and the stack's top two."""
    return nn.LSTMCell(3 * dim, tracker_dim)


class Transitions(nn.Linear):
    """Scores a shift, and each move that joins two nodes, from the tracker's state."""

    def __init__(self, tracker_dim: int, joins: Sequence[int]) -> None:
        super().__init__(tracker_dim, 1 + len(joins))
        self._moves = np.array([SHIFT, *joins], dtype=np.uint8)

    def choose(self, h: Tensor, stacks: Stacks) -> Moves:
        """Follow the given transitions in training, and the likeliest legal ones otherwise."""
        if self.training:
            return stacks.given_moves()
        scores = self(h).numpy(force=True)
        best_join = 1 + scores[:, 1:].argmax(1)
        prefers_join = scores[:, 1:].max(1) > scores[:, 0]
        joining = stacks.can_reduce() & (prefers_join | ~stacks.can_shift())
        moves: Moves = self._moves[np.where(joining, best_join, 0)]
        return moves

    def loss(self, looks: Tensor, stacks: Stacks) -> Tensor | None:
        """The mean cross-entropy. With illegal moves masked, a forced one costs nothing."""
        if not self.training:
            return None
        rows, moves, could_shift = stacks.choices()
        illegal: NDArray[np.bool_] = (self._moves == SHIFT) & ~could_shift[:, None]
        scores = self(take(looks, rows))
        scores = scores.masked_fill(torch.as_tensor(illegal, device=scores.device), -torch.inf)
        targets = torch.as_tensor(np.searchsorted(self._moves, moves), device=scores.device)
        return cross_entropy(scores, targets, reduction="sum") / stacks.empty  # a move for a node
