"""The optimiser and its schedule. This imports no torch, so that ``--help`` can show settings."""

import math
from dataclasses import dataclass, fields, replace
from numbers import Real
from os import PathLike
from types import UnionType
from typing import Any, TypeVar, get_args

from probekit.runtime.errors import InputError, argument, check_choice

# Each with the name of its class in torch.optim.
OPTIMIZERS = {"rmsprop": "RMSprop", "adam": "Adam", "adamw": "AdamW", "sgd": "SGD"}
EVAL_EVERY = 5000  # steps, by default

Preset = TypeVar("Preset")


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """All that the training loop needs to know, whatever it trains."""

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
        check_choice("optimizer", self.optimizer, OPTIMIZERS)
        check_choice("checkpoint to keep", self.keep, ["best", "last"])
        require("epochs", self.epochs, self.epochs >= 1, "at least 1")
        require("batch_size", self.batch_size, self.batch_size >= 2, "at least 2")
        require("eval_every", self.eval_every, self.eval_every >= 1, "at least 1")
        require("lr", self.lr, 0 < self.lr < 1e38, "above 0 and finite")
        require("lr_decay", self.lr_decay, 0 < self.lr_decay <= 1, "above 0 and at most 1")
        check_weight("weight_decay", self.weight_decay)

    def rate(self, progress: float) -> float:
        """Return the learning rate after that share of the run."""
        return float(self.lr * self.lr_decay**progress)


def overridden(preset: Preset, settings: object) -> Preset:
    """Return a preset's dataclass with each value that the settings give in place of its own."""
    given = {field.name: getattr(settings, field.name, None) for field in fields(preset)}  # type: ignore[arg-type]
    return replace(preset, **{name: value for name, value in given.items() if value is not None})  # type: ignore[type-var]


def require(name: str, value: object, holds: bool, constraint: str) -> None:
    """Refuse a setting whose value does not meet its constraint."""
    if not holds:
        raise InputError(f"{argument(name)} must be {constraint}, not {value}.")


def check_kinds(settings: Any) -> None:
    """Refuse a field of a dataclass that should be a number or a name, and is something else."""
    for field in fields(settings):
        value = getattr(settings, field.name)
        kinds = get_args(field.type) if isinstance(field.type, UnionType) else [field.type]
        if value is None and type(None) in kinds:
            continue
        if int in kinds:
            check_whole(field.name, value)
        elif float in kinds:
            require(field.name, repr(value), isinstance(value, Real), "a number")
        elif str in kinds:
            require(field.name, repr(value), isinstance(value, str | PathLike), "text")


def check_whole(name: str, value: object) -> None:
    whole = isinstance(value, Real) and float(value).is_integer()
    require(name, repr(value), whole, "a whole number")


def check_sample_size(words: int | None) -> None:
    require("words", words, words is None or words >= 1, "at least 1")


def check_weight(name: str, weight: float) -> None:
    require(name, weight, 0 <= weight < math.inf, "at least 0")


def check_snapshots(count: int) -> None:
    require("snapshots", count, count >= 0, "at least 0")


def check_dropout(name: str, share: float) -> None:
    require(name, share, 0 <= share < 1, "at least 0 and below 1")
