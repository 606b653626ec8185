"""The bases of the probes that read a whole sentence."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from probekit.analysis.trees.gold import Array, Tree
from probekit.runtime.errors import InputError

RANK = 128
_INITIAL_SCALE = 0.01  # of a structural probe's weights, against torch's default
_STEP = 1.7  # gives a rate of 0.0002 for 768 dimensions and rank 128
_HIGHEST_RATE = 0.01


class TreeProbe(nn.Module, ABC):
    """Its inputs are padded: features (sentences, words, dim), and a mask of the real words."""

    rate: float | None = None  # Adam's, if not the usual one
    classes: tuple[str, ...] = ()  # the relations that it chooses among, if it does

    @abstractmethod
    def targets(self, trees: Sequence[Tree]) -> Tensor: ...

    @abstractmethod
    def loss(self, features: Tensor, mask: Tensor, targets: Tensor) -> Tensor:
        """Return the sum over the sentences."""

    @abstractmethod
    def predict(self, features: Tensor, mask: Tensor) -> list[Array]:
        """Return each sentence's output, without padding."""


class StructuralProbe(TreeProbe):
    """A matrix B, under which squared lengths are to count arcs (Hewitt and Manning 2019)."""

    def __init__(self, dim: int, rank: int) -> None:
        super().__init__()
        rank = min(rank, dim)
        self.project = nn.Linear(dim, rank, bias=False)
        # What B starts with is noise in every length, and the fit stops before that is unlearnt.
        with torch.no_grad():
            self.project.weight *= _INITIAL_SCALE
        # Adam moves each entry by about the rate, so a step's effect on a length grows with both.
        self.rate = min(_STEP / (dim * rank**0.5), _HIGHEST_RATE)


def padded(arrays: Sequence[Array]) -> Tensor:
    return pad_sequence(list(map(torch.from_numpy, arrays)), batch_first=True)


def parse_rank(task: str, rank: str | None) -> tuple[str, int]:
    """Return the name and the rank of ``TASK`` or ``TASK:RANK``."""
    if rank is None:
        return task, RANK
    if not (rank.isascii() and rank.isdecimal() and 0 < len(rank.lstrip("0")) <= 4):
        raise InputError(f"{task}:{rank} has no rank from 1 to 9999. Write it as {task}:64.")
    return f"{task}:{rank}", int(rank)
