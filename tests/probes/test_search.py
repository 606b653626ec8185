import math

import pytest

from probekit.probes.search import Trial, best_trial, search
from probekit.probes.settings import Grid


def run(accuracy, Cs=None):
    def evaluate(grid):
        settings = [setting for series in grid for setting in series.settings]
        return {setting: Trial(setting, (accuracy(setting.C),), True) for setting in settings}

    trials = search(evaluate, Grid(Cs=Cs))
    return [trial.setting.C for trial in trials], best_trial(trials).setting.C


@pytest.mark.parametrize(
    ("peak", "tried", "chosen"),
    [
        (0.1, [0.01, 0.1, 1], 0.1),
        (1, [0.01, 0.1, 1, 10], 1),
        (0.001, [0.0001, 0.001, 0.01, 0.1, 1], 0.001),
        (1e9, [0.01, 0.1, 1, 10, 100, 1000], 1000),
    ],
)
def test_the_default_grid_widens_at_most_three_times(peak, tried, chosen):
    assert run(lambda C: -abs(math.log(C / peak))) == (tried, chosen)


def test_a_given_grid_is_not_widened():
    assert run(lambda C: C, Cs=[2, 1]) == ([1, 2], 2)


def test_ties_go_to_the_stronger_penalty():
    assert run(lambda C: 0.1 + 0.2 if C == 3 else 0.3, Cs=[3, 1, 2])[1] == 1
