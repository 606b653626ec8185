"""Does the premise entail the hypothesis? The classifier of Segeblad (2017, section 3.2)."""

import torch
from torch import Tensor, nn

from probekit.text.readers.snli import LABELS


class Classifier(nn.Module):
    def __init__(self, dim: int, hidden: int, dropout: float = 0, init: str = "torch") -> None:
        super().__init__()
        self.dim = dim
        self.input_norm, self.hidden = nn.BatchNorm1d(4 * dim), nn.Linear(4 * dim, hidden)
        self.hidden_norm, self.output = nn.BatchNorm1d(hidden), nn.Linear(hidden, len(LABELS))
        self.dropout = nn.Dropout(dropout)
        if init == "thesis":
            nn.init.kaiming_normal_(self.hidden.weight, nonlinearity="relu")
            nn.init.zeros_(self.hidden.bias)
            for parameter in self.output.parameters():
                nn.init.uniform_(parameter, -0.005, 0.005)

    def forward(self, p: Tensor, h: Tensor) -> Tensor:
        """Score each label, from the vectors of the premises and of the hypotheses."""
        features = torch.cat([p, h, p - h, p * h], dim=1)
        hidden = self.hidden(self.dropout(self.input_norm(features))).relu()
        scores: Tensor = self.output(self.dropout(self.hidden_norm(hidden)))
        return scores
