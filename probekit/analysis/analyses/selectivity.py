"""Selectivity (Hewitt and Liang 2019): the accuracy, less that on labels to be learnt by heart."""

import hashlib
from collections.abc import Sequence
from dataclasses import asdict

import numpy as np

from probekit.analysis.analyses.protocol import Control, ControlResult, best_setting
from probekit.analysis.classification import guess_labels, score_labels, train_mlp
from probekit.analysis.experiment import Experiment
from probekit.analysis.probing_task import ProbingTask
from probekit.analysis.splits import Sample
from probekit.analysis.task import SPAN_UNITS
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
        accuracy = experiment.outcomes[feature_set].record.score("accuracy")
        selectivity = accuracy - control.score("accuracy")
        return ControlResult(
            metrics=Metrics(control_accuracy=control.accuracy, selectivity=selectivity),
            converged=control.converged,
            probes=[control],
        )


def has_control_task(experiment: Experiment) -> bool:
    return experiment.is_linear and experiment.task.unit in ("word", *SPAN_UNITS)


class ControlTask:
    """A task's examples, with a random label for each word type. A span has its last word's."""

    def __init__(self, task: ProbingTask) -> None:
        self._task = task
        classes = task.train.classes
        real = task.train.class_numbers
        training = control_labels(_last_words(task.train), real, task.seed)
        drawn, self._numbers = np.unique(training, return_inverse=True)
        self._classes = classes[drawn]
        self._gold = classes[control_labels(_last_words(task.test), real, task.seed)]

    def fit_linear(self, feature_set: str, setting: Setting) -> ProbeRecord:
        task = self._task
        train, test = task.features(feature_set)
        probe = Refitter(task.fitter, train, self._numbers, setting.penalty).fit(setting)
        predicted = self._classes[probe.predict(test)]
        record = score_labels(task, feature_set, task.probe, self._gold, predicted)
        params = GridParams(**asdict(setting))
        return _as_control(record.replace(best_params=params, converged=probe.converged))

    def fit_mlp(self, feature_set: str) -> ProbeRecord:
        task = self._task
        kept, details = train_mlp(task, feature_set, self._classes, self._numbers)
        _, test = task.features(feature_set)
        predicted, _ = guess_labels(kept, test)
        record = score_labels(task, feature_set, kept.kind, self._gold, predicted)
        return _as_control(record.replace(**details))


def control_labels(words: Sequence[str], training: Classes, seed: int) -> Classes:
    """Give each word type one label, drawn from the distribution of the training labels."""
    digests = {word: hashlib.sha256(f"{seed} {word}".encode()).digest() for word in set(words)}
    places = [int.from_bytes(digests[word][:8]) % len(training) for word in words]
    return np.sort(training)[places]


def _last_words(sample: Sample) -> list[str]:
    """Whole spans seldom recur, so no probe could learn labels that went with those."""
    return list(sample.split.forms[sample.spans[:, -1, 1] - 1])


def _as_control(record: ProbeRecord) -> ProbeRecord:
    return record.replace(control="word-type", per_tag={})
