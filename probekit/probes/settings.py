"""What a probe searches and how long it descends, with the presets that users choose from."""

from collections.abc import Sequence
from dataclasses import dataclass

PROBES = ("ovr", "softmax")
SOLVERS = ("batched", "sklearn")
FOLDS = 3
DEFAULT_CS = (0.01, 0.1, 1.0)


@dataclass(frozen=True, kw_only=True)
class Grid:
    """The settings that a logistic probe tries, and the objective that they share.

    Without ``Cs``, the default ones are tried. While the best C is the largest or the smallest,
    one more is added beyond it, at most ``widenings`` times.

    A ``thorough`` search solves the folds as tightly as the refit, and widens for any gain. Another
    solves them only until their scores hold still, and widens for a gain above the noise.
    """

    penalties: Sequence[str] = ("l2",)
    Cs: Sequence[float] | None = None
    class_weights: Sequence[str | None] = (None,)
    standardize: bool = True
    penalize_intercept: bool = False
    widenings: int = 3
    thorough: bool = False

    @property
    def first_Cs(self) -> Sequence[float]:
        return DEFAULT_CS if self.Cs is None else self.Cs


PRESETS = {
    "standard": Grid(),
    "broere2018": Grid(
        penalties=("l1", "l2"),
        Cs=(0.8, 1.0, 1.2, 2.0),
        class_weights=(None, "balanced"),
        standardize=False,
        penalize_intercept=True,
        thorough=True,
    ),
}


@dataclass(frozen=True, kw_only=True)
class Schedule:
    """Gradient descent's pace, and when it ends. docs/tasks.md gives the reasons."""

    rate: float = 1e-3  # for a probe that sets none of its own
    slowdown: float = 5  # of the rate, in the second stage
    least_horizon: int = 100  # the average spans an epoch, or this many steps if that is more
    patience: int = 300  # steps without a gain, after which a stage ends
    gain: float = 1e-3  # the share of the loss that counts as a gain
    negligible: float = 1e-4  # a gain must also be this share of the first loss
    most_epochs: int = 100  # it gives up only when past both this and the next
    most_steps: int = 20_000
