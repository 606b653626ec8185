import math

import pytest

from probekit.probes.search import Trial, best_trial, search
from probekit.probes.settings import Grid


def run(accuracy, rows=10**6, **options):
    def evaluate(grid):
        settings = [setting for series in grid for setting in series.settings]
        return {setting: Trial(setting, (accuracy(setting.C),), True) for setting in settings}

    trials = search(evaluate, Grid(**options), rows)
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
    assert run(lambda C: 0.9 - abs(math.log(C / peak)) / 100) == (tried, chosen)


@pytest.mark.parametrize(
    ("options", "last"), [({"rows": 500}, 1), ({"rows": 5000}, 1000), ({"thorough": True}, 1000)]
)
def test_only_a_thorough_search_widens_for_a_gain_within_the_noise(options, last):
    """A point is under the standard error of 500 rows, and over that of 5,000."""
    assert run(lambda C: 0.9 + math.log10(C) / 100, **{"rows": 500, **options})[1] == last


@pytest.mark.parametrize(("lead", "chosen"), [(1e-4, 0.1), (1e-2, 0.01)])
def test_only_a_close_race_is_run_again_more_tightly(lead, chosen):
    def evaluate(grid):
        rough = {0.01: 0.9 + lead, 0.1: 0.9, 1: 0.8, 0.001: 0.8}
        tight = {0.01: 0.9, 0.1: 0.901}
        return {
            setting: Trial(setting, ((rough if series.slack > 0.01 else tight)[setting.C],), True)
            for series in grid
            for setting in series.settings
        }

    assert chosen == best_trial(search(evaluate, Grid(), 20_000)).setting.C


@pytest.mark.parametrize(("rows", "slack"), [(1000, 0.002), (20_000, 0.03)])
def test_the_folds_of_few_rows_are_solved_more_tightly(rows, slack):
    asked = []

    def evaluate(grid):
        asked.extend(series.slack for series in grid)
        settings = [setting for series in grid for setting in series.settings]
        return {setting: Trial(setting, (setting.C / 2,), True) for setting in settings}

    search(evaluate, Grid(Cs=[0.1, 1]), rows)
    assert asked == [slack]


def test_equal_scores_are_no_reason_to_widen():
    assert run(lambda C: 1.0) == ([0.01, 0.1, 1], 0.01)


def test_a_given_grid_is_not_widened():
    assert run(lambda C: C, Cs=[2, 1]) == ([1, 2], 2)


def test_ties_go_to_the_stronger_penalty():
    assert run(lambda C: 0.1 + 0.2 if C == 3 else 0.3, Cs=[3, 1, 2])[1] == 1
