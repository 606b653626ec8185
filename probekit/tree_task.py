"""What a task has to offer if its answers depend on each other, as a tree's arcs do."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, ClassVar

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from probekit.errors import InputError
from probekit.store import NO_HEAD
from probekit.store.states import States
from probekit.task import Examples
from probekit.trees.dependencies import check_tree

RANK = 128
_PUNCTUATION = ("PUNCT", "''", "``", ",", ".", ":", "-LRB-", "-RRB-")

Array = NDArray[Any]


@dataclass(frozen=True)
class Tree:
    sentence: int
    rows: Array  # of its words, in the states file
    forms: Array
    heads: Array  # counted from 1, with 0 for the root
    relations: Array
    punctuation: Array

    def __len__(self) -> int:
        return len(self.rows)

    def distances(self) -> Array:
        """Count the arcs between each two words."""
        ancestors, words, above = np.eye(len(self)), np.arange(len(self)), self.heads - 1
        while len(words := words[above >= 0]):
            ancestors[words, above := above[above >= 0]] = 1
            above = self.heads[above] - 1
        sizes = ancestors.sum(1)
        return np.asarray(sizes[:, None] + sizes - 2 * ancestors @ ancestors.T)

    def depths(self) -> Array:
        return np.asarray(self.distances()[self.heads.argmin()])


class TreeProbe(nn.Module, ABC):
    """Its inputs are padded: features (sentences, words, dim), and a mask of the real words."""

    @abstractmethod
    def targets(self, trees: Sequence[Tree]) -> Tensor: ...

    @abstractmethod
    def loss(self, features: Tensor, mask: Tensor, targets: Tensor) -> Tensor:
        """Return the sum over the sentences."""

    @abstractmethod
    def predict(self, features: Tensor, mask: Tensor) -> list[Array]:
        """Return each sentence's output, without padding."""


class TreeTask(ABC):
    """It asks some words for their heads. The accuracy is the share that an output gets right."""

    name: str
    kind: ClassVar[str]  # of probe
    baseline_name: ClassVar[str]
    centred: ClassVar[bool] = True  # whether the features' mean may be taken off

    @abstractmethod
    def probe(self, dim: int, training: Sequence[Tree]) -> TreeProbe: ...

    @abstractmethod
    def baseline(self, training: Sequence[Tree]) -> Callable[[Sequence[Tree]], list[Array]]:
        """Return what gives outputs without any encoder."""

    @abstractmethod
    def asked(self, tree: Tree) -> Array:
        """Return a mask of the words that count."""

    @abstractmethod
    def heads(self, tree: Tree, output: Array) -> Array:
        """Return each word's head, or ``NO_HEAD`` where the output finds none."""

    @abstractmethod
    def metrics(
        self, trees: Sequence[Tree], outputs: Sequence[Array], accuracy: float
    ) -> dict[str, float | None]: ...

    def examples(self, states: States) -> Examples:
        trees = read_trees(states)
        rows = [row for tree in trees for row in tree.rows[self.asked(tree)]]
        labels = states.column("head")[rows].astype(str).tolist()
        return Examples(unit="word", rows=np.array(rows), labels=labels, column="head")


def read_trees(states: States) -> list[Tree]:
    """Return the sentences in which every word has a head."""
    forms, heads, ids = states.column("form"), states.column("head"), states.sentence_ids()
    pos, tags, relations = (
        states.column(name) if name in states.columns else np.full(len(forms), "", dtype=object)
        for name in ("pos", "tag", "dep")
    )
    relations = np.array([relation.partition(":")[0] or "_" for relation in relations])
    punctuation = np.isin(pos, _PUNCTUATION) | np.isin(tags, _PUNCTUATION)
    punctuation |= (pos == "") & (tags == "") & (relations == "punct")
    trees = []
    for sentence, span in enumerate(pairwise(states.offsets)):
        if (heads[rows := np.arange(*span)] != NO_HEAD).all():
            check_tree(heads[rows].tolist(), f"{states.path}: sentence {ids[sentence]}")
            columns = forms, heads, relations, punctuation
            trees.append(Tree(sentence, rows, *(column[rows] for column in columns)))
    return trees


def padded(arrays: Sequence[Array]) -> Tensor:
    return pad_sequence(list(map(torch.from_numpy, arrays)), batch_first=True)


def parse_rank(task: str, rank: str | None) -> tuple[str, int]:
    """Return the name and the rank of ``TASK`` or ``TASK:RANK``."""
    if rank is None:
        return task, RANK
    if not (rank.isascii() and rank.isdecimal() and 0 < len(rank.lstrip("0")) <= 4):
        raise InputError(f"{task}:{rank} has no rank from 1 to 9999. Write it as {task}:64.")
    return f"{task}:{rank}", int(rank)
