"""Scores for each tag, and relative error reduction with its bootstrap interval."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

BOOTSTRAP_DRAWS = 2000
_MOST_UNDEFINED = 0.01  # the share of draws that may leave the baseline without an error

Labels = NDArray[np.str_]
Wrong = NDArray[np.bool_]  # for each example, whether it was got wrong


def relative_error_reduction(baseline_errors: int, errors: float) -> float | None:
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


def count_errors(tags: Labels, wrong: Wrong, groups: NDArray[np.intp]) -> NDArray[np.float64]:
    """Return counts (groups, 1 + tags), of all errors and then of those on each tag."""
    tag_of, group_of = (np.unique(values, return_inverse=True)[1] for values in (tags, groups))
    errors = np.zeros((1 + group_of.max(), 2 + tag_of.max()))
    np.add.at(errors, (group_of, 1 + tag_of), wrong)
    errors[:, 0] = errors.sum(1)
    return errors


@dataclass(frozen=True)
class Reduction:
    tag: str | None  # None for all tags together
    rer: float | None
    low: float | None
    high: float | None
    baseline_errors: int
    errors: float  # a count, or the mean of several runs' counts


class PairedBootstrap:
    """Resamples whole groups of examples, with the same draws for every set of predictions."""

    def __init__(
        self, tags: Labels, mistakes: Mapping[str, Wrong], groups: NDArray[np.intp], seed: int
    ) -> None:
        errors = np.stack([count_errors(tags, wrong, groups) for wrong in mistakes.values()], 1)
        count, random = len(errors), np.random.default_rng(seed)
        blocks = []
        for _ in range(BOOTSTRAP_DRAWS // 100):
            picks = random.integers(count, size=(100, count))
            times = np.array([np.bincount(draw, minlength=count) for draw in picks])
            blocks.append(np.tensordot(times, errors, axes=1))
        self._tags: list[str | None] = [None, *np.unique(tags).tolist()]
        self._observed = dict(zip(mistakes, errors.sum(0).astype(int).tolist(), strict=True))
        self._drawn = dict(zip(mistakes, np.concatenate(blocks).transpose(1, 2, 0), strict=True))
        self._resamplable = count > 1

    def compare(self, name: str, baseline: str) -> list[Reduction]:
        """Return the reduction over all tags and then for each, with 95% percentile intervals."""
        return self._compare(self._observed[name], self._drawn[name], baseline)

    def compare_mean(self, names: Sequence[str], baseline: str) -> list[Reduction]:
        """Likewise for the mean of several runs' errors. The draws do not vary the runs."""
        observed = np.mean([self._observed[name] for name in names], axis=0).tolist()
        drawn = np.mean([self._drawn[name] for name in names], axis=0)
        return self._compare(observed, drawn, baseline)

    def _compare(
        self, observed: Sequence[float], drawn: NDArray[np.float64], baseline: str
    ) -> list[Reduction]:
        reductions = []
        for index, tag in enumerate(self._tags):
            before, after = self._observed[baseline][index], observed[index]
            low, high = self._interval(self._drawn[baseline][index], drawn[index])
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
