"""A batch of shift-reduce parsers in step, for models whose tracker sees every transition."""

import numpy as np
from numpy.typing import NDArray

from probekit.encoders.engine.batch import Batch, Indices
from probekit.text.trees.transitions import LEFT_ARC, SHIFT

Moves = NDArray[np.uint8]


class Stacks:
    """The parsers stand in order of falling length, so the first ``active`` are still at work.

    A step is ``look``, ``retire`` and ``move``, so a parser looks once more after its last move.
    Looks are numbered through, step after step and parser after parser. Nodes are numbered
    through too: first the words, and then the inner nodes as they are made.

    Attributes
    ----------
    empty : int
        The number after the last node's, which stands for an empty place.
    head_words : (nodes,)
        The word that heads each node, in trees made of arcs.
    """

    def __init__(self, batch: Batch) -> None:
        self._order = np.argsort(-batch.lengths, kind="stable")
        lengths = batch.lengths[self._order]
        self.words = len(batch.types)
        self.empty = 2 * self.words - len(lengths)
        self.active = len(lengths)
        self.head_words = np.arange(self.empty)
        self._made = self.words
        self._parents = np.arange(self.empty)
        self._next = batch.starts[self._order]
        self._stop = self._next + lengths
        self._stack = np.full((len(lengths), lengths[0] + 2), self.empty)
        self._top = np.ones(len(lengths), dtype=np.int64)  # the upper of two empty places

        self._step = 0
        self._steps = 2 * lengths - 1
        self._looking = np.arange(2 * lengths[0])[:, None] <= self._steps  # (steps, parsers)
        self._could_shift = np.zeros_like(self._looking)
        self._could_reduce = np.zeros_like(self._looking)
        self._moves = np.zeros(self._looking.shape, dtype=np.uint8)
        for parser, sentence in enumerate(self._order):
            given = np.frombuffer(batch.moves[sentence], dtype=np.uint8)
            self._moves[: len(given), parser] = given

    def look(self) -> Indices:
        """Return the buffer's top, the stack's top and the node under it: (active, 3)."""
        parsers = np.arange(self.active)
        top = self._top[: self.active]
        buffer = np.where(self.can_shift(), self._next[: self.active], self.empty)
        return np.column_stack([buffer, self._stack[parsers, top], self._stack[parsers, top - 1]])

    def retire(self) -> int:
        """Let go of the parsers that have made their last move, and count the others."""
        self.active = int(np.count_nonzero(self._steps > self._step))
        return self.active

    def can_shift(self) -> NDArray[np.bool_]:
        return self._next[: self.active] < self._stop[: self.active]

    def can_reduce(self) -> NDArray[np.bool_]:
        return self._top[: self.active] > 2

    def given_moves(self) -> Moves:
        return self._moves[self._step, : self.active]

    def move(self, moves: Moves) -> tuple[Indices, Indices]:
        """Return the parsers that make a node, and its children (n, 2). An arc's head is first."""
        self._moves[self._step, : self.active] = moves
        self._could_shift[self._step, : self.active] = self.can_shift()
        self._could_reduce[self._step, : self.active] = self.can_reduce()
        self._step += 1
        shifting = np.flatnonzero(moves == SHIFT)
        reducing = np.flatnonzero(moves != SHIFT)
        self._top[shifting] += 1
        self._stack[shifting, self._top[shifting]] = self._next[shifting]
        self._next[shifting] += 1

        self._top[reducing] -= 1
        lower = self._top[reducing]
        places = lower[:, None] + np.where(moves[reducing, None] == LEFT_ARC, [1, 0], [0, 1])
        children = self._stack[reducing[:, None], places]
        nodes = self._made + np.arange(len(reducing))
        self._made += len(reducing)
        self._stack[reducing, lower] = nodes
        self._parents[children] = nodes[:, None]
        self.head_words[nodes] = self.head_words[children[:, 0]]
        return reducing, children

    def roots(self) -> Indices:
        return np.take(self._stack[:, 2], np.argsort(self._order))

    def parents(self, nodes: Indices) -> Indices:
        """Return the node that took each one in. A root stands for itself."""
        return self._parents[nodes]

    def subtrees(self) -> Indices:
        """Return the highest node that each word heads, in trees made of arcs."""
        highest = np.arange(self.words)
        np.maximum.at(highest, self.head_words, np.arange(self.empty))
        return highest

    def moves_made(self) -> list[bytes]:
        return [self._moves[: self._steps[i], i].tobytes() for i in np.argsort(self._order)]

    def looks_after_shifts(self) -> Indices:
        """Return, for each word, the look that follows its shift."""
        looks = (np.cumsum(self._looking) - 1).reshape(self._looking.shape)[1:]
        shifts = (self._moves[:-1] == SHIFT) & self._looking[1:]
        sentences = np.argsort(self._order)
        return np.extract(shifts.T[sentences], looks.T[sentences])

    def choices(self) -> tuple[Indices, Moves, NDArray[np.bool_]]:
        """Return the looks at which a parser could reduce, its moves, and if it could shift."""
        chose = self._could_reduce
        return np.flatnonzero(chose[self._looking]), self._moves[chose], self._could_shift[chose]
