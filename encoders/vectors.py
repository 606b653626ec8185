"""``vectors:V``: plain word vectors, with no context."""

from collections.abc import Sequence

import numpy as np

from probekit.models.encoder import EncoderInfo, Encoding, hash_weights, mean_by_sentence
from probekit.models.word_vectors import WordVectors, load_vectors
from probekit.text.sentence import Sentence


class VectorsEncoder:
    """An unknown word is a row of zeros, and a sentence is the mean of its words."""

    def __init__(self, name: str, vectors: WordVectors) -> None:
        self.vectors = vectors
        self.info = EncoderInfo(
            name=name,
            layers=["word"],
            headline=["word+prev+next"],
            weights_hash=hash_weights([vectors.table], vectors.rows),
        )

    def encode(self, sentences: Sequence[Sentence]) -> Encoding:
        rows = [self.vectors.row(word) for sentence in sentences for word in sentence.words]
        unknown = np.array([row is None for row in rows])
        words = self.vectors.table[[row or 0 for row in rows]]
        words[unknown] = 0
        return Encoding(
            layers={"word": words},
            sentences=mean_by_sentence(words, [len(sentence) for sentence in sentences]),
            unknown_words=int(unknown.sum()),
        )


def load(source: str) -> VectorsEncoder:
    """Load a file of word vectors, or ``spacy:MODEL``."""
    return VectorsEncoder(f"vectors:{source}", load_vectors(source))
