"""A batch's given trees, with their inner nodes in order of height."""

from functools import lru_cache
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from probekit.encoders.engine.batch import Batch, Indices
from probekit.text.trees.transitions import LEFT_ARC, RIGHT_ARC, SHIFT


class Forest:
    """Nodes are numbered through the batch: first the words, then the inner nodes.

    Attributes
    ----------
    children : (inner nodes, 2)
        Left and right or, for an arc, head and dependent.
    head_words, sides : (inner nodes,)
        For an arc, the head's word; and 1 if the dependent is on its right, or else 0.
    levels : list of (start, middle, stop)
        The inner nodes of each height. Those of side 1 begin at ``middle``.
    roots : (sentences,)
    """

    def __init__(self, batch: Batch) -> None:
        lengths = batch.lengths
        starts = batch.starts
        words = len(batch.types)
        plans = np.concatenate([_plan(moves) for moves in batch.moves], dtype=np.int64)
        sentence = np.repeat(np.arange(len(lengths)), lengths - 1)
        ranks = 2 * (plans[:, 3] - 1) + plans[:, 4]
        order = np.argsort(ranks, kind="stable")
        place = words + np.argsort(order)
        earlier = starts - np.arange(len(lengths))  # inner nodes of the sentences before

        def renumber(nodes: Indices, sentence: Indices) -> Indices:
            numbers = nodes + starts[sentence]
            inner = nodes >= lengths[sentence]
            numbers[inner] = place[(nodes - lengths[sentence] + earlier[sentence])[inner]]
            return numbers

        self.words = words
        self.children = renumber(plans[:, :2], sentence[:, None])[order]
        self.head_words = (plans[:, 2] + starts[sentence])[order]
        self.sides = plans[order, 4]
        self.roots = renumber(2 * lengths - 2, np.arange(len(lengths)))
        height = plans[:, 3].max(initial=0)
        cuts: list[int] = np.searchsorted(ranks[order], np.arange(2 * height + 1)).tolist()
        bounds = zip(pairwise(cuts[::2]), cuts[1::2], strict=True)
        self.levels = [(start, middle, stop) for (start, stop), middle in bounds]

    def parents(self, nodes: Indices) -> Indices:
        """Return the node that takes each one in. A root stands for itself."""
        parents = np.arange(self.words + len(self.children))
        parents[self.children] = parents[self.words :, None].copy()
        return parents[nodes]

    def dependent_words(self) -> Indices:
        """Return the word that each arc attaches."""
        return np.concatenate([np.arange(self.words), self.head_words])[self.children[:, 1]]

    def subtrees(self) -> Indices:
        """Return the highest node that each word heads, in trees made of arcs."""
        highest = np.arange(self.words)
        np.maximum.at(highest, self.head_words, self.words + np.arange(len(self.children)))
        return highest


@lru_cache(maxsize=2**18)
def _plan(moves: bytes) -> NDArray[np.int32]:
    """Run the stack once. Each inner node gets its two children, head word, height and side."""
    words = (len(moves) + 1) // 2
    stack: list[tuple[int, int, int]] = []  # node, head word, height
    rows: list[tuple[int, ...]] = []
    shifted = 0
    for move in moves:
        if move == SHIFT:
            stack.append((shifted, shifted, 0))
            shifted += 1
        else:
            first, second = stack[-1:-3:-1] if move == LEFT_ARC else stack[-2:]
            height = 1 + max(first[2], second[2])
            stack[-2:] = [(words + len(rows), first[1], height)]
            rows.append((first[0], second[0], first[1], height, move == RIGHT_ARC))
    return np.array(rows, dtype=np.int32).reshape(-1, 5)
