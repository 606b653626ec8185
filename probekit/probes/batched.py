"""The default solver: all folds, classes and class weights of a series as one batch of chains."""

import math
from collections import defaultdict
from collections.abc import Sequence
from itertools import product
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from probekit.probes.fits import Fits, Series, Weights, modelled
from probekit.probes.matrix import FeatureMatrix, Rows
from probekit.probes.prepared import Prepared
from probekit.probes.scaling import Scaling
from probekit.probes.solver.design import load_design
from probekit.probes.solver.losses import Loss, OneVsRest, Softmax, Targets
from probekit.probes.solver.path import minimise
from probekit.probes.solver.penalties import PENALTIES
from probekit.probes.solver.problem import Group, Problem, group_rows
from probekit.probes.tracker import Tracker
from probekit.runtime.memory import MemoryLimit

MOST_CHAINS = 256  # of one output each; a wider batch would take more memory, and gain no speed
_DEVICE_SHARE = 0.8
_MOST_SOFTMAX_SLACK = 1.5e-2  # it converges slowly, and with more its scores favour a larger C

ClassSizes = NDArray[np.intp]  # a fold's rows of each class


class BatchedSolver:
    def __init__(
        self,
        matrix: FeatureMatrix,
        scaling: Scaling,
        labels: NDArray[np.intp],
        *,
        penalties: Sequence[str],
        softmax: bool,
        device: torch.device,
        memory: MemoryLimit,
        reserved: int,
        free_intercept: bool = False,
        prepared: Prepared | None = None,
    ) -> None:
        """Rows are kept in what the memory has left beside ``reserved`` bytes."""
        self._matrix = matrix
        self._scaling = scaling
        self._prepared = prepared or Prepared(matrix, scaling)
        self._labels = labels
        self._penalties = penalties
        self._softmax = softmax
        self._free_intercept = free_intercept
        self._device = device
        self._memory = memory
        self._reserved = reserved
        self._classes = int(labels.max()) + 1
        self._dtype = matrix.dtype_on(device)
        self._loaded: tuple[Sequence[Rows], list[Group], NDArray[np.bool_]] | None = None

    def fit(
        self, subsets: Sequence[Rows], series: Series, starts: Sequence[Weights], tracker: Tracker
    ) -> list[Fits]:
        # Softmax chains can share a batch only if their folds have the same classes.
        batches = defaultdict(list)
        for fold, rows in enumerate(subsets):
            batches[np.unique(self._labels[rows]).tobytes() if self._softmax else b""].append(fold)
        fits: dict[int, Fits] = {}
        for folds in batches.values():
            own = [starts[fold] for fold in folds]
            found = self._fit(subsets, folds, series, own, tracker.within(folds))
            fits.update(zip(folds, found, strict=True))
        return [fits[fold] for fold in range(len(subsets))]

    def _fit(
        self,
        subsets: Sequence[Rows],
        folds: Sequence[int],
        series: Series,
        starts: Sequence[Weights],
        tracker: Tracker,
    ) -> list[Fits]:
        """Fit the subsets numbered in ``folds``. The chains are by fold, class weight and class."""
        penalty = PENALTIES[series.penalty]
        # All preconditioners are made at once, before any rows take up memory.
        preconditioners = self._prepared.preconditioners(self._penalties, self._device)
        preconditioner = preconditioners[series.penalty]
        groups, members = self._groups(subsets)
        counts = [np.bincount(self._labels[subsets[f]], minlength=self._classes) for f in folds]
        outputs = starts[0].shape[1] if self._softmax else 1  # of each chain
        loss = (self._multinomial if outputs > 1 else self._binary)(counts, series.class_weights)
        by_fold = [
            _or_prior(start, count, series, softmax=outputs > 1).reshape(
                -1, outputs * start.shape[2]
            )
            for start, count in zip(starts, counts, strict=True)
        ]
        start = self._tensor(np.concatenate(by_fold))
        sizes = list(map(len, by_fold))
        members = members[:, np.repeat(folds, sizes)]
        slack = min(series.slack, _MOST_SOFTMAX_SLACK) if outputs > 1 else series.slack
        problem = Problem(loss, groups, members, free_intercept=self._free_intercept, slack=slack)

        found = []
        converged = []
        batches = math.ceil(len(start) / max(1, MOST_CHAINS // outputs))
        for chains in np.array_split(np.arange(len(start)), batches):
            batch = problem.select(chains)
            first = start[chains[0] : chains[-1] + 1]
            solutions, solved = minimise(
                batch, penalty, preconditioner, first, series.Cs, tracker.within(chains)
            )
            found.append(solutions.cpu().numpy())
            converged.append(solved)
        parts = (np.split(np.concatenate(p), np.cumsum(sizes)[:-1]) for p in (found, converged))
        return list(map(_by_setting, *parts, starts))

    def _groups(self, subsets: Sequence[Rows]) -> tuple[list[Group], NDArray[np.bool_]]:
        """Load the rows, unless they are the ones that the last series had."""
        if self._loaded is None or not _same(self._loaded[0], subsets):
            self._loaded = None
            parts, members = group_rows(subsets, len(self._labels))
            room = self._room()
            groups = []
            for rows in parts:
                groups.append(self._group(rows, room))
                room -= groups[-1].design.nbytes
            self._loaded = subsets, groups, members
        return self._loaded[1:]

    def _group(self, rows: Rows, room: int) -> Group:
        """Examples with the same word vector and the same label become one row."""
        repeats = None
        kinds = self._matrix.parts[0].kinds
        if kinds is not None and len(self._matrix.parts) == 1:
            pairs = kinds[rows] * self._classes + self._labels[rows]
            _, first, times = np.unique(pairs, return_index=True, return_counts=True)
            order = np.argsort(first)  # so that they are read in the order of the file
            rows = rows[first[order]]
            repeats = self._tensor(times[order, None])
        design = load_design(self._matrix, self._scaling, rows, self._device, room)
        targets = Targets(torch.as_tensor(self._labels[rows], device=self._device), repeats)
        return Group.of(design, targets, self._tensor(np.eye(self._classes)))

    def _room(self) -> int:
        if self._device.type != "cuda":
            return self._memory.room(self._reserved)
        torch.cuda.empty_cache()
        return int(_DEVICE_SHARE * torch.cuda.mem_get_info(self._device)[0]) - self._reserved

    def _binary(self, counts: Sequence[ClassSizes], class_weights: Sequence[str | None]) -> Loss:
        signs = []
        weights = []
        for count, balanced in product(counts, class_weights):
            own = np.arange(self._classes)[:, None] == modelled(np.flatnonzero(count))
            side = np.where(own, count @ own, count @ ~own)  # the rows on a class's side
            signs.append(np.where(own, -1, 1))
            weights.append(count.sum() / 2 / side if balanced else np.ones(own.shape))
        table = self._tensor(np.hstack(weights)) if any(class_weights) else None
        return OneVsRest(self._tensor(np.hstack(signs)), table)

    def _multinomial(
        self, counts: Sequence[ClassSizes], class_weights: Sequence[str | None]
    ) -> Loss:
        present = counts[0] > 0
        weights = [
            count[present].mean() / count.clip(1) if balanced else np.ones(len(count))
            for count, balanced in product(counts, class_weights)
        ]
        classes = torch.as_tensor(np.flatnonzero(present), device=self._device)
        outputs = torch.as_tensor(np.cumsum(present) - 1, device=self._device)
        table = self._tensor(np.column_stack(weights)) if any(class_weights) else None
        return Softmax(classes.expand(len(weights), -1), outputs, table)

    def _tensor(self, values: Any) -> Tensor:
        return torch.as_tensor(values, dtype=self._dtype, device=self._device)


def _or_prior(start: Weights, count: ClassSizes, series: Series, *, softmax: bool) -> Weights:
    """Give a model with nothing to start from the intercepts that the class sizes imply."""
    sizes = count[modelled(np.flatnonzero(count))]
    rival = np.exp(np.log(sizes).mean()) if softmax else count.sum() - sizes
    start = start.copy()
    for weights, balanced in zip(start, series.class_weights, strict=True):
        if not balanced and not weights.any():
            weights[:, -1] = np.log(sizes / rival)
    return start


def _same(a: Sequence[Rows], b: Sequence[Rows]) -> bool:
    return len(a) == len(b) and all(map(np.array_equal, a, b))


def _by_setting(solutions: Weights, converged: NDArray[np.bool_], start: Weights) -> Fits:
    """Rearrange one fold's results, from (chains, Cs, ...)."""
    shape = len(start), -1, converged.shape[1]  # class weights, their chains, and Cs
    weights = solutions.reshape(*shape, solutions.shape[2]).swapaxes(1, 2)
    return Fits(weights.reshape(-1, *start.shape[1:]), converged.reshape(shape).all(1).ravel())
