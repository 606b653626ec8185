"""Removing a tag set's linear trace from states, by LEACE (Belrose et al. 2023)."""

import warnings
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import one_hot

from probekit.analysis.splits import set_aside
from probekit.analysis.tagging import Tagging
from probekit.probes.fits import Setting
from probekit.probes.fitter import Refitter
from probekit.probes.linear import Classes, Linear
from probekit.probes.scaling import Scaling
from probekit.probes.source import Part, Rows, Source
from probekit.results.view import Record

with warnings.catch_warnings(action="ignore"):  # parts that we never call use torch.jit
    from concept_erasure import LeaceEraser, LeaceFitter

RANDOM_DRAWS = 5


class Erasure:
    """``erasers`` has that of the tags, and then those of as many random directions."""

    def __init__(self, task: Tagging, feature_set: str) -> None:
        self._task, self._name = task, feature_set
        train, _ = task.sources(feature_set)
        # Standardising afterwards would blow up the rounding errors in a column that is gone.
        self._scaling = Scaling.fit(train, standardize=task.fitter.grid.standardize)
        # The library's defaults would leave a trace of weak or rare tags.
        exact = {"shrinkage": False, "constrain_cov_trace": False, "svd_tol": 1e-7}
        fitter = LeaceFitter(train.dim, len(task.classes), dtype=torch.float64, **exact)
        for rows, block in zip(train.slices(train.length), train.blocks(), strict=True):
            labels = one_hot(torch.from_numpy(task.labels[rows]), len(task.classes))
            fitter.update(torch.from_numpy(block), labels)
        self.directions = int(fitter.eraser.proj_left.any(0).sum())
        self._covariance: Tensor = fitter.sigma_xx
        self.erasers: list[LeaceEraser] = [fitter.eraser]
        random = np.random.default_rng(task.seed)
        for _ in range(RANDOM_DRAWS):
            basis = torch.from_numpy(
                np.linalg.qr(random.normal(size=(train.dim, self.directions)))[0]
            )
            self.erasers.append(LeaceEraser(basis, basis.T, fitter.mean_x))

    def record(self) -> Record:
        task = self._task
        majority = task.classes[np.bincount(task.labels).argmax()]
        return {
            "task": task.name,
            "features": self._name,
            "directions": self.directions,
            "majority": float(np.mean(task.test.labels == majority)),
            "intact": {"accuracy": task.probes[self._name]["accuracy"]},
            "erased": self._probe(0),
            "residue": self._residue(),
            "random": [self._probe(number) for number in range(1, len(self.erasers))],
        }

    def _probe(self, number: int) -> Record:
        task, eraser = self._task, self.erasers[number]
        train, test = (self._erased(source, eraser) for source in task.sources(self._name))
        probe = self._fit(train, task.labels, None)
        kept = (eraser.P @ self._covariance @ eraser.P.T).trace() / self._covariance.trace()
        return {
            "accuracy": float(np.mean(task.classes[probe.predict(test)] == task.test.labels)),
            "variance_kept": float(kept.nan_to_num(1)),
            "converged": probe.converged,
        }

    def _residue(self) -> Record | None:
        """Fit a probe on half of the erased test sentences, which the eraser never saw."""
        task = self._task
        classes, labels = np.unique(task.test.labels, return_inverse=True)
        if len(np.unique(task.test.groups)) < 2 or len(classes) < 2:
            return None
        held = set_aside(task.test.groups, 0.5, task.seed)
        test = self._erased(task.sources(self._name)[1], self.erasers[0])
        probe = self._fit(test, labels, np.flatnonzero(~held))
        return {
            "accuracy": float(np.mean(probe.predict(test)[held] == labels[held])),
            "majority": float(np.mean(labels[held] == np.bincount(labels[~held]).argmax())),
            "converged": probe.converged,
        }

    def _erased(self, source: Source, eraser: LeaceEraser) -> Source:
        def read(rows: Rows) -> np.ndarray:
            return self._scaling.apply_(eraser(source.take(rows).double()).float()).numpy()

        return Source([Part(source.dim, read)], source.length)

    def _fit(self, source: Source, labels: Classes, rows: Rows | None) -> Linear:
        chosen = Setting(**self._task.probes[self._name]["best_params"])
        # The source is scaled already. The intercept stays of the kind that the intact probe had.
        fitter = replace(self._task.fitter.with_grid(standardize=False), journal=None)
        refitter = Refitter(fitter, source, labels, chosen.penalty)
        return refitter.fit(replace(chosen, class_weight=None), rows)
