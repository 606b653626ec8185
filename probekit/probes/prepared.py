"""The work on a matrix that knows no label, and that all tasks on it can therefore share."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np
import torch

from probekit.probes.matrix import FeatureMatrix
from probekit.probes.scaling import Scaling
from probekit.probes.solver.penalties import PENALTIES
from probekit.probes.solver.preconditioner import Moments, Preconditioner, sample_size
from probekit.probes.solver.scaled_rows import ScaledRows
from probekit.runtime.memory import MemoryLimit

_MOST_HELD = 2**28  # bytes


class Prepared:
    """A matrix with its scaling and, once they are asked for, its preconditioners."""

    def __init__(self, matrix: FeatureMatrix, scaling: Scaling) -> None:
        self.matrix = matrix
        self.scaling = scaling
        self._preconditioners: dict[tuple[str, torch.device], Preconditioner] = {}

    @classmethod
    def of(cls, matrix: FeatureMatrix, memory: MemoryLimit, *, standardize: bool) -> "Prepared":
        """A fit reads the rows several times, so a small matrix is held if no limit was given."""
        size = matrix.dtype.itemsize * matrix.length * matrix.dim
        if matrix.fingerprint and not memory.given and size <= min(_MOST_HELD, memory.room(0) // 4):
            matrix = matrix.in_memory()
        return cls(matrix, Scaling.fit(matrix, standardize=standardize))

    def preconditioners(
        self, penalties: Sequence[str], device: torch.device
    ) -> dict[str, Preconditioner]:
        if missing := [name for name in penalties if (name, device) not in self._preconditioners]:
            moments = self._moments(device)
            for name in missing:
                self._preconditioners[name, device] = Preconditioner.of(moments, PENALTIES[name])
        return {name: self._preconditioners[name, device] for name in penalties}

    def _moments(self, device: torch.device) -> list[Moments]:
        """A word says little about its neighbours, so each of their vectors is taken by itself."""
        matrix = self.matrix
        runs = list(matrix.split()) if matrix.repeats else [(slice(None), matrix)]
        order = np.random.default_rng(0).permutation(matrix.length)
        moments = []
        for columns, run in runs:
            sample = np.sort(order[: sample_size(run.dim)])
            moments.append(
                Moments.of(ScaledRows(run, self.scaling.select(columns), sample, device))
            )
        return moments


class Preparations(threading.local):
    """Prepares matrices. While a thread is ``sharing``, it keeps the latest for its next fit."""

    def __init__(self) -> None:
        self._latest: dict[tuple[str, bool], Prepared] | None = None

    @contextmanager
    def sharing(self) -> Iterator[None]:
        self._latest = {}
        try:
            yield
        finally:
            self._latest = None

    def prepare(self, matrix: FeatureMatrix, memory: MemoryLimit, *, standardize: bool) -> Prepared:
        if self._latest is None or not matrix.fingerprint:
            return Prepared.of(matrix, memory, standardize=standardize)
        key = matrix.fingerprint, standardize
        if key not in self._latest:
            self._latest.clear()
            self._latest[key] = Prepared.of(matrix, memory, standardize=standardize)
        return self._latest[key]
