"""The optimiser and its schedule."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

from torch import Tensor, optim

from probekit.runtime.errors import InputError, check_choice

_OPTIMIZERS: dict[str, type[optim.RMSprop | optim.Adam | optim.AdamW | optim.SGD]] = {
    "rmsprop": optim.RMSprop,
    "adam": optim.Adam,
    "adamw": optim.AdamW,
    "sgd": optim.SGD,
}


@dataclass(frozen=True, kw_only=True)
class Recipe:
    epochs: int
    batch_size: int
    optimizer: str
    lr: float
    lr_decay: float  # the share of ``lr`` that is left at the end of the run
    weight_decay: float
    eval_every: int  # steps; the end of an epoch is always evaluated
    keep: str  # "best" or "last"
    seed: int
    clip: float | None = None  # the largest norm of a gradient

    def __post_init__(self) -> None:
        check_choice("optimizer", self.optimizer, _OPTIMIZERS)
        check_choice("checkpoint to keep", self.keep, ["best", "last"])
        require("epochs", self.epochs, self.epochs >= 1, "at least 1")
        require("batch-size", self.batch_size, self.batch_size >= 2, "at least 2")
        require("eval-every", self.eval_every, self.eval_every >= 1, "at least 1")
        require("lr", self.lr, 0 < self.lr < 1e38, "above 0 and finite")
        require("lr-decay", self.lr_decay, 0 < self.lr_decay <= 1, "above 0 and at most 1")
        require("weight-decay", self.weight_decay, 0 <= self.weight_decay < math.inf, "at least 0")

    def make_optimizer(self, parameters: Iterable[Tensor]) -> optim.Optimizer:
        kind = _OPTIMIZERS[self.optimizer]
        return kind(parameters, lr=self.lr, weight_decay=self.weight_decay, foreach=True)

    def rate(self, progress: float) -> float:
        """Return the learning rate after that share of the run."""
        return float(self.lr * self.lr_decay**progress)


def require(option: str, value: object, holds: bool, constraint: str) -> None:
    if not holds:
        raise InputError(f"--{option} must be {constraint}, not {value}.")
