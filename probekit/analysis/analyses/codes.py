"""The description length of the labels (Voita and Titov 2020), and the learning curve.

Both come from one series of probes, which are fitted on more and more of the training examples.
"""

from dataclasses import replace
from functools import cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from probekit.analysis.analyses.protocol import Control, ControlResult
from probekit.analysis.experiment import Experiment
from probekit.analysis.probing_task import ProbingTask
from probekit.probes.fits import Setting
from probekit.probes.fitter import Refitter
from probekit.probes.linear import Linear
from probekit.probes.matrix import Rows
from probekit.results.records import CurvePoint, Metrics

_PERCENTAGES = (0.1, 0.2, 0.4, 0.8, 1.6, 3.2, 6.25, 12.5, 25, 50, 100)
_STEPS = range(-8, 7)  # C is 10 ** (step / 2)
_GAIN = 1e-3  # in bits for each label; a smaller one does not move C away from 1


class Codes(Control):
    def measure(self, experiment: Experiment, feature_set: str) -> ControlResult:
        chosen = self.settings.chosen_controls
        code = OnlineCode(experiment.task, feature_set)
        metrics = code.metrics() if "description-length" in chosen else Metrics()
        curve = code.learning_curve() if "learning-curve" in chosen else []
        return ControlResult(metrics=metrics, learning_curve=curve, converged=code.converged)


class Choice(NamedTuple):
    """A value of C, its probe, and the bits in which that sends some labels."""

    step: int
    probe: Linear
    bits: float


class CodingProbes:
    """One feature set's softmax probes. The C that is best for accuracy would not suit a code."""

    def __init__(self, task: ProbingTask, feature_set: str) -> None:
        self.train, self.test = task.features(feature_set)
        self.converged = True  # while every fit has
        self._labels = task.train.class_numbers
        self._class_count = len(task.train.classes)
        fitter = replace(task.fitter.with_grid(penalize_intercept=False), probe="softmax")
        self._softmax = Refitter(fitter, self.train, self._labels, "l2")

    def fit(self, step: int, rows: Rows | None = None) -> Linear:
        """Fit on these training rows, or on all."""
        probe = self._softmax.fit(Setting("l2", _C(step), None), rows)
        self.converged &= probe.converged
        return probe

    def choose(self, fitted: Rows, sent: Rows, start: int) -> Choice:
        """Move C for as long as that shortens the code of the rows that are ``sent``."""
        features = self.train.subset(sent)

        @cache
        def choice(step: int) -> Choice:
            probe = self.fit(step, fitted)
            bits = probe.bits(features, self._labels[sent], self._class_count)
            return Choice(step, probe, float(bits.sum()))

        def cost(step: int) -> float:
            return choice(step).bits / len(sent) + _GAIN * abs(step) if step in _STEPS else np.inf

        direction = -1 if cost(start) > cost(start - 1) else 1
        step = start
        while cost(step + direction) < cost(step):
            step += direction
        return choice(step)


class OnlineCode:
    """Making one sends the training labels in blocks, each with a probe of those before it."""

    def __init__(self, task: ProbingTask, feature_set: str) -> None:
        self._task = task
        self._probes = CodingProbes(task, feature_set)
        count = self._probes.train.length
        order = np.random.default_rng(task.seed).permutation(count)
        cuts = sorted({max(1, int(count * percentage / 100)) for percentage in _PERCENTAGES})
        self._blocks: list[Choice] = []
        for cut, stop in pairwise(cuts):
            start = self._blocks[-1].step if self._blocks else -2
            self._blocks.append(self._probes.choose(order[:cut], np.sort(order[cut:stop]), start))

    @property
    def converged(self) -> bool:
        return self._probes.converged

    def metrics(self) -> Metrics:
        """The first block goes in a uniform code. Each other's C is sent with it, and paid for."""
        uniform = np.log2(len(self._task.train.classes))
        bits = uniform * self._blocks[0].probe.rows
        bits += sum(block.bits + np.log2(len(_STEPS)) for block in self._blocks)
        compression = self._probes.train.length * uniform / bits
        return Metrics(description_length=float(bits), compression=float(compression))

    def learning_curve(self) -> list[CurvePoint]:
        """Score each block's probe on the test examples, and then one of all the training rows."""
        points = [self._point(block.step, block.probe) for block in self._blocks]
        last = self._blocks[-1].step
        return [*points, self._point(last, self._probes.fit(last))]

    def _point(self, step: int, probe: Linear) -> CurvePoint:
        predicted = self._task.train.classes[probe.predict(self._probes.test)]
        accuracy = float(np.mean(predicted == self._task.test.labels))
        return CurvePoint(examples=probe.rows, C=_C(step), accuracy=accuracy)


def _C(step: int) -> float:
    return float(10 ** (step / 2))
