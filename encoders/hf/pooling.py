"""Pooling the states of tokens into those of words."""

from collections.abc import Sequence
from itertools import chain
from typing import Literal, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.functional import embedding_bag

Pooling = Literal["mean", "first", "last"]

_TAKEN = {"mean": slice(None), "first": slice(1), "last": slice(-1, None)}  # of a word's pieces


class Shares(NamedTuple):
    """What some tokens' states add to some words' rows. The three arrays run side by side."""

    tokens: NDArray[np.int64]
    rows: NDArray[np.int64]
    weights: NDArray[np.float32]

    @classmethod
    def of_words(
        cls, pieces_of_word: Sequence[Sequence[int]], pooling: Pooling, first_row: int = 0
    ) -> "Shares":
        """Share out the pieces of consecutive words."""
        choice = _TAKEN[pooling]
        taken = [pieces[choice] for pieces in pieces_of_word]
        counts = np.fromiter(map(len, taken), np.int64)
        return cls(
            tokens=np.fromiter(chain.from_iterable(taken), np.int64),
            rows=np.arange(first_row, first_row + len(taken)).repeat(counts),
            weights=(1 / counts).astype(np.float32).repeat(counts),
        )

    @classmethod
    def of_batch(cls, inputs: Sequence["Shares"], length: int) -> "Shares":
        """Join the shares of inputs that are padded to one ``length``, and laid end to end."""
        moved = [shares.moved(number * length) for number, shares in enumerate(inputs)]
        return cls(*map(np.concatenate, zip(*moved, strict=True)))

    def within(self, tokens: range) -> "Shares":
        kept = (tokens.start <= self.tokens) & (self.tokens < tokens.stop)
        return Shares(self.tokens[kept], self.rows[kept], self.weights[kept])

    def moved(self, places: int) -> "Shares":
        return Shares(self.tokens + places, self.rows, self.weights)


class Pooler:
    """Applies the same shares to the states of one site after another."""

    def __init__(self, shares: Shares) -> None:
        starts = np.flatnonzero(np.diff(shares.rows, prepend=-1))
        self._tokens = torch.from_numpy(shares.tokens)
        self._weights = torch.from_numpy(shares.weights)
        self._starts = torch.from_numpy(starts)
        self._rows = torch.from_numpy(shares.rows[starts])

    def add_up(self, states: Tensor, words: NDArray[np.float32]) -> None:
        """Add the weighted ``states`` (tokens, dim) to ``words`` (rows, dim), in float32."""
        sums = embedding_bag(
            self._tokens.to(states.device),
            states.float(),
            self._starts.to(states.device),
            mode="sum",
            per_sample_weights=self._weights.to(states.device),
        )
        torch.from_numpy(words).index_add_(0, self._rows, sums.cpu())
