"""The dependency trees that a states file's annotation gives."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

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
        distances = np.zeros((len(self), len(self)))
        downwards = np.argsort(self.depths())
        for place, word in enumerate(downwards[1:], start=1):
            placed = downwards[:place]  # the way to each of these leads through the word's head
            through_head = distances[self.heads[word] - 1, placed] + 1
            distances[word, placed] = distances[placed, word] = through_head
        return distances

    def depths(self) -> Array:
        """Count the arcs between each word and the root."""
        head_of = np.concatenate([[0], self.heads])
        depths = np.zeros(len(self))
        ancestors = self.heads
        while ancestors.any():
            depths += ancestors > 0
            ancestors = head_of[ancestors]
        return depths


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
