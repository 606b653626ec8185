import numpy as np
import pytest
from scipy.stats import bootstrap
from sklearn.metrics import precision_recall_fscore_support

from probekit.results.statistics import PairedBootstrap, per_tag_scores, relative_error_reduction


@pytest.mark.parametrize(
    ("before", "after", "published"), [(746, 476, 36.19), (998, 326, 67.33), (180, 248, -37.78)]
)
def test_reductions_in_table_3_of_broere_2018(before, after, published):
    assert round(relative_error_reduction(before, after), 2) == published


def test_there_is_no_reduction_from_no_errors():
    assert relative_error_reduction(0, 0) is None
    assert relative_error_reduction(0, 5) is None


def test_per_tag_scores_agree_with_scikit_learn():
    random = np.random.default_rng(0)
    gold, predicted = random.choice(list("abcd"), 300), random.choice(list("bcde"), 300)
    ours = per_tag_scores(gold, predicted)
    assert list(ours) == list("abcd")
    assert ours["a"]["precision"] is None
    theirs = precision_recall_fscore_support(gold, predicted, labels=list("abcd"), zero_division=0)
    for key, expected in zip(["precision", "recall", "f1", "support"], theirs, strict=True):
        np.testing.assert_allclose([scores[key] or 0 for scores in ours.values()], expected)


def compare(gold, baseline_wrong, wrong, groups):
    predictions = {"old": np.where(baseline_wrong, "?", gold), "new": np.where(wrong, "?", gold)}
    mistakes = {name: tags != gold for name, tags in predictions.items()}
    reductions = PairedBootstrap(gold, mistakes, groups, seed=0).compare("new", "old")
    return {reduction.tag: reduction for reduction in reductions}


def test_intervals_agree_with_scipys_paired_bootstrap_over_sentences():
    random = np.random.default_rng(0)
    groups = np.repeat(np.arange(300), 12)
    gold = random.choice(["a", "b"], len(groups))
    old = random.random(len(groups)) < 0.4
    new = old & (random.random(300) < 0.5)[groups]  # whole sentences are mended, or not
    ours = compare(gold, old, new, groups)
    for tag, mask in [(None, True), ("b", gold == "b")]:
        counts = [np.bincount(groups, wrong & mask) for wrong in (old, new)]
        theirs = bootstrap(
            counts,
            lambda a, b, axis: 100 * (1 - b.sum(axis) / a.sum(axis)),
            paired=True,
            method="percentile",
            random_state=0,
        )
        assert ours[tag].rer == pytest.approx(100 * (1 - counts[1].sum() / counts[0].sum()))
        assert (ours[tag].low, ours[tag].high) == pytest.approx(theirs.confidence_interval, abs=0.6)
    by_word = compare(gold, old, new, np.arange(len(groups)))[None]
    assert by_word.high - by_word.low < 0.6 * (ours[None].high - ours[None].low)


def test_too_few_baseline_errors_give_no_interval():
    gold, index = np.array(["a", "b"] * 100), np.arange(200)
    ours = compare(gold, index == 0, index == 1, index)
    assert (ours["a"].rer, ours["a"].low, ours["a"].high) == (100, None, None)
    assert (ours["b"].rer, ours["b"].low, ours["b"].errors) == (None, None, 1)


def test_intervals_cover_a_known_reduction_about_95_times_in_100():
    """Errors cluster in sentences, and the encoder's rate is 0.6 of the baseline's."""
    random, covered = np.random.default_rng(0), []
    for seed in range(1000):
        groups = np.repeat(np.arange(150), random.integers(3, 15, size=150))
        rates, tags = random.beta(1, 3, size=150)[groups], random.choice(["a", "b"], len(groups))
        gains = random.choice([0.2, 1.0], size=150)[groups]
        wrong = dict(
            zip("AB", random.random((2, len(groups))) < [rates * gains, rates], strict=True)
        )
        reductions = PairedBootstrap(tags, wrong, groups, seed).compare("A", "B")
        covered.append([r.low <= 40 <= r.high for r in reductions])
    assert np.mean(covered, axis=0) == pytest.approx([0.95] * 3, abs=0.03)
