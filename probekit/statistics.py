"""Scores for each tag, and relative error reduction with its bootstrap interval."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

BOOTSTRAP_DRAWS = 2000
_MOST_UNDEFINED = 0.01  # the share of draws that may leave the baseline without an error

Labels = NDArray[np.str_]


def relative_error_reduction(baseline_errors: int, errors: int) -> float | None:
    """Return the percentage of a baseline's errors that is gone, or None if it made none."""
    return 100 * (baseline_errors - errors) / baseline_errors if baseline_errors else None


def per_tag_scores(gold: Labels, predicted: Labels) -> dict[str, dict[str, Any]]:
    """Score each tag that occurs in ``gold``. Precision is None for one that is never predicted."""
    scores = {}
    for tag in np.unique(gold):
        wanted, given = gold == tag, predicted == tag
        support, claimed, hits = (int(mask.sum()) for mask in (wanted, given, wanted & given))
        scores[str(tag)] = {
            "support": support,
            "errors": support - hits,
            "recall": hits / support,
            "precision": hits / claimed if claimed else None,
            "f1": 2 * hits / (support + claimed),
        }
    return scores


@dataclass(frozen=True)
class Reduction:
    tag: str | None  # None for all tags together
    rer: float | None
    low: float | None
    high: float | None
    baseline_errors: int
    errors: int


class PairedBootstrap:
    """Resamples whole groups of examples, with the same draws for every set of predictions."""

    def __init__(
        self, gold: Labels, predictions: Mapping[str, Labels], groups: NDArray[np.intp], seed: int
    ) -> None:
        tags, tag_of = np.unique(gold, return_inverse=True)
        distinct, group_of = np.unique(groups, return_inverse=True)
        count = len(distinct)
        errors = np.zeros((count, len(predictions), 1 + len(tags)))
        for index, predicted in enumerate(predictions.values()):
            np.add.at(errors[:, index], (group_of, 1 + tag_of), predicted != gold)
        errors[:, :, 0] = errors.sum(2)

        random = np.random.default_rng(seed)
        blocks = []
        for _ in range(BOOTSTRAP_DRAWS // 100):
            picks = random.integers(count, size=(100, count))
            times = np.array([np.bincount(draw, minlength=count) for draw in picks])
            blocks.append(np.tensordot(times, errors, axes=1))
        self._tags: list[str | None] = [None, *tags.tolist()]
        self._observed = dict(zip(predictions, errors.sum(0).astype(int).tolist(), strict=True))
        self._drawn = dict(zip(predictions, np.concatenate(blocks).transpose(1, 2, 0), strict=True))
        self._resamplable = count > 1

    def compare(self, name: str, baseline: str) -> list[Reduction]:
        """Return the reduction over all tags and then for each, with 95% percentile intervals."""
        reductions = []
        for index, tag in enumerate(self._tags):
            before, after = self._observed[baseline][index], self._observed[name][index]
            low, high = self._interval(self._drawn[baseline][index], self._drawn[name][index])
            rer = relative_error_reduction(before, after)
            reductions.append(Reduction(tag, rer, low, high, before, after))
        return reductions

    def _interval(
        self, before: NDArray[np.float64], after: NDArray[np.float64]
    ) -> tuple[float | None, float | None]:
        defined = before > 0
        if not self._resamplable or np.mean(~defined) > _MOST_UNDEFINED:
            return None, None
        low, high = np.percentile(100 * (1 - after[defined] / before[defined]), [2.5, 97.5])
        return float(low), float(high)
