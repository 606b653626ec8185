import numpy as np
import pytest
import torch
from concept_erasure import LeaceEraser
from torch.testing import assert_close

from probekit.analysis.linear_edit import TagStatistics
from probekit.probes.matrix import FeatureMatrix


def sample(tags):
    """Skewed tags, in states that are correlated and far from the origin."""
    random = np.random.default_rng(0)
    labels = random.choice(tags, 2000, p=np.arange(1, tags + 1) / sum(range(1, tags + 1)))
    noise = random.normal(size=(2000, 12)) @ random.normal(size=(12, 12))
    states = noise + 2 * random.normal(size=(tags, 12))[labels] + 10
    return torch.from_numpy(states), labels, TagStatistics(FeatureMatrix.of_array(states), labels)


def means(states, labels):
    return torch.stack([states[labels == tag].mean(0) for tag in np.unique(labels)])


def test_erasure_is_leace_and_gives_every_tag_the_same_mean():
    states, labels, statistics = sample(4)
    erasure = statistics.erasure()
    tags = torch.nn.functional.one_hot(torch.from_numpy(labels)).double()
    theirs = LeaceEraser.fit(states, tags, shrinkage=False, constrain_cov_trace=False)
    assert erasure.rank == 3
    assert_close(erasure(states), theirs(states))
    assert_close(means(erasure(states), labels), states.mean(0).expand(4, -1))
    kept = erasure(states).var(0).sum() / states.var(0).sum()
    assert statistics.variance_after(erasure) == pytest.approx(float(kept))


def test_a_flip_swaps_the_means_and_undoes_itself():
    states, labels, statistics = sample(2)
    flip = statistics.flip()
    assert_close(means(flip(states), labels), means(states, labels).flip(0))
    assert_close(flip(flip(states)), states)


def test_the_control_moves_every_state_as_far_with_the_same_rank_but_leaves_the_tags():
    states, labels, statistics = sample(4)
    erasure = statistics.erasure()
    control = erasure.in_random_directions(np.random.default_rng(0))
    assert_close(control.shift(states).norm(dim=1), erasure.shift(states).norm(dim=1))
    assert torch.linalg.matrix_rank(control.shift(states)) == 3
    assert torch.pdist(means(control(states), labels)).min() > 1


def test_the_controls_directions_have_no_favoured_sign():
    erasure = sample(2)[2].erasure()
    random = np.random.default_rng(0)
    draws = torch.cat([erasure.in_random_directions(random).writes for _ in range(400)])
    assert (draws.sign().mean(0).abs() < 0.2).all()
