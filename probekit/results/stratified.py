"""Estimates from a stratified sample, such as so many minimal pairs from each paradigm.

The strata are taken as fixed, and the items as drawn from them. So an interval covers other items
of the same paradigms, and not other paradigms.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from probekit.results.statistics import sign_flip_test

_Z = 1.959963984540054  # for 95%


class Estimate(NamedTuple):
    value: float
    low: float
    high: float


@dataclass(frozen=True)
class Sample:
    """Each item's stratum, and the number of items that it stands for."""

    strata: NDArray[np.intp]
    weights: NDArray[np.float64]

    def share(self, successes: NDArray[np.bool_]) -> Estimate:
        """Give Wilson's interval, for the size of a simple sample that would be as precise."""
        share = self._mean(successes)
        total = self.weights.sum()
        size = total**2 / (self.weights**2).sum()
        variance = self._variance_of_sum(successes) / total**2
        if variance > 0 and len(set(self.strata.tolist())) > 1:
            size = share * (1 - share) / variance
        centre = (size * share + _Z**2 / 2) / (size + _Z**2)
        margin = _Z * np.sqrt(size * share * (1 - share) + _Z**2 / 4) / (size + _Z**2)
        return Estimate(
            share, _within(centre - margin, 0, share), _within(centre + margin, share, 1)
        )

    def difference(self, first: NDArray[np.bool_], second: NDArray[np.bool_]) -> Estimate:
        """Estimate by how much one share exceeds another, on the same items.

        The interval adds an imagined item in favour of each side, so that it has a width even if
        the two never disagree.
        """
        differences = first.astype(int) - second
        value = self._mean(differences)
        imagined = self.weights.mean()
        total = self.weights.sum() + 2 * imagined
        centre = self.weights @ differences / total
        margin = _Z * np.sqrt(self._variance_of_sum(differences) + 2 * imagined**2) / total
        return Estimate(
            value, _within(centre - margin, -1, value), _within(centre + margin, value, 1)
        )

    def p(self, first: NDArray[np.bool_], second: NDArray[np.bool_], seed: int) -> float:
        """Test that difference: by McNemar's exact test, or by sign flips if the weights vary."""
        from scipy.stats import binomtest  # slow to import

        differ = first != second
        if not differ.any():
            return 1.0
        if np.ptp(self.weights) == 0:
            return float(binomtest(int(first[differ].sum()), int(differ.sum())).pvalue)
        return float(
            sign_flip_test((self.weights * (first.astype(int) - second))[:, None], seed)[0]
        )

    def _mean(self, values: NDArray[Any]) -> float:
        return float(np.average(values, weights=self.weights))

    def _variance_of_sum(self, values: NDArray[Any]) -> float:
        """A stratum's only item is held against the mean of all, which errs on the wide side."""
        _, strata, counts = np.unique(self.strata, return_inverse=True, return_counts=True)
        sizes = counts[strata]
        means = np.where(sizes > 1, np.bincount(strata, values)[strata] / sizes, self._mean(values))
        squares = (self.weights * (values - means)) ** 2
        return float(squares @ (sizes / np.maximum(sizes - 1, 1)))


def _within(value: float, least: float, most: float) -> float:
    return float(min(max(value, least), most))
