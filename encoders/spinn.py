"""SPINN (Bowman et al. 2016): ``spinn`` has no tracker, ``spinn-pi`` has one, and with it
``spinn-full`` chooses its own transitions.
"""

from functools import partial

import numpy as np
from torch import Tensor

from probekit.encoders.engine.batch import Batch, Indices, take
from probekit.encoders.engine.forest import Forest
from probekit.encoders.engine.heights import compose
from probekit.encoders.engine.stacks import Moves, Stacks
from probekit.encoders.engine.tracking import track
from probekit.encoders.network import Network, NetworkOutput
from probekit.encoders.tracker import Transitions, make_tracker
from probekit.encoders.treelstm import Gates, leaves
from probekit.models.edits import NO_WORD
from probekit.text.trees.transitions import REDUCE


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
        words = leaves(projected, batch, "leaf")

        def edit(h: Tensor, nodes: slice) -> Tensor:
            return _edit_parents(h, forest.children[nodes], batch)

        biases = self.gates.bias.expand(len(forest.children), -1)
        h = compose(forest, words, [self.gates.weight], biases, edit if batch.edits else None)
        return NetworkOutput(
            take(h, forest.roots),
            lambda: {"leaf": words.h, "parent": take(h, forest.parents(np.arange(forest.words)))},
        )


class TrackedSPINN(Network):
    """The tracker's state enters the gates of each new node."""

    layers = ("leaf", "parent", "tracker")
    headline = "leaf+parent"
    editable = SPINN.editable
    tree = "brackets"

    def __init__(self, word_dim: int, dim: int, tracker_dim: int) -> None:
        super().__init__(word_dim, 2 * dim, dim)
        self.tracker = make_tracker(dim, tracker_dim)
        self.gates = Gates(2 * dim + tracker_dim, dim)

    def encode(self, projected: Tensor, batch: Batch) -> NetworkOutput:
        words = leaves(projected, batch, "leaf")
        stacks = Stacks(batch)
        policy = partial(self.choose, stacks=stacks)
        edit = partial(_edit_parents, batch=batch) if batch.edits else None
        h, looks = track(stacks, words, self.tracker, self.gates, policy, edit)
        return NetworkOutput(
            take(h, stacks.roots()),
            lambda: {
                "leaf": words.h,
                "parent": take(h, stacks.parents(np.arange(stacks.words))),
                "tracker": take(looks, stacks.looks_after_shifts()),
            },
            self.transition_loss(looks, stacks),
            stacks.moves_made,
        )

    def choose(self, h: Tensor, stacks: Stacks) -> Moves:
        return stacks.given_moves()

    def transition_loss(self, looks: Tensor, stacks: Stacks) -> Tensor | None:
        return None


class FullSPINN(TrackedSPINN):
    parses = True

    def __init__(self, word_dim: int, dim: int, tracker_dim: int) -> None:
        super().__init__(word_dim, dim, tracker_dim)
        self.transitions = Transitions(tracker_dim, [REDUCE])

    def choose(self, h: Tensor, stacks: Stacks) -> Moves:
        return self.transitions.choose(h, stacks)

    def transition_loss(self, looks: Tensor, stacks: Stacks) -> Tensor | None:
        return self.transitions.loss(looks, stacks)


def _edit_parents(h: Tensor, children: Indices, batch: Batch) -> Tensor:
    """An inner node counts as that of the first word that it takes in, if it takes in any."""
    first = children.min(1)  # as the words are numbered before the inner nodes
    return batch.edited("parent", h, np.where(first < len(batch.types), first, NO_WORD))
