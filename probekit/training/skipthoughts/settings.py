"""The settings of ``train skipthoughts``, each with its default and its check, and the presets.

The command line, ``train_skipthoughts`` and a study's tables all take them from here. Importing
this must not import torch, as ``--help`` reads the defaults.
"""

from dataclasses import dataclass

from probekit.runtime.errors import check_choice
from probekit.text.documents import check_text_format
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
    """The sizes and rates that a preset fixes."""

    dim: int  # of uni-skip's state, and of bi-skip's two together
    word_dim: int
    vocabulary: int
    max_words: int
    epochs: int
    batch_size: int
    lr: float
    lr_decay: float
    dropout: float
    clip: float

    def __post_init__(self) -> None:
        require("dim", self.dim, self.dim >= 2 and self.dim % 2 == 0, "even, and at least 2")
        require("word_dim", self.word_dim, self.word_dim >= 1, "at least 1")
        require("vocabulary", self.vocabulary, self.vocabulary >= 3, "at least 3")
        require("max_words", self.max_words, self.max_words >= 1, "at least 1")
        check_dropout("dropout", self.dropout)


PRESETS = {
    "small": Hyperparameters(
        dim=256,
        word_dim=128,
        vocabulary=20_000,
        max_words=64,
        epochs=4,
        batch_size=64,
        lr=0.003,
        lr_decay=0.1,
        dropout=0.1,
        clip=1,
    ),
    "kiros2015": Hyperparameters(
        dim=2400,
        word_dim=620,
        vocabulary=20_000,
        max_words=29,
        epochs=1,
        batch_size=128,
        lr=2e-4,
        lr_decay=1,
        dropout=0,
        clip=10,
    ),
}


@dataclass(frozen=True, kw_only=True)
class SkipThoughtsSettings:
    """A hyperparameter that is None takes the preset's value."""

    variant: str = "combine"
    preset: str = "small"
    dim: int | None = None
    word_dim: int | None = None
    vocabulary: int | None = None
    max_words: int | None = None
    epochs: int | None = None
    batch_size: int | None = None
    lr: float | None = None
    dropout: float | None = None
    eval_every: int = EVAL_EVERY
    syntax_weight: float = 0.0
    snapshots: int = 0
    keep_case: bool = False
    vectors: str | None = None  # to whose words the vocabulary is expanded
    words: int | None = None  # the size of a random sample of the text
    format: str = "prose"
    spacy: str = DEFAULT_MODEL

    def __post_init__(self) -> None:
        from probekit.encoders.skipthoughts.model import VARIANTS  # imports torch

        check_kinds(self)
        check_sample_size(self.words)
        check_weight("syntax_weight", self.syntax_weight)
        check_snapshots(self.snapshots)
        check_choice("variant", self.variant, VARIANTS)
        check_choice("preset", self.preset, PRESETS)
        check_text_format(self.format)
        self.recipe(seed=0)  # which checks the rest

    @property
    def hyperparameters(self) -> Hyperparameters:
        return overridden(PRESETS[self.preset], self)

    def recipe(self, seed: int) -> Recipe:
        chosen = self.hyperparameters
        return Recipe(
            epochs=chosen.epochs,
            batch_size=chosen.batch_size,
            optimizer="adam",
            lr=chosen.lr,
            lr_decay=chosen.lr_decay,
            weight_decay=0,
            clip=chosen.clip,
            eval_every=self.eval_every,
            keep="best",
            seed=seed,
        )
