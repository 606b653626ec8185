"""A classifier over the sentence vectors of a frozen encoder, which are computed once."""

from collections import Counter

import numpy as np
import torch
from torch import Tensor

from probekit.encoders.engine.batch import Indices
from probekit.models.encoder import Encoder
from probekit.runtime.errors import InputError
from probekit.runtime.progress import progress_bar
from probekit.states.encoding import encode_blocks
from probekit.text.parser import Parser
from probekit.text.trees.given import InputTree
from probekit.training.nli.classifier import Classifier
from probekit.training.nli.data import Pairs
from probekit.training.nli.model import Model, Prepared

_BATCH_SIZE = 128


def prepare(pairs: Pairs, encoder: Encoder, parser: Parser) -> Prepared:
    sentences = pairs.sentences(parser)
    vectors, done, unknown = np.empty((0, 0), dtype=np.float32), 0, 0
    trees: list[InputTree] = []
    with progress_bar(f"Encoding {pairs.path.name}", unit="sentences", total=len(sentences)) as bar:
        for block, encoding in encode_blocks(encoder, sentences, [], _BATCH_SIZE, bar.update):
            if not (finite := np.isfinite(encoding.sentences).all(1)).all():
                raise InputError(
                    f"{block[finite.argmin()].id}: the vector of a sentence holds NaN or infinity. "
                    "Check the encoder's weights."
                )
            if not done:
                vectors = np.empty((len(sentences), encoding.sentences.shape[1]), dtype=np.float32)
            vectors[done : done + len(block)] = encoding.sentences
            done, unknown = done + len(block), unknown + encoding.unknown_words
            trees += encoding._trees
    rate = unknown / sum(map(len, sentences))
    return Prepared(
        pairs=pairs, unknown_word_rate=rate, trees=trees, vectors=torch.from_numpy(vectors)
    )


class Frozen(Model):
    def __init__(self, classifier: Classifier) -> None:
        super().__init__()
        self.classifier = classifier

    def _embed_to_train(self, data: Prepared, sentences: Indices) -> tuple[Tensor, float]:
        return data.vectors[sentences].to(self.device), 0

    def _embed_to_score(
        self, data: Prepared, sentences: Indices, uses: Indices, moves: Counter[bool]
    ) -> Tensor:
        return data.vectors[sentences].to(self.device)
