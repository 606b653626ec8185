"""The settings of ``train nli``, each with its default and its check.

The command line, ``train_nli`` and a study's tables all take them from here. Nothing here may
import torch, as ``--help`` reads the defaults.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from probekit.runtime.errors import check_choice
from probekit.text.readers.nli_labels import parse_coding
from probekit.text.spacy_models import DEFAULT_MODEL
from probekit.training.recipe import (
    EVAL_EVERY,
    Recipe,
    check_dropout,
    check_kinds,
    check_sample_size,
    check_snapshots,
    check_weight,
    overridden,
    require,
)


@dataclass(frozen=True, kw_only=True)
class Hyperparameters:
    """The rates and lengths that a preset fixes."""

    epochs: int
    batch_size: int
    optimizer: str
    lr: float
    lr_decay: float
    weight_decay: float
    dropout: float


PRESETS = {
    "segeblad2017": Hyperparameters(
        epochs=15,
        batch_size=64,
        optimizer="rmsprop",
        lr=0.002,
        lr_decay=0.03,
        weight_decay=3e-5,
        dropout=0.2,
    ),
    "short": Hyperparameters(
        epochs=6,
        batch_size=128,
        optimizer="adamw",
        lr=0.003,
        lr_decay=0.1,
        weight_decay=0.05,
        dropout=0.1,
    ),
}


@dataclass(frozen=True, kw_only=True)
class NLISettings:
    """How pairs are read and a classifier is trained, over a network or a frozen encoder.

    A hyperparameter that is None takes the preset's value.
    """

    preset: str = "segeblad2017"
    epochs: int | None = None
    batch_size: int | None = None
    optimizer: str | None = None
    lr: float | None = None
    lr_decay: float | None = None
    weight_decay: float | None = None
    dropout: float | None = None
    hidden: int = 1024
    init: str = "thesis"
    eval_every: int = EVAL_EVERY
    keep: str = "best"
    labels: Sequence[str] = ()  # what the codes in the files stand for
    columns: Sequence[str] = ()  # the names of the columns of files that have no header
    words: int | None = None  # the size of a random sample of the training pairs
    spacy: str = DEFAULT_MODEL

    def __post_init__(self) -> None:
        check_kinds(self)
        check_choice("preset", self.preset, PRESETS)
        check_choice("initialisation", self.init, ["thesis", "torch"])
        require("hidden", self.hidden, self.hidden >= 1, "at least 1")
        check_dropout("dropout", self.hyperparameters.dropout)
        parse_coding(self.labels)
        check_sample_size(self.words)
        self.recipe(seed=0)  # which checks the rest

    @property
    def hyperparameters(self) -> Hyperparameters:
        return overridden(PRESETS[self.preset], self)

    def recipe(self, seed: int) -> Recipe:
        chosen = self.hyperparameters
        return Recipe(
            epochs=chosen.epochs,
            batch_size=chosen.batch_size,
            optimizer=chosen.optimizer,
            lr=chosen.lr,
            lr_decay=chosen.lr_decay,
            weight_decay=chosen.weight_decay,
            eval_every=self.eval_every,
            keep=self.keep,
            seed=seed,
        )


@dataclass(frozen=True, kw_only=True)
class NetworkSettings:
    """What every network that is trained end to end takes, besides its own sizes."""

    vectors: str | None = None
    input_dropout: float = 0.0
    trees: str | None = None
    syntax_weight: float = 0.0
    snapshots: int = 0

    def __post_init__(self) -> None:
        check_kinds(self)
        check_dropout("input_dropout", self.input_dropout)
        check_weight("syntax_weight", self.syntax_weight)
        check_snapshots(self.snapshots)


@dataclass(frozen=True, kw_only=True)
class ParsingSettings:
    """What a network takes that also learns to parse."""

    transition_weight: float = 3.9  # Bowman et al. 2016

    def __post_init__(self) -> None:
        check_kinds(self)
        check_weight("transition_weight", self.transition_weight)
