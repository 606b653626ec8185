"""The dependency trees that a states file's annotation gives."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_matrix
from scipy.sparse.csgraph import dijkstra

from probekit.states.file import NO_HEAD, States
from probekit.text.trees.dependencies import check_tree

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


def read_trees(states: States) -> list[Tree]:
    """Return the sentences in which every word has a head."""
    forms = states.column("form")
    heads = states.column("head")
    ids = states.sentence_ids()
    pos, tags, relations = (
        states.column(name) if name in states.columns else np.full(len(forms), "", dtype=object)
        for name in ("pos", "tag", "dep")
    )
    relations = np.array([relation.partition(":")[0] or "_" for relation in relations])
    punctuation = np.isin(pos, _PUNCTUATION) | np.isin(tags, _PUNCTUATION)
    punctuation |= (pos == "") & (tags == "") & (relations == "punct")
    trees = []
    for sentence, span in enumerate(pairwise(states.offsets)):
        rows = np.arange(*span)
        if (heads[rows] != NO_HEAD).all():
            check_tree(heads[rows].tolist(), f"{states.path}: sentence {ids[sentence]}")
            columns = forms, heads, relations, punctuation
            trees.append(Tree(sentence, rows, *(column[rows] for column in columns)))
    return trees
