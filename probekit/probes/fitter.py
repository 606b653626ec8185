"""A whole probe: search the grid, and refit the best setting on all rows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, partial
from itertools import chain
from pathlib import Path
from threading import Event
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from probekit.probes import footprint
from probekit.probes.batched import BatchedSolver
from probekit.probes.fits import Fits, Series, Setting, Solver, Weights, modelled
from probekit.probes.linear import Linear
from probekit.probes.matrix import FeatureMatrix, Rows
from probekit.probes.prepared import Preparations, Prepared
from probekit.probes.search import Trial, best_trial, search
from probekit.probes.settings import Grid, Schedule
from probekit.probes.tracker import Tracker
from probekit.probes.validation import CrossValidation, Fold, Score
from probekit.runtime.journal import Journal, digest
from probekit.runtime.memory import MemoryLimit
from probekit.runtime.progress import progress_bar


@dataclass(frozen=True)
class Fitted:
    trials: list[Trial]
    best: Trial
    model: Linear  # it has converged if every fit has, in the folds too


@dataclass(frozen=True, kw_only=True)
class Fitter:
    """Fits logistic probes. Its ``schedule`` is for the probes that descend instead."""

    grid: Grid
    schedule: Schedule = field(default_factory=Schedule)
    probe: str
    solver: str
    device: torch.device
    memory: MemoryLimit
    verbose: bool
    journal: Journal | None = None
    preparations: Preparations = field(default_factory=Preparations, compare=False)
    cancelled: Event = field(default_factory=Event, compare=False)  # ends the searches under way

    def with_grid(self, **changes: Any) -> "Fitter":
        """Return a copy whose grid has these values."""
        return replace(self, grid=replace(self.grid, **changes))

    def least_memory(self, matrix: FeatureMatrix, classes: int, folds: int) -> int:
        """Return the bytes that a fit needs if it keeps no rows."""
        if self.solver == "sklearn":
            return footprint.for_scikit_learn(matrix, classes)
        bases = len(self.grid.penalties) * matrix.dtype.itemsize * matrix.dim**2
        searching = bases + self._search_memory(matrix, classes, folds)
        return max(footprint.to_precondition(matrix), searching)

    def fit(
        self,
        matrix: FeatureMatrix,
        labels: NDArray[np.intp],
        folds: Sequence[Fold],
        name: str = "Grid",
        score: Score | None = None,
    ) -> Fitted:
        """The labels are numbered from 0, with none left out. ``name`` heads the progress bar.

        The best setting is that with the highest ``score``, which by default is the accuracy.
        """
        prepared = self._prepare(matrix)
        scaling = prepared.scaling
        solver = self._solver(prepared, labels, len(folds))
        subject = self._subject(matrix, labels, folds)
        refitted = len(modelled(np.unique(labels)))
        with progress_bar(name, unit="fits", total=refitted, show=self.verbose, even=False) as bar:
            tracker = Tracker(bar, self.journal, (subject,), self.cancelled)
            solve = partial(_solve_once, solver, tracker)
            validation = CrossValidation(prepared.matrix, scaling, labels, folds, solve, score)

            def evaluate(series: list[Series]) -> Mapping[Setting, Trial]:
                tracker.extend(validation.outputs * sum(len(each.settings) for each in series))
                return validation.evaluate(series)

            # scikit-learn's fits are never rough, so a close race need not be run again.
            scored = sum(len(held) for _, held in folds)
            trials = search(evaluate, self.grid, scored, can_be_rough=self.solver != "sklearn")
            best = best_trial(trials)
            (weights,), (converged,) = validation.refit(best.setting)
        converged = bool(converged) and all(trial.converged for trial in trials)
        model = Linear(np.unique(labels), *scaling.unscale(weights), len(labels), converged)
        return Fitted(trials, best, model)

    def _subject(
        self, matrix: FeatureMatrix, labels: NDArray[np.intp], folds: Sequence[Fold]
    ) -> str:
        objective = (
            self.grid.penalties,
            self.grid.standardize,
            self.grid.penalize_intercept,
            self.probe,
        )
        method = *objective, self.solver, self.device
        return digest(_solver_code(), matrix.fingerprint, labels, *chain(*folds), *method)

    def _search_memory(self, matrix: FeatureMatrix, classes: int, folds: int) -> int:
        outputs = classes * len(self.grid.class_weights)
        softmax = self.probe == "softmax"
        return footprint.to_search(matrix, outputs, folds, len(self.grid.first_Cs), softmax=softmax)

    def _prepare(self, matrix: FeatureMatrix) -> Prepared:
        return self.preparations.prepare(matrix, self.memory, standardize=self.grid.standardize)

    def _solver(self, prepared: Prepared, labels: NDArray[np.intp], folds: int) -> Solver:
        matrix = prepared.matrix
        scaling = prepared.scaling
        softmax = self.probe == "softmax"
        free = not self.grid.penalize_intercept
        if self.solver == "sklearn":
            from probekit.probes.reference import ReferenceSolver  # slow to import

            return ReferenceSolver(matrix, scaling, labels, softmax=softmax, free_intercept=free)
        return BatchedSolver(
            matrix,
            scaling,
            labels,
            penalties=self.grid.penalties,
            softmax=softmax,
            free_intercept=free,
            device=self.device,
            memory=self.memory,
            reserved=self._search_memory(matrix, int(labels.max()) + 1, folds),
            prepared=prepared,
        )


class Refitter:
    """Fits given settings on given rows, with no search. Each fit starts from the one before."""

    def __init__(
        self, fitter: Fitter, matrix: FeatureMatrix, labels: NDArray[np.intp], penalty: str
    ) -> None:
        fitter = fitter.with_grid(penalties=[penalty], Cs=[1], class_weights=[None])
        self._labels = labels
        prepared = fitter._prepare(matrix)
        self._scaling = prepared.scaling
        self._solver = fitter._solver(prepared, labels, 1)
        self._journal = fitter.journal
        self._subject = fitter._subject(matrix, labels, [])
        self._weights = np.zeros((labels.max() + 1, matrix.dim + 1))

    def fit(self, setting: Setting, rows: Rows | None = None) -> Linear:
        rows = np.arange(len(self._labels)) if rows is None else np.sort(rows)
        classes = np.unique(self._labels[rows])
        outputs = modelled(classes)
        converged = True
        if len(outputs):
            series = Series(setting.penalty, (setting.C,), (setting.class_weight,))
            with progress_bar("Refit", unit="fits", total=len(outputs), show=False) as bar:
                tracker = Tracker(bar, self._journal, (self._subject,))
                start = self._weights
                (fits,) = _solve_once(self._solver, tracker, [rows], series, [start[None, outputs]])
            self._weights[outputs], converged = fits.weights[0], bool(fits.converged[0])
        return Linear(classes, *self._scaling.unscale(self._weights[outputs]), len(rows), converged)


def _solve_once(
    solver: Solver,
    tracker: Tracker,
    subsets: Sequence[Rows],
    series: Series,
    starts: Sequence[Weights],
) -> list[Fits]:
    """Solve, unless a stopped run already has."""
    tracker = tracker.within(series, *subsets, *starts)
    names = [[f"{name} {n}" for name in Fits._fields] for n in range(len(subsets))]
    if saved := tracker.load():
        tracker.skip(len(series.settings) * sum(start.shape[1] for start in starts))
        return [Fits(*(saved[name] for name in pair)) for pair in names]
    fits = solver.fit(subsets, series, starts, tracker)
    tracker.save(dict(zip(chain(*names), chain(*fits), strict=True)))
    return fits


@cache
def _solver_code() -> str:
    """A fit depends on the code that made it, which can change while the version stays."""
    files = sorted(Path(__file__).parent.rglob("*.py"))
    return digest(*(file.read_bytes() for file in files))
