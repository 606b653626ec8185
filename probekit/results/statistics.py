"""Scores, their bootstrap intervals, and tests of differences."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from probekit.results.records import ProbeRecord

BOOTSTRAP_DRAWS = 2000
SIGN_FLIPS = 20_000
MANY_TESTS = 500  # more than this, corrected together, need a finer p than the flips can give
FEW_ERRORS = 20  # a reduction from fewer baseline errors is weak evidence
_ROUNDING = 1e-9  # by which two sums may differ, and still be equal
_MOST_UNDEFINED = 0.01  # the share of draws in which a score may be undefined

Labels = NDArray[np.str_]
Wrong = NDArray[np.bool_]  # for each example, whether it was got wrong
Errors = Wrong | NDArray[np.float64]  # likewise, or its squared error
Counts = NDArray[np.float64]  # (groups, 1 + tags): for all tags, and then for each in sorted order
Interval = tuple[float, float] | tuple[None, None]


@dataclass(frozen=True)
class Average:
    """The mean of several seeds or draws, and their standard deviation if there are several."""

    mean: float
    sd: float | None

    @classmethod
    def of(cls, values: Iterable[float | None]) -> Self | None:
        """Average the values that were measured, if any was."""
        measured = [value for value in values if value is not None]
        if not measured:
            return None
        sd = float(np.std(measured, ddof=1)) if len(measured) > 1 else None
        return cls(fmean(measured), sd)


def mean_metrics(seeds: Sequence[ProbeRecord]) -> dict[str, float]:
    """Average the accuracy, and each metric that all the seeds have.

    An interval is that of one seed, and is left out if there are several.
    """
    each = [{"accuracy": probe.accuracy, **probe.metrics.to_json()} for probe in seeds]
    keys = [key for key in each[0] if all(metrics.get(key) is not None for metrics in each)]
    if len(each) > 1:
        keys = [key for key in keys if not key.endswith(("_low", "_high"))]
    return {key: fmean(metrics[key] for metrics in each) for key in keys}


def relative_error_reduction(baseline_errors: float, errors: float) -> float | None:
    """Return the percentage of a baseline's errors that is gone, or None if it made none."""
    return 100 * (baseline_errors - errors) / baseline_errors if baseline_errors else None


def per_tag_scores(gold: Labels, predicted: Labels) -> dict[str, dict[str, Any]]:
    """Score each tag that occurs in ``gold``. Precision is None for one that is never predicted."""
    scores = {}
    for tag in np.unique(gold):
        wanted = gold == tag
        given = predicted == tag
        support = int(wanted.sum())
        claimed = int(given.sum())
        hits = int((wanted & given).sum())
        scores[str(tag)] = {
            "support": support,
            "errors": support - hits,
            "recall": hits / support,
            "precision": hits / claimed if claimed else None,
            "f1": 2 * hits / (support + claimed),
        }
    return scores


def squared_errors(gold: Labels, predicted: Labels) -> NDArray[np.float64]:
    """Return each example's squared error, for numbers that are written as text.

    The unit is the variance of the gold numbers. So the mean is 1 - R², whatever their scale.
    """
    values = gold.astype(np.float64)
    return np.asarray((predicted.astype(np.float64) - values) ** 2 / values.var())


def count_errors(tags: Labels, wrong: Errors, groups: NDArray[np.intp]) -> Counts:
    """Count each group's errors under their gold tags. These are the tags' misses."""
    tag_of, group_of = (np.unique(values, return_inverse=True)[1] for values in (tags, groups))
    errors = np.zeros((1 + group_of.max(), 2 + tag_of.max()))
    np.add.at(errors, (group_of, 1 + tag_of), wrong)
    errors[:, 0] = errors.sum(1)
    return errors


def count_false_alarms(
    tags: Labels, wrong: Wrong, mistaken_for: Labels, groups: NDArray[np.intp]
) -> Counts:
    """Count each group's errors under the tags that were guessed.

    ``mistaken_for`` has the guess for each wrong example. One that is no example's gold tag has
    no column, and counts only in the total.
    """
    names = np.unique(tags)
    group_of = np.unique(groups, return_inverse=True)[1]
    alarms = np.zeros((1 + group_of.max(), 1 + len(names)))
    alarms[:, 0] = np.bincount(group_of, wrong)
    has_column = np.isin(mistaken_for, names)
    columns = 1 + np.searchsorted(names, mistaken_for[has_column])
    np.add.at(alarms, (group_of[wrong][has_column], columns), 1)
    return alarms


def mean_total(runs: Sequence[Counts]) -> list[float]:
    """Sum the counts over the groups, and average over runs. One run's whole numbers stay so."""
    totals = np.sum([counts.sum(0) for counts in runs], axis=0)
    whole = len(runs) == 1 and (totals == totals.round()).all()
    return list((totals.astype(int) if whole else totals / len(runs)).tolist())


