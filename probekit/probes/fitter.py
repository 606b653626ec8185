"""A whole probe: search the grid, and refit the best setting on all rows."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from probekit.memory import MemoryLimit
from probekit.probes import footprint, grid
from probekit.probes.batched import BatchedSolver
from probekit.probes.fits import Fits, Series, Setting, Solver, Weights, modelled
from probekit.probes.journal import Journal, digest
from probekit.probes.reference import ReferenceSolver
from probekit.probes.scaling import Scaling
from probekit.probes.source import Rows, Source
from probekit.probes.tracker import Tracker
from probekit.probes.validation import CrossValidation, Fold
from probekit.progress import progress_bar

PROBES = ("ovr", "softmax")
SOLVERS = ("batched", "sklearn")


@dataclass(frozen=True)
class Fitted:
    trials: list[grid.Trial]
    best: grid.Trial
    coef: NDArray[np.float64]  # for the features as given, like the intercept
    intercept: NDArray[np.float64]
    converged: bool  # every fit, in the folds too


@dataclass(frozen=True, kw_only=True)
class Fitter:
    """Most fields are the arguments of ``LogisticProbeCV``."""

    penalties: Sequence[str]
    Cs: Sequence[float] | None
    class_weights: Sequence[str | None]
    standardize: bool
    probe: str
    solver: str
    device: torch.device
    memory: MemoryLimit
    verbose: bool
    journal: Journal | None = None

    def least_memory(self, source: Source, classes: int, folds: int) -> int:
        """Return the bytes that a fit needs if it keeps no rows."""
        if self.solver == "sklearn":
            return footprint.for_scikit_learn(source, classes)
        bases = len(self.penalties) * source.dtype.itemsize * source.dim**2
        searching = bases + self._search_memory(source, classes, folds)
        return max(footprint.to_precondition(source), searching)

    def fit(
        self, source: Source, labels: NDArray[np.intp], folds: Sequence[Fold], name: str = "Grid"
    ) -> Fitted:
        """The labels are numbered from 0, with none left out. ``name`` heads the progress bar."""
        scaling = Scaling.fit(source, standardize=self.standardize)
        solver = self._solver(source, scaling, labels, len(folds))
        method = self.penalties, self.standardize, self.probe, self.solver, self.device
        subject = digest(source.fingerprint, labels, *chain(*folds), *method)
        refitted = len(modelled(np.unique(labels)))
        with progress_bar(name, unit="fits", total=refitted, show=self.verbose, even=False) as bar:
            tracker = Tracker(bar, self.journal, (subject,))
            solve = partial(_solve_once, solver, tracker)
            validation = CrossValidation(source, scaling, labels, folds, solve)

            def evaluate(series: list[Series]) -> Mapping[Setting, grid.Trial]:
                tracker.extend(validation.outputs * sum(len(each.settings) for each in series))
                return validation.evaluate(series)

            trials = grid.search(evaluate, self.penalties, self.Cs, self.class_weights)
            best = grid.best(trials)
            (weights,), (converged,) = validation.refit(best.setting)
        converged = bool(converged) and all(trial.converged for trial in trials)
        return Fitted(trials, best, *scaling.unscale(weights), converged)

    def _search_memory(self, source: Source, classes: int, folds: int) -> int:
        outputs, softmax = classes * len(self.class_weights), self.probe == "softmax"
        Cs = grid.DEFAULT_CS if self.Cs is None else self.Cs
        return footprint.to_search(source, outputs, folds, len(Cs), softmax=softmax)

    def _solver(
        self, source: Source, scaling: Scaling, labels: NDArray[np.intp], folds: int
    ) -> Solver:
        softmax = self.probe == "softmax"
        if self.solver == "sklearn":
            return ReferenceSolver(source, scaling, labels, softmax=softmax)
        return BatchedSolver(
            source,
            scaling,
            labels,
            penalties=self.penalties,
            softmax=softmax,
            device=self.device,
            memory=self.memory,
            reserved=self._search_memory(source, int(labels.max()) + 1, folds),
        )


def _solve_once(
    solver: Solver,
    tracker: Tracker,
    subsets: Sequence[Rows],
    series: Series,
    starts: Sequence[Weights],
) -> list[Fits]:
    """Solve, unless a stopped run already has."""
    tracker = tracker.within(series, *subsets, *starts)
    names = [[f"{field} {n}" for field in Fits._fields] for n in range(len(subsets))]
    if saved := tracker.load():
        tracker.skip(len(series.settings) * sum(start.shape[1] for start in starts))
        return [Fits(*(saved[name] for name in pair)) for pair in names]
    fits = solver.fit(subsets, series, starts, tracker)
    tracker.save(dict(zip(chain(*names), chain(*fits), strict=True)))
    return fits


def linear_scores(
    source: Source, coef: NDArray[Any], intercept: NDArray[Any]
) -> Iterator[NDArray[np.float64]]:
    """Yield blocks (rows, outputs), in float64."""
    return (block @ coef.T + intercept for block in source.blocks())
