"""The default solver: all folds, classes and class weights of a series as one batch of chains."""

import math
from collections.abc import Sequence
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from probekit.probes.fits import Fits, Series, Weights, modelled
from probekit.probes.matrix import FeatureMatrix, Rows
from probekit.probes.scaling import Scaling
from probekit.probes.solver.design import load_design
from probekit.probes.solver.losses import Loss, OneVsRest, Softmax
from probekit.probes.solver.path import minimise
from probekit.probes.solver.penalties import PENALTIES
from probekit.probes.solver.preconditioner import Preconditioner, sample_size, second_moments
from probekit.probes.solver.problem import Group, Problem, group_rows
from probekit.probes.solver.scaled_rows import ScaledRows
from probekit.probes.tracker import Tracker
from probekit.runtime.memory import MemoryLimit

MOST_CHAINS = 256  # a wider batch would take more memory, and gain no speed
_DEVICE_SHARE = 0.8

Counts = NDArray[np.intp]  # a fold's rows of each class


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
    ) -> None:
        """Rows are kept in what the memory has left beside ``reserved`` bytes."""
        self._matrix = matrix
        self._scaling = scaling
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
        if not self._softmax:
            return self._fit(subsets, range(len(subsets)), series, starts, tracker)
        # The folds may differ in their classes, and the chains of a batch must be of one size.
        return [
            self._fit(subsets, [fold], series, [start], tracker.within(fold))[0]
            for fold, start in enumerate(starts)
        ]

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
        preconditioner = self._preconditioners[series.penalty]
        groups, members = self._groups(subsets)
        counts = [np.bincount(self._labels[subsets[f]], minlength=self._classes) for f in folds]
        outputs = starts[0].shape[1] if self._softmax else 1  # of each chain
        loss = (self._multinomial if outputs > 1 else self._binary)(counts, series.class_weights)
        by_fold = [start.reshape(-1, outputs * start.shape[2]) for start in starts]
        start = self._tensor(np.concatenate(by_fold))
        sizes = list(map(len, by_fold))
        members = members[:, np.repeat(folds, sizes)]
        problem = Problem(loss, groups, members, free_intercept=self._free_intercept)

        found = []
        converged = []
        for chains in np.array_split(np.arange(len(start)), math.ceil(len(start) / MOST_CHAINS)):
            batch = problem.select(chains)
            first = start[chains[0] : chains[-1] + 1]
            solutions, solved = minimise(
                batch, penalty, preconditioner, first, series.Cs, tracker.within(chains)
            )
            found.append(solutions.cpu().numpy())
            converged.append(solved)
        parts = (np.split(np.concatenate(p), np.cumsum(sizes)[:-1]) for p in (found, converged))
        return list(map(_by_setting, *parts, starts))

    @cached_property
    def _preconditioners(self) -> dict[str, Preconditioner]:
        """All are made at once, before any rows take up memory."""
        length = self._matrix.length
        sample = np.random.default_rng(0).permutation(length)[: sample_size(self._matrix.dim)]
        moments = second_moments(
            ScaledRows(self._matrix, self._scaling, np.sort(sample), self._device)
        )
        return {
            name: Preconditioner.of(moments, PENALTIES[name], free_intercept=self._free_intercept)
            for name in self._penalties
        }

    def _groups(self, subsets: Sequence[Rows]) -> tuple[list[Group], NDArray[np.bool_]]:
        """Load the rows, unless they are the ones that the last series had."""
        if self._loaded is None or not _same(self._loaded[0], subsets):
            self._loaded = None
            parts, members = group_rows(subsets, len(self._labels))
            room = self._room()
            groups = []
            for rows in parts:
                design = load_design(self._matrix, self._scaling, rows, self._device, room)
                labels = torch.as_tensor(self._labels[rows], device=self._device)
                groups.append(Group(design, labels))
                room -= design.nbytes
            self._loaded = subsets, groups, members
        return self._loaded[1:]

    def _room(self) -> int:
        if self._device.type != "cuda":
            return self._memory.room(self._reserved)
        torch.cuda.empty_cache()
        return int(_DEVICE_SHARE * torch.cuda.mem_get_info(self._device)[0]) - self._reserved

    def _binary(self, counts: Sequence[Counts], class_weights: Sequence[str | None]) -> Loss:
        chains = []
        for count, balanced in product(counts, class_weights):
            half = count.sum() / 2
            for k in modelled(np.flatnonzero(count)):
                up, down = (half / count[k], half / (2 * half - count[k])) if balanced else (1, 1)
                chains.append((k, up, down))
        return OneVsRest(*self._tensor(chains).T[:, :, None, None])

    def _multinomial(self, counts: Sequence[Counts], class_weights: Sequence[str | None]) -> Loss:
        (count,) = counts
        present = count[count > 0]
        weights = [present.mean() / present if b else np.ones(len(present)) for b in class_weights]
        outputs = torch.as_tensor(np.cumsum(count > 0) - 1, device=self._device)
        return Softmax(outputs, self._tensor(np.array(weights))[:, None])

    def _tensor(self, values: Any) -> Tensor:
        return torch.as_tensor(values, dtype=self._dtype, device=self._device)


def _same(a: Sequence[Rows], b: Sequence[Rows]) -> bool:
    return len(a) == len(b) and all(map(np.array_equal, a, b))


def _by_setting(solutions: Weights, converged: NDArray[np.bool_], start: Weights) -> Fits:
    """Rearrange one fold's results, from (chains, Cs, ...)."""
    shape = len(start), -1, converged.shape[1]  # class weights, their chains, and Cs
    weights = solutions.reshape(*shape, solutions.shape[2]).swapaxes(1, 2)
    return Fits(weights.reshape(-1, *start.shape[1:]), converged.reshape(shape).all(1).ravel())
