"""A batch of shift-reduce parsers in step, for models whose tracker sees every transition."""

import numpy as np
from numpy.typing import NDArray

from probekit.encoders.engine.batch import Batch, Indices
from probekit.encoders.engine.memory import Memory, State
from probekit.text.trees.transitions import SHIFT


class Stacks:
    """The parsers stand in order of falling length, so the first ``active`` are still at work.

    A step is ``look``, ``retire`` and ``move``, so a parser looks once more after its last move.
    Looks are numbered through, step after step and parser after parser.
    """

    def __init__(self, batch: Batch, leaves: State) -> None:
        self._order = np.argsort(-batch.lengths, kind="stable")
        lengths = batch.lengths[self._order]
        words = len(leaves.h)
        self.memory = Memory(leaves, words - len(lengths))
        self.active = len(lengths)
        self._next = batch.starts[self._order]
        self._stop = self._next + lengths
        self._stack = np.full((len(lengths), lengths[0] + 2), self.memory.empty)
        self._top = np.ones(len(lengths), dtype=np.int64)  # the upper of two empty places
        self._parents = np.arange(self.memory.empty)
        self.parents = self._parents[:words]  # the node that took each word in

        self._step = 0
        self._steps = 2 * lengths - 1
        self._looking = np.arange(2 * lengths[0])[:, None] <= self._steps  # (steps, parsers)
        self._free = np.zeros_like(self._looking)  # where both moves were legal
        self._moves = np.zeros(self._looking.shape, dtype=np.uint8)
        for parser, sentence in enumerate(self._order):
            given = np.frombuffer(batch.moves[sentence], dtype=np.uint8)
            self._moves[: len(given), parser] = given

    def look(self) -> Indices:
        """Return the buffer's top, the stack's top and the node under it: (active, 3)."""
        parsers = np.arange(self.active)
        top = self._top[: self.active]
        buffer = np.where(self.can_shift(), self._next[: self.active], self.memory.empty)
        return np.column_stack([buffer, self._stack[parsers, top], self._stack[parsers, top - 1]])

    def retire(self) -> int:
        """Let go of the parsers that have made their last move, and count the others."""
        self.active = int(np.count_nonzero(self._steps > self._step))
        return self.active

    def can_shift(self) -> NDArray[np.bool_]:
        return self._next[: self.active] < self._stop[: self.active]

    def can_reduce(self) -> NDArray[np.bool_]:
        return self._top[: self.active] > 2

    def given_moves(self) -> NDArray[np.uint8]:
        return self._moves[self._step, : self.active]

    def move(self, moves: NDArray[np.uint8]) -> tuple[Indices, Indices]:
        """Return the parsers that reduce, and the children (n, 2) of the nodes to append."""
        self._moves[self._step, : self.active] = moves
        self._free[self._step, : self.active] = self.can_shift() & self.can_reduce()
        self._step += 1
        shifting = np.flatnonzero(moves == SHIFT)
        reducing = np.flatnonzero(moves != SHIFT)
        self._top[shifting] += 1
        self._stack[shifting, self._top[shifting]] = self._next[shifting]
        self._next[shifting] += 1

        self._top[reducing] -= 1
        children = self._stack[reducing[:, None], self._top[reducing, None] + np.arange(2)]
        nodes = self.memory.written + np.arange(len(reducing))
        self._stack[reducing, self._top[reducing]] = nodes
        self._parents[children] = nodes[:, None]
        return reducing, children

    def roots(self) -> Indices:
        return np.take(self._stack[:, 2], np.argsort(self._order))

    def moves_made(self) -> list[bytes]:
        return [self._moves[: self._steps[i], i].tobytes() for i in np.argsort(self._order)]

    def looks_after_shifts(self) -> Indices:
        """Return, for each word, the look that follows its shift."""
        looks = (np.cumsum(self._looking) - 1).reshape(self._looking.shape)[1:]
        shifts = (self._moves[:-1] == SHIFT) & self._looking[1:]
        sentences = np.argsort(self._order)
        return np.extract(shifts.T[sentences], looks.T[sentences])

    def choices(self) -> tuple[Indices, Indices, int]:
        """Return the looks before unforced moves, those moves, and the number of all moves."""
        moves = self._moves[self._free].astype(np.int64)
        return np.flatnonzero(self._free[self._looking]), moves, int(self._steps.sum())
