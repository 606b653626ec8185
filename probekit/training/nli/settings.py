"""The settings of ``train nli``, each with its default and its check.

The command line, ``train_nli`` and a study's tables all take them from here. Nothing here may
import torch, as ``--help`` reads the defaults.
"""

import math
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
    require,
)


@dataclass(frozen=True, kw_only=True)
class NLISettings:
    """How pairs are read and a classifier is trained, over a network or a frozen encoder."""

    epochs: int = 15
    batch_size: int = 64
    optimizer: str = "rmsprop"
    lr: float = 0.002
    lr_decay: float = 0.03
    weight_decay: float = 3e-5
    hidden: int = 1024
    dropout: float = 0.2
    init: str = "thesis"
    eval_every: int = EVAL_EVERY
    keep: str = "best"
    labels: Sequence[str] = ()  # what the codes in the files stand for
    columns: Sequence[str] = ()  # the names of the columns of files that have no header
    words: int | None = None  # the size of a random sample of the training pairs
    spacy: str = DEFAULT_MODEL

    def __post_init__(self) -> None:
        check_kinds(self)
        check_choice("initialisation", self.init, ["thesis", "torch"])
        require("hidden", self.hidden, self.hidden >= 1, "at least 1")
        check_dropout("dropout", self.dropout)
        parse_coding(self.labels)
        check_sample_size(self.words)
        self.recipe(seed=0)  # which checks the rest

    def recipe(self, seed: int) -> Recipe:
        return Recipe(
            epochs=self.epochs,
            batch_size=self.batch_size,
            optimizer=self.optimizer,
            lr=self.lr,
            lr_decay=self.lr_decay,
            weight_decay=self.weight_decay,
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

    def __post_init__(self) -> None:
        check_kinds(self)
        check_dropout("input_dropout", self.input_dropout)


@dataclass(frozen=True, kw_only=True)
class ParsingSettings:
    """What a network takes that also learns to parse."""

    transition_weight: float = 3.9  # Bowman et al. 2016

    def __post_init__(self) -> None:
        check_kinds(self)
        weight = self.transition_weight
        require("transition_weight", weight, 0 <= weight < math.inf, "at least 0")
