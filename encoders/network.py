"""What the trainable encoders have in common (Segeblad 2017, section 3)."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import ClassVar, Literal

import torch
from torch import Tensor, nn

from probekit.encoders.engine.batch import Batch


@dataclass(frozen=True)
class NetworkOutput:
    sentences: Tensor  # (sentences, dim)
    layers: Callable[[], dict[str, Tensor]]  # each (words, dim); training has no need of them
    transition_loss: Tensor | None = None
    moves: Callable[[], list[bytes]] | None = None  # of a network that parses by itself


class Network(nn.Module):
    """Fixed word vectors are projected and batch-normalised; ``encode`` takes it from there."""

    layers: ClassVar[Sequence[str]]
    headline: ClassVar[str]
    editable: ClassVar[tuple[str, Sequence[str]] | None] = None  # a layer, and its parts
    tree: ClassVar[Literal["brackets", "arcs"] | None] = None
    parses: ClassVar[bool] = False  # and so needs a tree only in training

    def __init__(self, word_dim: int, projected_dim: int, sentence_dim: int) -> None:
        super().__init__()
        self.sentence_dim = sentence_dim
        self.projection = nn.Linear(word_dim, projected_dim)
        self.norm = nn.BatchNorm1d(projected_dim)
        self.dropout = nn.Dropout(0)

    def forward(self, batch: Batch) -> NetworkOutput:
        return self.encode(self.dropout(self.project(batch)), batch)

    def project(self, batch: Batch) -> Tensor:
        projected: Tensor = self.norm(self.projection(batch.vectors).index_select(0, batch.types))
        return batch.edited("projected", projected)

    def encode(self, projected: Tensor, batch: Batch) -> NetworkOutput:
        raise NotImplementedError

    def headline_states(self, output: NetworkOutput) -> Tensor:
        """Return the states that are probed by default, side by side."""
        layers = output.layers()
        return torch.cat([layers[name] for name in self.headline.split("+")], dim=1)

    @property
    def headline_dim(self) -> int:
        return self.sentence_dim * len(self.headline.split("+"))

    def initialise(self) -> None:
        """Draw each layer from U(±1/√n), where n is the size of the state that it makes."""
        for module in self.modules():
            size = getattr(module, "hidden_size", None) or getattr(module, "out_features", 0)
            if size:
                for parameter in module.parameters(recurse=False):
                    nn.init.uniform_(parameter, -(size**-0.5), size**-0.5)

    @torch.no_grad()
    def calibrate(self, vectors: Tensor, counts: Tensor) -> None:
        """Give batch norm the statistics of a text that has each vector so many times."""
        projected = self.projection(vectors)
        shares = (counts / counts.sum()).to(vectors.dtype)
        mean = shares @ projected
        self.norm.running_mean = mean
        self.norm.running_var = shares @ (projected - mean) ** 2
