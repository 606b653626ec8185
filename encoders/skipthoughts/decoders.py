"""What trains a skip-thoughts encoder: predicting a sentence's neighbours from its vector."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from probekit.encoders.skipthoughts.gru import Gru, Steps
from probekit.encoders.skipthoughts.model import Skip

_CUTOFFS = (256, 1024, 4096)  # of the frequency bands, each of which has half the last one's width


class SentenceBatch(NamedTuple):
    """Rows of the vocabulary, end to end. Each sentence ends with ``<eos>``."""

    rows: Tensor
    steps: Steps


class Learner(nn.Module):
    """An encoder with its table, two conditional GRUs, and the output layer that those share.

    That layer is an adaptive softmax (Grave et al. 2017), so the vocabulary must be in order of
    frequency. It is a true distribution, and costs a word a small part of a full softmax.
    """

    def __init__(self, part: str, words: int, word_dim: int, dim: int, dropout: float) -> None:
        super().__init__()
        self.table = nn.Parameter(torch.empty(words, word_dim).uniform_(-0.1, 0.1))
        self.encoder = Skip(part, word_dim, dim).randomise(torch.default_generator)
        self.previous = _Decoder(word_dim, dim)
        self.next = _Decoder(word_dim, dim)
        # Left as they are, the vectors differ so little at first that the decoders ignore them.
        self.standardise = nn.BatchNorm1d(dim, affine=False)
        self.dropout = nn.Dropout(dropout)
        cutoffs = [c for n, c in enumerate(_CUTOFFS) if c < words and dim >> (n + 1)] or [words - 1]
        self.output = nn.AdaptiveLogSoftmaxWithLoss(dim, words, cutoffs, 2.0, head_bias=True)

    def encode(self, sentences: SentenceBatch) -> tuple[list[Tensor], Tensor]:
        """Return each direction's states, and the sentence vectors as the decoders get them."""
        distinct, types = torch.unique(sentences.rows, return_inverse=True)
        states, vectors = self.encoder(self.table.index_select(0, distinct), types, sentences.steps)
        return states, self.standardise(vectors)

    def surprise(self, vectors: Tensor, before: SentenceBatch, after: SentenceBatch) -> Tensor:
        """Return the negative log probability of each word of the neighbours."""
        states = []
        targets = []
        for decoder, (rows, steps) in (self.previous, before), (self.next, after):
            # Each word is given the one before it, which for the first is another's <eos>.
            distinct, types = torch.unique(rows.roll(1)[steps.forward], return_inverse=True)
            states.append(decoder(self.table.index_select(0, distinct), types, vectors, steps))
            targets.append(rows[steps.forward])
        surprise: Tensor = -self.output(self.dropout(torch.cat(states)), torch.cat(targets)).output
        return surprise


class _Decoder(nn.Module):
    """The sentence vector enters all three blocks at every step, through matrices of its own."""

    def __init__(self, word_dim: int, dim: int) -> None:
        super().__init__()
        self.gru = Gru(word_dim, dim)
        self.gru.randomise(torch.default_generator)
        self.C = nn.Parameter(torch.empty(dim, 3 * dim).uniform_(-0.1, 0.1) / dim**0.5)

    def forward(self, words: Tensor, types: Tensor, vectors: Tensor, steps: Steps) -> Tensor:
        condition = (vectors @ self.C).index_select(0, steps.sentences)
        states: Tensor = self.gru(self.gru.project(words).index_select(0, types) + condition, steps)
        return states