@dataclass(frozen=True)
class Reduction:
    tag: str | None  # None for all tags together
    rer: float | None
    low: float | None
    high: float | None
    baseline_errors: float  # a count, or the mean of several runs' counts
    errors: float  # likewise

    @property
    def weak(self) -> bool:
        """Whether the baseline made too few errors for it to say much."""
        return self.baseline_errors < FEW_ERRORS


class CountBootstrap:
    """Resamples whole groups of examples, with the same draws for every name's error counts.

    A name with several runs stands for their mean. The draws do not vary the runs.
    """

    def __init__(self, tags: Labels, runs: Mapping[str, Sequence[Counts]], seed: int) -> None:
        errors = np.stack([np.mean(counts, axis=0) for counts in runs.values()], 1)
        blocks = [np.tensordot(times, errors, axes=1) for times in group_draws(len(errors), seed)]
        self._tags: list[str | None] = [None, *np.unique(tags).tolist()]
        self._observed = {name: mean_total(counts) for name, counts in runs.items()}
        self._drawn = dict(zip(runs, np.concatenate(blocks).transpose(1, 2, 0), strict=True))
        self._resamplable = len(errors) > 1

    def compare(self, name: str, baseline: str) -> list[Reduction]:
        """Return the reduction over all tags and then for each, with 95% percentile intervals."""
        reductions = []
        intervals = self._intervals(self._drawn[baseline], self._drawn[name])
        for index, (tag, (low, high)) in enumerate(zip(self._tags, intervals, strict=True)):
            before = self._observed[baseline][index]
            after = self._observed[name][index]
            rer = relative_error_reduction(before, after)
            reductions.append(Reduction(tag, rer, low, high, before, after))
        return reductions

    def _intervals(self, before: NDArray[np.float64], after: NDArray[np.float64]) -> list[Interval]:
        """Both are (tags, draws). A draw in which the baseline makes no error is left out."""
        drawn = 100 * (1 - after / np.where(before > 0, before, np.nan))
        undefined = np.isnan(drawn).mean(1)
        ends = np.percentile(drawn, [2.5, 97.5], axis=1)  # NaN for a tag with any such draw
        for tag in np.flatnonzero((undefined > 0) & (undefined <= _MOST_UNDEFINED)):
            ends[:, tag] = np.nanpercentile(drawn[tag], [2.5, 97.5])
        return [
            (low, high) if self._resamplable and not np.isnan(low) else (None, None)
            for low, high in ends.T.tolist()
        ]


class PairedBootstrap(CountBootstrap):
    """Broere's (2018) reduction, in which a tag's errors are its missed examples."""

    def __init__(
        self, tags: Labels, mistakes: Mapping[str, Errors], groups: NDArray[np.intp], seed: int
    ) -> None:
        runs = {name: [count_errors(tags, wrong, groups)] for name, wrong in mistakes.items()}
        super().__init__(tags, runs, seed)


def mean_intervals(sums: NDArray[Any], sizes: NDArray[Any], seed: int) -> list[Interval]:
    """Return a 95% bootstrap interval for the mean over examples of each column.

    ``sums`` is (groups, columns), and ``sizes`` has the number of examples in each group.
    """
    if len(sizes) < 2:
        return [(None, None)] * sums.shape[1]
    means = [(times @ sums) / (times @ sizes)[:, None] for times in group_draws(len(sizes), seed)]
    ends = np.percentile(np.concatenate(means), [2.5, 97.5], axis=0)
    return [(float(low), float(high)) for low, high in ends.T]


def mean_interval(values: NDArray[Any], groups: NDArray[np.intp], seed: int) -> Interval:
    """Return a 95% bootstrap interval for the mean over examples, resampling whole groups."""
    numbers = np.unique(groups, return_inverse=True)[1]
    return mean_intervals(np.bincount(numbers, values)[:, None], np.bincount(numbers), seed)[0]


def bootstrap_interval(
    score: Callable[[NDArray[np.intp]], NDArray[np.float64]], groups: int, seed: int
) -> Interval:
    """Return a 95% interval for any score, from resampling whole groups of examples.

    ``score`` is given how often each group is drawn (draws, groups), and returns a value for each
    draw, or NaN where it has none.
    """
    if groups < 2:
        return None, None
    with np.errstate(divide="ignore", invalid="ignore"):
        drawn = np.concatenate([score(times) for times in group_draws(groups, seed)])
    defined = np.isfinite(drawn)
    if np.mean(~defined) > _MOST_UNDEFINED:
        return None, None
    low, high = np.percentile(drawn[defined], [2.5, 97.5])
    return float(low), float(high)


