"""The default solver: all classes and folds of a setting as one batch of binary problems."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from probekit.probes.fits import Fit, Rows, Setting, modelled
from probekit.probes.solver.loss import LogLoss
from probekit.probes.solver.owlqn import minimise
from probekit.probes.solver.penalties import PENALTIES
from probekit.probes.solver.preconditioner import Preconditioner

_BATCH_WEIGHTS = 2**26  # problems times rows in one batch: 256 MB in float32


class BatchedSolver:
    """Each fold starts from its own solution at the nearest C, so it never sees its test rows."""

    def __init__(
        self,
        features: NDArray[np.floating[Any]],
        labels: NDArray[np.intp],
        folds: Sequence[Rows],
        device: torch.device,
    ) -> None:
        dtype = torch.float32 if device.type == "mps" else None
        self._features = torch.as_tensor(features, dtype=dtype, device=device)
        self._labels, self._folds = labels, folds
        self._preconditioners = {name: Preconditioner(p) for name, p in PENALTIES.items()}
        self._solved: dict[Setting, list[Fit]] = {}

    def fit_folds(self, setting: Setting) -> list[Fit]:
        kind = setting.penalty, setting.class_weight
        alike = [s for s in self._solved if (s.penalty, s.class_weight) == kind]
        start = None
        if alike:
            nearest = min(alike, key=lambda s: abs(math.log(s.C / setting.C)))
            start = np.concatenate([fit.weights for fit in self._solved[nearest]])
        self._solved[setting] = self._fit(setting, self._folds, start)
        return self._solved[setting]

    def fit_all(self, setting: Setting) -> Fit:
        start = np.zeros((self._labels.max() + 1, self._features.shape[1]))
        for fit in self._solved[setting]:
            start[modelled(fit.classes)] += fit.weights / len(self._folds)
        everything = np.arange(len(self._labels))
        return self._fit(setting, [everything], start[modelled(np.unique(self._labels))])[0]

    def _fit(
        self, setting: Setting, subsets: Sequence[Rows], start: NDArray[np.floating[Any]] | None
    ) -> list[Fit]:
        classes = [np.unique(self._labels[rows]) for rows in subsets]
        counts = [np.bincount(rows, minlength=len(self._labels)) for rows in subsets]
        problems = [(n, k) for n, ks in zip(counts, classes, strict=True) for k in modelled(ks)]
        weights = self._features.new_zeros((len(problems), self._features.shape[1]))
        if start is not None:
            weights.copy_(torch.from_numpy(start))
        converged = np.ones(len(problems), dtype=bool)

        penalty, preconditioner = PENALTIES[setting.penalty], self._preconditioners[setting.penalty]
        size = max(1, _BATCH_WEIGHTS // len(self._labels))
        for first in range(0, len(problems), size):
            batch = slice(first, first + size)
            signed = torch.stack([self._signed_weights(setting, n, k) for n, k in problems[batch]])
            loss = LogLoss(self._features, signed)
            weights[batch], done = minimise(loss, penalty, weights[batch], preconditioner)
            converged[batch] = done.cpu().numpy()

        cuts = np.cumsum([len(modelled(ks)) for ks in classes])[:-1]
        parts = np.split(weights.cpu().numpy(), cuts), np.split(converged, cuts)
        return [Fit(ks, w, bool(ok.all())) for ks, w, ok in zip(classes, *parts, strict=True)]

    def _signed_weights(self, setting: Setting, counts: NDArray[np.intp], label: int) -> Tensor:
        """Weigh each row for one class against the rest; rows outside the fold have count 0."""
        positive = self._labels == label
        up = down = setting.C
        if setting.class_weight == "balanced":
            half = counts.sum() / 2
            up, down = up * half / counts[positive].sum(), down * half / counts[~positive].sum()
        signed = torch.from_numpy(counts * np.where(positive, up, -down))
        return signed.to(self._features.dtype).to(self._features.device)
