"""What a task has to offer if its answers depend on each other, as a tree's arcs do."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, ClassVar

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.sparse import csr_matrix
from scipy.sparse.csgraph import dijkstra
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from probekit.analysis.task import Examples
from probekit.runtime.errors import InputError
from probekit.states.file import States
from probekit.states.layout import NO_HEAD
from probekit.text.trees.dependencies import check_tree

RANK = 128
_INITIAL_SCALE = 0.01  # of a structural probe's weights, against torch's default
_STEP = 1.7  # gives a rate of 0.0002 for 768 dimensions and rank 128
_HIGHEST_RATE = 0.01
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
        return np.asarray(dijkstra(self._arcs(), directed=False))

    def depths(self) -> Array:
        """Count the arcs between each word and the root."""
        return np.asarray(dijkstra(self._arcs(), directed=False, indices=self.heads.argmin()))

    def _arcs(self) -> csr_matrix:
        children = np.flatnonzero(self.heads)
        ends = children, self.heads[children] - 1
        return csr_matrix((np.ones(len(children)), ends), shape=(len(self), len(self)))


class TreeProbe(nn.Module, ABC):
    """Its inputs are padded: features (sentences, words, dim), and a mask of the real words."""

    rate: float | None = None  # Adam's, if not the usual one

    @abstractmethod
    def targets(self, trees: Sequence[Tree]) -> Tensor: ...

    @abstractmethod
    def loss(self, features: Tensor, mask: Tensor, targets: Tensor) -> Tensor:
        """Return the sum over the sentences."""

    @abstractmethod
    def predict(self, features: Tensor, mask: Tensor) -> list[Array]:
        """Return each sentence's output, without padding."""


class StructuralProbe(TreeProbe):
    """A matrix B, under which squared lengths are to count arcs (Hewitt and Manning 2019)."""

    def __init__(self, dim: int, rank: int) -> None:
        super().__init__()
        rank = min(rank, dim)
        self.project = nn.Linear(dim, rank, bias=False)
        # What B starts with is noise in every length, and the fit stops before that is unlearnt.
        with torch.no_grad():
            self.project.weight *= _INITIAL_SCALE
        # Adam moves each entry by about the rate, so a step's effect on a length grows with both.
        self.rate = min(_STEP / (dim * rank**0.5), _HIGHEST_RATE)


class TreeTask(ABC):
    """It asks some words for their heads. The accuracy is the share that an output gets right."""

    name: str
    kind: ClassVar[str]  # of probe
    baseline_name: ClassVar[str]
    centred: ClassVar[bool] = True  # whether the features' mean may be taken off
    # The bytes for each two words of a sentence: while it is worked on, and for the whole fit.
    working_pair_bytes: ClassVar[int] = 0
    kept_pair_bytes: ClassVar[int] = 0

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
