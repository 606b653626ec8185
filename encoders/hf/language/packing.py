"""Packing a causal model's inputs into trees, so that a shared beginning is computed once.

"the cat sleeps" and "the cat sleep" become the one input "the cat sleeps sleep", in which both
verbs have the position 2, and neither attends to the other.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import takewhile

import numpy as np
import torch
from torch import Tensor

from probekit.encoders.hf.language.queries import Query


@dataclass(frozen=True)
class Tree(Query):
    """``paths`` has, for each token, the places of those that it attends to. Its own is last."""

    paths: list[list[int]]

    @property
    def positions(self) -> list[int]:
        return [len(path) - 1 for path in self.paths]


def pack(queries: Sequence[Query], size: int, by_word: bool) -> Iterator[Tree]:
    """Fill trees of at most ``size`` tokens. Sorting puts equal beginnings next to each other."""
    tree = Tree([], [], [], [])
    previous: tuple[object, ...] = ()
    path: list[int] = []
    for query in sorted(queries, key=lambda query: query.keys(by_word)):
        keys = query.keys(by_word)
        shared = _common_length(previous, keys)
        if len(tree.ids) + len(keys) - shared > size:
            yield tree
            tree = Tree([], [], [], [])
            shared = 0
        path = path[:shared]
        for id, word in zip(query.ids[shared:], query.words[shared:], strict=True):
            path = [*path, len(tree.ids)]
            tree.ids.append(id)
            tree.words.append(word)
            tree.paths.append(path)
        tree.questions.extend(each._replace(place=path[each.place]) for each in query.questions)
        previous = keys
    if tree.ids:
        yield tree


def tree_arguments(trees: Sequence[Tree], dtype: torch.dtype) -> dict[str, Tensor]:
    """Return the model's arguments that give a batch of trees their shapes."""
    length = max(len(tree.ids) for tree in trees)
    positions = np.zeros((len(trees), length), np.int64)
    attends = np.tile(np.eye(length, dtype=bool), (len(trees), 1, 1, 1))  # padding, to itself
    for row, tree in enumerate(trees):
        positions[row, : len(tree.ids)] = tree.positions
        for place, path in enumerate(tree.paths):
            attends[row, 0, place, path] = True
    mask = torch.full(attends.shape, torch.finfo(dtype).min, dtype=dtype)
    return {
        "attention_mask": mask.masked_fill_(torch.from_numpy(attends), 0),
        "position_ids": torch.from_numpy(positions),
    }


def _common_length(first: Sequence[object], second: Sequence[object]) -> int:
    pairs = zip(first, second, strict=False)
    return sum(1 for _ in takewhile(lambda pair: pair[0] == pair[1], pairs))
