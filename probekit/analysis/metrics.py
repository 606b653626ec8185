"""Span F1, AUROC and R² on a test split, each with an interval from resampling its sentences."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from probekit.analysis.splits import Sample
from probekit.results.records import Metrics
from probekit.results.statistics import Labels, bootstrap_interval, rank_correlation
from probekit.results.tagged_spans import count_spans, span_f1

Margins = NDArray[np.float64]  # for each example, how much the second of two classes is preferred


def span_metrics(test: Sample, predicted: Labels, seed: int) -> Metrics:
    """Score the spans that the guessed tags mark, against those of the gold tags."""
    counts = count_spans(test.labels, predicted, test.sentences, test.groups)
    right, guessed, wanted = counts.sum(0).tolist()
    low, high = bootstrap_interval(lambda times: span_f1(times @ counts), len(counts), seed)
    return Metrics(
        span_precision=right / max(guessed, 1),
        span_recall=right / max(wanted, 1),
        span_f1=float(span_f1(counts.sum(0))),
        span_f1_low=low,
        span_f1_high=high,
    )


def auroc_metrics(test: Sample, classes: Labels, margins: Margins, seed: int) -> Metrics:
    """Give the AUROC, if there are two classes and the test examples have both and no other."""
    if len(classes) != 2 or not np.array_equal(test.classes, classes):
        return Metrics()
    from scipy.sparse import csr_array  # slow to import

    positive = test.labels == classes[1]
    ranks = _merged_ranks(margins, positive)
    names, group_of = np.unique(test.groups, return_inverse=True)
    positives, negatives = (
        csr_array((members.astype(np.float64), (ranks, group_of)))
        for members in (positive, ~positive)
    )

    def auroc(times: NDArray[Any]) -> NDArray[np.float64]:
        """Return the share of positive-negative pairs that are in order. A tie is half."""
        drawn_positives = positives @ times.T
        drawn_negatives = negatives @ times.T
        negatives_below = drawn_negatives.cumsum(0) - drawn_negatives / 2
        pairs = drawn_positives.sum(0) * drawn_negatives.sum(0)
        return np.asarray((drawn_positives * negatives_below).sum(0) / pairs)

    low, high = bootstrap_interval(auroc, len(names), seed)
    (observed,) = auroc(np.ones((1, len(names)))).tolist()
    return Metrics(auroc=observed, auroc_low=low, auroc_high=high)


def _merged_ranks(margins: Margins, positive: NDArray[np.bool_]) -> NDArray[np.intp]:
    """Rank the margins. A run of one class shares a rank, which saves work and keeps the AUROC."""
    ranks = np.unique(margins, return_inverse=True)[1]
    shares = np.bincount(ranks, positive) / np.bincount(ranks)
    continues_run = (shares[1:] == shares[:-1]) & np.isin(shares[1:], [0, 1])
    return np.append(0, np.cumsum(~continues_run))[ranks]


def regression_metrics(test: Sample, predicted: NDArray[np.float64], seed: int) -> Metrics:
    """Give R², against the mean of the test labels, and Spearman's correlation."""
    gold = test.labels.astype(np.float64)
    deviations = gold - np.median(gold)
    group_of = np.unique(test.groups, return_inverse=True)[1]
    terms = np.ones(len(gold)), deviations, deviations**2, (predicted - gold) ** 2
    sums = np.column_stack([np.bincount(group_of, term) for term in terms])

    def r2(times: NDArray[Any]) -> NDArray[np.float64]:
        count, total, squares, squared_error = (times @ sums).T
        scatter = squares - total**2 / count
        constant = scatter <= 1e-12 * squares  # but for rounding
        return np.where(constant, np.nan, 1 - squared_error / scatter)

    low, high = bootstrap_interval(r2, len(sums), seed)
    (observed,) = r2(np.ones((1, len(sums)))).tolist()
    spearman = rank_correlation(gold.tolist(), predicted.tolist())
    return Metrics(r2=observed, r2_low=low, r2_high=high, spearman=spearman)
