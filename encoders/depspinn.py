"""``depspinn`` (Segeblad 2017): a head takes in its dependents, one arc at a time."""

import numpy as np
import torch
from torch import Tensor, nn

from probekit.encoders.engine.batch import Batch, take
from probekit.encoders.engine.forest import Forest
from probekit.encoders.engine.heights import compose
from probekit.encoders.network import Network, NetworkOutput
from probekit.encoders.treelstm import Gates, leaves


class DepSPINN(Network):
    """With two child matrices, left and right dependents each have their own, and their own bias.

    With ``lexical``, the head's raw word vector enters every gate at each of its arcs.
    """

    layers = ("subtree", "parent")
    headline = "subtree+parent"
    editable = ("nodes", ["subtree"])  # each leaf and each arc is a subtree so far
    tree = "arcs"

    def __init__(self, word_dim: int, dim: int, child_matrices: int, lexical: bool) -> None:
        super().__init__(word_dim, 2 * dim, dim)
        self.head = Gates(dim, dim, bias=False)
        self._children = [Gates(dim, dim) for _ in range(child_matrices)]
        self.child = nn.ModuleList(self._children)
        self.lexical = Gates(word_dim, dim, bias=False) if lexical else None

    def encode(self, projected: Tensor, batch: Batch) -> NetworkOutput:
        forest = Forest(batch)
        matrices = [torch.cat([self.head.weight, child.weight], dim=1) for child in self._children]
        words = leaves(projected)
        words = words._replace(h=batch.edited("subtree", words.h))

        def edit(h: Tensor, arcs: slice) -> Tensor:
            return batch.edited("subtree", h, forest.head_words[arcs])

        terms = self._terms(batch, forest)
        h = compose(forest, words, matrices, terms, edit if batch.edits else None)
        return NetworkOutput(
            take(h, forest.roots),
            lambda: {
                "subtree": take(h, forest.subtrees()),
                "parent": take(h, forest.parents(forest.subtrees())),
            },
        )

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
