"""Selectivity (Hewitt and Liang 2019): the accuracy, less that on labels to be learnt by heart."""

import hashlib
from collections.abc import Sequence
from dataclasses import asdict

import numpy as np

from probekit.analysis.analyses.protocol import Control, ControlResult, best_setting
from probekit.analysis.classification import fit_mlp, score_labels
from probekit.analysis.experiment import Experiment
from probekit.analysis.probing_task import ProbingTask
from probekit.probes.fits import Setting
from probekit.probes.fitter import Refitter
from probekit.probes.linear import Classes
from probekit.results.records import GridParams, Metrics, ProbeRecord


class Selectivity(Control):
    def applies(self, experiment: Experiment) -> bool:
        return has_control_task(experiment)

    def measure(self, experiment: Experiment, feature_set: str) -> ControlResult:
        setting = best_setting(experiment, feature_set)
        control = ControlTask(experiment.task).fit_linear(feature_set, setting)
        selectivity = experiment.outcomes[feature_set].record.accuracy - control.accuracy
        return ControlResult(
            metrics=Metrics(control_accuracy=control.accuracy, selectivity=selectivity),
            converged=control.converged,
            probes=[control],
        )


def has_control_task(experiment: Experiment) -> bool:
    return experiment.is_linear and experiment.task.unit == "word"


class ControlTask:
    """A task's examples, with a random label for each word type."""

    def __init__(self, task: ProbingTask) -> None:
        self._task = task
        classes = task.train.classes
        real = task.train.class_numbers
        training = control_labels(task.train.texts, real, task.seed)
        drawn, self._numbers = np.unique(training, return_inverse=True)
        self._classes = classes[drawn]
        self._gold = classes[control_labels(task.test.texts, real, task.seed)]

    def fit_linear(self, feature_set: str, setting: Setting) -> ProbeRecord:
        task = self._task
        train, test = task.features(feature_set)
        probe = Refitter(task.fitter, train, self._numbers, setting.penalty).fit(setting)
        predicted = self._classes[probe.predict(test)]
        record = score_labels(task, feature_set, task.probe, self._gold, predicted)
        params = GridParams(**asdict(setting))
        return _as_control(record.replace(best_params=params, converged=probe.converged))

    def fit_mlp(self, feature_set: str) -> ProbeRecord:
        outcome = fit_mlp(self._task, feature_set, self._classes, self._numbers, self._gold)
        return _as_control(outcome.record)


def control_labels(words: Sequence[str], training: Classes, seed: int) -> Classes:
    """Give each word type one label, drawn from the distribution of the training labels."""
    digests = {word: hashlib.sha256(f"{seed} {word}".encode()).digest() for word in set(words)}
    places = [int.from_bytes(digests[word][:8]) % len(training) for word in words]
    return np.sort(training)[places]


def _as_control(record: ProbeRecord) -> ProbeRecord:
    return record.replace(control="word-type", per_tag={})
