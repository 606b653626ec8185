"""``lstm``, which ends in its last state, and ``bilstm-max`` (Conneau et al. 2017)."""

import torch
from torch import Tensor, nn

from probekit.encoders.engine.batch import Batch, take
from probekit.encoders.engine.sequences import max_by_sentence, run_lstm
from probekit.encoders.network import Network, NetworkOutput


class LSTM(Network):
    layers = ("hidden",)
    headline = "hidden"
    editable = ("hidden", ["hidden"])

    def __init__(self, word_dim: int, dim: int) -> None:
        super().__init__(word_dim, dim, dim)
        self.lstm = nn.LSTM(dim, dim)

    def encode(self, projected: Tensor, batch: Batch) -> NetworkOutput:
        hidden = run_lstm(self.lstm, "hidden", projected, batch)
        return NetworkOutput(take(hidden, batch.ends), lambda: {"hidden": hidden})


class BiLSTMMax(Network):
    """Each direction has ``dim`` units, and each unit's maximum goes into the sentence vector."""

    layers = ("hidden",)
    headline = "hidden"
    editable = ("hidden", ["forwards", "backwards"])

    def __init__(self, word_dim: int, dim: int) -> None:
        super().__init__(word_dim, dim, 2 * dim)
        self.forwards = nn.LSTM(dim, dim)
        self.backwards = nn.LSTM(dim, dim)

    def encode(self, projected: Tensor, batch: Batch) -> NetworkOutput:
        forwards = run_lstm(self.forwards, "forwards", projected, batch)
        backwards = run_lstm(self.backwards, "backwards", projected, batch, backwards=True)
        hidden = torch.cat([forwards, backwards], dim=1)
        layers = {"hidden": hidden, "forwards": forwards, "backwards": backwards}
        return NetworkOutput(max_by_sentence(hidden, batch), lambda: layers)
