"""DepSPINN (Segeblad 2017): a head takes in its dependents, one arc at a time.

``depspinn`` is given the arcs. ``depspinn-full`` has a tracker, and finds them itself.
"""

from functools import partial

import numpy as np
import torch
from torch import Tensor, nn

from probekit.encoders.engine.batch import UNKNOWN, Batch, Indices, take
from probekit.encoders.engine.forest import Forest
from probekit.encoders.engine.heights import compose
from probekit.encoders.engine.stacks import Stacks
from probekit.encoders.engine.tracking import track
from probekit.encoders.network import Network, NetworkOutput
from probekit.encoders.tracker import Transitions, make_tracker
from probekit.encoders.treelstm import Gates, leaves
from probekit.text.trees.transitions import LEFT_ARC, RIGHT_ARC


class DepSPINN(Network):
    """With two child matrices, left and right dependents each have their own, and their own bias.

    With ``lexical``, the head's raw word vector enters every gate at each of its arcs. With a
    number of ``relations``, so does an embedding of the arc's label.
    """

    layers = ("subtree", "parent")
    headline = "subtree+parent"
    editable = ("nodes", ["subtree"])  # each leaf and each arc is a subtree so far
    tree = "arcs"

    def __init__(
        self, word_dim: int, dim: int, child_matrices: int, lexical: bool, relations: int = 0
    ) -> None:
        super().__init__(word_dim, 2 * dim, dim)
        self.head = Gates(dim, dim, bias=False)
        self._children = [Gates(dim, dim) for _ in range(child_matrices)]
        self.child = nn.ModuleList(self._children)
        self.lexical = Gates(word_dim, dim, bias=False) if lexical else None
        self.relations = Gates(relations, dim, bias=False) if relations else None

    def encode(self, projected: Tensor, batch: Batch) -> NetworkOutput:
        forest = Forest(batch)
        matrices = [torch.cat([self.head.weight, child.weight], dim=1) for child in self._children]
        words = leaves(projected, batch, "subtree")

        def edit(h: Tensor, arcs: slice) -> Tensor:
            return batch.edited("subtree", h, forest.head_words[arcs])

        terms = self._terms(batch, forest)
        if self.relations is not None:
            terms = terms + _embed(self.relations, batch.relations[forest.dependent_words()])
        h = compose(forest, words, matrices, terms, edit if batch.edits else None)
        return NetworkOutput(take(h, forest.roots), partial(_layers, h, forest))

    def _terms(self, batch: Batch, forest: Forest) -> Tensor:
        """Return each arc's bias plus any lexical term, worked out once for each word and side."""
        if self.lexical is None and len(self._children) == 1:
            return self._children[0].bias.expand(len(forest.children), -1)
        biases = torch.stack([child.bias for child in self._children])
        sides = forest.sides % len(self._children)
        if self.lexical is None:
            return take(biases, sides)
        types, heads = np.unique(batch.types.cpu().numpy()[forest.head_words], return_inverse=True)
        table = self.lexical(take(batch.vectors, types))[:, None] + biases
        return take(table.flatten(end_dim=1), heads * len(biases) + sides)


class FullDepSPINN(Network):
    """The tracker chooses each arc-standard transition, and its state enters each arc's gates."""

    layers = ("subtree", "parent", "tracker")
    headline = DepSPINN.headline
    editable = DepSPINN.editable
    tree = "arcs"
    parses = True

    def __init__(self, word_dim: int, dim: int, tracker_dim: int) -> None:
        super().__init__(word_dim, 2 * dim, dim)
        self.tracker = make_tracker(dim, tracker_dim)
        self.gates = Gates(2 * dim + tracker_dim, dim)
        self.transitions = Transitions(tracker_dim, [LEFT_ARC, RIGHT_ARC])

    def encode(self, projected: Tensor, batch: Batch) -> NetworkOutput:
        words = leaves(projected, batch, "subtree")
        stacks = Stacks(batch)
        policy = partial(self.transitions.choose, stacks=stacks)

        def edit(h: Tensor, children: Indices) -> Tensor:
            return batch.edited("subtree", h, stacks.head_words[children[:, 0]])

        h, looks = track(
            stacks, words, self.tracker, self.gates, policy, edit if batch.edits else None
        )
        return NetworkOutput(
            take(h, stacks.roots()),
            lambda: {**_layers(h, stacks), "tracker": take(looks, stacks.looks_after_shifts())},
            self.transitions.loss(looks, stacks),
            stacks.moves_made,
        )


def _layers(h: Tensor, trees: Forest | Stacks) -> dict[str, Tensor]:
    subtrees = trees.subtrees()
    return {"subtree": take(h, subtrees), "parent": take(h, trees.parents(subtrees))}


def _embed(embedding: Gates, labels: Indices) -> Tensor:
    """A label that training did not have adds nothing."""
    table = nn.functional.pad(embedding.weight.T, [0, 0, 0, 1])
    return take(table, np.where(labels == UNKNOWN, embedding.in_features, labels))
