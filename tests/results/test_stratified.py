import numpy as np
import pytest
from scipy.stats import binomtest

from probekit.results.stratified import Sample


def simple(size):
    return Sample(np.zeros(size, int), np.ones(size))


@pytest.mark.parametrize("wins", [0, 7, 50])
def test_one_stratum_has_wilsons_interval(wins):
    expected = binomtest(wins, 50).proportion_ci(method="wilson")
    assert simple(50).share(np.arange(50) < wins) == pytest.approx((wins / 50, *expected))


@pytest.mark.parametrize("size", [1, 10])
def test_intervals_cover_the_truth_of_unequal_strata(size):
    random = np.random.default_rng(0)
    weights = random.uniform(1, 4, 40)
    rates = random.beta(1.2, 0.4, (2, 40))
    truths = rates @ weights / weights.sum()
    strata = np.repeat(np.arange(40), size)
    sample = Sample(strata, weights[strata])
    draws = random.random((600, 2, len(strata))) < rates[:, strata]
    shares = np.array([sample.share(first) for first, _ in draws])
    differences = np.array([sample.difference(*draw) for draw in draws])
    for found, truth in (shares, truths[0]), (differences, truths[0] - truths[1]):
        assert found[:, 0].mean() == pytest.approx(truth, abs=0.01)
        coverage = np.mean((found[:, 1] <= truth) & (truth <= found[:, 2]))
        assert 0.93 < coverage <= (0.975 if size > 1 else 1)


def test_the_paired_test_is_mcnemars_and_heeds_weights():
    first = np.arange(30) < 19
    second = np.arange(30) >= 9
    second[20:] = False  # the first alone wins 9, and the second alone 1
    assert simple(30).p(first, second, 0) == pytest.approx(2 * 11 / 1024)
    assert simple(30).p(first, first, 0) == 1
    heavy = np.arange(30) == 19
    weighted = Sample(heavy.astype(int), np.where(heavy, 9.0, 1.0))
    assert weighted.difference(first, second).value == 0
    assert weighted.p(first, second, 0) == 1
