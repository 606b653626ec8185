"""The default solver: all classes and class weights of a series as one batch of chains."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from probekit.memory import MemoryLimit
from probekit.probes.fits import Fits, Series, Weights, modelled
from probekit.probes.scaling import Scaling
from probekit.probes.solver.design import Design, load_design
from probekit.probes.solver.history import STEPS_KEPT
from probekit.probes.solver.losses import Loss, OneVsRest, Softmax
from probekit.probes.solver.path import minimise
from probekit.probes.solver.penalties import PENALTIES
from probekit.probes.solver.preconditioner import Preconditioner, sample_size, second_moments
from probekit.probes.solver.table import Table
from probekit.probes.source import BLOCK_ROWS, BLOCK_VALUES, Rows, Source

_MOST_CHAINS = 256  # a wider batch would take more memory, and gain no speed
_DEVICE_SHARE = 0.8


class BatchedSolver:
    """It holds the rows of one fold at a time, so a fit cannot see the labels outside its fold."""

    def __init__(
        self,
        source: Source,
        scaling: Scaling,
        labels: NDArray[np.intp],
        *,
        penalties: Sequence[str],
        softmax: bool,
        device: torch.device,
        memory: MemoryLimit,
    ) -> None:
        self._source, self._scaling, self._labels = source, scaling, labels
        self._penalties, self._softmax = penalties, softmax
        self._device, self._memory = device, memory
        self._dtype = torch.float32 if device.type == "mps" else source.dtype
        self._loaded: tuple[Rows, Design] | None = None

    @staticmethod
    def least_memory(source: Source, classes: int, *, softmax: bool) -> int:
        """Return the bytes that a fit takes when it keeps no rows."""
        decomposing = 44 * source.dim**2 + 16 * BLOCK_VALUES * 4
        return max(decomposing, 8 * source.dim**2 + _search_memory(source, classes, softmax))

    def fit(
        self, rows: Rows, series: Series, start: Weights, on_pass: Callable[[int], object]
    ) -> Fits:
        preconditioner = self._preconditioners[series.penalty]
        classes, labels = np.unique(self._labels[rows], return_inverse=True)
        outputs = len(classes) if self._softmax and len(classes) > 2 else 1  # of each chain
        loss = self._loss(self._design(rows), labels, series.class_weights, softmax=outputs > 1)
        starts = self._tensor(start).reshape(-1, outputs * loss.design.dim)
        parts = [
            minimise(
                loss.select(chains),
                PENALTIES[series.penalty],
                preconditioner,
                starts[chains],
                series.Cs,
                lambda finished: on_pass(finished * outputs),
            )
            for chains in torch.arange(len(starts), device=self._device).split(_MOST_CHAINS)
        ]
        by_chain = len(start), -1, len(series.Cs)  # class weights, their chains, and Cs
        weights = torch.cat([w for w, _ in parts]).cpu().numpy().reshape(*by_chain, starts.shape[1])
        converged = np.concatenate([done for _, done in parts]).reshape(by_chain)
        return Fits(weights.swapaxes(1, 2).reshape(-1, *start.shape[1:]), converged.all(1).ravel())

    @cached_property
    def _preconditioners(self) -> dict[str, Preconditioner]:
        """All are made at once, before any rows take up memory."""
        length = self._source.length
        sample = np.random.default_rng(0).permutation(length)[: sample_size(self._source.dim)]
        moments = second_moments(Table(self._source, self._scaling, np.sort(sample), self._device))
        return {name: Preconditioner.of(moments, PENALTIES[name]) for name in self._penalties}

    def _design(self, rows: Rows) -> Design:
        if self._loaded is None or not np.array_equal(self._loaded[0], rows):
            self._loaded = None
            design = load_design(self._source, self._scaling, rows, self._device, self._room())
            self._loaded = rows, design
        return self._loaded[1]

    def _room(self) -> int:
        reserved = _search_memory(self._source, int(self._labels.max()) + 1, self._softmax)
        if self._device.type != "cuda":
            return self._memory.room(reserved)
        torch.cuda.empty_cache()
        return int(_DEVICE_SHARE * torch.cuda.mem_get_info(self._device)[0]) - reserved

    def _loss(
        self,
        design: Design,
        labels: NDArray[np.intp],
        class_weights: Sequence[str | None],
        *,
        softmax: bool,
    ) -> Loss:
        counts, total = np.bincount(labels), len(labels)

        def weigh(balanced: NDArray[np.float64]) -> Tensor:
            plain = np.ones_like(balanced)
            return self._tensor(np.array([balanced if kind else plain for kind in class_weights]))

        if softmax:
            weights = weigh(total / (len(counts) * counts))[:, None]
            return Softmax(design, torch.as_tensor(labels, device=self._device), weights)
        classes = modelled(np.arange(len(counts)))
        each = self._tensor(np.tile(classes, len(class_weights)))
        up, down = weigh(total / 2 / counts[classes]), weigh(total / 2 / (total - counts[classes]))
        return OneVsRest(
            design, self._tensor(labels), *(t.view(-1, 1, 1) for t in (each, up, down))
        )

    def _tensor(self, values: Any) -> Tensor:
        return torch.as_tensor(values, dtype=self._dtype, device=self._device)


def _search_memory(source: Source, classes: int, softmax: bool) -> int:
    """Return a generous count of the bytes that the solver works in, beside the rows it keeps."""
    outputs = 2 * classes if softmax else min(2 * classes, _MOST_CHAINS)
    kinds = sum(int(part.kinds.max()) + 1 for part in source.parts if part.kinds is not None)
    each = (3 * STEPS_KEPT + 32) * source.dim + 16 * BLOCK_ROWS + 3 * kinds
    return source.dtype.itemsize * (outputs * each + 16 * BLOCK_VALUES + 2 * source.dim**2)
