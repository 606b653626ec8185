"""SPINN (Bowman et al. 2016): ``spinn`` has no tracker, ``spinn-pi`` has one, and with it
``spinn-full`` chooses its own transitions.
"""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from probekit.encoders.engine.batch import Batch, Indices, take
from probekit.encoders.engine.forest import Forest
from probekit.encoders.engine.heights import compose
from probekit.encoders.engine.memory import State
from probekit.encoders.engine.stacks import Stacks
from probekit.encoders.network import Network, NetworkOutput
from probekit.encoders.treelstm import Gates, cell, leaves
from probekit.models.edits import NO_WORD
from probekit.text.trees.transitions import REDUCE, SHIFT


class SPINN(Network):
    layers = ("leaf", "parent")
    headline = "leaf+parent"
    editable = ("nodes", ["leaf", "parent"])
    tree = "brackets"

    def __init__(self, word_dim: int, dim: int) -> None:
        super().__init__(word_dim, 2 * dim, dim)
        self.gates = Gates(2 * dim, dim)

    def encode(self, projected: Tensor, batch: Batch) -> NetworkOutput:
        forest = Forest(batch)
        words = _leaves(projected, batch)

        def edit(h: Tensor, nodes: slice) -> Tensor:
            return _edit_parents(h, forest.children[nodes], batch)

        biases = self.gates.bias.expand(len(forest.children), -1)
        h = compose(forest, words, [self.gates.weight], biases, edit if batch.edits else None)
        return NetworkOutput(
            take(h, forest.roots),
            lambda: {"leaf": words.h, "parent": take(h, forest.parents(np.arange(forest.words)))},
        )


class TrackedSPINN(Network):
    """Before each transition an LSTM reads the buffer's top and the stack's top two."""

    layers = ("leaf", "parent", "tracker")
    headline = "leaf+parent"
    editable = SPINN.editable
    tree = "brackets"

    def __init__(self, word_dim: int, dim: int, tracker_dim: int) -> None:
        super().__init__(word_dim, 2 * dim, dim)
        self.tracker = nn.LSTMCell(3 * dim, tracker_dim)
        self.gates = Gates(2 * dim + tracker_dim, dim)

    def encode(self, projected: Tensor, batch: Batch) -> NetworkOutput:
        words = _leaves(projected, batch)
        stacks = Stacks(batch, words)
        nodes = stacks.memory
        tracked = []
        h = c = projected.new_zeros(stacks.active, self.tracker.hidden_size)
        while True:
            h, c = self.tracker(nodes.read_h(stacks.look()).flatten(1), (h, c))
            tracked.append(h)
            if not stacks.retire():
                break
            if stacks.active < len(h):
                h = h[: stacks.active]
                c = c[: stacks.active]
            reducing, pairs = stacks.move(self.choose(h, stacks))
            if len(reducing):
                children = nodes.read(pairs)
                inputs = torch.cat([children.h.flatten(1), take(h, reducing)], dim=1)
                parents = cell(self.gates(inputs), children)
                if batch.edits:
                    parents = parents._replace(h=_edit_parents(parents.h, pairs, batch))
                nodes.append(parents)
        return NetworkOutput(
            nodes.read_h(stacks.roots()),
            lambda: {
                "leaf": words.h,
                "parent": nodes.read_h(stacks.parents),
                "tracker": take(torch.cat(tracked), stacks.looks_after_shifts()),
            },
            self.transition_loss(tracked, stacks),
            stacks.moves_made,
        )

    def choose(self, h: Tensor, stacks: Stacks) -> NDArray[np.uint8]:
        return stacks.given_moves()

    def transition_loss(self, tracked: list[Tensor], stacks: Stacks) -> Tensor | None:
        return None


class FullSPINN(TrackedSPINN):
    """It follows the given transitions in training, and its own likeliest legal ones otherwise."""

    parses = True

    def __init__(self, word_dim: int, dim: int, tracker_dim: int) -> None:
        super().__init__(word_dim, dim, tracker_dim)
        self.transitions = nn.Linear(tracker_dim, 2)  # SHIFT and REDUCE

    def choose(self, h: Tensor, stacks: Stacks) -> NDArray[np.uint8]:
        if self.training:
            return stacks.given_moves()
        shift, reduce = self.transitions(h).detach().cpu().numpy().T
        reducing = stacks.can_reduce() & ((reduce > shift) | ~stacks.can_shift())
        return np.where(reducing, REDUCE, SHIFT).astype(np.uint8)

    def transition_loss(self, tracked: list[Tensor], stacks: Stacks) -> Tensor | None:
        """The mean cross-entropy. With illegal moves masked, a forced one costs nothing."""
        if not self.training:
            return None
        looks, moves, total = stacks.choices()
        scores = self.transitions(take(torch.cat(tracked), looks))
        return (
            cross_entropy(scores, torch.as_tensor(moves).to(scores.device), reduction="sum") / total
        )


def _leaves(projected: Tensor, batch: Batch) -> State:
    words = leaves(projected)
    return words._replace(h=batch.edited("leaf", words.h))


def _edit_parents(h: Tensor, children: Indices, batch: Batch) -> Tensor:
    """An inner node counts as that of the first word that it takes in, if it takes in any."""
    first = children.min(1)  # as the words are numbered before the inner nodes
    return batch.edited("parent", h, np.where(first < len(batch.types), first, NO_WORD))
