"""A network that is trained together with its classifier."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from probekit.encoders.engine.batch import UNKNOWN, Batch, Indices, Item
from probekit.encoders.inputs import Inputs
from probekit.encoders.network import Network, Output
from probekit.models.folder import WordCounts
from probekit.runtime.batching import batches_by_length
from probekit.text.trees.given import has_own_tree
from probekit.training.nli.classifier import Classifier
from probekit.training.nli.data import Pairs
from probekit.training.nli.model import Model, Prepared

_BATCH_WORDS = 4096


def prepare(pairs: Pairs, inputs: Inputs, *, training: bool) -> Prepared:
    """A network that parses needs trees to train. Elsewhere they only score its transitions."""
    sentences = pairs.sentences(inputs.parser)
    architecture = inputs.architecture
    at_hand = architecture.trees == "spacy" or all(has_own_tree(s, arcs=False) for s in sentences)
    wanted = architecture.trees and (training or at_hand or not architecture.network.parses)
    trees = inputs.trees(sentences) if wanted else []
    items = inputs.items(sentences, trees)
    rows, counts = count_words(pairs, items)
    rate = float(counts[rows == UNKNOWN].sum() / counts.sum())
    return Prepared(pairs=pairs, unknown_word_rate=rate, trees=trees, items=items)


def count_words(pairs: Pairs, items: Sequence[Item]) -> WordCounts:
    uses = np.repeat(np.bincount(pairs.sides.ravel()), [len(item.rows) for item in items])
    rows, words = np.unique(np.concatenate([item.rows for item in items]), return_inverse=True)
    return rows, np.bincount(words, uses).astype(np.int64)


class EndToEnd(Model):
    def __init__(
        self, encoder: Network, inputs: Inputs, classifier: Classifier, transition_weight: float = 0
    ) -> None:
        super().__init__()
        self.encoder, self.classifier = encoder, classifier
        self._table, self._transition_weight = inputs.vectors.table, transition_weight

    def _embed_to_train(self, data: Prepared, sentences: Indices) -> tuple[Tensor, Tensor | float]:
        output = self._encode([data.items[sentence] for sentence in sentences])
        if output.transition_loss is None:
            return output.sentences, 0
        return output.sentences, self._transition_weight * output.transition_loss

    def _embed_to_score(
        self, data: Prepared, sentences: Indices, uses: Indices, moves: Counter[bool]
    ) -> Tensor:
        items = [data.items[sentence] for sentence in sentences]
        vectors = torch.empty(len(items), self.encoder.sentence_dim, device=self.device)
        for batch in batches_by_length([len(i.rows) for i in items], max_tokens=_BATCH_WORDS):
            output = self._encode([items[index] for index in batch])
            vectors[batch] = output.sentences
            if self.encoder.parses and output.moves and data.trees:
                for index, made in zip(batch, output.moves(), strict=True):
                    right = sum(a == b for a, b in zip(made, items[index].moves, strict=True))
                    moves[True] += right * int(uses[index])
                    moves[False] += (len(made) - right) * int(uses[index])
        return vectors

    def _encode(self, items: Sequence[Item]) -> Output:
        output: Output = self.encoder(Batch.of(items, self._table, self.device))
        return output
