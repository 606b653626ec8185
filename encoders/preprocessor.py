"""From sentences to what a network reads: lowercased words with fixed vectors, and trees."""

from collections.abc import Sequence

import numpy as np

from probekit.encoders.architecture import Architecture
from probekit.encoders.engine.batch import UNKNOWN, Item
from probekit.models.word_vectors import WordVectors
from probekit.text.parser import Parser
from probekit.text.sentence import Sentence
from probekit.text.trees.given import InputTree, own_tree, tree_from_heads


class Preprocessor:
    """Finds sentences' trees, and their words' rows in ``vectors``, which must be lowercased."""

    def __init__(self, architecture: Architecture, vectors: WordVectors) -> None:
        self.architecture = architecture
        self.vectors = vectors
        self.parser = Parser(architecture.spacy)

    def trees(self, sentences: Sequence[Sentence]) -> list[InputTree]:
        """Return each sentence's own tree, or spaCy's, as the architecture says."""
        arcs = self.architecture.network.tree == "arcs"
        if self.architecture.trees == "file":
            return [own_tree(sentence, arcs=arcs) for sentence in sentences]
        parses = self.parser.parse(sentences)
        return [tree_from_heads(heads, self.parser.name, arcs=arcs) for heads in parses]

    def needed_trees(self, sentences: Sequence[Sentence]) -> list[InputTree]:
        """Return the trees without which the trained network cannot encode, if there are such."""
        network = self.architecture.network
        return self.trees(sentences) if network.tree and not network.parses else []

    def items(self, sentences: Sequence[Sentence], trees: Sequence[InputTree]) -> list[Item]:
        """Return each sentence as a part of a ``Batch``. ``trees`` may be empty."""
        find = self.vectors.rows.get
        rows = [np.array([find(word.lower(), UNKNOWN) for word in s.words]) for s in sentences]
        moves = [tree.moves for tree in trees] or [b""] * len(rows)
        return [Item(*parts) for parts in zip(rows, moves, strict=True)]
