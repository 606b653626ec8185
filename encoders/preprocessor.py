"""From sentences to what a network reads: lowercased words with fixed vectors, and trees."""

import logging
from collections.abc import Sequence

import numpy as np

from probekit.encoders.architecture import Architecture
from probekit.encoders.engine.batch import UNKNOWN, Indices, Item
from probekit.models.word_vectors import WordVectors
from probekit.text.labeller import Labeller
from probekit.text.parser import Parser
from probekit.text.sentence import Sentence
from probekit.text.trees.given import InputTree, own_tree, tree_from_heads

_log = logging.getLogger(__name__)


class Preprocessor:
    """Finds sentences' trees, and their words' rows in ``vectors``, which must be lowercased."""

    def __init__(self, architecture: Architecture, vectors: WordVectors) -> None:
        self.architecture = architecture
        self.vectors = vectors
        self.parser = Parser(architecture.spacy)
        self._labeller = Labeller(architecture.spacy)
        self._warned_of: set[str] = set()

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
        if not self.architecture.reads_relations:
            return list(map(Item, rows, moves))
        return list(map(Item, rows, moves, self._number_relations(sentences)))

    def learn_relations(self, sentences: Sequence[Sentence]) -> None:
        """Give the architecture the labels of the training sentences' arcs."""
        labels = {label for labels in self._relations(sentences) for label in labels}
        self.architecture = self.architecture.replace(relations=sorted(labels))

    def _number_relations(self, sentences: Sequence[Sentence]) -> list[Indices]:
        numbers = {label: number for number, label in enumerate(self.architecture.relations)}
        relations = self._relations(sentences)
        new = {label for labels in relations for label in labels} - numbers.keys() - self._warned_of
        if new:
            self._warned_of |= new
            _log.warning(
                f"The model was trained on no arc labelled {', '.join(sorted(new))}, so it reads "
                "those arcs without a label."
            )
        return [np.array([numbers.get(label, UNKNOWN) for label in labels]) for labels in relations]

    def _relations(self, sentences: Sequence[Sentence]) -> list[list[str]]:
        found = self._labeller.label((sentence.words for sentence in sentences), len(sentences))
        return [labels.dep for labels in found]
