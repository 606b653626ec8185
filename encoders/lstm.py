"""``lstm``, which ends in its last state, and ``bilstm-max`` (Conneau et al. 2017)."""

import torch
from torch import Tensor, nn

from probekit.encoders.engine.batch import Batch, take
from probekit.encoders.engine.sequences import max_by_sentence, scan
from probekit.encoders.network import Network, NetworkOutput


class LSTM(Network):
    layers = ("hidden",)
    headline = "hidden"

    def __init__(self, word_dim: int, dim: int) -> None:
        super().__init__(word_dim, dim, dim)
        self.lstm = nn.LSTM(dim, dim)

    def encode(self, projected: Tensor, batch: Batch) -> NetworkOutput:
        hidden = scan(lambda words: self.lstm(words)[0], projected, batch)
        return NetworkOutput(take(hidden, batch.ends), lambda: {"hidden": hidden})


class BiLSTMMax(Network):
    """Each direction has ``dim`` units, and each unit's maximum goes into the sentence vector."""

    layers = ("hidden",)
    headline = "hidden"

    def __init__(self, word_dim: int, dim: int) -> None:
        super().__init__(word_dim, dim, 2 * dim)
        self.forwards = nn.LSTM(dim, dim)
        self.backwards = nn.LSTM(dim, dim)

    def encode(self, projected: Tensor, batch: Batch) -> NetworkOutput:
        forwards = scan(lambda words: self.forwards(words)[0], projected, batch)
        backwards = scan(lambda words: self.backwards(words)[0], projected, batch, backwards=True)
        hidden = torch.cat([forwards, backwards], dim=1)
        return NetworkOutput(max_by_sentence(hidden, batch), lambda: {"hidden": hidden})
