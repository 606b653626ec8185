"""Removing a tag set's linear trace from states, by LEACE (Belrose et al. 2023)."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from probekit.analysis.analyses.protocol import (
    Analysis,
    EditableModel,
    Evidence,
    best_setting,
    memory_of_candidates,
)
from probekit.analysis.experiment import Experiment
from probekit.analysis.linear_edit import LinearEdit, TagStatistics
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
    Effect,
    ErasurePairs,
    ErasureRecord,
    IntactScore,
    RemovalScore,
    Residue,
)
from probekit.results.effects import Items, Trial
from probekit.results.statistics import mean_interval

RANDOM_DRAWS = 5
_RANDOM = slice(1, 1 + RANDOM_DRAWS)  # among the edits
_MATCHED = slice(1 + RANDOM_DRAWS, None)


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
        scores = [removals.probe_after(edit) for edit in removals.edits]
        residue = removals.residue()
        pairs = None
        effect = None
        if nli_model:
            pairs = ErasurePairs(**nli_model.describe())
            (unedited, *edited), effect = _score_nli(nli_model, removals.edits, task.seed)
            intact = intact.replace(**unedited)
            scores = [score.replace(**nli) for score, nli in zip(scores, edited, strict=True)]
        commonest = task.train.classes[np.bincount(task.train.class_numbers).argmax()]
        record = ErasureRecord(
            task=task.name,
            features=name,
            directions=removals.edits[0].rank,
            majority=float(np.mean(task.test.labels == commonest)),
            intact=intact,
            erased=scores[0],
            residue=residue,
            random=scores[_RANDOM],
            matched=scores[_MATCHED],
            beyond_matched=effect,
            nli=pairs,
        )
        return Evidence(erasure=[record])


def can_erase(experiment: Experiment) -> bool:
    """Tell whether a task can be erased from an NLI model: a linear one, on single words."""
    return experiment.is_linear and experiment.task.unit == "word"


def _score_nli(
    model: EditableModel, edits: Sequence[LinearEdit], seed: int
) -> tuple[list[dict[str, float | None]], Effect]:
    """Return the ``nli_`` keys for no edit and for each, and the effect beyond the matched ones."""
    intact, *edited = model.outcomes(edits)
    scores: list[dict[str, float | None]] = []
    for right in intact, *edited:
        low, high = mean_interval(right - intact, model.premises, seed)
        accuracy = float(right.mean())
        scores.append({"nli_accuracy": accuracy, "nli_change_low": low, "nli_change_high": high})
    items = Items(model.premises, np.array([], dtype=str))
    trial = Trial(items, intact, edited[0], np.mean(edited[_MATCHED], axis=0), seed)
    return scores, Effect(**trial.effect())


class _Removals:
    """``edits`` has the tags' erasure, then as many random directions', then the matched edits."""

    def __init__(self, task: ProbingTask, feature_set: str, setting: Setting) -> None:
        self._task = task
        self._setting = setting
        self._train, self._test = task.features(feature_set)
        # Standardising afterwards would blow up the rounding errors in a column that is gone.
        self._scaling = Scaling.fit(self._train, standardize=task.fitter.grid.standardize)
        self._statistics = TagStatistics(self._train, task.train.class_numbers)
        erasure = self._statistics.erasure()
        random = np.random.default_rng(task.seed)
        projections = [erasure.random_projection(random) for _ in range(RANDOM_DRAWS)]
        matched = [erasure.in_random_directions(random) for _ in range(RANDOM_DRAWS)]
        self.edits = [erasure, *projections, *matched]

    def probe_after(self, eraser: LinearEdit) -> RemovalScore:
        task = self._task
        probe = self._fit(self._erased(self._train, eraser), task.train.class_numbers, None)
        predicted = task.train.classes[probe.predict(self._erased(self._test, eraser))]
        return RemovalScore(
            accuracy=float(np.mean(predicted == task.test.labels)),
            variance_kept=self._statistics.variance_after(eraser),
            converged=probe.converged,
        )

    def residue(self) -> Residue | None:
        """Fit a probe on half of the erased test sentences, which the eraser never saw."""
        test = self._task.test
        if len(np.unique(test.groups)) < 2 or len(test.classes) < 2:
            return None
        labels = test.class_numbers
        held = set_aside(test.groups, 0.5, self._task.seed)
        erased = self._erased(self._test, self.edits[0])
        probe = self._fit(erased, labels, np.flatnonzero(~held))
        return Residue(
            accuracy=float(np.mean(probe.predict(erased)[held] == labels[held])),
            majority=float(np.mean(labels[held] == np.bincount(labels[~held]).argmax())),
            converged=probe.converged,
        )

    def _erased(self, matrix: FeatureMatrix, eraser: LinearEdit) -> FeatureMatrix:
        def read(rows: Rows) -> np.ndarray:
            return self._scaling.apply_(eraser(matrix.take(rows).double()).float()).numpy()

        return FeatureMatrix([Part(matrix.dim, read)], matrix.length)

    def _fit(self, matrix: FeatureMatrix, labels: Classes, rows: Rows | None) -> Linear:
        # The matrix is scaled already. The intercept stays of the kind that the intact probe had.
        fitter = replace(self._task.fitter.with_grid(standardize=False), journal=None)
        refitter = Refitter(fitter, matrix, labels, self._setting.penalty)
        return refitter.fit(replace(self._setting, class_weight=None), rows)
