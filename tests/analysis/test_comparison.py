import numpy as np
import pytest
from scipy.stats import permutation_test

import probekit
from probekit import InputError
from probekit.results.statistics import holm, mean_interval, sign_flip_test
from support import ONE_SETTING, quick_probe


def test_a_real_difference_is_found_and_none_between_equals(controlled):
    better = probekit.compare(controlled, controlled, features_a="label", features_b="word").frame()
    assert (better["p_corrected"] < 0.001).all()
    own = controlled.frame("comparisons").query("features == 'label' and baseline == 'word'")
    assert (
        better[["rer", "low", "high"]].values.tolist()
        == own[["rer", "low", "high"]].values.tolist()
    )
    same = probekit.compare(controlled, controlled, features_a="identity", features_b="word")
    assert (same.frame()["p_corrected"] > 0.05).all()
    worse = probekit.compare(controlled, controlled, features_a="noise", features_b="word").frame()
    assert (worse["detection_high"] < 0).all()  # noise guesses one tag, and so seldom misses it


def test_the_command_prints_and_saves(run, controlled, tmp_path):
    controlled.save("r")
    code, table, _ = run("compare", "r", "r", "--features-b", "noise", "-o", "c.csv")
    assert code == 0
    assert "<0.001" in next(line for line in table.splitlines() if line.startswith("all tags"))
    assert len((tmp_path / "c.csv").read_text().splitlines()) == 6
    assert "both label of the same results" in run("compare", "r", "r")[2]


def test_another_test_set_is_refused(known, controlled):
    other = quick_probe(known, tasks=["pos"], features=["label"], seed=1, grid=ONE_SETTING)
    with pytest.raises(InputError, match="tested on different words"):
        probekit.compare(controlled, other)


def test_p_equals_scipys_exact_test():
    differences = np.random.default_rng(0).integers(-2, 4, size=(12, 5)).astype(float)
    exact = permutation_test([differences], np.sum, permutation_type="samples", axis=0).pvalue
    assert sign_flip_test(differences, 0) == pytest.approx(exact, abs=0.01)
    assert sign_flip_test(np.zeros((3, 1)), 0) == [1]


def test_holms_correction_by_hand():
    assert holm(np.array([0.04, 0.01, 0.03, 0.6])) == pytest.approx([0.09, 0.04, 0.09, 0.6])
    assert holm(np.array([0.6, 0.7])).tolist() == [1, 1]


def test_without_an_effect_about_one_test_in_twenty_finds_one():
    random = np.random.default_rng(0)
    differences = random.poisson(random.gamma(1, size=(80, 1)), size=(2, 80, 1000))
    p = sign_flip_test((differences[0] - differences[1]).astype(float), 0)
    assert 0.025 < np.mean(p < 0.05) < 0.065


def test_a_means_interval_covers_it_about_95_times_in_100():
    random, groups = np.random.default_rng(0), np.repeat(np.arange(100), 5)
    covered = []
    for seed in range(200):
        low, high = mean_interval(
            0.3 + random.normal(size=100)[groups] + random.normal(size=500), groups, seed
        )
        covered.append(low < 0.3 < high)
    assert 0.91 < np.mean(covered) < 0.98
