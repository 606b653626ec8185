"""The cross-validated search over settings."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

from probekit.probes.fits import Series, Setting
from probekit.probes.settings import Grid
from probekit.probes.solver.stopping import ROUGH

_CLOSE_SLACK = 2e-3
_FEW_ROWS = 5000  # on which rough scores stray further, and tighter fits cost little


@dataclass(frozen=True)
class Trial:
    setting: Setting
    accuracies: tuple[float, ...]  # one for each fold
    converged: bool

    @property
    def mean(self) -> float:
        return float(np.mean(self.accuracies))

    @property
    def std(self) -> float:
        return float(np.std(self.accuracies))

    @property
    def merit(self) -> float:
        """The mean, rounded so that the order of summation cannot break a tie."""
        return round(self.mean, 12)


def search(
    evaluate: Callable[[list[Series]], Mapping[Setting, Trial]],
    grid: Grid,
    rows: int,
    *,
    can_be_rough: bool = True,
) -> list[Trial]:
    """Try every setting. Without Cs, try the default ones and widen them past a winning edge.

    The scores are of so many held-out ``rows``, over all folds.
    """
    penalties = tuple(dict.fromkeys(grid.penalties))
    weights = tuple(dict.fromkeys(grid.class_weights))
    slack = ROUGH if rows > _FEW_ROWS else _CLOSE_SLACK
    if grid.thorough or not can_be_rough:
        slack = 0

    def try_all(*values: float) -> list[Trial]:
        found = evaluate([Series(p, values, weights, slack) for p in penalties])
        return [
            found[Setting(p, C, weight)] for C, weight, p in product(values, weights, penalties)
        ]

    trials = try_all(*sorted(set(map(float, grid.first_Cs))))
    for _ in range(grid.widenings if grid.Cs is None else 0):
        tried = [trial.setting.C for trial in trials]
        C = best_trial(trials).setting.C
        if min(tried) < C < max(tried) or not (grid.thorough or _is_clear(trials, rows)):
            break
        trials += try_all(C * 10 if max(tried) == C else C / 10)
    if slack > _CLOSE_SLACK and _is_close(trials, rows):
        leaders = [trial.setting for trial in _leaders(trials)]
        again = evaluate(
            [Series(s.penalty, (s.C,), (s.class_weight,), _CLOSE_SLACK) for s in leaders]
        )
        trials = [again.get(trial.setting, trial) for trial in trials]
    return sorted(trials, key=lambda trial: trial.setting.C)


def best_trial(trials: Sequence[Trial]) -> Trial:
    """Return the most accurate trial. Ties go to the smaller C, then to the one listed first."""
    return min(trials, key=lambda trial: (-trial.merit, trial.setting.C))


def _leaders(trials: Sequence[Trial]) -> tuple[Trial, Trial]:
    """Return the best trial, and the best of those with another C."""
    best = best_trial(trials)
    return best, best_trial([trial for trial in trials if trial.setting.C != best.setting.C])


def _is_clear(trials: Sequence[Trial], rows: int) -> bool:
    """Tell whether the best C leads by more than a standard error."""
    best, second = _leaders(trials)
    return best.merit - second.merit > _standard_error(second, rows)


def _is_close(trials: Sequence[Trial], rows: int) -> bool:
    """Tell whether the best C leads by so little that rough fits could have it wrong."""
    if len({trial.setting.C for trial in trials}) == 1:
        return False
    best, second = _leaders(trials)
    return best.merit - second.merit < _standard_error(second, rows) / 3


def _standard_error(trial: Trial, rows: int) -> float:
    return math.sqrt(trial.merit * (1 - trial.merit) / rows)
