"""Removing a tag set's linear trace from states, by LEACE (Belrose et al. 2023)."""

import warnings
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import one_hot

from probekit.analysis.analyses.protocol import (
    Analysis,
    Evidence,
    best_setting,
    memory_of_candidates,
)
from probekit.analysis.experiment import Experiment
from probekit.analysis.probing_task import Need, ProbingTask
from probekit.analysis.splits import set_aside
from probekit.analysis.task import SPAN_UNITS
from probekit.probes import footprint
from probekit.probes.fits import Setting
from probekit.probes.fitter import Refitter
from probekit.probes.linear import Classes, Linear
from probekit.probes.matrix import FeatureMatrix, Part, Rows
from probekit.probes.scaling import Scaling
from probekit.results.analysis_records import (
    ErasurePairs,
    ErasureRecord,
    IntactScore,
    RemovalScore,
    Residue,
)

with warnings.catch_warnings(action="ignore"):  # parts that we never call use torch.jit
    from concept_erasure import LeaceEraser, LeaceFitter

RANDOM_DRAWS = 5


class Erasure(Analysis):
    """Erases the tags from the layer that the NLI model pools or, without one, the headline set."""

    def applies(self, experiment: Experiment) -> bool:
        return experiment.is_linear and experiment.task.unit in ("word", *SPAN_UNITS)

    def memory(self, experiment: Experiment) -> Iterator[Need]:
        return memory_of_candidates(experiment, footprint.to_erase, "erasing from")

    def run(self, experiment: Experiment) -> Evidence:
        task = experiment.task
        nli_model = self.nli_model if can_erase(experiment) else None
        name = nli_model.layer if nli_model else experiment.headline
        removals = _Removals(task, name, best_setting(experiment, name))
        intact = IntactScore(accuracy=experiment.outcomes[name].record.score("accuracy"))
        scores = [removals.probe_after(eraser) for eraser in removals.erasers]
        residue = removals.residue()
        pairs = None
        if nli_model:
            pairs = ErasurePairs(**nli_model.describe())
            unedited, *edited = nli_model.score(removals.erasers, task.seed)
            intact = intact.replace(**unedited)
            scores = [score.replace(**nli) for score, nli in zip(scores, edited, strict=True)]
        commonest = task.train.classes[np.bincount(task.train.class_numbers).argmax()]
        record = ErasureRecord(
            task=task.name,
            features=name,
            directions=removals.directions,
            majority=float(np.mean(task.test.labels == commonest)),
            intact=intact,
            erased=scores[0],
            residue=residue,
            random=scores[1:],
            nli=pairs,
        )
        return Evidence(erasure=[record])


def can_erase(experiment: Experiment) -> bool:
    """Tell whether a task can be erased from an NLI model: a linear one, on single words."""
    return experiment.is_linear and experiment.task.unit == "word"


class _Removals:
    """``erasers`` has that of the tags, and then those of as many random directions."""

    def __init__(self, task: ProbingTask, feature_set: str, setting: Setting) -> None:
        self._task = task
        self._setting = setting
        self._train, self._test = task.features(feature_set)
        # Standardising afterwards would blow up the rounding errors in a column that is gone.
        self._scaling = Scaling.fit(self._train, standardize=task.fitter.grid.standardize)
        leace = _fit_leace(self._train, task.train.class_numbers, len(task.train.classes))
        self.directions = int(leace.eraser.proj_left.any(0).sum())
        self._covariance: Tensor = leace.sigma_xx
        self.erasers: list[LeaceEraser] = [leace.eraser]
        random = np.random.default_rng(task.seed)
        for _ in range(RANDOM_DRAWS):
            drawn = random.normal(size=(self._train.dim, self.directions))
            basis = torch.from_numpy(np.linalg.qr(drawn)[0])
            self.erasers.append(LeaceEraser(basis, basis.T, leace.mean_x))

    def probe_after(self, eraser: LeaceEraser) -> RemovalScore:
        task = self._task
        probe = self._fit(self._erased(self._train, eraser), task.train.class_numbers, None)
        predicted = task.train.classes[probe.predict(self._erased(self._test, eraser))]
        kept = (eraser.P @ self._covariance @ eraser.P.T).trace() / self._covariance.trace()
        return RemovalScore(
            accuracy=float(np.mean(predicted == task.test.labels)),
            variance_kept=float(kept.nan_to_num(1)),
            converged=probe.converged,
        )

    def residue(self) -> Residue | None:
        """Fit a probe on half of the erased test sentences, which the eraser never saw."""
        test = self._task.test
        if len(np.unique(test.groups)) < 2 or len(test.classes) < 2:
            return None
        labels = test.class_numbers
        held = set_aside(test.groups, 0.5, self._task.seed)
        erased = self._erased(self._test, self.erasers[0])
        probe = self._fit(erased, labels, np.flatnonzero(~held))
        return Residue(
            accuracy=float(np.mean(probe.predict(erased)[held] == labels[held])),
            majority=float(np.mean(labels[held] == np.bincount(labels[~held]).argmax())),
            converged=probe.converged,
        )

    def _erased(self, matrix: FeatureMatrix, eraser: LeaceEraser) -> FeatureMatrix:
        def read(rows: Rows) -> np.ndarray:
            return self._scaling.apply_(eraser(matrix.take(rows).double()).float()).numpy()

        return FeatureMatrix([Part(matrix.dim, read)], matrix.length)

    def _fit(self, matrix: FeatureMatrix, labels: Classes, rows: Rows | None) -> Linear:
        # The matrix is scaled already. The intercept stays of the kind that the intact probe had.
        fitter = replace(self._task.fitter.with_grid(standardize=False), journal=None)
        refitter = Refitter(fitter, matrix, labels, self._setting.penalty)
        return refitter.fit(replace(self._setting, class_weight=None), rows)


def _fit_leace(matrix: FeatureMatrix, labels: Classes, class_count: int) -> LeaceFitter:
    # The library's defaults would leave a trace of weak or rare tags.
    exact = {"shrinkage": False, "constrain_cov_trace": False, "svd_tol": 1e-7}
    leace = LeaceFitter(matrix.dim, class_count, dtype=torch.float64, **exact)
    for rows, block in zip(matrix.slices(matrix.length), matrix.blocks(), strict=True):
        leace.update(torch.from_numpy(block), one_hot(torch.from_numpy(labels[rows]), class_count))
    return leace
