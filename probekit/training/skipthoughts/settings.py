"""The sizes and the recipe of a training run, and their presets."""

from dataclasses import dataclass, replace
from typing import Any

from probekit.runtime.errors import check_choice
from probekit.training.recipe import Recipe, require


@dataclass(frozen=True, kw_only=True)
class Settings:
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
        require("word-dim", self.word_dim, self.word_dim >= 1, "at least 1")
        require("vocabulary", self.vocabulary, self.vocabulary >= 3, "at least 3")
        require("max-words", self.max_words, self.max_words >= 1, "at least 1")
        require("dropout", self.dropout, 0 <= self.dropout < 1, "at least 0 and below 1")

    def recipe(self, eval_every: int, seed: int) -> Recipe:
        return Recipe(
            epochs=self.epochs,
            batch_size=self.batch_size,
            optimizer="adam",
            lr=self.lr,
            lr_decay=self.lr_decay,
            weight_decay=0,
            clip=self.clip,
            eval_every=eval_every,
            keep="best",
            seed=seed,
        )


PRESETS = {
    "small": Settings(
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
    "kiros2015": Settings(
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


def choose_settings(preset: str, **given: Any) -> Settings:
    """Take the preset, but for the values that are not None."""
    check_choice("preset", preset, PRESETS)
    return replace(PRESETS[preset], **{k: v for k, v in given.items() if v is not None})