def sign_flip_test(differences: NDArray[np.float64], seed: int) -> NDArray[np.float64]:
    """Return a two-sided p for each column of paired differences (groups, columns).

    If neither side is better, each group's difference is as likely to have the other sign.
    """
    differences = differences[differences.any(1)]
    flipped = (signs @ differences for signs in sign_flips(len(differences), seed))
    return share_as_large(differences.sum(0), flipped)


def sign_flip_family(
    errors: NDArray[np.float64], pairs: Sequence[tuple[int, int]], seed: int
) -> NDArray[np.float64]:
    """Return the sign-flip test's p for each pair of columns of ``errors`` (groups, columns).

    Each column is flipped once, and not once for each of its pairs. In a family of more than
    ``MANY_TESTS``, a difference that no flip reaches gets Hoeffding's (1963) bound if that is
    lower. The bound is never below the exact p, and lets Holm's correction still find something.
    """
    first, second = np.array(pairs).T
    differences = errors[:, second] - errors[:, first]
    errors = errors[differences.any(1)]
    sums = (signs @ errors for signs in sign_flips(len(errors), seed))
    observed = differences.sum(0)
    p = share_as_large(observed, (block[:, second] - block[:, first] for block in sums))
    if len(pairs) > MANY_TESTS:
        unreached = p == least_corrected_p(1)
        squares = (differences[:, unreached] ** 2).sum(0)
        bound = 2 * np.exp(-(observed[unreached] ** 2) / (2 * squares))
        p[unreached] = np.minimum(p[unreached], bound)
    return p


def least_corrected_p(tests: int) -> float:
    """Return the least p that the flips alone can give, once it is corrected for so many tests."""
    return tests / (SIGN_FLIPS + 1)


def holm(p: NDArray[np.float64]) -> NDArray[np.float64]:
    """Correct p-values for being several, by Holm's (1979) step-down method."""
    order = np.argsort(p, kind="stable")
    corrected = np.empty(len(p))
    corrected[order] = np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1)).clip(max=1)
    return corrected


def binomial_margin(percent: float, trials: int) -> float:
    """Return half the width of a percentage's 95% interval, by the normal approximation."""
    return float(1.96 * (percent * (100 - percent) / trials) ** 0.5)


def rank_correlation(xs: Sequence[float], ys: Sequence[float]) -> float | None:
    """Return Spearman's correlation, or None if either side is constant."""
    from scipy.stats import spearmanr  # slow to import

    if len(set(xs)) < 2 or len(set(ys)) < 2:
        return None
    return float(spearmanr(xs, ys).statistic)


def mean_spearman(pairs: Iterable[tuple[NDArray[Any], NDArray[Any]]]) -> float | None:
    """Correlate the rows of each pair (..., words). Average for each length, and then over them.

    As in Hewitt and Manning (2019), the lengths are 5 to 50. A constant row counts as 0.
    """
    from scipy.stats import rankdata  # slow to import

    by_length: dict[int, list[tuple[NDArray[Any], NDArray[Any]]]] = {}
    for pair in pairs:
        if 5 <= (length := pair[0].shape[-1]) <= 50:
            by_length.setdefault(length, []).append(pair)
    means = []
    for length, own in by_length.items():
        sides = map(np.vstack, zip(*own, strict=True))
        a, b = (rankdata(rows, axis=1) - (length + 1) / 2 for rows in sides)
        norms = np.sqrt((a * a).sum(1) * (b * b).sum(1))
        means.append(np.mean((a * b).sum(1) / np.where(norms, norms, 1)))
    return float(np.mean(means)) if means else None


def sign_flips(count: int, seed: int) -> Iterator[NDArray[np.float64]]:
    """Yield blocks (flips, count) of random signs."""
    random = np.random.default_rng(seed)
    for _ in range(SIGN_FLIPS // 500):
        yield 2.0 * random.integers(2, size=(500, count), dtype=np.int8) - 1


def share_as_large(
    observed: NDArray[np.float64], flipped: Iterable[NDArray[np.float64]]
) -> NDArray[np.float64]:
    """Return the share of sums that lie as far from 0 as the observed one, which is among them."""
    least = np.abs(observed) - _ROUNDING
    as_large = np.ones(len(observed))
    for block in flipped:
        as_large += (np.abs(block) >= least).sum(0)
    return as_large / (SIGN_FLIPS + 1)


def group_draws(count: int, seed: int) -> Iterator[NDArray[np.intp]]:
    """Yield blocks (draws, count) of how often each group is drawn."""
    random = np.random.default_rng(seed)
    for _ in range(BOOTSTRAP_DRAWS // 100):
        picks = random.integers(count, size=(100, count))
        picks += count * np.arange(100)[:, None]  # so that each draw has bins of its own
        yield np.bincount(picks.ravel(), minlength=picks.size).reshape(picks.shape)
