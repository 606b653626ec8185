"""A task's headline score from each sentence's counts, with intervals and paired tests.

Accuracy, span F1 and R² are each a function of a few sums over the test sentences. So sentences
can be resampled, or swapped between two probes, without going back to the examples.
"""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

from probekit.results.records import TaskRecord
from probekit.results.statistics import (
    Interval,
    group_draws,
    holm,
    share_as_large,
    sign_flip_family,
    sign_flips,
    squared_errors,
)
from probekit.results.tagged_spans import count_spans, span_f1

Tallies = NDArray[np.float64]  # (groups, sums): what each group of equal sentences adds to a score
Key = TypeVar("Key", bound=Hashable)

_MOST_UNDEFINED = 0.01  # the share of draws in which a score may be undefined


@dataclass(frozen=True)
class Gain:
    """By how much one score exceeds another, on the same test sentences."""

    size: float
    interval: Interval
    p: float
    p_corrected: float  # for all the gains that were tested with it


def tested_metric(summary: TaskRecord) -> str:
    """Name the score that paired tests compare. AUROC cannot be had from the stored guesses."""
    return summary.metric if summary.metric in ("span_f1", "r2") else "accuracy"


def tally(
    metric: str,
    gold: NDArray[np.str_],
    guesses: NDArray[np.str_],
    sentences: NDArray[np.intp],
    groups: NDArray[np.intp],
) -> Tallies:
    """Count what each group adds to a tested metric. Every example has a sentence and a group."""
    if metric == "span_f1":
        return count_spans(gold, guesses, sentences, groups)
    if metric == "r2":
        values = gold.astype(np.float64)
        standardised = (values - values.mean()) / values.std()
        terms = [squared_errors(gold, guesses), np.ones(len(gold)), standardised, standardised**2]
    else:
        terms = [guesses != gold, np.ones(len(gold))]
    return np.column_stack([np.bincount(groups, term) for term in terms]).astype(np.float64)


def score_of(metric: str, totals: NDArray[np.float64]) -> NDArray[np.float64]:
    """Turn sums of tallies (..., sums) into scores. R² is NaN if the gold numbers are all equal."""
    if metric == "span_f1":
        return span_f1(totals)
    if metric == "r2":
        errors, count, total, squares = np.moveaxis(totals, -1, 0)
        spread = squares - total**2 / count
        return np.asarray(1 - errors / np.where(spread > 1e-9, spread, np.nan))
    errors, count = np.moveaxis(totals, -1, 0)
    return np.asarray(1 - errors / count)


class ScoreBootstrap(Generic[Key]):
    """Resamples the test sentences, with the same draws for every probe.

    Each key has tallies for its seeds, and stands for the mean of their scores.
    """

    def __init__(self, metric: str, seeds: Mapping[Key, Sequence[Tallies]], seed: int) -> None:
        self._metric = metric
        self._seeds = seeds
        self._seed = seed
        tallies = np.stack([one for own in seeds.values() for one in own], axis=1)
        self._resamplable = len(tallies) > 1
        observed = score_of(metric, tallies.sum(0))
        totals = (np.tensordot(times, tallies, axes=1) for times in group_draws(len(tallies), seed))
        drawn = np.concatenate([score_of(metric, block) for block in totals])

        self._observed: dict[Key, float] = {}
        self._drawn: dict[Key, NDArray[np.float64]] = {}
        start = 0
        for key, own in seeds.items():
            columns = slice(start, start + len(own))
            self._observed[key] = float(observed[columns].mean())
            self._drawn[key] = drawn[:, columns].mean(1)
            start += len(own)

    def interval(self, key: Key) -> Interval:
        """Return the 95% percentile interval of a score."""
        return self._percentiles(self._drawn[key])

    def difference(self, first: Key, second: Key) -> tuple[float, Interval]:
        """Return by how much the first score exceeds the second, with the 95% interval."""
        size = self._observed[first] - self._observed[second]
        return size, self._percentiles(self._drawn[first] - self._drawn[second])

    def gains(self, pairs: Sequence[tuple[Key, Key]]) -> list[Gain]:
        """Test the first of each pair against the second, and correct the tests together."""
        if not pairs:
            return []
        p = self._test(pairs)
        return [
            Gain(*self.difference(first, second), float(own_p), float(corrected))
            for (first, second), own_p, corrected in zip(pairs, p, holm(p), strict=True)
        ]

    def _test(self, pairs: Sequence[tuple[Key, Key]]) -> NDArray[np.float64]:
        keys = list(dict.fromkeys(key for pair in pairs for key in pair))
        column_of = {key: column for column, key in enumerate(keys)}
        columns = [(column_of[first], column_of[second]) for first, second in pairs]
        tallies = np.stack([np.mean(self._seeds[key], axis=0) for key in keys], axis=1)
        if self._metric == "span_f1":
            return swap_test(tallies, columns, self._seed)
        return sign_flip_family(tallies[:, :, 0], columns, self._seed)  # only the errors differ

    def _percentiles(self, drawn: NDArray[np.float64]) -> Interval:
        defined = np.isfinite(drawn)
        if not self._resamplable or np.mean(~defined) > _MOST_UNDEFINED:
            return None, None
        low, high = np.percentile(drawn[defined], [2.5, 97.5])
        return float(low), float(high)


def swap_test(
    counts: NDArray[np.float64], pairs: Sequence[tuple[int, int]], seed: int
) -> NDArray[np.float64]:
    """Return a two-sided p for the difference in span F1 of each pair of columns.

    ``counts`` is (groups, columns, 3). If neither probe is better, each group's counts are as
    likely to be the other's. For a score that is a sum, this is the sign-flip test.
    """
    first, second = np.array(pairs).T
    totals = counts.sum(0)
    middle = (totals[first] + totals[second]) / 2
    differing = counts[(counts[:, first] != counts[:, second]).any((1, 2))]

    def difference(sums: NDArray[np.float64]) -> NDArray[np.float64]:
        half = (sums[..., first, :] - sums[..., second, :]) / 2
        return span_f1(middle + half) - span_f1(middle - half)

    flips = sign_flips(len(differing), seed)
    swapped = (difference(np.tensordot(signs, differing, axes=1)) for signs in flips)
    return share_as_large(difference(totals), swapped)
