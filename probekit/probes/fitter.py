"""A whole probe: search the grid, and refit the best setting on all rows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from probekit.memory import MemoryLimit
from probekit.probes import grid
from probekit.probes.batched import BatchedSolver
from probekit.probes.fits import Fits, Series, Setting, Solver, Weights, modelled
from probekit.probes.journal import Journal
from probekit.probes.reference import ReferenceSolver
from probekit.probes.scaling import Scaling
from probekit.probes.source import Rows, Source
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

    def least_memory(self, source: Source, classes: int) -> int:
        if self.solver == "sklearn":
            return ReferenceSolver.least_memory(source)
        return BatchedSolver.least_memory(source, classes, softmax=self.probe == "softmax")

    def fit(
        self, source: Source, labels: NDArray[np.intp], folds: Sequence[Fold], name: str = "Grid"
    ) -> Fitted:
        """The labels are numbered from 0, with none left out. ``name`` heads the progress bar."""
        scaling = Scaling.fit(source, standardize=self.standardize)
        solver = self._solver(source, scaling, labels)
        context = source.fingerprint, labels, self.standardize, self.probe, self.solver, self.device
        refitted = len(modelled(np.unique(labels)))
        with progress_bar(name, unit="fits", total=refitted, show=self.verbose, even=False) as bar:

            def solve(rows: Rows, series: Series, start: Weights) -> Fits:
                inputs = *context, rows, series, start
                if self.journal and (fits := self.journal.get(inputs)):
                    skipped = len(series.settings) * start.shape[1]
                    bar.initial += skipped  # they took no time, and so say nothing of the rest
                    bar.update(skipped)
                    return fits
                fits = solver.fit(rows, series, start, bar.update)
                if self.journal:
                    self.journal.put(inputs, fits)
                return fits

            def evaluate(series: list[Series]) -> Mapping[Setting, grid.Trial]:
                bar.total += validation.outputs * sum(len(each.settings) for each in series)
                return validation.evaluate(series)

            validation = CrossValidation(source, scaling, labels, folds, solve)
            trials = grid.search(evaluate, self.penalties, self.Cs, self.class_weights)
            best = grid.best(trials)
            (weights,), (converged,) = validation.refit(best.setting)
        converged = bool(converged) and all(trial.converged for trial in trials)
        return Fitted(trials, best, *scaling.unscale(weights), converged)

    def _solver(self, source: Source, scaling: Scaling, labels: NDArray[np.intp]) -> Solver:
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
        )


def linear_scores(
    source: Source, coef: NDArray[Any], intercept: NDArray[Any]
) -> NDArray[np.float64]:
    """Return (rows, outputs), in float64."""
    return np.concatenate([block @ coef.T + intercept for block in source.blocks()])
